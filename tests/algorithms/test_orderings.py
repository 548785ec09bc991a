"""HiSC, DiSH and HiCO."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import subspacelab as sl
from subspacelab.core.ordering import Ordering
from support import random_points, reference_case, seeds, subspaces
from twins import local_subspaces as twin


def assert_shortest_steps(model, pairs, min_samples=1):
    """Each step is as recorded, and none was shorter. Ties may go either way."""
    walk = model.clustering_.detail(Ordering)
    assert sorted(walk.order) == list(range(len(model.labels_)))
    assert (np.argsort(walk.order)[walk.predecessors[1:]] < np.arange(1, len(walk.order))).all()
    reachable = twin.reachabilities(*pairs, min_samples)
    recorded = walk.levels[1:] + 1j * walk.reachabilities[1:]
    np.testing.assert_allclose(recorded, reachable[walk.predecessors, walk.order][1:], atol=1e-9)
    np.testing.assert_allclose(recorded, twin.least_steps(reachable, walk.order), atol=1e-9)


def closest(found, rows):
    """The position of the cluster that is most like these rows, and how many rows differ."""
    differences = [len(np.setxor1d(cluster.rows, rows)) for cluster in found]
    return int(np.argmin(differences)), min(differences)


@given(seeds, st.integers(2, 12), st.sampled_from([0.2, 1, 4]), st.sampled_from([0.5, 2]))
def test_hisc_matches_brute_force(seed, n_neighbors, max_variance, max_offset):
    points = random_points(seed)
    n_neighbors = min(n_neighbors, len(points))
    model = sl.HiSC(n_neighbors, max_variance, max_offset, ignore_background=False).fit(points)
    prefers = twin.hisc_preferences(points, n_neighbors, max_variance)
    np.testing.assert_array_equal(model.preferences_, prefers)
    assert_shortest_steps(model, twin.hisc_pairs(points, prefers, max_offset))


@given(seeds, st.sampled_from([0.3, 1, 2]), st.integers(1, 40), st.sampled_from([5, 5, 90]))
def test_dish_matches_brute_force(seed, eps, min_samples, max_columns):
    points = random_points(seed, 300 if max_columns == 5 else 100, max_columns)
    model = sl.DiSH(eps, min_samples, ignore_background=False).fit(points)
    prefers = twin.dish_preferences(points, eps, min_samples)
    np.testing.assert_array_equal(model.preferences_, prefers)
    assert_shortest_steps(model, twin.dish_pairs(points, prefers, eps), min_samples)


@settings(max_examples=15)
@given(seeds, st.integers(3, 12), st.integers(1, 8), st.sampled_from([0.25, 0.6]))
def test_hico_matches_brute_force(seed, n_neighbors, min_samples, max_tilt):
    points = random_points(2 * seed, 90, 7)
    n_neighbors = min(n_neighbors, len(points))
    model = sl.HiCO(n_neighbors, 0.8, min_samples, max_tilt).fit(points)
    assert_shortest_steps(model, twin.hico_pairs(points, n_neighbors, 0.8, max_tilt), min_samples)


@pytest.mark.parametrize(
    ("other", "its_columns", "of_hisc", "of_dish"),
    [
        ((3, 0, 0), (0, 1, 1), (1, 3), (1, 3)),
        ((3, 1, 0), (0, 1, 1), (2, 3), (2, 3)),
        ((3, 4, 0), (1, 0, 1), (3, 5), (2, 5)),
    ],
)
def test_pairs_of_like_parallel_and_crossing_lines(other, its_columns, of_hisc, of_dish):
    # Each of the two rows has companions on its own line, on the side away from the other row.
    steps = np.arange(4)[:, None] * 0.25
    points = np.vstack([-steps * [1, 0, 0], other + steps * np.logical_not(its_columns)])
    for model, pair in ((sl.HiSC(3, 0.01, 0.01), of_hisc), (sl.DiSH(0.1, 2), of_dish)):
        model.set_params(ignore_background=False).fit(points)
        assert model.preferences_.tolist() == [[0, 1, 1]] * 4 + [list(its_columns)] * 4
        walk = model.clustering_.detail(Ordering)
        assert max(zip(walk.levels[1:], walk.reachabilities[1:], strict=True)) == pair


@pytest.mark.parametrize(
    ("first", "second", "level"),
    [
        ([(1, 0, 0)], [(np.cos(np.radians(10)), np.sin(np.radians(10)), 0)], 1),
        ([(1, 0, 0)], [(np.cos(np.radians(30)), np.sin(np.radians(30)), 0)], 2),
        ([(1, 0, 0), (0, 1, 0)], [(0.6, 0.8, 0)], 2),
        ([(1, 0, 0), (0, 1, 0)], [(0, 0, 1)], 3),
    ],
)
def test_hico_joint_dimension(first, second, level):
    rng = np.random.default_rng(0)
    flats = [rng.random((30, len(basis))) @ np.array(basis) for basis in (first, second)]
    model = sl.HiCO(15, 0.99, 2, 0.25).fit(np.vstack([flats[0], flats[1] + 100]))
    walk = model.clustering_.detail(Ordering)
    assert walk.levels[1:][walk.reachabilities[1:] > 50].tolist() == [level]


@pytest.mark.parametrize("name", ["hisc", "hico"])
def test_nested_reference_case(name):
    case, X, _ = reference_case(name)
    model = getattr(sl, case["estimator"])(**case["parameters"], min_cluster_size=20)
    found = model.fit(X).clustering_
    assert len(found) == len(case["clusters"])
    for expected in case["clusters"]:
        position, n_moved = closest(found, expected["rows"])
        assert n_moved <= 3 and X.shape[1] - found[position].n_dims == expected["dimensionality"]
    for child in found:
        holders = [at for at, c in enumerate(found) if set(child.rows) < set(c.rows)]
        assert list(child.parents) == holders


def test_dish_reference_case():
    case, X, _ = reference_case("dish")
    found = sl.DiSH(**case["parameters"]).fit(X).clustering_
    positions, n_moved = zip(*(closest(found, c["rows"]) for c in case["clusters"]), strict=True)
    assert sorted(positions) == list(range(len(found))) and sum(n_moved) <= len(X) / 100
    for position, expected in zip(positions, case["clusters"], strict=True):
        assert found[position].dims.tolist() == expected["dims"]
        assert set(found[position].parents) == {positions[at] for at in expected["parents"]}


def test_dish_puts_a_line_under_both_planes_that_hold_it():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 100, (650, 3))
    points[:400, 0] = rng.normal(30, 0.05, 400)
    points[200:600, 1] = rng.normal(70, 0.05, 400)
    found = sl.DiSH(0.3, 30).fit(points).clustering_
    parents = {c.dim_names: {found[at].dim_names for at in c.parents} for c in found}
    assert parents == {("x0",): set(), ("x1",): set(), ("x0", "x1"): {("x0",), ("x1",)}}


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (sl.HiSC(), (800, 10, 4, 8)),
        (sl.HiSC(30, 25, 6, 30), (800, 10, 4, 8)),
        (sl.DiSH(), (800, 20, 4, 4)),
        (sl.DiSH(4, 30), (800, 20, 4, 4)),
    ],
    ids=repr,
)
def test_recovers_rows_and_columns(model, shape, seed):
    data = sl.datasets.make_subspace_clusters(*shape, random_state=seed)
    found = model.fit(data).clustering_
    assert subspaces(found) == subspaces(data.truth)
    assert sl.metrics.e4sc(data.truth, found) > 0.9


def test_hisc_allows_for_the_distance_that_many_tight_columns_add_up_to():
    data = sl.datasets.make_subspace_clusters(600, 40, 3, 36, random_state=1)
    assert sl.metrics.e4sc(data.truth, sl.HiSC().fit(data).clustering_) > 0.9


@pytest.mark.parametrize("kind", [sl.HiSC, sl.DiSH, sl.HiCO, sl.COPAC, sl.ERiC])
def test_a_table_with_too_many_pairs_is_refused(kind):
    with pytest.raises(ValueError, match=r"100,001 are more than max_rows=100,000.*sample"):
        kind().fit(np.zeros((100_001, 1)))
    assert len(kind(max_rows=5).fit_predict(np.eye(5))) == 5


@pytest.mark.parametrize(("kind", "name"), [(sl.HiSC, "max_variance"), (sl.DiSH, "eps")])
def test_one_slider_leads_to_groups_in_control_charts(kind, name):
    data = sl.datasets.make_control_charts(random_state=1)
    model, table = kind(), sl.Table(data)
    assert f"Raise {name}" in kind(**{name: 1e-6}).fit(table).clustering_.hint
    model.settle(table)
    values = np.linspace(model.value_of(name), model.spans(table)[name][1], 5)[1:]
    found = [kind(**{name: value}).fit_predict(table) for value in values]
    assert max(sl.metrics.pair_counting(data.labels, own).adjusted_rand for own in found) > 0.4
