import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from subspacelab.engines.nearest import nearest_neighbours
from subspacelab.engines.tiles import build_tiles
from support import random_points, seeds
from twins import neighbours as twin


@given(seeds, st.integers(1, 80), st.sampled_from(["euclidean", "manhattan"]))
def test_matches_brute_force(seed, n_neighbors, metric):
    points = random_points(seed)
    n_neighbors = min(n_neighbors, len(points) - 1)
    found = nearest_neighbours(build_tiles(points, metric == "manhattan"), n_neighbors)
    rows, distances = twin.nearest(points, n_neighbors, metric)
    np.testing.assert_allclose(found.distances, distances)
    np.testing.assert_array_equal(points[found.rows], points[rows])
    assert (found.rows != np.arange(len(points))[:, None]).all()


def test_answers_only_the_queries_in_their_order():
    tiles = build_tiles(np.random.default_rng(0).normal(size=(500, 3)))
    queries = np.array([400, 3, 77])
    expected = nearest_neighbours(tiles, 4).rows[queries]
    np.testing.assert_array_equal(nearest_neighbours(tiles, 4, queries).rows, expected)


@given(seeds, st.sampled_from([0, 30, 1e4, 1e9]), st.sampled_from(["euclidean", "manhattan"]))
def test_wide_tables_are_exact_however_far_apart_their_groups(seed, gap, metric):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rng.integers(8, 200), rng.integers(32, 90)))
    points = (points.round() if seed % 2 else points) + gap * rng.integers(3, size=(len(points), 1))
    found = nearest_neighbours(build_tiles(points, metric == "manhattan"), 7)
    np.testing.assert_array_equal(points[found.rows], points[twin.nearest(points, 7, metric)[0]])
