import numpy as np
import pandas as pd
import pytest
from pytest import approx

import subspacelab as sl
from subspacelab import metrics

TRUTH, FOUND = [0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]
MEASURES = [
    metrics.bcubed,
    metrics.extended_bcubed,
    metrics.pair_counting,
    metrics.entropy_scores,
    metrics.set_matching,
    metrics.editing_scores,
]


def test_bcubed_example():
    assert metrics.bcubed(TRUTH, FOUND) == approx((5 / 6, 5 / 9, 2 / 3))
    assert metrics.bcubed([0, 0, 1, 1, 2, 2], [0] * 6).f == approx(0.5)


@pytest.mark.parametrize(
    ("truth", "worse", "better"),
    [
        pytest.param("aaaabbbbcc", "0000001122", "0000331122", id="homogeneity"),
        pytest.param("aaaaaabbcc", "0001112233", "0000002233", id="completeness"),
        pytest.param("aaaabcdef", "000011110", "000011111", id="rag bag"),
        pytest.param("aaaaabbccddee", "0000012345678", "0000911335577", id="size against quantity"),
    ],
)
def test_bcubed_meets_amigos_constraints(truth, worse, better):
    assert metrics.bcubed([*truth], [*worse]).f < metrics.bcubed([*truth], [*better]).f


def test_pair_counting_example():
    expected = (2 / 3, 1 / 3, 4 / 9, 2 / 7, 2 / 3, 0.24242, 0.47140)
    assert metrics.pair_counting(TRUTH, FOUND) == approx(expected, abs=1e-5)


def test_pair_counting_without_pairs_and_with_very_many():
    assert metrics.pair_counting([0, 1, 2], [2, 0, 1])[:6] == (1,) * 6
    halves = np.arange(200_000) % 2
    assert metrics.pair_counting(halves, halves) == approx((1,) * 7)


def test_entropy_example():
    mutual = 2 / 3 * np.log(2)
    expected = (2 / 3, mutual / np.log(3), 2 * mutual / np.log(6), mutual, np.log(6) - 2 * mutual)
    assert metrics.entropy_scores(TRUTH, FOUND) == approx(expected)


def test_set_matching_example():
    assert metrics.set_matching(TRUTH, FOUND) == approx((5 / 6, 2 / 3, 20 / 27, 0.8))


def test_editing_example():
    assert metrics.editing_scores(TRUTH, FOUND) == approx((1 / 3,) * 3)
    assert metrics.editing_scores(TRUTH, TRUTH) == approx((2 / 3,) * 3)
    assert metrics.editing_scores(TRUTH, range(6)) == (0, 0, 0)
    assert metrics.editing_scores([0, 0, 1, 1, 1, 2], [0] * 6)[:2] == approx((2 / 6, 3 / 6))


@pytest.mark.parametrize("measure", MEASURES)
def test_noise_policies(measure):
    truth, found = [0, 0, 0, 1, 1, -1, -1], [0, 0, -1, 1, -1, -1, 1]
    assert measure(truth, found) == approx(measure([*"aaabbnn"], [*"aanbnnb"]))
    assert measure(truth, found, noise="singletons") == approx(measure([*"aaabbxy"], [*"aaxbyzb"]))
    assert measure(truth, found, noise="exclude") == approx(measure([*"aab"], [*"aab"]))


def test_missing_labels_are_noise():
    assert metrics.bcubed(["a", "a", None, None], [0, 0, -1, -1], noise="singletons").f == 1


def test_named_rows_are_matched_by_name():
    truth = pd.Series(TRUTH, index=[*"abcdef"])
    found = sl.Clustering.from_labels(truth[[*"adbecf"]])
    assert metrics.bcubed(truth, found).f == metrics.report(truth, found)["bcubed_f"] == approx(1)
    assert metrics.bcubed(truth.to_numpy(), found).f < 0.6


@pytest.mark.parametrize("measure", [*MEASURES, metrics.report])
def test_bad_input(measure):
    with pytest.raises(ValueError, match="6 rows, and found has 2"):
        measure(TRUTH, [0, 1])
    with pytest.raises(ValueError, match="noise='drop'"):
        measure(TRUTH, FOUND, noise="drop")
    with pytest.raises(ValueError, match="leaves them all out"):
        measure(TRUTH, [-1] * 6, noise="exclude")
    with pytest.raises(ValueError, match="no rows"):
        measure([], [])
    with pytest.raises(ValueError, match="found must be a Clustering"):
        measure(TRUTH, sl.KMeans())
