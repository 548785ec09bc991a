from collections import Counter

import numpy as np
import pytest
from hypothesis import given

import subspacelab as sl
from subspacelab.algorithms.correlation._trials import batches, distinct_picks, trials_needed
from support import partition, seeds
from twins import flat_search as twin


def test_number_of_trials():
    assert [trials_needed(0.5 ** (m + 1), 0.01) for m in (1, 2, 10)] == [17, 35, 9430]
    assert trials_needed(1.0, 0.01) == 1


def test_every_set_of_rows_is_drawn_equally_often():
    picks = distinct_picks(np.random.default_rng(0).random((10_000, 3)), 5)
    counts = Counter(map(frozenset, picks.tolist()))
    assert {len(rows) for rows in counts} == {3} and len(counts) == 10
    assert all(900 < count < 1100 for count in counts.values())


@given(seeds)
def test_trials_span_their_rows_and_skip_degenerate_draws(seed):
    rng = np.random.default_rng(seed)
    points, n_flat_dims = np.tile(rng.normal(size=(10, 5)), (2, 1)), int(rng.integers(1, 5))
    (trials,) = batches(points, n_flat_dims, 32, 12, rng)
    for rows, axes in zip(points[trials.picks], trials.axes, strict=True):
        assert len(np.unique(rows, axis=0)) == n_flat_dims + 1
        np.testing.assert_allclose(axes.T @ axes, twin.projector_through(rows), atol=1e-9)


@pytest.mark.parametrize("as_published", [False, True])
def test_clean_lines_are_recovered_exactly_however_they_lie(as_published):
    model = sl.RANSACFlats(0.01, 20, 1, 1, as_published=as_published, random_state=0)
    for seed in range(5):
        data = sl.datasets.make_flats(150, 3, (1, 1, 1), thickness=0, noise=0, random_state=seed)
        assert partition(model.fit_predict(data.X)) == partition(data.truth.labels)


def test_max_clusters_keeps_the_largest():
    data = sl.datasets.make_flats(300, 3, (1, 1, 1), noise=0, random_state=0)
    kept = (data.truth.labels == 1) | (np.arange(300) % 2 == 0)
    labels = sl.RANSACFlats(max_clusters=1, random_state=0).fit_predict(data.X[kept])
    np.testing.assert_array_equal(labels == 0, data.truth.labels[kept] == 1)


def test_a_search_that_would_carve_up_noise_is_refused():
    model = sl.RANSACFlats(1e-9, 2, 1, 1, max_trials=32, random_state=0)
    with pytest.raises(sl.BudgetError, match="raise min_samples"):
        model.fit(np.random.default_rng(0).random((3000, 3)))


def test_more_than_255_clusters():
    centres = np.random.default_rng(0).uniform(0, 100, (260, 3))
    model = sl.RANSACFlats(0.01, 3, 0, 0, max_trials=32, random_state=0)
    assert partition(model.fit_predict(np.tile(centres, (3, 1)))) == partition(np.arange(780) % 260)
