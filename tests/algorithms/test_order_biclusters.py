"""OPSM and OP-Cluster."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given

import subspacelab as sl
from subspacelab.algorithms.biclustering import opsm
from subspacelab.engines.column_orders import order_significance, row_places
from support import seeds
from twins import biclusters as twins

BOTH = pytest.mark.parametrize("kind", [sl.OPSM, sl.OPCluster])


def orders(model, matrix):
    found = model.fit(matrix).clustering_
    return {tuple(c.definition.dims.tolist()): tuple(c.rows.tolist()) for c in found}


def test_opsm_worked_examples():
    ratios = opsm.likelihood_ratios(6, 4, 2)
    assert ratios[4] == pytest.approx(0.4 * 30)
    assert opsm.pattern_share(np.array([0, 0, 0, 0, 5, 0]), ratios, 10) == pytest.approx(5 / 11)
    assert 10 ** -order_significance(8, 3, 10, 5) == pytest.approx(0.001167, abs=1e-6)


def test_significance_rises_smoothly_past_the_smallest_float():
    steps = np.diff(order_significance(np.arange(100, 600), 6, 3000, 20))
    assert steps.min() > 0 and np.abs(np.diff(steps)).max() < 0.02


@given(seeds)
def test_beam_keeps_the_best_scored_partial_models(seed):
    matrix = np.random.default_rng(seed).normal(size=(30, 5)) + np.arange(5) / 3
    arguments = (row_places(matrix), np.arange(5)[:, None].copy(), opsm.likelihood_ratios(5, 4, 2))
    scores = opsm._extend(np.zeros(1, np.uint8), *arguments, 3)[0]
    shares = [twins.opsm_share(matrix, [a], [b], 4) for a, b in permutations(range(5), 2)]
    np.testing.assert_allclose(np.sort(scores).clip(0), sorted(shares)[-3:], atol=1e-5)


@given(seeds)
def test_a_full_beam_finds_the_best_order_of_each_length(seed):
    matrix = np.random.default_rng(seed).normal(size=(200, 5)).round(1)
    found = orders(sl.OPSM(beam_width=120, as_published=True), matrix)
    assert sorted(map(len, found)) == [3, 4, 5]
    for order, rows in found.items():
        assert rows == twins.rising_rows(matrix, order)
        rivals = permutations(range(5), len(order))
        assert len(rows) == max(len(twins.rising_rows(matrix, rival)) for rival in rivals)


def test_op_cluster_worked_example():
    matrix = np.array([[1, 4, 4.2, 9], [2, 6.3, 6, 8], [9, 1, 3, 2]])
    for keep in ("distinct", "maximal", "all"):
        assert orders(sl.OPCluster(4, 2, 0.1, keep), matrix) == {(0, 1, 2, 3): (0, 1)}
        assert orders(sl.OPCluster(4, 2, 0.0, keep), matrix) == {}


@given(seeds)
def test_op_cluster_lists_what_brute_force_does(seed):
    rng = np.random.default_rng(seed)
    matrix = (rng.normal(size=(12, 5)) + np.arange(5) * rng.random()).round(1)
    matrix[rng.random(matrix.shape) < 0.1] = np.nan
    tolerance, min_rows, min_columns = 0.3 * (seed % 2), rng.integers(2, 5), rng.integers(2, 5)
    model = sl.OPCluster(min_columns, min_rows, tolerance, ignore_background=False)
    expected = twins.frequent_orders(matrix, tolerance, min_rows, min_columns)
    assert orders(model.set_params(keep="all"), matrix) == expected
    assert orders(model.set_params(keep="maximal"), matrix) == twins.closed_orders(expected)
    assert orders(model.set_params(keep="distinct"), matrix).items() <= expected.items()


def test_a_list_that_would_explode_names_what_to_move():
    noise = np.random.default_rng(0).normal(size=(300, 40))
    with pytest.raises(sl.BudgetError, match="raise min_cluster_size"):
        sl.OPCluster(3, 2, keep="all").fit(noise)


@BOTH
@pytest.mark.parametrize("seed", range(10))
def test_recovers_planted_orders(kind, seed):
    data = sl.datasets.make_biclusters(pattern="order", random_state=seed)
    found = kind().fit(data.X).clustering_
    assert sl.metrics.consensus(data.truth, found) >= 0.95
    assert {cluster.rule for cluster in found} == {cluster.rule for cluster in data.truth}


@BOTH
def test_only_the_ranks_within_rows_matter(kind):
    matrix = sl.datasets.make_biclusters(pattern="order", random_state=0).X.to_numpy()
    bent = matrix ** np.random.default_rng(0).uniform(0.5, 3, (len(matrix), 1))
    assert orders(kind(), bent) == orders(kind(), matrix)


@BOTH
def test_missing_cells_cost_only_their_rows(kind):
    data = sl.datasets.make_biclusters(
        600, 20, 1, (100, 6), pattern="order", missing=0.05, random_state=0
    )
    order = tuple(data.truth[0].definition.dims.tolist())
    assert orders(kind(), data.X) == {order: twins.rising_rows(data.X.to_numpy(), order)}


@BOTH
@pytest.mark.parametrize("digits", [0, 6])
def test_noise_gives_nothing_with_or_without_ties(kind, digits):
    assert not orders(kind(), np.random.default_rng(0).uniform(1, 5, (500, 15)).round(digits))
