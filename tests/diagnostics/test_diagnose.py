import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

import subspacelab as sl


def subspace_table(seed=0):
    return sl.datasets.make_subspace_clusters(600, 30, 4, random_state=seed).X


def verdict(X):
    found = sl.diagnose(X)
    return found.distances, found.structure, found.families


@pytest.mark.parametrize("seed", range(10))
def test_each_kind_of_table_gets_its_family(seed):
    blobs = make_blobs(300, 10, centers=4, random_state=seed)[0]
    assert verdict(blobs) == ("meaningful", "full-space", ("Full space",))
    distances, _, families = verdict(subspace_table(seed))
    assert distances != "meaningful"
    assert families[0] == "Projected"
    assert verdict(sl.datasets.make_flats(600, random_state=seed))[1] == "correlation"


@pytest.mark.parametrize("law", ["normal", "uniform", "lognormal", "poisson"])
@pytest.mark.parametrize("n_columns", [1, 3, 20, 150])
def test_noise_gets_no_method(law, n_columns):
    noise = getattr(np.random.default_rng(0), law)(size=(400, n_columns))
    assert verdict(noise)[1:] == ("none", ())


def test_distances_are_lost_in_wide_noise():
    found = sl.diagnose(np.random.default_rng(0).normal(size=(100, 1000)))
    assert found.distances == "lost"
    assert "mean almost nothing" in repr(found)


def test_row_order_units_and_storage_do_not_matter():
    X = subspace_table().to_numpy()
    forms = [X[::-1], X * 1e150, X * 1e-150, X + 1e9, np.vstack([X, X]), sparse.csr_array(X)]
    assert {verdict(form) for form in forms} == {verdict(X)}


def test_a_dominant_column_is_named_as_text():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)) * [1, 1e3, 1, 1])
    found = sl.diagnose(X.set_axis(["a", "<b>salary", "c", "d"], axis=1))
    assert "(<b>salary)" in " ".join(found.findings)
    assert "&lt;b&gt;salary" in found._repr_html_()


def test_tiny_and_faulty_tables():
    assert verdict(np.random.default_rng(0).random((4, 2)))[1] == "unknown"
    for X in (np.ones((50, 3)), [[1, 2]]):
        with pytest.raises(ValueError, match="three distinct rows"):
            sl.diagnose(X)
    with pytest.raises(ValueError, match="row '1', column 'x0'"):
        sl.diagnose([[1], [np.nan], [2], [3]])
