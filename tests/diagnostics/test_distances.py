import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from subspacelab.diagnostics import distance_concentration, relative_contrast, relative_contrasts
from support import seeds
from twins import centres as twin


def test_contrast_of_the_worked_example():
    assert relative_contrast([[1], [3], [7], [15]], queries=[[0]]) == 14
    assert relative_contrasts([[0], [0], [1], [3], [7], [15]])[0] == 14


@given(seeds, st.sampled_from([0.1, 0.5, 1, 2, 7, np.inf]))
def test_both_match_all_pairs_in_any_unit_and_form(seed, p):
    points = np.random.default_rng(seed).normal(size=(30, 6))
    between = twin.costs(points, points, p)[~np.eye(30, dtype=bool)].reshape(30, 29) ** (1 / p or 1)
    contrasts = np.ptp(between, axis=1) / between.min(axis=1)
    for X in (points, points * 1e100, sparse.csr_array(points)):
        np.testing.assert_allclose(relative_contrasts(X, p), contrasts)
        assert distance_concentration(X, p) == pytest.approx(between.std() / between.mean())


def test_contrast_falls_with_the_columns_and_with_p():
    X = np.random.default_rng(0).random((500, 400))
    assert relative_contrast(X[:, :4]) > 10 * relative_contrast(X)
    assert relative_contrast(X, 0.5) > relative_contrast(X, 1) > relative_contrast(X, 2)
    assert distance_concentration(X) == pytest.approx(distance_concentration(X[:, :100]) / 2, 0.05)


def test_equal_rows_have_no_contrast():
    assert relative_contrast(np.ones((5, 2))) == distance_concentration(np.ones((5, 2))) == 0


@pytest.mark.parametrize("options", [{"p": 0}, {"p": "2"}, {"queries": 0}, {"queries": [[1]]}])
def test_bad_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        relative_contrast(np.eye(3), **options)
