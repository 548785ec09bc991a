import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from subspacelab.engines.centres import assign_nearest, cluster_means, costs_from, plus_plus
from support import random_points, seeds
from twins import centres as twin

both_forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


@both_forms
@given(seed=seeds, power=st.sampled_from([0.3, 0.5, 1, 2, 3]))
def test_costs_assignment_and_means_match_numpy(form, seed, power):
    points = np.maximum(random_points(seed, max_columns=12) - 8, 0)
    centres = np.vstack([points[:2], np.full(points.shape[1], 1e3)])
    expected = twin.costs(points, centres, power)
    np.testing.assert_allclose(costs_from(form(points), centres, power), expected)
    labels, costs = assign_nearest(form(points), centres, power)
    np.testing.assert_array_equal(labels, expected.round(9).argmin(axis=0))
    np.testing.assert_allclose(costs, expected.min(axis=0))
    means = cluster_means(form(points), labels, centres)
    np.testing.assert_allclose(means[[0, 2]], [points[labels == 0].mean(axis=0), centres[2]])


def test_infinite_power_is_the_largest_difference():
    points = random_points(0)
    expected = twin.costs(points, points[:3], np.inf)
    np.testing.assert_array_equal(costs_from(points, points[:3], np.inf), expected)


@both_forms
def test_seeds_fall_in_distinct_blobs_and_never_repeat_a_point(form):
    rng = np.random.default_rng(0)
    corners = np.repeat(100.1 * np.eye(4), 25, axis=0)
    for _ in range(10):
        blobs = form(corners + rng.normal(size=corners.shape))
        assert sorted(plus_plus(blobs, 4, rng) // 25) == [0, 1, 2, 3]
        assert sorted(plus_plus(form(corners), 9, rng) // 25) == [0, 1, 2, 3]
