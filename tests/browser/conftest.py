import os

import pytest

from jupyter_lab import find_chromium, running_lab


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    if not find_chromium():
        message = "Browser tests need Chromium: put `chromium` on PATH, or set CHROMIUM."
        if os.environ.get("CI"):
            pytest.fail(message)
        pytest.skip(message)
    with running_lab(tmp_path_factory.mktemp("lab")) as running:
        yield running
