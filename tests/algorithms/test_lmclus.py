import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.correlation._thresholds import best_cuts, criterion_curve, histograms
from subspacelab.algorithms.correlation._trials import trials_needed
from support import seeds
from twins import flat_search as twin


def test_number_of_trials():
    assert trials_needed(3.0**-2, 1e-4) == 79


def test_criterion_of_two_equal_parts():
    """Means 2 and 10 and deviations 1, in bins of 0.01."""
    counts, curve = np.bincount([100, 300, 900, 1100]), np.empty((5, 4))
    criterion_curve(counts, curve)
    criterion, discriminability, n_below, _ = curve[2]
    assert criterion + 2 * np.log(0.01) == pytest.approx(2.3863, abs=1e-4)
    assert (discriminability, n_below) == pytest.approx((32, 2), abs=1e-3)


@given(seeds)
def test_histograms_and_cuts_match_their_twins(seed):
    rng = np.random.default_rng(seed)
    distances = np.abs(rng.normal(rng.choice(rng.uniform(0, 15, 3), 200)))
    n_bins, min_near = int(rng.integers(3, 40)), int(rng.integers(80))
    counts, widths = histograms(distances[None] ** 2, np.array([[0, 1]]), n_bins, 1e-9)
    expected, edges = np.histogram(distances[2:], n_bins, (0, distances.max()))
    assert counts[0].tolist() == expected.tolist() and widths[0] == pytest.approx(edges[1])
    found = np.ravel(best_cuts(counts, min_near))
    np.testing.assert_allclose(found, twin.best_separation(expected, min_near), atol=1e-9)


def test_as_published_keeps_the_remainder_as_a_last_cluster():
    data = sl.datasets.make_flats(600, 6, (2, 2, 2), noise=0, random_state=0)
    model = sl.LMCLUS(max_flat_dims=2, min_flat_dims=1, min_samples=120, as_published=True)
    labels = model.set_params(min_goodness=5, random_state=0).fit_predict(data.X)
    assert labels.max() == 2 and adjusted_rand_score(data.truth.labels, labels) > 0.9


def test_uniform_rows_hold_no_cluster():
    found = sl.LMCLUS(random_state=0).fit(np.random.default_rng(0).random((1000, 5))).clustering_
    assert not len(found) and "min_goodness" in found.hint
