import numpy as np
import pytest
from hypothesis import given

import subspacelab as sl
from subspacelab.engines import runs
from subspacelab.engines.binning import NO_BIN, bin_columns, thinned_rows
from support import row_sets, seeds
from twins import bottom_up as twin


def free(n_columns):
    return np.zeros(n_columns, np.intp), np.full(n_columns, NO_BIN)


@given(seeds)
def test_histograms_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    codes = rng.choice([*range(8), NO_BIN], (4, 200)).astype(np.uint8)
    first, last = free(4)
    bound = rng.random(4) < 0.7
    first[bound], last[bound] = np.sort(rng.integers(8, size=(2, bound.sum())), axis=0)
    misses = runs.count_misses(codes, first, last)
    counts = runs.tally(codes, np.flatnonzero(misses < 2), misses, first, last, 8)
    np.testing.assert_array_equal(counts, twin.histograms_in_other_runs(codes, first, last, 8))


@given(seeds)
def test_crowded_run_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(20, 5))
    counts = rng.multinomial(300, rng.dirichlet(np.full(20, 0.3)))
    first, last, *_ = runs.crowded_runs(np.append(counts, 0)[None], shares[None], *free(1))
    assert (first[0], last[0]) == twin.crowded_run(counts, shares)


@pytest.mark.parametrize(("dip", "last"), [(1, 7), (35, 9)])
def test_only_a_deep_valley_ends_a_run(dip, last):
    counts, shares = np.zeros((1, 41), np.int64), np.full((1, 40), 1 / 40)
    counts[0, 5:10] = 60, 50, dip, 50, 40
    firsts, lasts, peaks, *_ = runs.crowded_runs(counts, shares, *free(1))
    is_split, is_tight = runs.keep_to_peaks(counts, shares, np.arange(1), firsts, lasts, peaks)
    assert (firsts[0], lasts[0], is_split[0], is_tight[0]) == (5, last, dip == 1, True)


def test_a_long_tables_clusters_do_not_depend_on_its_order():
    data = sl.datasets.make_subspace_clusters(60_000, 8, 3, 3, random_state=0)
    order = np.random.default_rng(0).permutation(60_000)
    found, shuffled = (sl.MAFIA().fit(X).clustering_ for X in (data.X, data.X.iloc[order]))
    assert sl.metrics.e4sc(data.truth, found) > 0.99
    assert sorted(tuple(np.sort(order[each.rows])) for each in shuffled) == row_sets(found)


def test_rows_are_not_thinned_where_many_are_alike():
    values = np.random.default_rng(0).random((50_000, 4))

    def thinned(X):
        return thinned_rows(bin_columns(sl.Table(X), 100, ignore_background=False), 0.1)

    assert len(thinned(values)) == pytest.approx(5000, rel=0.05)
    assert thinned(np.tile(values[:1000], (50, 1))) is None
