"""What the bottom-up methods do with no arguments."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.datasets import make_subspace_clusters
from support import row_sets, subspaces

GROWING = [sl.MAFIA, sl.ENCLUS, sl.CBF, sl.CLTree, sl.P3C]
ALL = [*GROWING, sl.SUBCLU]


def e4sc(kind, data):
    return sl.metrics.e4sc(data.truth, kind().fit(data).clustering_)


@pytest.mark.parametrize("seed", range(100, 110))
@pytest.mark.parametrize("kind", ALL)
def test_recovers_planted_rows_and_columns(kind, seed):
    data = make_subspace_clusters(800, 10, 4, 4, random_state=seed)
    model = kind().fit(data)
    assert subspaces(model.clustering_) == subspaces(data.truth)
    assert adjusted_rand_score(data.labels, model.labels_) > 0.9


@pytest.mark.parametrize(
    "options",
    [{"background": "gaussian"}, {"n_columns": 70}, {"n_columns": 30, "n_dims": 15}],
    ids=str,
)
@pytest.mark.parametrize("kind", ALL)
def test_other_backgrounds_and_widths(kind, options):
    assert e4sc(kind, make_subspace_clusters(600, n_clusters=3, random_state=7, **options)) > 0.85


@pytest.mark.parametrize("kind", ALL)
def test_the_thesis_tables(kind):
    assert e4sc(kind, sl.datasets.make_subspaces_10d(random_state=0)) > 0.8
    assert len(kind().fit(sl.datasets.make_control_charts(random_state=0)).clustering_)


@pytest.mark.parametrize("kind", ALL)
def test_the_surveys_example(kind):
    assert e4sc(kind, sl.datasets.make_parsons_example(random_state=0)) > 0.75


@pytest.mark.parametrize("kind", [sl.MAFIA, sl.CBF, sl.CLTree, sl.P3C, sl.SUBCLU])
def test_blobs_on_a_grid_are_told_apart(kind):
    rng = np.random.default_rng(0)
    corners = rng.integers(2, size=(600, 2))
    points = np.column_stack([10 * corners + rng.normal(size=(600, 2)), rng.random(600)])
    assert subspaces(kind().fit(points).clustering_) == [(0, 1)] * 4


@pytest.mark.parametrize("kind", GROWING)
def test_names_age_and_dose_but_not_height(kind):
    rng = np.random.default_rng(0)
    values = rng.uniform([20, 0, 150], [80, 10, 200], (200, 3))
    values[:50, :2] = rng.uniform([30, 4.9], [32, 5.1], (50, 2))
    (cluster,) = kind().fit(pd.DataFrame(values, columns=["age", "dose", "height"])).clustering_
    assert cluster.dim_names == ("age", "dose")
    assert (cluster.rows < 50).sum() >= 48 and cluster.size <= 55


@pytest.mark.parametrize("draw", ["uniform", "normal", "exponential"])
@pytest.mark.parametrize("kind", ALL)
def test_noise_gives_a_hint(kind, draw):
    assert kind().fit(getattr(np.random.default_rng(0), draw)(size=(500, 6))).clustering_.hint


@pytest.mark.parametrize("kind", ALL)
def test_a_free_choice_among_many_columns_makes_no_cluster(kind):
    assert not kind().fit(np.random.default_rng(0).random((60, 1000))).clustering_


@pytest.mark.parametrize("kind", ALL)
def test_extreme_units_and_a_far_row_change_little(kind):
    X = make_subspace_clusters(400, 6, 3, 3, random_state=0).X.to_numpy()
    plain = kind().fit(X)
    for scale in (1e-150, 1e150):
        assert row_sets(kind().fit(X * scale).clustering_) == row_sets(plain.clustering_)
    for moved in (X + 1e9, np.vstack([X, np.full(6, 1e7)])):
        assert adjusted_rand_score(plain.labels_, kind().fit(moved).labels_[:400]) > 0.9


@pytest.mark.parametrize("kind", [sl.MAFIA, sl.ENCLUS, sl.CBF, sl.CLTree, sl.SUBCLU])
def test_clusters_that_share_rows_are_not_lost_to_their_crossing(kind):
    rng = np.random.default_rng(3)
    X = rng.uniform(0, 100, (600, 6))
    X[:250, :2], X[150:400, 2:4] = rng.normal([[[30, 60]], [[70, 20]]], 1.5, (2, 250, 2))
    truth = sl.Clustering.from_pairs([(range(250), [0, 1]), (range(150, 400), [2, 3])], 600, 6)
    assert sl.metrics.recovery(truth, kind().fit(X).clustering_) > 0.9
