import numpy as np
import pytest
from hypothesis import given
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.projected._cosa_distances import (
    Scaled,
    dissimilarities,
    neighbour_spreads,
)
from subspacelab.algorithms.projected.cosa import COSA, weights_from
from support import random_points, seeds, subspaces
from twins import top_down as twin


def between(scaled, weights, eta, by_column=True):
    out = np.empty((len(weights), len(weights)))
    dissimilarities(scaled, weights, eta, by_column=by_column, out=out)
    return out


def test_worked_example():
    weights = weights_from(np.array([[0.1, 0.1, 1]]), 0.2, True)
    np.testing.assert_allclose(weights, [[0.4972, 0.4972, 0.0055]], atol=1e-4)
    pair, even = Scaled(np.array([[0.0, 0], [0, 2]]), np.zeros(2, bool)), np.full((2, 2), 0.5)
    assert between(pair, even, 0.2)[0, 1] == pytest.approx(0.1386, abs=1e-4)
    assert between(pair, even, 1000.0)[0, 1] == pytest.approx(0.9995, abs=1e-4)


@given(seeds)
def test_kernels_match_numpy(seed):
    values, rng = np.abs(random_points(seed, 60)), np.random.default_rng(seed)
    scaled = Scaled(values, rng.random(values.shape[1]) < 0.3)
    gaps = twin.column_distances(*scaled)
    weights = rng.dirichlet(np.ones(values.shape[1]), len(values))
    for eta in (2.0, 0.05, 0.001):  # the last two overflow for some rows, and for most
        for by_column in (True, False):
            expected = twin.inverse_exponential(gaps, weights, eta, by_column)
            np.testing.assert_allclose(
                between(scaled, weights, eta, by_column), expected, atol=1e-9
            )

    count, remoteness = rng.integers(1, len(values)), rng.random(gaps.shape[:2])
    nearest = np.argsort(remoteness + np.eye(len(values)))[:, :count, None]
    expected = np.median(np.take_along_axis(gaps, nearest, axis=1), axis=1)
    np.testing.assert_allclose(neighbour_spreads(scaled, remoteness, count), expected)
    pairs = gaps[np.triu_indices(len(values), 1)]
    np.testing.assert_allclose(scaled.mean_distances(np.arange(len(values))), pairs.mean(axis=0))


def test_whole_fit_matches_numpy():
    data = sl.datasets.make_subspace_clusters(120, 8, 2, 3, random_state=0)
    model = COSA().fit(data)
    weights, expected = twin.cosa(data.X.to_numpy(), 10, 10)
    np.testing.assert_allclose(model.weights_, weights, atol=1e-7)
    np.testing.assert_allclose(model.dissimilarities_, expected, atol=1e-7)
    heights = cophenet(linkage(squareform(expected, checks=False), "average"))
    np.testing.assert_allclose(cophenet(model.linkage_), heights, atol=1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_recovers_rows_columns_and_noise(seed):
    data = sl.datasets.make_subspace_clusters(500, random_state=seed)
    model = COSA().fit(data)
    assert subspaces(model.clustering_) == subspaces(data.truth)
    assert adjusted_rand_score(data.labels, model.labels_) > 0.95
    for cluster, importance in zip(model.clustering_, model.importances_, strict=True):
        assert sorted(np.argsort(importance)[-5:]) == list(cluster.dims)


def test_cluster_count_can_be_set():
    data = sl.datasets.make_subspace_clusters(300, 10, 4, random_state=0)
    assert [len(COSA(count).fit(data).clustering_) for count in (1, 2, 4)] == [1, 2, 4]


def test_targets_pick_out_the_high_cluster():
    X = np.random.default_rng(0).normal(size=(200, 30))
    X[:25, :6] = 1.6 + X[:25, :6] / 10
    X[25:50, 6:12] = -1.6 + X[25:50, 6:12] / 10
    for targets in ("high", [1.6] * 12 + [None] * 18):
        apart = COSA(targets=targets).fit(X).dissimilarities_
        assert apart[:25, :25].mean() < apart[25:50, 25:50].mean() / 2
    with pytest.raises(ValueError, match="targets has 2 entries, for 30 columns"):
        COSA(targets=[1, 2]).fit(X)


def test_too_many_rows_are_refused():
    with pytest.raises(ValueError, match=r"100,000 rows are more than max_rows=5,000.*160 GB"):
        COSA().fit(np.zeros((100_000, 2)))
