from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import consensus_score

import subspacelab as sl
from subspacelab import metrics
from subspacelab.metrics import _comparison, _members
from support import seeds
from twins.measures import subspace_measures


def clustering(*pairs, rows=6, columns="abcd"):
    return sl.Clustering.from_pairs(pairs, rows, [*columns])


TRUTH = clustering(([0, 1, 2, 3], [0, 1]), ([4, 5], [2, 3]))
FOUND = clustering(([0, 1], [0, 1]), ([2, 3], [0, 1]), ([4, 5], [1, 2]))
SCORES = [metrics.e4sc, metrics.consensus, metrics.subspace_f1, metrics.relevance, metrics.recovery]
ERRORS = [metrics.rnia, metrics.clustering_error]


@pytest.mark.parametrize(
    ("measure", "options", "expected"),
    [
        (metrics.rnia, {}, 2 / 7),
        (metrics.clustering_error, {}, 4 / 7),
        (metrics.e4sc, {}, 0.59690),
        (metrics.subspace_f1, {"form": "recall"}, 5 / 6),
        (metrics.subspace_f1, {"form": "precision"}, 7 / 9),
        (metrics.subspace_f1, {}, 1),
        (metrics.relevance, {"on": "rows"}, 2 / 3),
        (metrics.relevance, {"on": "columns"}, 7 / 9),
        (metrics.relevance, {"on": "cells"}, 4 / 9),
        (metrics.relevance, {}, 0.72008),
        (metrics.recovery, {"on": "rows"}, 3 / 4),
        (metrics.recovery, {"on": "columns"}, 2 / 3),
        (metrics.recovery, {}, 0.70711),
        (metrics.consensus, {}, 5 / 18),
    ],
)
def test_example(measure, options, expected):
    score = measure(TRUTH, FOUND, **options)
    assert type(score) is float
    assert score == approx(expected, abs=1e-5)


@given(seed=seeds, as_if_large=st.booleans())
def test_matches_the_definitions(random_clusters, seed, as_if_large):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(6, 150))
    (true_sets, truth), (found_sets, found) = (
        random_clusters(rng, n_rows, count) for count in rng.integers(1, 6, 2)
    )
    with (
        patch.object(_members, "_SMALL_JOB", 0 if as_if_large else np.inf),
        patch.object(_comparison, "_MAX_DENSE_PAIRS", 0 if as_if_large else np.inf),
    ):
        report = metrics.report(truth, found)
    expected = subspace_measures(true_sets, found_sets)
    assert report[list(expected)].to_dict() == approx(expected)
    assert not any("rows" in vars(c) for c in found if not isinstance(c.members, np.ndarray))


def test_consensus_is_scikit_learns(random_clusters):
    rng = np.random.default_rng(0)
    sides = [random_clusters(rng, 50, count)[1] for count in (4, 9)]
    masks = [
        ([np.isin(range(50), c.rows) for c in side], [np.isin(range(5), c.dims) for c in side])
        for side in sides
    ]
    expected = consensus_score(*(tuple(map(np.array, side)) for side in masks))
    assert metrics.consensus(*sides) == approx(expected)


def test_consensus_of_two_blocks_in_three():
    blocks = [([0, 1], [0]), ([2, 3], [1]), ([4, 5], [2, 3])]
    three, two = clustering(*blocks), clustering(blocks[2], blocks[0])
    assert metrics.consensus(three, two) == metrics.consensus(two, three) == approx(2 / 3)


@pytest.mark.parametrize("measure", SCORES + ERRORS)
def test_empty_and_perfect(measure):
    best, empty = float(measure in SCORES), clustering()
    assert measure(TRUTH, TRUTH) == measure(empty, empty) == best
    assert measure(TRUTH, empty) == measure(empty, TRUTH) == 1 - best


@pytest.mark.parametrize("measure", SCORES + ERRORS)
def test_labels_are_clusters_in_all_columns(measure):
    labels = [0, 0, 0, 1, 1, -1]
    assert measure(labels, FOUND) == measure(sl.Clustering.from_labels(labels, [*"abcd"]), FOUND)


def test_rows_and_columns_are_matched_by_name():
    truth = clustering(([0, 1], [0, 1]), rows=[*"uvwxyz"])
    found = clustering(([4, 5], [1, 3]), rows=[*"zyxwvu"], columns="dacb")
    assert metrics.e4sc(truth, found) == 1
    assert metrics.subspace_table(truth, found).loc[0, "true columns"] == "a, b"


def test_bad_input():
    flats = sl.datasets.make_flats(50, random_state=0).truth
    with pytest.raises(ValueError, match="oriented"):
        metrics.e4sc(flats, flats)
    with pytest.raises(ValueError, match="4 columns, and found has 2"):
        metrics.rnia(TRUTH, clustering(columns="ab"))
    with pytest.raises(ValueError, match="form='best'"):
        metrics.subspace_f1(TRUTH, FOUND, form="best")
    with pytest.raises(ValueError, match="on='genes'"):
        metrics.recovery(TRUTH, FOUND, on="genes")


def test_subspace_table():
    table = metrics.subspace_table(TRUTH, FOUND)
    assert table.loc[0].tolist() == ["a, b", "a, b", "", "", 4, 2, 2, 0]
    assert table.loc[1].tolist() == ["c, d", "b, c", "d", "b", 2, 2, 2, 2]


def test_subspace_table_says_what_was_not_found():
    blob = metrics.subspace_table(TRUTH, clustering((range(6), [2, 3])))
    assert blob["found columns"].tolist() == ["c, d", "none found"]
    assert set(metrics.subspace_table(TRUTH, clustering())["found columns"]) == {"none found"}
    assert metrics.subspace_table(clustering(), FOUND).empty
