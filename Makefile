PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed .venv/kernels-current

.PHONY: lab test lint bench docs

lab: $(READY)
	$(BIN)/jupyter lab --notebook-dir=notebooks notebooks/01_tour.ipynb $(ARGS)

# Checked kernels need a cache of their own: numba's key does not tell them from unchecked ones.
test: $(READY)
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$(CURDIR)/.numba_cache" $(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/pip install --quiet -e ".[bench]"
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.workbench
	$(BIN)/python -m benchmarks.survey

docs: $(READY)
	$(BIN)/python docs/make_reference.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -e ".[dev]"
	touch $@

# numba does not notice when a kernel's helper in another file changes.
.venv/kernels-current: .venv/installed src/subspacelab/core/jit.py $(wildcard src/subspacelab/engines/*.py)
	find src -name '*.nb[ic]' -delete
	rm -rf .numba_cache
	touch $@
