"""Growing seeds into whole axis-parallel clusters.

A bottom-up search often ends with a piece of a cluster: some of its columns, or the rows on one
side of a cut. From such a seed, a box gains each column in which its rows crowd into one run of
bins, and fits each run again to the rows that meet all the others. That takes a few passes, where
a level-wise search would visit every subset of the columns.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core import bitsets
from ..core.bitsets import PackedRows
from ..core.cluster import Cluster
from ..core.jit import Array, inline, kernel
from ..core.progress import checkpoint, report
from ..core.rules import Box, Boxes
from ..core.table import Table
from .binning import NO_BIN, Binned, bin_columns, fine_n_bins
from .lattice import Items

_MAX_ROUNDS = 16
_PATIENCE = 50  # seeds grown in a row that bring no new rows, after which the rest are left
_VALLEY_ROWS = 5.0  # by which a valley falls short of a quarter of its run's mean height
_TIGHT = 0.5  # of its column's standard deviation, the most that a run's rows may have
_FALSE_ALARMS = 0.01  # the chance that an unrelated column joins a box


class Seed(NamedTuple):
    words: Array  # its rows
    dims: Array  # the columns in which it was found


class _Runs(NamedTuple):
    """A run of bins for every column. A column that is left free has the run 0 to NO_BIN."""

    first: Array
    last: Array

    def only(self, chosen: Array) -> "_Runs":
        return _Runs(np.where(chosen, self.first, 0), np.where(chosen, self.last, NO_BIN))

    @property
    def key(self) -> bytes:
        return self.first.tobytes() + self.last.tobytes()

    @property
    def dims(self) -> Array:
        return np.flatnonzero(self.last != NO_BIN)


class _Survey(NamedTuple):
    """Each column's best run, and the columns in which that is beyond chance, the best first."""

    runs: _Runs
    ranked: Array
    holds_most: Array

    def choose(self, current: _Runs) -> Array:
        """The next round's columns: at most twice as many, so that a mix falls apart in time."""
        is_member, n_members = current.last != NO_BIN, len(current.dims)
        fitting = self.ranked[self.holds_most[self.ranked]]
        chosen = np.zeros(len(is_member), bool)
        chosen[fitting[is_member[fitting]]] = True
        chosen[fitting[~is_member[fitting]][:n_members]] = True
        if chosen.sum() < 2:  # a peak in one column may be several clusters, none of them the most
            chosen[self.ranked[: min(2, n_members + 1)]] = True
        return chosen


class _Grown(NamedTuple):
    runs: _Runs
    words: Array


class _Claims:
    """The rows that boxes hold so far: by column, and in all."""

    def __init__(self, table: Table) -> None:
        self.by_column = np.zeros((table.n_columns, bitsets.n_words(table.n_rows)), np.uint64)
        self.in_all = self.by_column[0].copy()

    def on(self, dims: Array) -> Array:
        return np.bitwise_or.reduce(self.by_column[dims])

    def add(self, box: _Grown) -> None:
        self.by_column[box.runs.dims] |= box.words
        self.in_all |= box.words


def seeds_of(items: Items, cells: Iterable[Sequence[int] | Array]) -> Iterator[Seed]:
    for cell in cells:
        chosen = np.asarray(cell)
        yield Seed(np.bitwise_and.reduce(items.words[chosen]), items.dims[chosen])


def weight(size: Array | int, n_dims: int) -> int:
    """Ranks a cluster above looser ones that contain it, and above its overlap with another."""
    return int(size) * n_dims**2


def grown_clusters(
    seeds: Iterable[Seed], table: Table, min_size: int, ignore_background: bool
) -> list[Cluster]:
    """The distinct boxes that the seeds grow into, weightiest first. Put the best seeds first."""
    n_bins = fine_n_bins(table)
    binned = bin_columns(table, n_bins, ignore_background=ignore_background)
    boxes = _grow_all(seeds, binned, table, min_size)
    boxes.sort(key=lambda box: -weight(bitsets.count(box.words), len(box.runs.dims)))
    claims, clusters = _Claims(table), []
    for box in boxes:
        dims = box.runs.dims
        first, last = box.runs.first[dims], box.runs.last[dims]
        # Any column has a fullest stretch, so alone it counts only for rows that no box holds.
        taken = claims.on(dims) if len(dims) > 1 else claims.in_all
        size, n_new = bitsets.count(box.words), bitsets.count(box.words & ~taken)
        by_chance = (table.n_rows - bitsets.count(taken)) * np.prod((last - first + 1) / n_bins)
        if n_new >= max(min_size, size / 3, 1.2 * by_chance + 3 * np.sqrt(by_chance)):
            claims.add(box)
            ends = binned.edges[dims, first], binned.edges[dims, last + 1]
            rule = Boxes((Box(dims, *ends, last == n_bins - 1),))
            clusters.append(Cluster(PackedRows(box.words, int(size)), dims, definition=rule))
    return clusters


def _grow_all(seeds: Iterable[Seed], binned: Binned, table: Table, min_size: int) -> list[_Grown]:
    """Grow each seed's unexplained rows, again and again if it is a mix of clusters."""
    shares = binned.counts / table.n_rows
    claims, boxes, n_fruitless = _Claims(table), [], 0
    for seed in seeds:
        checkpoint()
        enough = max(min_size, bitsets.count(seed.words) / 3)
        left = seed.words & ~claims.on(seed.dims)
        while (n_left := bitsets.count(left)) >= enough:
            if n_fruitless == _PATIENCE:
                return boxes
            n_fruitless += 1
            report(f"growing clusters, {len(boxes)} so far")
            nest = list(_grow(left, binned.codes, shares, min_size))
            boxes += nest
            # A box with a crowd inside may hold more of them, unless these rows are not in that one.
            is_stuck = not nest or bitsets.count(left & nest[-1].words) < min_size
            for box in nest if is_stuck else nest[-1:]:
                left = left & ~box.words
                if len(box.runs.dims) > 1:
                    if bitsets.count(box.words & ~claims.in_all) >= min_size:
                        n_fruitless = 0
                    claims.add(box)
            if bitsets.count(left) == n_left:
                break
    return boxes


def _grow(words: Array, codes: Array, shares: Array, min_size: int) -> Iterator[_Grown]:
    """The box at which a seed settles, and then any at which a crowd within that does."""
    runs = _around_seed(words, codes, shares)
    grown, seen = None, set()
    while len(runs.dims) and runs.key not in seen and len(seen) < _MAX_ROUNDS:
        seen.add(runs.key)
        misses = count_misses(codes, *runs)
        if np.count_nonzero(misses == 0) < min_size:
            break
        grown = _Grown(runs, bitsets.pack(misses == 0))
        survey = _survey(codes, shares, runs, misses)
        chosen = survey.choose(runs)
        if chosen.sum() < 2:
            break
        runs = survey.runs.only(chosen)
        if runs.key in seen:
            yield grown
            grown = None
            chosen[[dim for dim in survey.ranked if not chosen[dim]][:1]] = True
            runs = survey.runs.only(chosen)
    if grown:
        yield grown


def _around_seed(words: Array, codes: Array, shares: Array) -> _Runs:
    """Gather columns from the seed's rows alone, so that a larger neighbour cannot take over."""
    outside = np.full(codes.shape[1], 2, np.uint8)
    outside[bitsets.unpack(words)] = 0
    runs = _Runs(np.zeros(len(codes), np.intp), np.full(len(codes), NO_BIN))
    while True:
        survey = _survey(codes, shares, runs, count_misses(codes, *runs) + outside)
        chosen = survey.choose(runs)
        if chosen.sum() <= len(runs.dims):
            return runs
        runs = survey.runs.only(chosen)


def _survey(codes: Array, shares: Array, runs: _Runs, misses: Array) -> _Survey:
    checkpoint()
    n_columns, n_bins = shares.shape
    counts = tally(codes, np.flatnonzero(misses < 2), misses, *runs, n_bins)
    first, last, evidence, holds_most = best_runs(counts, shares, *runs)
    real = np.flatnonzero(evidence > np.log(n_columns * n_bins**2 / 2 / _FALSE_ALARMS))
    return _Survey(_Runs(first, last), real[np.argsort(-evidence[real], kind="stable")], holds_most)


@kernel
def count_misses(codes: Array, first: Array, last: Array) -> Array:
    """For each row, how many of the runs it is outside: 0, 1, or 2 for more."""
    misses = np.zeros(codes.shape[1], np.uint8)
    for dim in range(len(codes)):
        if last[dim] != NO_BIN:
            column, low, high = codes[dim], np.uint8(first[dim]), np.uint8(last[dim])
            for row in range(len(misses)):
                is_outside = (column[row] < low) | (column[row] > high)
                misses[row] += np.uint8(is_outside & (misses[row] < 2))
    return misses


@kernel
def tally(codes: Array, rows: Array, misses: Array, first: Array, last: Array, top: int) -> Array:
    """Each column's histogram of the rows in all the other runs; bin `top` is the background."""
    counts = np.zeros((len(codes), top + 1), np.int64)
    for dim in range(len(codes)):
        column, histogram, low, high = codes[dim], counts[dim], first[dim], last[dim]
        for row in rows:
            code = column[row]
            histogram[min(code, top)] += misses[row] == ((code < low) | (code > high))
    return counts


@kernel
def best_runs(
    counts: Array, shares: Array, old_first: Array, old_last: Array
) -> tuple[Array, Array, Array, Array]:
    """Each histogram's most crowded run, its log likelihood ratio, and whether it holds most rows.

    Chance is the run's share of the whole column, or of the range if that is more. "Most" is half
    of the rows that chance would leave outside. Of a run with two peaks, that at the old run is
    returned, or else the fuller.
    """
    n_columns, n_bins = shares.shape
    firsts, lasts = np.zeros(n_columns, np.intp), np.zeros(n_columns, np.intp)
    evidence, holds_most = np.zeros(n_columns), np.zeros(n_columns, np.bool_)
    for dim in range(n_columns):
        total, even = _total(counts[dim]), _total(shares[dim]) / n_bins
        first, last = _heaviest_run(counts[dim], shares[dim], even, total)
        # The tails belong too, for as long as they stand out from the rows left outside.
        strays = total - _total(counts[dim, first : last + 1])
        first, last = _heaviest_run(counts[dim], shares[dim], even, min(total, 3 * strays + 10))
        inside = _total(counts[dim, first : last + 1]) / total
        chance = max(_total(shares[dim, first : last + 1]), even * (last + 1 - first))
        if not inside > chance:
            continue
        anchor = (old_first[dim] + old_last[dim]) / 2 if old_last[dim] != NO_BIN else -1.0
        while first != firsts[dim] or last != lasts[dim]:
            firsts[dim], lasts[dim] = first, last
            first, last = _one_peak(counts[dim], shares[dim], first, last, anchor)
        # Rows also stand out by lacking other clusters' peaks, but are then spread like the rest.
        if _variance(counts[dim, first : last + 1]) <= _TIGHT**2 * _variance(shares[dim]):
            outside = (1 - inside) * np.log((1 - inside) / (1 - chance)) if inside < 1 else 0.0
            evidence[dim] = total * (inside * np.log(inside / chance) + outside)
            holds_most[dim] = 1 - inside < (1 - chance) / 2
    return firsts, lasts, evidence, holds_most


@inline
def _total(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@inline
def _variance(histogram: Array) -> float:
    total, first_moment, second_moment = 0.0, 0.0, 0.0
    for position, height in enumerate(histogram):
        total += height
        first_moment += height * position
        second_moment += height * position**2
    return second_moment / total - (first_moment / total) ** 2


@inline
def _heaviest_run(counts: Array, shares: Array, even: float, n_rows: float) -> tuple[int, int]:
    """The run with the greatest excess over `n_rows` spread half as the column and half evenly."""
    first, last, best, start, excess = 0, -1, 0.0, 0, 0.0
    for position in range(len(shares)):
        if excess <= 0:
            start, excess = position, 0.0
        excess += counts[position] - n_rows * (shares[position] + even) / 2
        if excess > best:
            first, last, best = start, position, excess
    return first, last


@inline
def _one_peak(
    counts: Array, shares: Array, first: int, last: int, anchor: float
) -> tuple[int, int]:
    """The run, cut at a deep valley between its first and last tenths of the rows."""
    total = _total(counts[first : last + 1])
    left, right, before, after = first, last, counts[first], counts[last]
    while before < total / 10:
        left += 1
        before += counts[left]
    while after < total / 10:
        right -= 1
        after += counts[right]
    n_occupied = 0
    for share in shares:
        n_occupied += share > 0
    level = total / (right + 1 - left) / 4
    start, lack, deepest, valley = left, 0.0, _VALLEY_ROWS, -1
    for position in range(left, right):
        if lack <= 0:
            start, lack = position, 0.0
        lack += level - counts[position]
        # In a column of whole numbers, the empty bins between two of them are no valley.
        if lack > deepest and (position + 1 - start) * n_occupied >= 2 * len(shares):
            deepest, valley = lack, (start + position) // 2
    if valley < 0:
        return first, last
    if anchor <= valley if anchor >= 0 else 2 * _total(counts[first:valley]) >= total:
        return first, max(first, valley - 1)
    return valley + 1, last
