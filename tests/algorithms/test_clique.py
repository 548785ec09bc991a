import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import subspacelab as sl
from subspacelab.algorithms.subspace.clique import mdl_costs, mdl_selection
from subspacelab.engines.cover import minimal_cover
from support import random_points, reference_case, rows_and_dims, seeds, subspaces
from twins import grids as twin


def test_reference_case():
    case, X, _ = reference_case("clique")
    found = sl.CLIQUE(**case["parameters"]).fit(X).clustering_
    assert rows_and_dims(found) == rows_and_dims(case["clusters"])


@given(seeds, st.integers(1, 8), st.sampled_from([0, 0.02, 0.05, 0.1, 0.25]))
def test_matches_brute_force(seed, n_bins, min_density):
    points = random_points(seed, max_columns=4)
    model = sl.CLIQUE(n_bins, min_density, keep="all", ignore_background=False).fit(points)
    assert rows_and_dims(model.clustering_) == twin.clique(points, n_bins, min_density)
    for cluster in model.clustering_:
        holds = [box.holds(points[:, box.dims]).all(axis=1) for box in cluster.definition.boxes]
        np.testing.assert_array_equal(np.flatnonzero(np.any(holds, axis=0)), cluster.rows)


def test_l_shape_is_one_cluster_of_two_boxes():
    points = [(0, 0), (1, 0), (2, 0), (0, 1), (0, 2)] * 2
    (cluster,) = sl.CLIQUE(3, 0.15).fit(points).clustering_
    assert cluster.size == 10
    assert cluster.rule == (
        "(0 <= x0 <= 2 and 0 <= x1 < 0.667) or (0 <= x0 < 0.667 and 0 <= x1 <= 2)"
    )


@given(st.sets(st.tuples(*[st.integers(0, 3)] * 3), min_size=1))
def test_cover_is_exact_and_irredundant(cells):
    boxes = [
        set(product(*(range(first, last + 1) for first, last in zip(*corners, strict=True))))
        for corners in minimal_cover(sorted(cells))
    ]
    assert set().union(*boxes) == cells
    for box in boxes:
        assert box - set().union(*(other for other in boxes if other is not box))


def test_mdl_worked_example():
    coverages = np.array([1000, 990, 980, 100, 90])
    assert mdl_costs(coverages).round(2).tolist() == [54.23, 48.82, 27.81, 48.84, 52.89]
    assert mdl_selection(coverages[::-1]).tolist() == [False, False, True, True, True]


def test_mdl_pruning_drops_subspaces_and_says_so():
    X = sl.datasets.make_subspace_clusters(2000, 6, 2, 3, random_state=0).X
    full = sl.CLIQUE(10, 0.04, keep="all").fit(X).clustering_
    pruned = sl.CLIQUE(10, 0.04, mdl_pruning=True, keep="all").fit(X).clustering_
    assert set(subspaces(pruned)) < set(subspaces(full))
    assert pruned.detail(sl.SubspaceTrace).to_frame()["outcome"].str.contains("MDL").any()


def test_cluster_in_one_column_only():
    points = [(0.51 + i / 100, i / 7) for i in range(8)] + [(0, 0), (1, 1)]
    model = sl.CLIQUE(n_bins=4, min_density=0.4).fit(points)
    assert rows_and_dims(model.clustering_) == [(tuple(range(8)), (0,))]
    trace = model.clustering_.detail(sl.SubspaceTrace).to_frame()
    assert trace["outcome"].tolist() == ["kept", "no dense cell", "not tried: (x1) was not kept"]


def test_corners_do_not_connect_and_a_spanned_axis_is_marked():
    points = [(0.5, 0.5), (0.5, 1.5), (1.5, 2.5)] * 5 + [(0, 0), (3, 3)]
    found = sl.CLIQUE(3, 0.2, keep="all").fit(points).clustering_
    assert sorted(cluster.size for cluster in found if len(cluster.dims) == 2) == [5, 11]
    (along_y,) = (cluster for cluster in found if cluster.dim_names == ("x1",))
    assert along_y.spanned_dims == (1,) and along_y.rule == "any row (spans all of x1)"


def test_a_slab_is_reported_in_its_own_column():
    points = np.random.default_rng(0).uniform(0, 100, (4000, 3))
    points[:2000, 1] = np.linspace(42, 48, 2000)
    found = sl.CLIQUE(10, 0.03).fit(points).clustering_
    assert [cluster.dim_names for cluster in found] == [("x1",)]
    assert set(range(2000)) <= set(found[0].rows)


def test_rule_names_the_tight_columns_in_original_units():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        rng.uniform([20, 0, 150], [80, 10, 200], (200, 3)), columns=["age", "dose", "height"]
    )
    people.iloc[:50, :2] = rng.uniform([30, 4.9], [32, 5.1], (50, 2))
    scaled = (people - people.mean()) / people.std()
    best = sl.CLIQUE().fit(scaled).clustering_.described_on(people)[0]
    assert best.dim_names == ("age", "dose") and len(set(best.rows) & set(range(50))) == 50
    (box,) = best.definition.boxes
    assert (box.low > [25, 3.9]).all() and (box.high < [39, 6.1]).all()


@pytest.mark.parametrize("n_columns", [40, 305])
def test_memory_follows_the_dense_cells(n_columns):
    points = np.random.default_rng(0).random((200, n_columns))
    model = sl.CLIQUE(10, 0.06).fit(points[:, :3])
    tracemalloc.start()
    model.fit(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    with pytest.raises(sl.BudgetError, match=r"raise min_density \(now 0.001\)"):
        sl.CLIQUE(10, 0.001).fit(points)


def test_progress_names_the_level_and_cancel_stops_the_search():
    points = np.random.default_rng(0).random((100_000, 50))
    stages = []

    def watch(progress):
        stages.append(progress.stage)
        if progress.stage.startswith("level 2"):
            monitor.cancel()

    with sl.Monitor(watch) as monitor, pytest.raises(sl.Cancelled):
        sl.CLIQUE(10, 1e-4, max_cells=10_000_000).fit(points)
    assert stages[-1] == "level 2, 124,750 candidates"


@pytest.mark.parametrize("seed", range(10))
def test_defaults_recover_planted_subspaces(seed):
    data = sl.datasets.make_subspace_clusters(3000, 15, 3, 3, random_state=seed)
    found = sl.CLIQUE().fit(data).clustering_
    for planted in data.truth:
        overlaps = [
            np.isin(planted.rows, c.rows).mean() for c in found if c.dim_names == planted.dim_names
        ]
        assert max(overlaps, default=0) > 0.6


def test_automatic_density_rises_until_the_clusters_are_few_enough():
    counts = np.random.default_rng(0).poisson(0.1, (1000, 100))
    model = sl.CLIQUE().fit(counts)
    assert len(model.clustering_) <= 1000
    assert len(sl.CLIQUE(min_density=model.min_density_ / 1.25).fit(counts).clustering_) > 1000
