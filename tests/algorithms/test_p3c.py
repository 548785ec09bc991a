import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.subspace.p3c import log_poisson, marked_bins
from subspacelab.engines import mixture
from support import random_points, reference_case, seeds
from twins import bottom_up as twin


def test_worked_example():
    assert marked_bins(np.array([[10, 10, 60, 10, 10]]), 0.001).tolist() == [[0, 0, 1, 0, 0]]
    masses = np.exp(log_poisson(np.array([40, 80]), np.array(20)))
    np.testing.assert_allclose(masses, [2.78e-5, 3.48e-24], rtol=2e-3)


@pytest.mark.parametrize("as_published", [False, True])
def test_reference_case(as_published):
    case, X, labels = reference_case("p3c")
    theirs = sl.Clustering([sl.Cluster(each["rows"]) for each in case["clusters"]], *X.shape)
    ours = sl.P3C(**case["parameters"], as_published=as_published).fit(X)
    assert adjusted_rand_score(labels, ours.labels_) >= adjusted_rand_score(labels, theirs.labels)


@given(seeds, st.sampled_from([1e-3, 1e-8, 1e-20]))
def test_signatures_match_brute_force(seed, threshold):
    points = random_points(seed, max_columns=3)
    model = sl.P3C(0.001, threshold, 8, ignore_background=False, as_published=True).fit(points)
    levels = model.clustering_.detail(sl.SubspaceTrace).levels
    kept = {tuple(dims) for level in levels for dims in level.kept.tolist()}
    assert kept == twin.p3c_subspaces(points, 8, 0.001, threshold)


@given(seeds)
def test_a_round_of_em_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.random((90, 3)), rng.dirichlet([0.3, 0.3], 90).T
    fitted = mixture.estimate(points.T, [np.arange(3)] * 2, weights, with_noise=False)
    np.testing.assert_allclose(fitted.weigh(points.T)[0], twin.em_round(points, weights), atol=1e-5)


def test_soft_memberships_agree_with_the_labels_and_leave_noise_out():
    data = sl.datasets.make_subspace_clusters(2000, random_state=0)
    model = sl.P3C().fit(data)
    soft = model.clustering_.detail(sl.details.SoftMemberships).probabilities
    is_placed = model.labels_ >= 0
    assert soft.shape == (2000, 5) and (soft.sum(axis=1) <= 1 + 1e-9).all()
    np.testing.assert_array_equal(soft.argmax(axis=1)[is_placed], model.labels_[is_placed])
    assert soft[data.truth.noise].sum(axis=1).mean() < 0.05


def test_budget_is_an_error_only_as_published():
    data = sl.datasets.make_subspace_clusters(1000, 30, 2, 20, random_state=0)
    with pytest.raises(sl.BudgetError, match=r"max_signatures=2,000.*poisson_threshold"):
        sl.P3C(as_published=True, max_signatures=2000).fit(data)
    assert sl.metrics.e4sc(data.truth, sl.P3C(max_signatures=2000).fit(data).clustering_) > 0.95
