import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from scipy.special import xlogy
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.projected.ewkm import EWKM
from subspacelab.algorithms.projected.lac import LAC
from subspacelab.core.table import MAX_DENSE_CELLS
from subspacelab.engines.assignment import assign_weighted
from support import random_points, seeds, subspaces
from twins import top_down as twin

CORNERS = np.array([[1.0, 2], [1, -2], [-1, 2], [-1, -2]])
each = pytest.mark.parametrize("kind", [EWKM, LAC])


@pytest.mark.parametrize(
    ("model", "copies", "first"),
    [
        (EWKM(1, smoothing=12), 1, 0.7311),
        (EWKM(1, smoothing=12), 2, 0.8808),
        (LAC(1, bandwidth=3), 1, 0.7311),
        (LAC(1, bandwidth=3), 2, 0.7311),
    ],
)
@pytest.mark.parametrize("as_published", [False, True])
def test_worked_example(model, copies, first, as_published):
    model.set_params(as_published=as_published, random_state=0).fit(np.tile(CORNERS, (copies, 1)))
    np.testing.assert_allclose(model.weights_, [[first, 1 - first]], atol=1e-4)


@given(seeds)
def test_kernels_match_numpy(seed):
    points, rng = random_points(seed), np.random.default_rng(seed)
    points *= rng.random(points.shape) < 0.6
    centres = rng.uniform(0, 20, (4, points.shape[1]))
    weights = rng.dirichlet(np.ones(points.shape[1]), 4)
    distances = twin.weighted_distances(points, centres, weights)
    for form in (points, sparse.csr_array(points)):
        found = assign_weighted(form, centres, weights)
        np.testing.assert_array_equal(found.labels, distances.argmin(axis=1))
        np.testing.assert_allclose(found.distances, distances.min(axis=1), atol=1e-9)
        for label in set(found.labels):
            gaps = points[found.labels == label] - centres[label]
            np.testing.assert_allclose(found.shifts[label], gaps.mean(axis=0), atol=1e-9)
            np.testing.assert_allclose(found.squares[label], (gaps**2).mean(axis=0), atol=1e-9)


@pytest.mark.parametrize(("kind", "name"), [(EWKM, "smoothing"), (LAC, "bandwidth")])
def test_published_run_matches_numpy(kind, name):
    points = sl.datasets.make_subspace_clusters(400, 8, 3, 4, random_state=0).X.to_numpy()
    model = kind(3, n_init=1, tol=0, as_published=True, random_state=0).fit(points)
    start = points[model._published_start(points, np.random.default_rng(0).spawn(1)[0])]
    labels, weights = twin.weighted_means(points, start, model.value_of(name), kind.__name__)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_allclose(model.weights_, weights, atol=1e-9)


def test_ewkm_objective_never_rises():
    points = sl.datasets.make_subspace_clusters(400, 8, 3, 4, random_state=1).X.to_numpy()
    objectives = []
    for rounds in range(1, 9):
        model = EWKM(3, n_init=1, max_iter=rounds, as_published=True, random_state=0).fit(points)
        spread = twin.weighted_distances(points, model.cluster_centers_, model.weights_).min(axis=1)
        entropy = -xlogy(model.weights_, model.weights_).sum()
        objectives.append(spread.sum() - model.smoothing_ * entropy)
    assert (np.diff(objectives) <= 0).all() and objectives[-1] < objectives[0]


def test_endless_smoothing_is_k_means():
    points = sl.datasets.make_subspace_clusters(400, 8, 3, 4, random_state=1).X.to_numpy()
    model = EWKM(3, smoothing=1e30, tol=0, random_state=0).fit(points)
    means = np.array([points[cluster.rows].mean(axis=0) for cluster in model.clustering_])
    nearest = ((points[:, None] - means) ** 2).sum(axis=2).argmin(axis=1)
    np.testing.assert_array_equal(model.labels_, nearest)


@each
@pytest.mark.parametrize("seed", range(10))
def test_recovers_rows_and_columns(kind, seed):
    data = sl.datasets.make_subspace_clusters(1500 + 4000 * (seed == 0), noise=0, random_state=seed)
    model = kind(random_state=seed).fit(data)
    assert subspaces(model.clustering_) == subspaces(data.truth)
    assert adjusted_rand_score(data.labels, model.labels_) > 0.97


@each
@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_extreme_units_give_the_same_groups(kind, scale):
    X = sl.datasets.make_subspace_clusters(300, 5, 3, 3, random_state=0).X
    plain, scaled = (kind(3, random_state=0).fit(values).labels_ for values in (X, X * scale))
    np.testing.assert_array_equal(plain, scaled)


@each
def test_vanishing_smoothing_leaves_the_tightest_column(kind):
    scale = {"smoothing" if kind is EWKM else "bandwidth": 1e-320}
    assert kind(1, **scale).fit(CORNERS).weights_.tolist() == [[1, 0]]


@each
def test_constant_column_has_no_weight(kind):
    X = sl.datasets.make_subspace_clusters(300, 5, 3, 3, random_state=0).X.assign(constant=7.0)
    assert not kind(3, random_state=0).fit(X).weights_[:, -1].any()


@each
def test_documents_stay_sparse(kind):
    rng, topics = np.random.default_rng(0), np.arange(12_000) % 3
    words = rng.zipf(1.3, (len(topics), 40)) % 15_000 * 3
    words[:, :20] += topics[:, None]
    documents = np.repeat(np.arange(len(topics)), 40)
    counts = sparse.csr_array((np.ones(words.size), (documents, words.ravel())), (12_000, 45_000))
    assert np.prod(counts.shape) > MAX_DENSE_CELLS  # so making it dense would be refused
    model = kind(3, n_init=2, random_state=0).fit(counts)
    assert adjusted_rand_score(topics, model.labels_) > 0.95
    np.testing.assert_array_equal(model.predict(counts), model.labels_)
