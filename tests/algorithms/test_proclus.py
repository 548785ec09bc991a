import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.projected.proclus import _locality_spreads, choose_columns
from subspacelab.engines.assignment import assign_segmental, cluster_moments, farthest_first
from support import random_points, seeds, subspaces


def test_worked_example():
    spreads = np.array([[1.0, 2, 9, 12], [10, 1, 2, 3]])
    chosen = choose_columns(spreads, 5, np.ones((2, 4), bool))
    assert [np.flatnonzero(row).tolist() for row in chosen] == [[0, 1], [1, 2, 3]]


@given(seeds)
def test_kernels_match_numpy(seed):
    points, rng = random_points(seed), np.random.default_rng(seed)
    centres = rng.uniform(0, 20, (3, points.shape[1]))
    masks = rng.random(centres.shape) < 0.6
    masks[:, 0] = True
    gaps = points[:, None] - centres
    segmental = (np.abs(gaps) * masks).sum(axis=2) / masks.sum(axis=1)
    labels, distances = assign_segmental(points, centres, masks, [3, 4, 5])
    np.testing.assert_allclose(distances, segmental.min(axis=1))
    reached = (segmental <= [3, 4, 5]).any(axis=1)
    np.testing.assert_array_equal(labels, np.where(reached, segmental.argmin(axis=1), -1))

    moments = cluster_moments(points, labels, centres)
    for label in set(labels) - {-1}:
        own = gaps[labels == label, label]
        np.testing.assert_allclose(moments.shifts[label], own.mean(axis=0), atol=1e-12)
        np.testing.assert_allclose(moments.spreads[label], np.abs(own).mean(axis=0))
        alone = _locality_spreads(points, centres[[label]], (labels == label)[None])
        np.testing.assert_allclose(alone[0], np.abs(own).mean(axis=0))

    chosen = farthest_first(points, 4, 0)
    for count in range(1, len(chosen)):
        nearest = cdist(points, points[chosen[:count]], "cityblock").min(axis=1)
        assert nearest[chosen[count]] == pytest.approx(nearest.max())


@pytest.mark.parametrize("seed", range(10))
def test_recovers_rows_columns_and_noise(seed):
    data = sl.datasets.make_subspace_clusters(2000, random_state=seed)
    model = sl.PROCLUS(random_state=seed).fit(data)
    assert model.n_dims_ == 5
    assert subspaces(model.clustering_) == subspaces(data.truth)
    assert adjusted_rand_score(data.labels, model.labels_) > 0.97
    np.testing.assert_array_equal(data.X.iloc[model.medoid_indices_], model.cluster_centers_)


def test_clusters_may_differ_in_dimensionality():
    planted = [(0, 1), (2, 3, 4, 5, 6, 7), (4, 8, 9, 10)]
    data = sl.datasets.make_subspace_clusters(2000, 12, subspaces=planted, random_state=0)
    assert subspaces(sl.PROCLUS(3, 4, random_state=0).fit(data).clustering_) == planted


def test_published_outlier_rule():
    data = sl.datasets.make_subspace_clusters(1500, 8, 3, 4, random_state=0)
    model = sl.PROCLUS(3, 4, as_published=True, random_state=0).fit(data)
    points, masks = data.X.to_numpy(), model.subspaces_
    segmental = (np.abs(points[:, None] - model.cluster_centers_) * masks).sum(2) / masks.sum(1)
    reaches = np.sort(segmental[model.medoid_indices_], axis=0)[1]
    np.testing.assert_array_equal(
        model.labels_ < 0, (segmental > reaches * (1 + 1e-12)).all(axis=1)
    )
    planted = data.labels >= 0
    assert adjusted_rand_score(data.labels[planted], model.labels_[planted]) > 0.9
    assert (model.set_params(outliers=False).fit(data).labels_ >= 0).all()


def test_more_dimensions_than_columns_is_refused():
    with pytest.raises(ValueError, match="n_dims=4 is more than the table's 3 columns"):
        sl.PROCLUS(2, 4).fit(np.eye(3))
