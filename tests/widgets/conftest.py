import pytest

import subspacelab as sl
from subspacelab_widgets import explore


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def planted():
    return sl.datasets.make_subspace_clusters(600, 8, 3, 3, random_state=0)


@pytest.fixture
def open_bench():
    """`explore`, closing what it opened when the test ends."""
    benches = []

    def opened(*arguments, **options):
        benches.append(explore(*arguments, **options))
        return benches[-1]

    yield opened
    for bench in benches:
        bench.close()
