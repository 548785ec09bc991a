import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_distances

import subspacelab as sl
from support import partition, random_points, reference_case, row_sets, seeds
from twins import neighbours as twin


def test_reference_case():
    case, X, _ = reference_case("dbscan")
    assert row_sets(sl.DBSCAN(**case["parameters"]).fit(X).clustering_) == row_sets(
        case["clusters"]
    )


@given(seeds, st.sampled_from([0.5, 1, 2, 3, 40]), st.integers(1, 12), st.booleans())
def test_matches_brute_force(seed, eps, min_samples, manhattan):
    points, metric = random_points(seed, 500), "manhattan" if manhattan else "euclidean"
    labels = sl.DBSCAN(eps, min_samples, metric).fit(points).labels_
    assert partition(labels) == partition(twin.dbscan(points, eps, min_samples, metric))


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_cosine_and_precomputed_agree_with_brute_force(seed):
    points = np.random.default_rng(seed).normal(size=(200, 3))
    between = cosine_distances(points)
    expected = partition(twin.density_labels(between <= 0.03, between, points, 5))
    assert len(expected) > 1
    assert partition(sl.DBSCAN(0.03, 5, "cosine").fit(points).labels_) == expected
    assert partition(sl.DBSCAN(0.03, 5, "precomputed").fit(between).labels_) == expected


def test_automatic_radius_is_the_same_from_a_matrix():
    points = random_points(8)
    from_matrix = sl.DBSCAN(metric="precomputed").fit(twin.distances(points))
    assert from_matrix.eps_ == pytest.approx(sl.DBSCAN().fit(points).eps_)


def test_rows_of_zeros_have_no_direction():
    points = [[0, 0], [0, 0], [1, 0], [2, 0]]
    assert partition(sl.DBSCAN(0.9, 2, "cosine").fit(points).labels_) == [(0, 1), (2, 3)]


@pytest.mark.parametrize(
    ("matrix", "fault"),
    [
        (np.zeros((2, 3)), "2 x 3"),
        ([[0, 1], [2, 0]], "not symmetric"),
        ([[1, 0.2], [0.2, 1]], "similarities"),
        ([[0, -1], [-1, 0]], "negative"),
        (sparse.csr_array([[0, 1], [1, 0]]), "sparse"),
    ],
)
def test_bad_distance_matrix_is_named(matrix, fault):
    with pytest.raises(ValueError, match=fault):
        sl.DBSCAN(1, 2, "precomputed").fit(matrix)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-150), (0, 1e150)])
def test_float32_screening_changes_nothing_at_extreme_scales(offset, scale):
    points = np.vstack([random_points(6, 500), random_points(6, 500) + 1e3]) * scale
    points[::2] += offset
    labels = sl.DBSCAN(1.1 * scale, 4).fit(points).labels_
    assert labels.max() > 0
    assert partition(labels) == partition(twin.dbscan(points, 1.1 * scale, 4))


def test_border_row_joins_the_same_side_in_either_order():
    values = np.array([0, 1, 2, 3, 12.5, 22.4, 23.4, 24.4, 25.4])[:, None]
    forward = sl.DBSCAN(10, 4).fit(values).labels_
    backward = sl.DBSCAN(10, 4).fit(values[::-1]).labels_[::-1]
    assert partition(forward) == partition(backward) == [(0, 1, 2, 3, 4), (5, 6, 7, 8)]


def test_radius_that_covers_everything_needs_linear_memory():
    points = np.random.default_rng(0).random((50_000, 3))
    model = sl.DBSCAN(eps=10).fit(points[:100])
    tracemalloc.start()
    model.fit(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (model.labels_ == 0).all() and peak < 10 * points.nbytes
    assert "Lower eps (now 10)" in model.clustering_.hint


@pytest.mark.parametrize("seed", range(10))
def test_defaults_recover_planted_clusters(seed):
    data = sl.datasets.make_subspace_clusters(1500, 5, random_state=seed)
    assert adjusted_rand_score(data.labels, sl.DBSCAN().fit(data).labels_) > 0.9
