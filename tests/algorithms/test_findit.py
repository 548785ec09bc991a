import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.projected.findit import FINDIT, sample_size
from subspacelab.engines.voting import _average_linkage, _medoid_distances, vote, votes_needed
from support import partition, random_points, seeds, subspaces
from twins import top_down as twin

RUNNING = np.zeros(1, np.uint8)


def test_worked_example():
    assert sample_size(100_000, 5000, 30) == pytest.approx(1037.08, abs=0.01)
    assert sample_size(100_000, 5000, 1) == pytest.approx(222.41, abs=0.01)
    assert votes_needed(20, 0.1) == 12


@given(seeds)
def test_kernels_match_numpy(seed):
    points, rng = random_points(seed, 150) / 32, np.random.default_rng(seed)
    points = np.tile(points, 70 if seed % 5 == 0 else 1)  # past what a byte can count
    n_medoids, n_voters = min(len(points), 15), min(len(points) - 1, 20)
    for steps, found in enumerate(vote(points.T.copy(), n_medoids, 20, 1 / 32, 3), start=1):
        keys, members = twin.votes(points, n_medoids, n_voters, steps / 32)
        np.testing.assert_array_equal(found.keys, keys)
        np.testing.assert_array_equal(found.members, members)

    medoids = points[:n_medoids]
    distances = _medoid_distances(RUNNING, medoids.T.copy(), keys.T.copy(), 0.1)
    np.testing.assert_array_equal(distances, twin.medoid_distances(medoids, keys, 0.1))

    jitter = rng.random(distances.shape)  # ties leave average linkage a choice
    distances += jitter + jitter.T
    members, limit = rng.integers(1, 6, n_medoids), rng.uniform(0, 4)
    expected = twin.weighted_linkage(distances, members, limit)
    roots = _average_linkage(RUNNING, distances, members.astype(float), limit)
    assert partition(roots) == partition(expected)


@pytest.mark.parametrize("n_columns", [20, 100])
@pytest.mark.parametrize("seed", range(10))
def test_names_all_five_of_parsons_subspaces(n_columns, seed):
    n_rows = 100_000 if seed == 0 else 5000
    data = sl.datasets.make_parsons_scalability(n_rows, n_columns, random_state=seed)
    model = FINDIT(random_state=seed).fit(data)
    assert subspaces(model.clustering_) == subspaces(data.truth)
    assert adjusted_rand_score(data.labels, model.labels_) > 0.97


def test_names_the_subspaces_that_parsons_saw_it_miss():
    planted = [(1, 5, 16, 20, 27, 58), (1, 8, 46, 58), (8, 17, 18, 37, 46, 58, 75)]
    planted += [(14, 17, 77), (17, 26, 41, 77)]
    data = sl.datasets.make_subspace_clusters(10_000, 100, subspaces=planted, random_state=0)
    assert subspaces(FINDIT(random_state=0).fit(data).clustering_) == planted


def test_published_clusters_are_rows_near_medoids():
    data = sl.datasets.make_subspace_clusters(4000, random_state=0)
    model = FINDIT(200, as_published=True, random_state=0).fit(data)
    assert subspaces(model.clustering_) == subspaces(data.truth)
    assert len(model.medoids_) > 5
    boxes = twin.first_box(data.X.to_numpy(), model.medoids_, model.medoid_reaches_)
    np.testing.assert_array_equal(model.labels_, np.append(model.medoid_clusters_, -1)[boxes])


def test_merge_distance_joins_clusters_that_nearly_agree():
    X = np.random.default_rng(0).uniform(0, 100, (2000, 10))
    X[:1600, :4] = X[:1600, :4] * 0.04 + 30
    X[:1600, 4] = X[:1600, 4] * 0.04 + np.repeat([10, 80], 800)
    apart, joined = (FINDIT(200, gap, 0.04, random_state=0).fit(X) for gap in (0.5, 1))
    assert subspaces(apart.clustering_) == [(0, 1, 2, 3, 4)] * 2
    assert [cluster.size for cluster in joined.clustering_] == pytest.approx([1600], abs=5)


def test_each_column_is_measured_by_its_own_range():
    X = sl.datasets.make_subspace_clusters(800, 8, 3, 4, random_state=0).X
    plain, stretched = (FINDIT(random_state=0).fit(v) for v in (X, X * 8.0 ** np.arange(8)))
    np.testing.assert_array_equal(plain.labels_, stretched.labels_)


def test_a_frame_is_not_copied():
    X = pd.DataFrame(
        np.asfortranarray(sl.datasets.make_parsons_scalability(300_000, random_state=0).X)
    )
    model = FINDIT(random_state=0).fit(X[:2000])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(model.clustering_) == 5 and peak < X.size * 8 / 2


def test_too_many_medoids_are_refused():
    with pytest.raises(
        ValueError, match=r"min_cluster_size=5 needs 20,000 medoids.*Raise it to 45"
    ):
        FINDIT(5).fit(np.random.default_rng(0).random((20_000, 2)))
