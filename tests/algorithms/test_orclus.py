from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.correlation._merging import Groups, merged, schedule
from support import seeds
from twins import flat_search as twin


def test_clusters_and_dimensions_reach_their_ends_together():
    counts, dims = zip(*schedule(40, 5, 20, 5, 0.5), strict=True)
    assert counts == (20, 10, 5)
    assert dims == pytest.approx([12.6, 7.9, 5], abs=0.05)
    assert dims[0] / 20 == pytest.approx(0.63, abs=5e-5)


def test_sparsity_coefficient_of_two_strips():
    # With only x = -5 and 5, two upright lines would fit better still.
    X = np.array(list(product(np.linspace(-5, 5, 21), [-1.1, -0.9, 0.9, 1.1])))
    model = sl.ORCLUS(n_clusters=2, n_dims=1, outliers=False, random_state=0).fit(X)
    assert model.sparsity_coefficient_ == pytest.approx(0.01 / 1.01)
    assert model.clustering_.summary()["sparsity"].tolist() == pytest.approx([0.01 / 1.01] * 2)


def test_sparsity_coefficient_grows_with_too_many_tight_directions():
    X = sl.datasets.make_flats(400, 4, (2, 2), noise=0, random_state=0).X
    right, wrong = (sl.ORCLUS(n_clusters=2, n_dims=n, random_state=0).fit(X) for n in (2, 4))
    assert right.sparsity_coefficient_ < 0.001 and wrong.sparsity_coefficient_ > 0.2


@settings(max_examples=15)
@given(seeds)
def test_merging_from_scatter_matrices_matches_merging_rows(seed):
    rng = np.random.default_rng(seed)
    points, labels = rng.normal(size=(70, 4)), rng.permutation(70) % 7
    count, n_dims = rng.integers(1, 8), rng.integers(1, 5)
    groups = merged(Groups.of(points, labels), count, n_dims, 0.0)
    expected = twin.merged([points[labels == label] for label in range(7)], count, n_dims)
    np.testing.assert_allclose(groups.means, [rows.mean(axis=0) for rows in expected])
    scatters = [np.cov(rows.T, bias=True) * len(rows) for rows in expected]
    np.testing.assert_allclose(groups.scatters, scatters)


def test_outliers_can_be_turned_off():
    X = sl.datasets.make_flats(400, 5, (2, 2, 2), random_state=0).X
    assert len(sl.ORCLUS(random_state=0).fit(X).clustering_.noise) >= 38
    assert not len(sl.ORCLUS(outliers=False, random_state=0).fit(X).clustering_.noise)


def test_as_published_recovers_flats_without_noise():
    data = sl.datasets.make_flats(900, 8, (3, 3, 3), noise=0, random_state=0)
    model = sl.ORCLUS(n_clusters=3, n_dims=5, as_published=True, random_state=0)
    assert adjusted_rand_score(data.truth.labels, model.fit_predict(data.X)) > 0.95


def test_flats_of_many_dimensions():
    data = sl.datasets.make_flats(3000, 20, (15,) * 3, thickness=1, random_state=0)
    assert (
        adjusted_rand_score(data.truth.labels, sl.ORCLUS(random_state=0).fit_predict(data.X)) > 0.95
    )


def test_hostile_parameters_are_refused():
    X = np.random.default_rng(0).random((3000, 3))
    with pytest.raises(ValueError, match="n_dims=4"):
        sl.ORCLUS(n_dims=4).fit(X)
    with pytest.raises(sl.BudgetError, match="seeds_per_cluster"):
        sl.ORCLUS(seeds_per_cluster=10**6).fit(X)
