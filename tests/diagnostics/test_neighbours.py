import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from subspacelab import diagnostics
from support import random_points, seeds

METRICS = {"euclidean": "euclidean", "manhattan": "cityblock", "cosine": "cosine"}


def test_hubness_of_the_worked_example():
    star = pd.DataFrame(np.vstack([np.zeros(4), np.eye(4)]), list("oabcd"))
    found = diagnostics.hubness(star, 1)
    assert found.counts["o"] == 4
    assert sorted(found.counts) == [0, 0, 0, 1, 4]
    assert found.skewness == pytest.approx(1.2910, abs=1e-4)
    assert len(found.antihubs) == 3


@given(seeds, st.sampled_from(list(METRICS)))
def test_counts_and_curve_match_all_pairs(seed, metric):
    points = np.random.default_rng(seed).normal(size=(80, 7))
    between = cdist(points, points, METRICS[metric]) + np.diag(np.full(80, np.inf))
    counts = np.bincount(between.argsort()[:, :5].ravel(), minlength=80)
    np.testing.assert_array_equal(diagnostics.k_occurrence(points, 5, metric=metric), counts)
    curve = diagnostics.k_distance_curve(points, 5, metric=metric)
    np.testing.assert_allclose(curve, np.sort(np.sort(between)[:, 4]))


def test_hubs_come_with_intrinsic_dimension_and_not_with_columns_or_ties():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(1000, 100))
    found = diagnostics.hubness(wide)
    assert found.skewness > 2
    assert set(found.hubs) == set(np.flatnonzero(found.counts > 10 + 2 * found.counts.std(ddof=0)))
    assert diagnostics.hubness(wide[:, :3] @ wide[:3]).skewness < 0.5
    assert diagnostics.hubness(rng.integers(2, size=(1000, 2))).skewness < 0.7


@pytest.mark.parametrize("n_dims", [1, 2, 5])
def test_intrinsic_dimension_of_a_flat_with_repeated_rows(n_dims):
    rng = np.random.default_rng(0)
    flat = rng.random((1500, n_dims)) @ np.linalg.qr(rng.normal(size=(40, n_dims)))[0].T
    assert diagnostics.intrinsic_dimension(np.vstack([flat, flat])) == pytest.approx(n_dims, 0.15)


def test_equal_rows_have_no_dimension():
    assert np.isnan(diagnostics.intrinsic_dimension(np.ones((9, 3))))


@given(seeds, st.integers(1, 6))
def test_grid_occupancy_matches_a_histogram(seed, n_bins):
    points = random_points(2 * seed)
    cells = np.histogramdd(points, n_bins)[0]
    alone = (cells == 1).sum() / len(points)
    expected = (cells.size, np.count_nonzero(cells), np.mean(cells > 0), alone)
    assert tuple(diagnostics.grid_occupancy(points, n_bins)) == pytest.approx(expected)


def test_a_grid_with_too_many_cells_to_print_still_prints():
    found = diagnostics.grid_occupancy(np.random.default_rng(0).random((20, 5000)))
    assert "100% of the rows are alone" in repr(found)


@pytest.mark.parametrize("options", [{"n_neighbors": 0}, {"n_neighbors": 9}, {"metric": "taxi"}])
@pytest.mark.parametrize("measure", [diagnostics.hubness, diagnostics.k_distance_curve])
def test_bad_arguments_are_named(measure, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        measure(np.eye(4), **options)
