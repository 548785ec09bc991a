"""The package as users get it: built, installed elsewhere, and started in new processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
PROBE = """
import json, sys
from numba.core import event
with event.install_recorder("numba:compile") as on_import:
    import subspacelab as sl
has_interface = bool({"bokeh", "ipywidgets"} & set(sys.modules))
with event.install_recorder("numba:compile") as on_fit:
    X = sl.datasets.load("khan_srbct").X.iloc[:, :9]
    n_found = len(sl.ChengChurch(1, random_state=0).fit(X).clustering_)
print(json.dumps([sl.__file__, has_interface, len(on_import.buffer), len(on_fit.buffer), n_found]))
"""


def run(*command, cwd, **environment):
    variables = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the wheel installed in it; the wheel is built through the sdist."""
    folder = tmp_path_factory.mktemp("install")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, cwd=ROOT)
    run(*PIP, "--no-compile", "--target", "site", *folder.glob("*.whl"), cwd=folder)
    return folder / "site"


def probe(site, **environment):
    where, has_interface, on_import, on_fit, n_found = json.loads(
        run(sys.executable, "-c", PROBE, cwd=site.parent, PYTHONPATH=site, **environment)
    )
    assert Path(where).is_relative_to(site) and n_found == 1
    assert not has_interface and not on_import
    return on_fit


def test_only_the_first_fit_of_all_compiles(site, tmp_path):
    assert probe(site, NUMBA_CACHE_DIR=tmp_path) > 0
    assert probe(site, NUMBA_CACHE_DIR=tmp_path) == 0


def test_an_install_with_nowhere_to_cache_works(site, tmp_path):
    # Files in the place of the cache folders stop even root from writing.
    for package in site.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    (tmp_path / "file").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], tmp_path / "file/x")
    assert probe(site, **blocked) > 0


def test_the_wheel_brings_the_course_and_the_command(site, tmp_path):
    command = [
        sys.executable,
        site / "bin/subspacelab",
        "lab",
        "--folder=mine",
        "--show-config-json",
    ]
    settings = json.loads(run(*command, cwd=tmp_path, PYTHONPATH=site))
    assert "token" not in str(settings) and "ip" not in settings["ServerApp"]
    copied = {path.name for path in (tmp_path / "mine").rglob("*.ipynb")}
    assert copied >= {path.name for path in ROOT.glob("notebooks/[0-9]*.ipynb")}
    assert (site / "subspacelab_widgets/static/bridge.js").exists()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="This is not a git checkout.")
def test_a_git_url_installs(tmp_path):
    run(
        *PIP,
        "--no-build-isolation",
        "--no-compile",
        "--target=.",
        f"git+{ROOT.as_uri()}",
        cwd=tmp_path,
    )
    assert (tmp_path / "subspacelab_notebooks/01_tour.ipynb").exists()
    assert (tmp_path / "subspacelab_data/pbmc68k_reduced.csv.gz").exists()
