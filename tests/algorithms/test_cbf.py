import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import subspacelab as sl
from support import random_points, rows_and_dims, seeds
from twins import bottom_up as twin

thresholds = st.integers(0, 40)


def published(points, section_threshold, cell_threshold):
    model = sl.CBF(section_threshold, cell_threshold, 0.77, 6, 16, False, as_published=True)
    return model.fit(points).clustering_


@given(seeds, thresholds, thresholds)
def test_published_form_matches_brute_force(seed, section_threshold, cell_threshold):
    points = random_points(seed, max_columns=3)
    expected = twin.cbf(points, 16, 0.77, 6, section_threshold, cell_threshold)
    assert rows_and_dims(published(points, section_threshold, cell_threshold)) == expected


@given(seeds, thresholds, thresholds)
def test_raising_a_threshold_never_adds_a_row(seed, first, second):
    points = random_points(seed, max_columns=3)
    noise = set(published(points, first, second).noise)
    assert noise <= set(published(points, first + 30, second).noise)
    assert noise <= set(published(points, first, second + 30).noise)


@given(seeds, thresholds)
def test_a_filter_below_the_cell_threshold_changes_nothing(seed, threshold):
    points = random_points(seed, max_columns=3)
    filtered, unfiltered = (published(points, each, threshold) for each in (threshold, 0))
    assert rows_and_dims(filtered) == rows_and_dims(unfiltered)


def test_only_uneven_columns_are_cut():
    options = {"subspaces": [(1, 3)], "shape": "box", "spread": 8, "noise": 0.5}
    data = sl.datasets.make_subspace_clusters(2000, 5, **options, random_state=0)
    model = sl.CBF(as_published=True).fit(data)
    assert np.flatnonzero([len(edges) > 2 for edges in model.sections_]).tolist() == [1, 3]
    assert sl.metrics.e4sc(data.truth, model.clustering_) > 0.8
