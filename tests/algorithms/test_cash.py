import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.correlation._hough import Budget, full_cells, mark_rows, normal_at
from support import reference_case, seeds
from twins import flat_search as twin


def offset_ranges(points, angle_box):
    ranges, cell = np.empty((2, len(points))), np.vstack([angle_box, [0.0, 1.0]])
    mark_rows(points.T.copy(), len(points), cell, ranges, np.empty(len(points), bool))
    return -ranges[0], ranges[1]


@pytest.mark.parametrize("as_published", [False, True])
def test_three_rows_on_a_line_meet_at_one_angle(as_published):
    X = np.array([[1.0, 0], [0, 1], [2, -1]])
    np.testing.assert_allclose(X @ normal_at([np.pi / 4]), 0.7071, atol=1e-4)
    model = sl.CASH(min_samples=3, max_level=8, jitter=0.05, as_published=as_published)
    assert [cluster.rule for cluster in model.fit(X).clustering_] == ["x1 = -1 x0 + 1"]


def test_a_range_can_peak_between_its_ends():
    low, high = offset_ranges(np.array([[0.0, 1.0]]), [[0, np.pi]])
    assert (low[0], high[0]) == pytest.approx((0, 1))


@given(seeds)
def test_ranges_match_a_grid_of_angles(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(20, rng.integers(2, 5)))
    box = np.sort(rng.uniform(0, np.pi, (points.shape[1] - 1, 2)))
    low, high = offset_ranges(points, box)
    seen_low, seen_high = twin.offset_ranges(points, box, steps=25)
    slack = np.concatenate([seen_low - low, high - seen_high])
    assert slack.min() > -1e-12 and slack.max() < 0.02


@settings(max_examples=10)
@given(seeds)
def test_the_search_reaches_every_full_cell(seed):
    points = np.random.default_rng(seed).normal(size=(30, 2))
    cells = full_cells(points, np.ones(30, bool), 8, 4, 0.4, Budget(10**6))
    expected = twin.full_cells_in_plane(points, 8, 4, 0.4)
    assert expected and sorted(tuple(rows) for rows, _ in cells) == expected


def test_reference_case():
    case, X, truth = reference_case("cash")
    pairs = [(cluster["rows"], None) for cluster in case["clusters"]]
    expected = sl.Clustering.from_pairs(pairs, *X.shape).labels
    labels = sl.CASH(**case["parameters"]).fit_predict(X)
    assert adjusted_rand_score(truth, labels) >= adjusted_rand_score(truth, expected)


def test_as_published_finds_each_plane_whole_or_in_parts():
    case, X, truth = reference_case("cash")
    found = sl.CASH(**case["parameters"], as_published=True).fit(X).clustering_
    shares = [truth[cluster.rows].value_counts(normalize=True) for cluster in found]
    assert {share.idxmax() for share in shares} == {0, 1}
    assert all(share.max() > 0.95 for share in shares)


def test_lines_within_a_plane_are_found_with_it():
    data = sl.datasets.make_flat_hierarchy(800, random_state=0)
    found = sl.CASH().fit(data.X).clustering_
    assert sorted(cluster.basis.shape[1] for cluster in found) == [1, 1, 1, 2]
    assert adjusted_rand_score(data.truth.labels, found.labels) > 0.9


def test_dense_noise_hides_no_flat_and_an_early_stop_is_reported():
    data = sl.datasets.make_flats(1500, 5, (2, 2, 2), noise=0.6, random_state=0)
    model = sl.CASH().fit(data.X)
    assert adjusted_rand_score(data.truth.labels, model.labels_) > 0.95
    assert model.stopped_early_ and "stopped early" in model.clustering_.hint


def test_the_budget_names_what_to_move():
    with pytest.raises(sl.BudgetError, match=r"max_cells=50\b.*max_flat_dims.*min_samples"):
        sl.CASH(max_cells=50).fit(sl.datasets.make_flats(400, 3, random_state=0).X)
