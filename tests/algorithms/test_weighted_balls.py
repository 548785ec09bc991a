"""PreDeCon and 4C."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from support import partition, random_points, reference_case, row_sets, seeds, subspaces
from twins import local_subspaces as twin

LINE_AND_STRAY = np.array([*[(i / 10, 0) for i in range(11)], (0.5, 0.1)])
radii, counts, kappas = st.sampled_from([1, 2, 3, 40]), st.integers(1, 9), st.sampled_from([2, 20])


@pytest.mark.parametrize("name", ["predecon", "4c"])
def test_reference_case(name):
    case, X, _ = reference_case(name)
    found = getattr(sl, case["estimator"])(**case["parameters"]).fit(X).clustering_
    assert row_sets(found) == row_sets(case["clusters"])


def test_predecon_leaves_out_the_stray_that_dbscan_absorbs():
    model = sl.PreDeCon(0.25, 3, max_variance=0.005, kappa=100, max_tight_dims=2)
    model.fit(LINE_AND_STRAY)
    assert model.preferences_.tolist() == [[False, True]] * 11 + [[False, False]]
    assert model.labels_.tolist() == [0] * 11 + [-1]
    assert subspaces(model.clustering_) == [(1,)]
    assert (sl.DBSCAN(0.25, 3).fit(LINE_AND_STRAY).labels_ == 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_4c_leaves_out_the_stray_in_any_orientation(seed):
    turn = ortho_group.rvs(2, random_state=seed) if seed else np.eye(2)
    model = sl.FourC(0.25, 3, weak_ratio=0.1, kappa=50, max_flat_dims=1).fit(LINE_AND_STRAY @ turn)
    assert model.labels_.tolist() == [0] * 11 + [-1]
    assert abs(turn[0] @ model.clustering_[0].basis[:, 0]) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(4))
def test_without_weights_or_limits_both_are_dbscan(seed):
    points = random_points(seed)
    expected = partition(sl.DBSCAN(2, 5).fit(points).labels_)
    assert expected
    for model in (sl.PreDeCon(2, 5, kappa=1), sl.FourC(2, 5, kappa=1, max_flat_dims=9)):
        assert partition(model.fit(points).labels_) == expected


@given(seeds, radii, counts, st.sampled_from([0.1, 0.5, 2]), kappas, st.integers(1, 5))
def test_predecon_matches_brute_force(seed, eps, min_samples, max_variance, kappa, limit):
    points, values = random_points(seed), (eps, min_samples, max_variance, kappa, limit)
    model = sl.PreDeCon(*values, ignore_background=False).fit(points)
    labels, prefers = twin.predecon(points, *values)
    np.testing.assert_array_equal(model.preferences_, prefers)
    assert partition(model.labels_) == partition(labels)


@given(seeds, radii, counts, st.sampled_from([0.1, 0.5]), kappas, st.integers(1, 5))
def test_4c_matches_brute_force(seed, eps, min_samples, weak_ratio, kappa, limit):
    points, values = random_points(2 * seed), (eps, min_samples, weak_ratio, kappa, limit)
    model = sl.FourC(*values).fit(points)
    labels, n_dims = twin.four_c(points, *values)
    np.testing.assert_array_equal(model.local_dims_, n_dims)
    assert partition(model.labels_) == partition(labels)


def test_predecon_prefers_columns_past_the_64th():
    tight = [dim for dim in range(70) if dim not in (3, 68)]
    data = sl.datasets.make_subspace_clusters(
        300, 70, subspaces=[tight], spread=0.1, random_state=0
    )
    found = sl.PreDeCon(20, 5, max_variance=1, kappa=20).fit(data).clustering_
    assert subspaces(found) == [tuple(tight)] and row_sets(found) == row_sets(data.truth)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    "model", [sl.PreDeCon(), sl.PreDeCon(25, 6, max_variance=15, kappa=10)], ids=["auto", "set"]
)
def test_predecon_recovers_rows_and_columns(model, seed):
    data = sl.datasets.make_subspace_clusters(800, 10, 4, 8, random_state=seed)
    found = model.fit(data).clustering_
    assert subspaces(found) == subspaces(data.truth)
    assert sl.metrics.e4sc(data.truth, found) > 0.95


def test_predecon_keeps_sparse_clusters_beside_a_dense_one():
    data = sl.datasets.make_subspaces_10d(random_state=0)
    assert adjusted_rand_score(data.labels, sl.PreDeCon().fit_predict(data)) > 0.6
