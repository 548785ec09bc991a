import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.fullspace.kcentres import KCentres
from subspacelab.engines.fractional import fractional_centre
from support import partition, random_points, seeds
from twins import centres as twin

each_metric = pytest.mark.parametrize("metric", ["manhattan", "fractional", "cosine", "euclidean"])


@given(seeds, st.sampled_from([0.05, 0.3, 0.5, 0.9]))
def test_fractional_centre_is_the_best_of_all_values(seed, power):
    points = random_points(seed)
    costs = (np.abs(points - fractional_centre(points, power)) ** power).sum(axis=0)
    np.testing.assert_allclose(costs, twin.least_cost_by_column(points, power))


@pytest.mark.parametrize(
    ("metric", "centre"), [("euclidean", 5.22), ("manhattan", 3), ("fractional", 0.1)]
)
def test_each_distance_has_its_own_centre(metric, centre):
    model = KCentres(1, metric, p=0.2).fit([[0], [0.1], [3], [8], [15]])
    assert model.cluster_centers_[0, 0] == pytest.approx(centre)


@each_metric
def test_inertia_is_the_stated_cost_and_never_rises(metric):
    X = np.random.default_rng(0).normal(size=(200, 6))
    fits = [KCentres(4, metric, n_init=1, max_iter=n, random_state=0).fit(X) for n in range(1, 7)]
    assert (np.diff([fit.inertia_ for fit in fits]) <= 0).all()
    centres = fits[-1].cluster_centers_
    power = {"manhattan": 1, "fractional": 0.5, "euclidean": 2}.get(metric)
    costs = twin.costs(X, centres, power) if power else cdist(centres, X, "cosine")
    assert fits[-1].inertia_ == pytest.approx(costs.min(axis=0).sum())
    np.testing.assert_array_equal(fits[-1].labels_, costs.argmin(axis=0))


@each_metric
def test_recovers_blobs_over_ten_seeds(metric):
    for seed in range(10):
        X, labels = make_blobs(6000 if seed == 0 else 300, 20, centers=5, random_state=seed)
        assert partition(KCentres(metric=metric, random_state=seed).fit(X).labels_) == partition(
            labels
        )


@pytest.mark.parametrize("metric", ["manhattan", "fractional"])
def test_wild_cells_mislead_squares_but_not_lower_powers(metric):
    X, labels = make_blobs(300, 30, centers=3, random_state=0)
    rng = np.random.default_rng(0)
    X = np.where(rng.random(X.shape) < 0.1, rng.uniform(-100, 100, X.shape), X)
    assert adjusted_rand_score(labels, KCentres(3, metric, random_state=0).fit_predict(X)) > 0.95
    assert adjusted_rand_score(labels, sl.KMeans(3, random_state=0).fit_predict(X)) < 0.9


@each_metric
def test_sparse_rows_and_rows_of_zeros_are_placed_as_dense_ones(metric):
    X = np.maximum(np.random.default_rng(0).normal(size=(150, 8)) - 0.7, 0)
    assert not X.any(axis=1).all()
    dense = KCentres(4, metric, random_state=0).fit(X)
    model = KCentres(4, metric, random_state=0).fit(sparse.csr_array(X))
    assert partition(model.labels_) == partition(dense.labels_)
    filled = X.any(axis=1)
    np.testing.assert_array_equal(model.predict(X[filled]), model.labels_[filled])


def test_cosine_ignores_the_length_of_a_row():
    X, labels = make_blobs(200, 10, centers=3, random_state=0)
    X *= np.random.default_rng(0).lognormal(sigma=3, size=(200, 1))
    assert partition(KCentres(3, "cosine", random_state=0).fit_predict(X)) == partition(labels)


def test_rare_rows_outside_the_sample_get_their_clusters():
    X = np.zeros((100_000, 1))
    X[:2, 0] = 5, 9
    assert sorted(np.bincount(KCentres(3, random_state=0).fit_predict(X))) == [1, 1, 99_998]
