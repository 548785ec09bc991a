import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.projected.doc import (
    DOC,
    FastDOC,
    _best_trial,
    _widest_trial,
    trial_plan,
)
from subspacelab.algorithms.projected.mineclus import MineClus
from subspacelab.core import bitsets
from subspacelab.engines.box_width import _surprise
from subspacelab.engines.itemsets import best_itemset
from subspacelab.engines.pivots import climb, near_words
from subspacelab.engines.windows import assign_boxes
from support import random_points, seeds, subspaces
from twins import top_down as twin

RUNNING = np.zeros(1, np.uint8)
each = pytest.mark.parametrize("kind", [DOC, FastDOC, MineClus])
each_and_findit = pytest.mark.parametrize("kind", [DOC, FastDOC, MineClus, sl.FINDIT])


def words_of(near):
    return bitsets.pack(np.ascontiguousarray(near.T))


def mined(near, min_size, trade_off=0.25):
    gain = -np.log(trade_off)
    rows, is_whole = best_itemset(
        RUNNING, words_of(near), len(near), min_size, gain, -np.inf, 10**9
    )
    assert is_whole
    return np.flatnonzero(near[bitsets.unpack(rows)].all(axis=0) & rows.any())


def test_worked_example_of_trials():
    assert trial_plan(20, 0.1, 0.25, 10**9) == (6, pytest.approx(8.87e7, rel=1e-3))
    assert trial_plan(20, 0.1, 0.25, 10_000) == trial_plan(20, 0.1, 0.6, 10_000) == (4, 10_000)


@pytest.mark.parametrize(("in_three", "expected"), [(30, 1920), (20, 1600)])
def test_worked_example_of_quality(in_three, expected):
    near = np.ones((100, 3), bool)
    near[in_three:, 2] = False
    trials = np.array([[98, 99], [1, 2]])
    quality, _ = _best_trial(RUNNING, words_of(near), 0, trials, 10, np.log(4), -np.inf)
    assert np.exp(quality) == pytest.approx(expected)


def test_worked_example_of_itemsets():
    near = np.repeat(np.array([[1, 1, 1], [1, 1, 0], [1, 0, 0]], bool), [2, 4, 4], axis=0)
    assert mined(near, 2).tolist() == [0, 1, 2]
    assert mined(near, 3).tolist() == [0, 1]


@given(seeds)
def test_searches_match_numpy(seed):
    points, rng = random_points(seed, max_columns=7), np.random.default_rng(seed)
    width, min_size, trade_off = float(rng.integers(1, 8)), int(rng.integers(1, 30)), rng.random()
    near, gain = np.abs(points - points[0]) <= width, -np.log(trade_off)
    words = near_words(points.T.copy(), points[0], width)
    np.testing.assert_array_equal(words, words_of(near))

    assert _surprise(words, len(points)) == pytest.approx(twin.surprise(near[1:]), abs=1e-6)

    def quality(dims):
        return twin.quality(near, dims, min_size, trade_off)

    best = twin.best_quality(near, min_size, trade_off)
    assert quality(mined(near, min_size, trade_off)) == pytest.approx(best)
    assert twin.mine(near, min_size, trade_off, (0, ()))[0] == pytest.approx(best)

    trials = rng.integers(1, len(points), size=(30, 2))
    agreed = near[trials].all(axis=1)
    found, _ = _best_trial(RUNNING, words, 0, trials, min_size, gain, -np.inf)
    assert np.exp(found) == pytest.approx(max(quality(np.flatnonzero(dims)) for dims in agreed))
    assert _widest_trial(words, 0, trials, 99) == (agreed.sum(1).argmax() if agreed.any() else -1)

    dims = rng.random(points.shape[1]) < 0.5
    support = climb(words, dims, len(points), min_size, np.full(len(dims), gain))
    assert support == (near[:, dims].all(axis=1).sum() if best else 0)
    for toggled in dims ^ np.eye(len(dims), dtype=bool):
        assert quality(np.flatnonzero(toggled)) <= quality(np.flatnonzero(dims)) * (1 + 1e-8)


@given(seeds)
def test_box_assignment_matches_numpy(seed):
    points, rng = random_points(seed), np.random.default_rng(seed)
    centres = points[rng.integers(len(points), size=4)]
    reaches = rng.choice([1, 4, np.inf], centres.shape)
    skipped = np.where(rng.random(points.shape[1]) < 0.5, points[0], np.nan)
    np.testing.assert_array_equal(
        assign_boxes(points, centres, reaches, skipped),
        twin.first_box(np.where(points == skipped, np.nan, points), centres, reaches),
    )


@each
@pytest.mark.parametrize("seed", range(10))
def test_recovers_rows_columns_and_noise(kind, seed):
    shape = {"shape": "box", "spread": 5} if seed % 2 else {}
    data = sl.datasets.make_subspace_clusters(1500, random_state=seed, **shape)
    model = kind(random_state=seed).fit(data)
    assert subspaces(model.clustering_) == subspaces(data.truth)
    assert adjusted_rand_score(data.labels, model.labels_) > 0.95


@each_and_findit
@pytest.mark.parametrize("background", ["gaussian", "skewed"])
def test_hump_of_a_column_is_no_cluster(kind, background):
    scores = []
    for seed in range(3):
        data = sl.datasets.make_subspace_clusters(2000, background=background, random_state=seed)
        scores.append(sl.metrics.e4sc(data.truth, kind(random_state=seed).fit(data).clustering_))
    assert np.mean(scores) > 0.85


@each_and_findit
def test_copied_columns_and_a_far_outlier_change_nothing(kind):
    data = sl.datasets.make_subspace_clusters(600, 8, 3, 4, random_state=3)
    X = np.column_stack([data.X, data.X.iloc[:, :2]])
    X[np.argmin(data.labels)] = 1e4
    model = kind(random_state=0).fit(X)
    assert adjusted_rand_score(data.labels, model.labels_) > 0.97
    copied = [(*dims, *(dim + 8 for dim in dims if dim < 2)) for dims in subspaces(data.truth)]
    assert subspaces(model.clustering_) == sorted(copied)


@each_and_findit
@pytest.mark.parametrize("draw", ["normal", "exponential", "lognormal", "poisson", "integers"])
def test_independent_columns_hold_no_cluster(kind, draw):
    rng, terms = np.random.default_rng(0), {"poisson": [2], "integers": [5]}.get(draw, [])
    for shape in ((1000, 15), (60, 400)):
        assert not kind(random_state=0).fit(getattr(rng, draw)(*terms, size=shape)).clustering_


def test_trials_see_more_columns_than_a_word_holds():
    rng = np.random.default_rng(0)
    near, trials = rng.random((150, 200)) < 0.8, rng.integers(1, 150, size=(50, 3))
    agreed = near[trials].all(axis=1)
    assert _widest_trial(words_of(near), 0, trials, 999) == agreed.sum(axis=1).argmax()
    quality, _ = _best_trial(RUNNING, words_of(near), 0, trials, 1, 0.1, -np.inf)
    expected = [np.log(near[:, dims].all(axis=1).sum()) + 0.1 * dims.sum() for dims in agreed]
    assert quality == pytest.approx(max(expected))


@each
def test_published_boxes_lie_around_rows(kind):
    data = sl.datasets.make_subspace_clusters(1000, 20, 3, shape="box", spread=1, random_state=0)
    model = kind(width=2, min_density=0.1, as_published=True, random_state=0).fit(data)
    points = data.X.to_numpy()
    assert all((points == centre).all(axis=1).any() for centre in model.box_centres_)
    expected = twin.first_box(points, model.box_centres_, model.box_reaches_)
    np.testing.assert_array_equal(model.labels_, expected)
    assert subspaces(model.clustering_) == subspaces(data.truth)


@each
def test_large_table_is_searched_on_a_sample(kind):
    data = sl.datasets.make_subspace_clusters(20_000, 10, 3, 4, random_state=0)
    model = kind(random_state=0).fit(data)
    assert adjusted_rand_score(data.labels, model.labels_) > 0.97


@each
def test_summary_names_age_and_dose(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        rng.uniform([18, 0, 150], [80, 10, 200], (200, 3)), columns=["age", "dose", "height"]
    )
    X.iloc[:50, :2] = rng.uniform([30, 4.9], [32, 5.1], (50, 2))
    first = kind(width=1.5, random_state=0).fit(X).clustering_[0]
    assert first.dim_names == ("age", "dose") and set(first.rows) >= set(range(50))


def test_hints_name_the_way():
    X = np.random.default_rng(0).uniform(size=(1000, 6))
    assert (
        "Raise width" in DOC(width=0.05, min_density=0.05, random_state=0).fit(X).clustering_.hint
    )
    assert "Lower width" in DOC(width=2, random_state=0).fit(X).clustering_.hint


def test_overlap_gives_a_row_to_both_boxes():
    X = np.random.default_rng(0).uniform(0, 100, (1000, 6))
    X[:400, :3] = X[:400, :3] / 50 + 20
    X[300:600, 3:] = X[300:600, 3:] / 50 + 70
    apart, both = (DOC(3, 0.15, 0.3, overlap=o, random_state=0).fit(X) for o in (False, True))
    assert [c.size for c in apart.clustering_] == pytest.approx([400, 200], abs=2)
    assert [c.size for c in both.clustering_] == pytest.approx([400, 300], abs=2)
    np.testing.assert_array_equal(both.predict(X), both.labels_)


def test_mineclus_merges_clusters_that_meet():
    X = np.random.default_rng(0).uniform(0, 100, (1200, 6))
    X[:600, :2] = X[:600, :2] * 0.03 + 20
    X[:300, 2], X[300:600, 3] = X[:300, 2] * 0.03 + 40, X[300:600, 3] * 0.03 + 40
    X[600:900, 3:] = X[600:900, 3:] * 0.03 + 70
    assert len(MineClus(3, random_state=0).fit(X).clustering_) == 3
    model = MineClus(3, n_clusters=2, random_state=0).fit(X)
    assert adjusted_rand_score(np.repeat([0, 1, -1], [600, 300, 300]), model.labels_) > 0.9
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_mineclus_says_when_its_budget_was_spent():
    X = sl.datasets.make_subspace_clusters(400, random_state=0).X
    assert MineClus(6, 0.1, random_state=0).fit(X).is_exact_
    assert not MineClus(6, 0.1, max_steps=5, random_state=0).fit(X).is_exact_
    with pytest.raises(sl.BudgetError, match=r"max_steps=5.*Lower width"):
        MineClus(6, 0.1, max_steps=5, as_published=True).fit(X)
