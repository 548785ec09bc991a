import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.core.jit import read_only
from subspacelab.engines.medoids import choose_columns, cluster_spreads, judge, labels_and_bounds
from subspacelab.engines.segmental import assign_segmental, farthest_first
from support import random_points, seeds, subspaces
from twins import top_down as twin

RUNNING = np.zeros(1, np.uint8)


def test_worked_example():
    spreads = np.array([[1.0, 2, 9, 12], [10, 1, 2, 3]])
    chosen = choose_columns(spreads, spreads, np.full(4, np.nan), 5)
    assert [np.flatnonzero(row).tolist() for row in chosen] == [[0, 1], [1, 2, 3]]


@given(seeds)
def test_kernels_match_numpy(seed):
    points, rng = read_only(random_points(seed)), np.random.default_rng(seed)
    centres = rng.uniform(0, 20, (3, points.shape[1]))
    masks = rng.random(centres.shape) < 0.6
    masks[:, 0] = True
    gaps = points[:, None] - centres
    segmental = (np.abs(gaps) * masks).sum(axis=2) / masks.sum(axis=1)
    labels, distances = assign_segmental(points, centres, masks, [3, 4, 5])
    np.testing.assert_allclose(distances, segmental.min(axis=1))
    reached = (segmental <= [3, 4, 5]).any(axis=1)
    np.testing.assert_array_equal(labels, np.where(reached, segmental.argmin(axis=1), -1))

    again, bounds = labels_and_bounds(points, centres, masks, np.array([3.0, 4, 5]))
    np.testing.assert_array_equal(again, labels)
    spreads = cluster_spreads(points, labels, centres)
    for label in set(labels) - {-1}:
        np.testing.assert_allclose(
            spreads[label], np.abs(gaps[labels == label, label]).mean(axis=0)
        )
        own = points[labels == label][:, masks[label]]
        np.testing.assert_array_equal(bounds[label][1:3], [own.min(axis=0), own.max(axis=0)])

    chosen = farthest_first(RUNNING, points, 4)
    for count in range(1, len(chosen)):
        nearest = cdist(points, points[chosen[:count]], "cityblock").min(axis=1)
        assert nearest[chosen[count]] == pytest.approx(nearest.max())


@given(seeds)
@pytest.mark.parametrize("n_passes", [1, 3])
def test_judging_matches_numpy(n_passes, seed):
    X = sl.datasets.make_subspace_clusters(200, 7, 3, 3, random_state=seed).X
    points = sl.Table(X).points
    medoids, n_chosen = np.arange(3), 6 + seed % 10
    *expected, moved = twin.judged_medoids(points, medoids, n_chosen, n_passes)
    found = judge(RUNNING, points, medoids, np.full(7, np.nan), n_chosen, n_passes)
    for ours, theirs in zip((*found[:3], medoids), (*expected, moved), strict=True):
        np.testing.assert_allclose(ours, theirs)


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


def test_groups_that_differ_in_most_columns_get_many():
    data = sl.datasets.make_control_charts(random_state=0)
    assert adjusted_rand_score(data.labels, sl.PROCLUS(6, random_state=0).fit(data).labels_) > 0.3


def test_large_table_is_refined_on_a_sample():
    data = sl.datasets.make_subspace_clusters(30_000, random_state=0)
    model = sl.PROCLUS(5, 5, random_state=0).fit(data)
    assert subspaces(model.clustering_) == subspaces(data.truth)
    assert adjusted_rand_score(data.labels, model.labels_) > 0.97
    assert model.clustering_.summary().equals(model.clustering_.described_on(data.X).summary())


def test_groups_that_differ_a_little_in_every_column_get_all():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    X = rng.choice([-0.8, 0.8], (3, 100))[labels] + rng.normal(size=(300, 100))
    model = sl.PROCLUS(3, random_state=0).fit(X)
    assert model.n_dims_ == 100 and adjusted_rand_score(labels, model.labels_) > 0.9


def test_tied_columns_are_taken_in_order():
    chosen = choose_columns(np.ones((2, 5)), np.ones((2, 5)), np.full(5, np.nan), 8)
    assert chosen.sum(axis=1).tolist() == [5, 3]
