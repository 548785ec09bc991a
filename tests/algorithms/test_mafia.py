import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from support import random_points, rows_and_dims, seeds, subspaces
from twins import grids as twin


def test_worked_example():
    counts = [230 if window in (8, 9) else 30 for window in range(20)]
    column = np.repeat((np.arange(20) + 0.5) / 20, counts)
    column[[0, -1]] = 0, 1
    found = sl.MAFIA(n_bins=20, window_size=1, as_published=True).fit(column[:, None]).clustering_
    np.testing.assert_allclose(found.detail(sl.details.Grid).edges[0], [0, 0.4, 0.5, 1])
    assert [(cluster.size, cluster.rule) for cluster in found] == [(460, "0.4 <= x0 < 0.5")]


@given(seeds, st.sampled_from([5, 10, 20]), st.sampled_from([1.2, 1.5, 3]))
def test_published_form_matches_brute_force(seed, n_bins, dominance):
    points = random_points(seed, max_columns=4)
    model = sl.MAFIA(dominance, 0.25, n_bins, 1, ignore_background=False, as_published=True)
    expected = twin.mafia(points, n_bins, dominance, 0.25)
    assert rows_and_dims(model.fit(points).clustering_) == expected


@pytest.mark.parametrize("half_width", [1, 5, 10])
def test_defaults_name_the_subspaces_of_three_boxes(half_width):
    planted = [(0, 3, 7), (1, 4, 9, 12), (5, 10, 15, 18, 19)]
    data = sl.datasets.make_subspace_clusters(
        100_000, subspaces=planted, shape="box", spread=half_width, noise=0.4, random_state=0
    )
    assert subspaces(sl.MAFIA().fit(data).clustering_) == planted


@pytest.mark.parametrize("seed", range(10))
def test_defaults_recover_gaussian_clusters_that_share_columns(seed):
    data = sl.datasets.make_subspace_clusters(10_000, random_state=seed)
    model = sl.MAFIA().fit(data)
    assert subspaces(model.clustering_) == subspaces(data.truth)
    assert adjusted_rand_score(data.labels, model.labels_) > 0.9


def test_uniform_data_has_no_cluster_and_a_hint():
    found = sl.MAFIA().fit(np.random.default_rng(0).random((5000, 10))).clustering_
    assert not found and "Lower dominance (now 1.5)" in found.hint


def test_input_is_not_copied():
    X = sl.datasets.make_subspace_clusters(200_000, random_state=0).X.copy()
    model = sl.MAFIA().fit(X)
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.to_numpy().nbytes / 2


@pytest.mark.parametrize(("n_columns", "seed"), [(20, 0), (20, 1), (20, 2), (100, 3)])
def test_names_all_five_subspaces_in_the_surveys_set_up(n_columns, seed):
    data = sl.datasets.make_parsons_scalability(100_000, n_columns, random_state=seed)
    assert subspaces(sl.MAFIA().fit(data).clustering_) == subspaces(data.truth)


def test_budget_is_an_error_only_as_published():
    data = sl.datasets.make_subspace_clusters(2000, 30, 2, 20, shape="box", random_state=0)
    with pytest.raises(sl.BudgetError, match=r"max_cells=2,000.*dominance"):
        sl.MAFIA(as_published=True, max_cells=2000).fit(data)
    assert subspaces(sl.MAFIA(max_cells=2000).fit(data).clustering_) == subspaces(data.truth)
