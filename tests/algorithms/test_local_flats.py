"""COPAC and ERiC, and what they share with 4C and HiCO."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.stats import ortho_group
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from support import partition, random_points, reference_case, row_sets, seeds
from twins import local_subspaces as twin

each_method = pytest.mark.parametrize("kind", [sl.FourC, sl.COPAC, sl.ERiC, sl.HiCO])


def described(clusters):
    """Each cluster's rows, with its dimension and its parents' rows."""
    return {
        tuple(c.rows): (c.basis.shape[1], row_sets(clusters[parent] for parent in c.parents))
        for c in clusters
    }


def segment(start, step, size=30):
    return np.array(start) + np.outer(np.arange(size), step)


def grid(start, first_step, second_step):
    return np.vstack([segment(row, second_step, 12) for row in segment(start, first_step, 12)])


@pytest.mark.parametrize("name", ["copac", "eric"])
def test_reference_case(name):
    case, X, _ = reference_case(name)
    found = getattr(sl, case["estimator"])(**case["parameters"]).fit(X).clustering_
    expected = case["clusters"]
    assert described(found) == {
        tuple(c["rows"]): (c["dimensionality"], row_sets(expected[p] for p in c.get("parents", [])))
        for c in expected
    }


def test_copac_joins_distant_pieces_of_a_line_but_not_a_parallel_one():
    points = np.vstack([segment(start, (0.1, 0), 10) for start in [(0, 0), (100, 0), (0, 5)]])
    found = sl.COPAC(6, 0.85, eps=0.1, min_samples=3).fit(points).clustering_
    assert described(found) == {tuple(range(20)): (1, []), tuple(range(20, 30)): (1, [])}


def test_eric_puts_a_line_under_each_plane_that_holds_it():
    parts = {
        "floor": grid((0, 20, 0), (1, 0, 0), (0, 1, 0)),
        "wall": grid((0, 0, 20), (1, 0, 0), (0, 0, 1)),
        "in both": segment((50, 0, 0), (1, 0, 0)),
        "in floor": segment((50, 50, 0), (1, 1, 0)),
        "upright": segment((-50, -50, 5), (0, 0, 1)),
        "blob": np.random.default_rng(0).normal(200, 3, (20, 3)),
    }
    names = np.repeat(list(parts), [len(part) for part in parts.values()])
    found = sl.ERiC(12, 0.9, 0.1, 0.1, 8).fit(np.vstack(list(parts.values()))).clustering_
    name_of = [" & ".join(np.unique(names[cluster.rows])) for cluster in found]
    assert {name_of[at]: {name_of[p] for p in c.parents} for at, c in enumerate(found)} == {
        "floor": set(),
        "wall": set(),
        "in both": {"floor", "wall"},
        "in floor": {"floor"},
        "upright": set(),
    }
    assert set(names[found.noise]) == {"blob"}


@settings(max_examples=25)
@given(seeds, st.integers(3, 20), st.sampled_from([0.3, 0.6, 1]), st.sampled_from([0.1, 1, 5]))
def test_copac_and_eric_match_brute_force(seed, n_neighbors, max_tilt, max_offset):
    points = random_points(2 * seed, 200)
    n_neighbors, min_samples = min(n_neighbors, len(points)), 1 + seed % 6
    values = (n_neighbors, 0.8, max_tilt, max_offset, min_samples)
    model = sl.ERiC(*values) if max_tilt < 1 else sl.COPAC(*values[:2], *values[3:])
    labels, n_dims = twin.eric(points, *values)
    np.testing.assert_array_equal(model.fit(points).local_dims_, n_dims)
    assert partition(model.labels_) == partition(labels)


@pytest.mark.parametrize("n_columns", [12, 40])
@pytest.mark.parametrize("n_neighbors", [6, 50])
def test_neighbourhoods_smaller_or_larger_than_the_dimension(n_columns, n_neighbors):
    points = sl.datasets.make_flats(240, n_columns, (1, 2, 3), random_state=0).X.to_numpy()
    labels, n_dims = twin.eric(points, n_neighbors, 0.9, 1, 3, 5)
    model = sl.COPAC(n_neighbors, 0.9, 3, 5).fit(points)
    np.testing.assert_array_equal(model.local_dims_, n_dims)
    assert partition(model.labels_) == partition(labels) != []


def assert_recovered(data, found, least_ari):
    assert adjusted_rand_score(data.labels, found.labels) > least_ari
    for flat in data.truth:
        match = found[np.bincount(found.owners[flat.rows] + 1).argmax() - 1]
        assert match.basis.shape == flat.basis.shape
        assert np.degrees(subspace_angles(match.basis, flat.basis).max()) < 2


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    "model",
    [
        *(sl.FourC(), sl.COPAC(), sl.ERiC(), sl.HiCO()),
        sl.FourC(14, 6, 0.05, 50, 3),
        sl.COPAC(30, 0.92, 1, 10),
        sl.ERiC(30, 0.92, 0.2, 1, 10),
        sl.HiCO(30, 0.92, 10, 0.2, 50),
    ],
    ids=repr,
)
def test_recovers_flats_of_mixed_dimension(model, seed):
    data = sl.datasets.make_flats(800, 10, (1, 2, 3), random_state=seed)
    assert_recovered(data, model.fit(data).clustering_, 0.9)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", [sl.ERiC, sl.HiCO])
def test_defaults_find_which_flat_lies_in_which(kind, seed):
    data = sl.datasets.make_flat_hierarchy(900, 6, (2, 1, 1), (None, 0, None), random_state=seed)
    found = kind().fit(data).clustering_
    plane, inside, apart = (np.bincount(found.owners[c.rows] + 1).argmax() - 1 for c in data.truth)
    assert [found[at].basis.shape[1] for at in (plane, inside, apart)] == [2, 1, 1]
    assert found[inside].parents == (plane,)
    assert kind is sl.HiCO or not found[apart].parents  # to HiCO, any two lines span a plane
    assert_recovered(data, found, 0.6)


def test_neighbourhoods_grow_until_a_crowded_line_looks_thin():
    data = sl.datasets.make_flats(6000, 10, (1, 2), random_state=0)
    model = sl.COPAC().fit(data)
    assert model.n_neighbors_ > 120
    assert_recovered(data, model.clustering_, 0.95)


@pytest.mark.parametrize("thickness", [0.1, 0])
@each_method
def test_rotating_and_shifting_changes_no_label(kind, thickness):
    data = sl.datasets.make_flats(600, 5, (1, 2, 2), thickness=thickness, random_state=3)
    expected = row_sets(kind().fit(data).clustering_)
    assert len(expected) >= 2
    for seed in range(3):
        moved = data.X.to_numpy() @ ortho_group.rvs(5, random_state=seed) + 1000 * seed
        assert row_sets(kind().fit(moved).clustering_) == expected


@each_method
def test_exact_flats_with_every_row_twice(kind):
    data = sl.datasets.make_flats(600, 8, (1, 2), thickness=0, random_state=0)
    found = kind().fit(np.vstack([data.X, data.X])).clustering_
    np.testing.assert_array_equal(found.labels[:600], found.labels[600:])
    assert adjusted_rand_score(data.labels, found.labels[:600]) > 0.9


@each_method
def test_a_table_that_is_one_exact_line_gives_its_equation(kind):
    height = np.linspace(150, 200, 80)
    found = kind().fit(np.column_stack([height, 0.9 * height - 85])).clustering_
    assert [(cluster.size, cluster.rule) for cluster in found] == [(80, "x1 = 0.9 x0 - 85")]


@pytest.mark.parametrize("kind", [sl.COPAC, sl.ERiC, sl.HiCO])
def test_control_charts_have_a_result(kind):
    data = sl.datasets.make_control_charts(random_state=0)
    assert adjusted_rand_score(data.labels, kind().fit(data).labels_) > 0.3


def test_neighbourhoods_grow_until_too_few_rows_are_misread_to_make_a_cluster():
    data = sl.datasets.make_flats(5000, 10, width=11, random_state=0)
    assert len(sl.COPAC().fit(data).clustering_) == 5


def test_copac_needs_linear_memory():
    X = sl.datasets.make_flats(20_000, 10, random_state=0).X.to_numpy()
    model = sl.COPAC(30, 0.85, 1, 10).fit(X[:500])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(model.clustering_) == 5 and peak < 25 * X.nbytes  # a bit for each pair is 31 times
