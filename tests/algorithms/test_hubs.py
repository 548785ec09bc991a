import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from subspacelab.algorithms.fullspace.hubs import HPC, HPKM, KHubs, draw_member
from subspacelab.algorithms.fullspace.kcentres import KCentres
from twins import neighbours as twin

X = np.random.default_rng(0).normal(size=(200, 30))


def occurrences(points, n_neighbors, metric="euclidean"):
    return np.bincount(twin.nearest(points, n_neighbors, metric)[0].ravel(), minlength=len(points))


def test_one_cluster_of_the_unit_vectors_has_the_origin_as_its_hub():
    star = np.vstack([np.eye(4), np.zeros(4)])
    assert KHubs(1, n_neighbors=1, random_state=0).fit(star).hub_indices_.tolist() == [4]


@pytest.mark.parametrize("kind", [KHubs, HPC])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_settles_on_the_strongest_hubs_with_rows_at_the_nearest(kind, metric):
    model = kind(4, metric=metric, random_state=0).fit(X)
    points = X / np.linalg.norm(X, axis=1, keepdims=True) if metric == "cosine" else X
    counts = occurrences(points, 10, metric)
    np.testing.assert_array_equal(model.k_occurrences_, counts)
    nearest = twin.distances(points, metric)[model.hub_indices_].argmin(axis=0)
    np.testing.assert_array_equal(model.labels_, nearest)
    np.testing.assert_array_equal(model.predict(X), nearest)
    for label, hub in enumerate(model.hub_indices_):
        assert counts[hub] == counts[nearest == label].max()


def test_local_hubs_are_the_strongest_within_their_clusters():
    blobs = make_blobs(150, 30, random_state=0)[0]
    model = KHubs(3, scope="local", random_state=0).fit(blobs)
    for hub, cluster in zip(model.hub_indices_, model.clustering_, strict=True):
        counts = occurrences(blobs[cluster.rows], 10)
        assert counts[cluster.rows == hub] == counts.max()


@pytest.mark.parametrize("kind", [KHubs, HPC])
@pytest.mark.parametrize("scope", ["global", "local"])
def test_distances_alone_give_the_same_result(kind, scope):
    options = {"scope": scope, "n_init": 2, "random_state": 0}
    model = kind(4, metric="precomputed", **options).fit(cdist(X, X))
    np.testing.assert_array_equal(model.labels_, kind(4, **options).fit_predict(X))
    np.testing.assert_array_equal(model.predict(cdist(X[:9], X)), model.labels_[:9])
    with pytest.raises(ValueError, match="square matrix"):
        model.fit(X)


def test_without_random_rounds_they_are_k_hubs_and_k_means():
    options = {"n_clusters": 4, "n_init": 1, "random_state": 3}
    for annealed, plain in (HPC, KHubs(**options)), (HPKM, KCentres(metric="euclidean", **options)):
        labels = plain.fit_predict(X)
        np.testing.assert_array_equal(annealed(n_random_rounds=1, **options).fit_predict(X), labels)
        assert (annealed(**options).fit_predict(X) != labels).any()


def test_draws_go_by_squared_counts():
    rng = np.random.default_rng(0)
    for counts, shares in ([0, 4, 1, 0], [0, 16 / 17, 1 / 17, 0]), ([0] * 4, [0.25] * 4):
        draws = [draw_member(np.array(counts), rng) for _ in range(3000)]
        np.testing.assert_allclose(np.bincount(draws, minlength=4) / 3000, shares, rtol=0.2)


def test_hpkm_ends_at_a_fixed_point_of_k_means():
    model = HPKM(4, random_state=0).fit(X)
    means = np.array([X[cluster.rows].mean(axis=0) for cluster in model.clustering_])
    np.testing.assert_allclose(model.cluster_centers_, means)
    np.testing.assert_array_equal(cdist(X, means).argmin(axis=1), model.labels_)


@pytest.mark.parametrize("kind", [KHubs, HPC, HPKM])
def test_recovers_noisy_blobs_over_ten_seeds(kind):
    for seed in range(10):
        points, labels = make_blobs(400, 100, centers=5, cluster_std=7, random_state=seed)
        assert adjusted_rand_score(labels, kind(random_state=seed).fit_predict(points)) > 0.9


def test_too_many_neighbours_are_refused():
    with pytest.raises(ValueError, match="n_neighbors=200 needs more"):
        KHubs(n_neighbors=200).fit(X)
