import numpy as np
from hypothesis import given

import subspacelab as sl
from subspacelab.engines.levels import count_levels, levels_of
from subspacelab.engines.profiles import Profiles
from subspacelab.engines.valleys import valley_bits
from support import random_points, seeds
from twins import levels as twin


def holed_levels(seed):
    points = random_points(seed, max_rows=700)
    points[np.random.default_rng(seed).random(points.shape) < 0.1] = np.nan
    return points, levels_of(sl.Table(points, allow_missing=True))


@given(seeds)
def test_each_cell_is_at_the_level_between_whose_edges_it_lies(seed):
    points, levels = holed_levels(seed)
    for values, codes, edges in zip(points.T, levels.codes.T, levels.scale.edges, strict=True):
        is_missing = np.isnan(values)
        assert (codes[is_missing] == levels.n_levels).all()
        values, codes = values[~is_missing], codes[~is_missing]
        assert (edges[codes] <= values).all() and (values <= edges[codes + 1]).all()


@given(seeds)
def test_counts_match_the_twin_and_taking_leaves_cells_missing(seed):
    points, levels = holed_levels(seed)
    rows, dims = np.arange(0, len(points), 2), np.arange(0, points.shape[1], 2)
    codes, expected = levels.codes.copy(), levels.codes.copy()
    counts = count_levels(codes, rows, dims, levels.n_levels, take=True)
    np.testing.assert_array_equal(counts, twin.histograms(expected, rows, dims, levels.n_levels))
    expected[np.ix_(rows, dims)] = levels.n_levels
    np.testing.assert_array_equal(codes, expected)


def test_values_beyond_the_fitted_range_take_the_outermost_levels_in_use():
    levels = levels_of(sl.Table(np.repeat([[1.0], [2.0]], 50, axis=0)))
    codes = levels.scale.codes(sl.Table(np.array([[-5.0], [9.0]])))
    np.testing.assert_array_equal(codes, levels.codes[[0, -1]])


@given(seeds)
def test_valley_bits_match_the_twin(seed):
    rng = np.random.default_rng(seed)
    counts, widths = rng.poisson(rng.exponential(20, 16)) * 1.0, rng.uniform(0.1, 1, 16)
    found = valley_bits(counts[None], widths[None])[0]
    np.testing.assert_allclose(found, twin.valley_bits(counts, widths), atol=1e-6)


def test_profiles_save_nothing_on_cells_drawn_from_the_column():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(64), 500)
    for size in (5, 100, 100_000):
        bits = Profiles(shares).fit(rng.multinomial(size, shares) * 1.0, np.arange(500)).bits
        assert bits.mean() < -1 and bits.max() < 12
