import re
import runpy
from pathlib import Path

import pytest

from subspacelab.core import estimator

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "notebooks/README.md", *sorted(ROOT.glob("docs/*.md"))]
SAMPLES = {
    page.name: samples
    for page in PAGES
    if (samples := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))
}


@pytest.mark.parametrize("page", SAMPLES)
def test_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(estimator, "_registry", estimator.estimators())
    namespace = {"__name__": __name__}
    for sample in SAMPLES[page]:
        exec(sample, namespace)


def test_links_lead_somewhere():
    broken = [
        (page.name, target)
        for page in PAGES
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
        if not (page.parent / target).exists()
    ]
    assert not broken


def test_the_reference_is_current():
    script = runpy.run_path(ROOT / "docs/make_reference.py")
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "Run `make docs`."
