import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from support import random_points, reference_case, rows_and_dims, seeds, subspaces
from twins import bottom_up as twin

EXAMPLE = [(0, 0), (0.1, 0.1), (0.2, 0.2), (0.1, 5), (5, 9)]
metrics = st.sampled_from(["euclidean", "manhattan"])


def test_worked_example():
    everything = [((0, 1, 2), (0, 1)), ((0, 1, 2), (1,)), ((0, 1, 2, 3), (0,))]
    assert rows_and_dims(sl.SUBCLU(0.5, 3, keep="all").fit(EXAMPLE).clustering_) == everything
    assert rows_and_dims(sl.SUBCLU(0.5, 3).fit(EXAMPLE).clustering_) == everything[:1]


def test_reference_case():
    case, X, _ = reference_case("subclu")
    found = sl.SUBCLU(**case["parameters"]).fit(X).clustering_
    assert rows_and_dims(found) == rows_and_dims(case["clusters"])


@given(seeds, st.sampled_from([0.5, 1, 2]), st.integers(1, 12), metrics)
def test_equals_dbscan_in_every_subspace(seed, eps, min_samples, metric):
    points = random_points(seed, max_rows=120, max_columns=4)
    expected = twin.subclu(points, eps, min_samples, metric)
    model = sl.SUBCLU(eps, min_samples, metric, keep="all", ignore_background=False)
    assert rows_and_dims(model.fit(points).clustering_) == expected
    for search in ("levels", "greedy"):
        model.set_params(keep="maximal", search=search)
        assert set(rows_and_dims(model.fit(points).clustering_)) <= set(expected)


def test_trace_shows_each_subspace_its_clusters_and_why_the_rest_were_pruned():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 100, (100, 3)), columns=["a", "b", "c"])
    table.iloc[:, :2] = np.repeat([[20, 30], [70, 80]], [60, 40], axis=0) + rng.random((100, 2))
    trace = sl.SUBCLU(1, 20).fit(table).clustering_.detail(sl.SubspaceTrace)
    frame = trace.to_frame().set_index("subspace")
    assert frame["outcome"].to_dict() == {
        **dict.fromkeys(["a", "b", "a, b"], "kept"),
        "c": "no cluster",
        **dict.fromkeys(["a, c", "b, c"], "not tried: (c) was not kept"),
        "a, b, c": "not tried: (a, c) was not kept",
    }
    assert frame.loc["a, b", "clusters"] == "60, 40"
    assert trace.summary().to_numpy().tolist() == [[3, 2, 0], [1, 1, 2], [0, 0, 1]]


def test_finds_shapes_that_no_box_holds():
    moons, labels = make_moons(400, noise=0.04, random_state=0)
    points = np.column_stack([moons, np.random.default_rng(0).uniform(0, 30, (400, 2))])
    model = sl.SUBCLU(0.2, 14).fit(points)
    assert subspaces(model.clustering_) == [(0, 1), (0, 1)]
    assert adjusted_rand_score(labels, model.labels_) > 0.95


def test_exponential_search_is_refused_before_it_starts_or_turns_greedy():
    data = sl.datasets.make_subspace_clusters(500, 40, 3, 20, random_state=0)
    stages = []
    with (
        sl.Monitor(lambda progress: stages.append(progress.stage)),
        pytest.raises(sl.BudgetError, match=r"2\^\d\d subsets.*greedy.*Lower eps \(now 10\)"),
    ):
        sl.SUBCLU(eps=10).fit(data)
    assert not any(stage.startswith("level") for stage in stages)
    model = sl.SUBCLU().fit(data)
    assert model.search_ == "greedy" and subspaces(model.clustering_) == subspaces(data.truth)


def test_a_flood_of_tiny_clusters_is_refused():
    points = np.random.default_rng(0).random((500, 4))
    with pytest.raises(sl.BudgetError, match=r"clusters.*max_subspaces=20.*raise min_samples"):
        sl.SUBCLU(0.001, 2, max_subspaces=20).fit(points)


def test_automatic_radius_suits_columns_of_unlike_scale():
    data = sl.datasets.make_pov2(random_state=0)
    assert adjusted_rand_score(data.labels, sl.SUBCLU().fit(data).labels_) > 0.6


def test_a_long_table_needs_min_samples():
    with pytest.raises(ValueError, match="Use a sample, or set min_samples"):
        sl.SUBCLU().fit(np.zeros((200_001, 1)))
