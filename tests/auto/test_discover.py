import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.auto.stages.mixture import Component
from subspacelab.auto.stages.sample import Sample
from subspacelab.auto.stages.seeds import QUICK_BUDGET, seeds_in
from subspacelab.datasets import make_flats, make_subspace_clusters
from support import random_points, row_sets, seeds, subspaces
from twins import levels as twin


def assert_recovered(data, found, ari=0.95):
    assert subspaces(found) == subspaces(data.truth)
    assert adjusted_rand_score(data.labels, found.labels) >= ari


@given(seeds)
def test_the_seed_of_a_pair_is_its_most_crowded_window(seed):
    rng = np.random.default_rng(seed)
    points = rng.random((rng.integers(60, 500), 2))
    points[: len(points) // 4] = rng.normal(
        rng.random(2), rng.uniform(0.005, 0.1), (len(points) // 4, 2)
    )
    sample = Sample.of(sl.Table(points), rng)
    rows = np.arange(sample.n_rows)
    best = twin.most_crowded_window(*sample.codes.T, sample.n_levels)
    pairs = [seed for seed in seeds_in(sample, rows, QUICK_BUDGET) if len(seed.dims) == 2]
    assert len(pairs) == (best > 3.3)
    for inside in (seed.holds(sample.codes, rows) for seed in pairs):
        expected = inside.sum(axis=0).prod() / len(rows)
        assert 2 * (inside.all(axis=1).sum() ** 0.5 - expected**0.5) == pytest.approx(
            best, abs=1e-4
        )


@given(seeds)
def test_a_component_scores_rows_by_the_sum_of_its_odds(seed):
    rng = np.random.default_rng(seed)
    sample = Sample.of(sl.Table(random_points(seed)), rng)
    dims, rows = np.arange(0, sample.n_columns, 2), np.arange(0, sample.n_rows, 3)
    odds = rng.normal(size=(len(dims), sample.n_levels + 1))
    expected = 1.5 + odds[np.arange(len(dims)), sample.codes[np.ix_(rows, dims)]].sum(axis=1)
    np.testing.assert_allclose(Component(dims, odds, 1.5).scores(sample.codes, rows), expected)


@pytest.mark.parametrize("seed", range(10))
def test_planted_clusters_are_recovered(seed):
    shape, background = (
        ("gaussian", "box", "heavy_tailed")[seed % 3],
        ("uniform", "gaussian", "skewed")[seed // 3 % 3],
    )
    data = make_subspace_clusters(
        sizes=[2, 8, 20, 25, 35], shape=shape, background=background, random_state=seed
    )
    assert_recovered(data, sl.discover(data.X))


@pytest.mark.parametrize(
    "options",
    [
        {"noise": 0},
        {"n_clusters": 1},
        {"n_clusters": 2, "noise": 0.94, "n_columns": 400},
        {"n_rows": 30_000, "n_columns": 10},
    ],
    ids=["no noise", "one majority", "small in a wide table", "sampled"],
)
def test_hard_proportions(options):
    data = make_subspace_clusters(**options, random_state=0)
    assert_recovered(data, sl.discover(data.X))


def test_units_missing_cells_and_copies_of_rows():
    data = make_subspace_clusters(random_state=1)
    assert row_sets(sl.discover(data.X * 10.0 ** np.arange(-150, 150, 15))) == row_sets(
        sl.discover(data.X + 1e9)
    )
    assert_recovered(
        data, sl.discover(data.X.mask(np.random.default_rng(0).random(data.X.shape) < 0.15))
    )
    assert subspaces(sl.discover(np.tile(data.X, (3, 1)))) == subspaces(data.truth)


def test_correlated_columns_beside_the_clusters_are_left_alone():
    data, rng = make_subspace_clusters(random_state=2), np.random.default_rng(0)
    others = rng.normal(size=(1000, 2)) @ rng.normal(size=(2, 15)) + 0.5 * rng.normal(
        size=(1000, 15)
    )
    assert_recovered(data, sl.discover(np.hstack([data.X, others])))
    assert not sl.discover(others) and not sl.discover(np.exp(others / 2))


@pytest.mark.parametrize(
    "draw", ["random", "standard_normal", "standard_cauchy", "lognormal", "poisson"]
)
def test_independent_columns_have_no_cluster(draw):
    rng = np.random.default_rng(0)
    for size in ((100, 2), (1000, 8), (50, 80)):
        found = sl.discover(getattr(rng, draw)(size=size))
        assert not len(found) and "stands out" in found.hint


def test_overlapping_and_nested_clusters_keep_all_their_rows():
    data = make_subspace_clusters(overlap=0.3, random_state=0)
    assert sl.metrics.e4sc(data.truth, sl.discover(data.X)) > 0.99
    data = make_subspace_clusters(subspaces=[[0, 1, 2, 3]], noise=0.6, random_state=0)
    inner, values = data.truth[0].rows[:150], data.X.to_numpy(copy=True)
    values[inner, 4:7] = np.random.default_rng(0).normal(40, 1, (150, 3))
    outer, nested = sl.discover(values)
    assert (outer.n_dims, nested.n_dims, nested.parents) == (4, 7, (0,))
    assert abs(outer.size - 400) < 5 and abs(nested.size - 150) < 5


@pytest.mark.parametrize("seed", range(10))
def test_flats_are_recovered_with_their_dimensions(seed):
    data = make_flats(800, 8, (1, 2, 4, 7), random_state=seed)
    found = sl.discover(data.X)
    assert adjusted_rand_score(data.labels, found.labels) > 0.95
    assert sorted(cluster.basis.shape[1] for cluster in found) == [1, 2, 4, 7]


def test_an_equation_names_only_the_columns_that_it_binds():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 100, (1000, 30))
    X[:300, 1] = 2000 * X[:300, 0] + 7 + rng.normal(0, 200, 300)
    X[300:, 1] *= 2000
    (cluster,) = sl.discover(X)
    equations = cluster.definition
    assert equations.solved.tolist() == [1] and np.count_nonzero(equations.coefficients) == 1
    assert equations.coefficients[0, 0] == pytest.approx(2000, rel=1e-3)
    assert sl.metrics.description_gain(X, sl.discover(X)) > 0


def test_flats_within_flats_name_their_parent():
    found = sl.discover(sl.datasets.make_flat_hierarchy(random_state=0).X)
    parents = [[found[parent].n_dims for parent in cluster.parents] for cluster in found]
    assert sorted(parents) == [[], [], [1], [1]]


def test_humps_in_single_columns():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=400)
    found = sl.discover(rng.normal(size=(400, 10)) + 7 * classes[:, None] * (np.arange(10) == 3))
    assert subspaces(found) == [(3,), (3,)] and adjusted_rand_score(classes, found.labels) > 0.95
    data = sl.datasets.make_parsons_example(random_state=0)
    assert_recovered(data, sl.discover(data.X), ari=0.9)


@pytest.mark.parametrize(
    ("make", "least"),
    [
        (sl.datasets.make_subspaces_10d, 0.97),
        (sl.datasets.make_pov2, 0.9),
        (sl.datasets.make_control_charts, 0.72),
    ],
)
def test_the_thesis_tables(make, least):
    data = make(random_state=0)
    assert sl.metrics.bcubed(data.labels, sl.discover(data.X)).f >= least


def test_blood_cells_are_told_apart_by_expressed_genes():
    data = sl.datasets.load("pbmc68k_reduced")
    found = sl.discover(data.X)
    assert adjusted_rand_score(data.labels, found.labels) > 0.35
    gain = sl.metrics.description_gain(data.X, found)
    b_cells = np.argmax([(data.labels.iloc[c.rows] == "CD19+ B").sum() for c in found])
    assert gain.clusters.min() > 0 and "CD79A" in found[b_cells].dim_names


@pytest.mark.parametrize(
    "make", [make_subspace_clusters, make_flats, sl.datasets.make_control_charts]
)
def test_predict_places_new_rows(make):
    data = make(random_state=0)
    model = sl.Discover(random_state=0).fit(data.X[::2])
    fitted = adjusted_rand_score(data.labels[::2], model.labels_)
    assert adjusted_rand_score(data.labels[1::2], model.predict(data.X[1::2])) > fitted - 0.1 > 0.4
    np.testing.assert_array_equal(model.predict(data.X[::2]), model.labels_)
    assert model.predict(data.X[:1] * np.nan)[0] == -1


def test_stability_is_high_for_planted_clusters_and_lower_for_loose_ones():
    data = make_subspace_clusters(400, 10, 3, random_state=0)
    found = sl.discover(data.X, stability=4)
    assert row_sets(found) == row_sets(sl.discover(data.X))
    assert found.summary()["stability"].min() > 0.95
    loose = sl.discover(sl.datasets.make_control_charts(40, random_state=0).X, stability=4)
    assert loose.summary()["stability"].min() < 0.9
    with pytest.raises(ValueError, match="stability"):
        sl.discover(data.X, stability=-1)
