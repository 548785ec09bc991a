import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.correlation._box_counts import Grids, Tally, absorb
from subspacelab.core.jit import read_only
from subspacelab.core.threads import run_kernel
from support import seeds
from twins import flat_search as twin

orders = pytest.mark.parametrize("order", [0, 2])


def ring_and_square(seed, size=1000):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 2 * np.pi, size)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) / 2
    return np.vstack([ring, rng.random((size, 2)) + 1]), np.repeat([0, 1], size)


@orders
def test_dimension_of_sierpinskis_triangle(order):
    X = np.array([(i, j) for i in range(64) for j in range(64) if not i & j])
    grids = Grids.over(X / 63, 6)
    assert np.diff(grids.starts).tolist() == [3, 9, 27, 81, 243, 729]
    (cluster,) = sl.FractalClustering(n_levels=6, order=order, random_state=0).fit(X).clustering_
    assert cluster.size == 729 and cluster.scores["dimension"] == pytest.approx(1.58496, abs=1e-5)


@orders
@settings(max_examples=6)
@given(seeds)
def test_each_row_joins_the_cluster_of_least_impact(order, seed):
    rng = np.random.default_rng(seed)
    unit, limit = rng.random((45, rng.choice([2, 3, 30]))) ** 3, 0.03
    labels = np.append(np.arange(30) % 3, np.full(15, -1))
    grids = Grids.over(unit, 4)
    counts = np.array([grids.counts(np.flatnonzero(labels == label)) for label in range(3)])
    tally = Tally(counts, grids.sums(counts, order), np.full(3, -1), grids.weights(order), order)
    run_kernel(absorb, tally, grids.cells, read_only(np.arange(30, 45)), limit, labels)
    for row in range(30, 45):
        impacts = twin.fractal_impacts(
            unit, np.where(np.arange(45) < row, labels, -1), row, 4, order
        )
        if impacts.min() > limit:
            assert labels[row] == -1
        else:
            assert labels[row] >= 0 and impacts[labels[row]] < impacts.min() + 1e-12


@pytest.mark.parametrize("options", [{}, {"sample_size": 600}])
def test_sets_that_lie_apart_are_recovered_over_ten_seeds(options):
    for seed in range(10):
        X, truth = ring_and_square(seed)
        found = sl.FractalClustering(**options, random_state=seed).fit(X).clustering_
        assert adjusted_rand_score(truth, found.labels) > 0.95
        ring, square = sorted(found, key=lambda cluster: cluster.rows[0])
        assert ring.scores["dimension"] + 0.2 < square.scores["dimension"]


def test_a_wild_row_is_noise_and_squeezes_nothing():
    X, truth = ring_and_square(0)
    labels = sl.FractalClustering(random_state=0).fit_predict(np.vstack([X, [-9999, 0]]))
    assert labels[-1] == -1 and adjusted_rand_score(truth, labels[:-1]) > 0.95
