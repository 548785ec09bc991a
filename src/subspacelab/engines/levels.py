"""A table as quantile levels: one byte a cell, free of the columns' units and shapes."""

from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..core.jit import Array, bit, kernel, popcount, read_only
from ..core.table import Table
from ..core.threads import run_chunks
from .valleys import valley_bits

_BLOCK_CELLS = 1 << 17
_SAMPLE_ROWS = 4096
_BY_VALUE = 0.25  # a level's weight on value, beside rank: it resolves tails and gaps
_CHANCE_OF_A_TWIN = 0.05


class Scale(NamedTuple):
    """Where each column's levels end. Equal values share a level, so some levels stay empty.

    `edges` is columns x (levels + 1). `n_values` counts the different values in each level,
    and `centres` holds the middle one.
    """

    edges: Array
    n_values: Array
    centres: Array

    @classmethod
    def of(cls, sample: Array, n_levels: int) -> "Scale":
        ordered = np.sort(sample.T, axis=1)
        n_observed = np.maximum((~np.isnan(ordered)).sum(axis=1, keepdims=True), 1)
        first, last = _runs(ordered)
        low, high = ordered[:, :1], np.take_along_axis(ordered, n_observed - 1, axis=1)
        places = (1 - _BY_VALUE) * (first + last + 1) / (2 * n_observed)
        places += _BY_VALUE * (ordered - low) / np.where(high > low, high - low, 1)
        level = np.nan_to_num(n_levels * places - 1e-7 * np.pi, nan=n_levels).astype(np.intp)
        n_below = _tally(level, n_levels + 1).cumsum(axis=1)[:, :-2]
        below = np.take_along_axis(ordered, np.maximum(n_below - 1, 0), axis=1)
        above = np.take_along_axis(ordered, np.minimum(n_below, n_observed - 1), axis=1)
        # Off the middle, where a value of a regular grid could fall on either side by rounding.
        inner = below + 0.4937 * (above - below)
        is_first = first == np.arange(len(sample))
        margin = (high - low) / np.maximum(_count(is_first & ~np.isnan(ordered)) - 1, 1) / 2
        low, high = low - margin, high + margin
        inner = np.where(n_below == 0, low, np.where(n_below >= n_observed, high, inner))
        n_values = _tally(np.where(is_first, level, n_levels), n_levels + 1)[:, :-1]
        ends = np.hstack([np.zeros_like(n_observed), n_below, n_observed])
        middles = np.minimum((ends[:, :-1] + ends[:, 1:]) // 2, n_observed - 1)
        centres = np.nan_to_num(np.take_along_axis(ordered, middles, axis=1))
        return cls(np.nan_to_num(np.hstack([low, inner, high])), n_values, centres)

    @property
    def n_levels(self) -> int:
        return self.n_values.shape[1]

    @property
    def lengths(self) -> Array:
        """Each column's range, or 1 if it has none."""
        lengths = self.edges[:, -1] - self.edges[:, 0]
        return np.where(lengths > 0, lengths, 1)

    def relative(self, points: Array) -> Array:
        """Values as shares of their columns' ranges."""
        return (points - self.edges[:, 0]) / self.lengths

    def codes(self, table: Table) -> Array:
        """Each cell's level; `n_levels` for a missing one."""
        codes = np.empty((table.n_rows, table.n_columns), np.uint8)
        # Values beyond the sample's range belong to the outermost levels that are in use.
        used = self.n_values > 0
        before, after = used.cumsum(axis=1) == 0, used[:, ::-1].cumsum(axis=1)[:, ::-1] == 0
        starts = np.where(after, np.inf, self.edges[:, :-1])
        starts[:, 1:][before[:, :-1]] = -np.inf
        starts = np.ascontiguousarray(starts)
        step = max(1, _BLOCK_CELLS // table.n_columns)

        def of_rows(start: int, stop: int, halt: Array) -> None:
            for first in range(start, stop, step):
                if not halt[0]:
                    rows = slice(first, min(first + step, stop))
                    _encode(table.take(rows), starts, codes[rows])

        run_chunks(of_rows, table.n_rows, grain=step)
        return codes


class Levels:
    """A table's `codes`, and the `counts` of each column's levels over its `distinct` rows."""

    def __init__(self, table: Table) -> None:
        self.distinct = _distinct_rows(table)
        self.n_rows = int(self.distinct.sum())
        self.n_levels = 16 if self.n_rows < 128 else 32 if self.n_rows < 512 else 64
        rows = np.flatnonzero(self.distinct)
        self.scale = Scale.of(table.take(_spread(rows, _SAMPLE_ROWS)), self.n_levels)
        self.codes = self.scale.codes(table)
        self.counts = count_levels(self.codes, rows, np.arange(table.n_columns), self.n_levels)

    @cached_property
    def shares(self) -> Array:
        return self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)

    @cached_property
    def widths(self) -> Array:
        """Each level's width, as a share of its column's range."""
        return np.maximum(np.diff(self.scale.edges) / self.scale.lengths[:, None], 1e-15)

    @cached_property
    def blur(self) -> Array:
        """The variance of the interval that one value stands for in each level, in those units."""
        return (self.widths / np.maximum(self.scale.n_values, 1)) ** 2 / 12

    @cached_property
    def edges(self) -> Array:
        """The levels' edges, as shares of their column's range."""
        return self.scale.relative(self.scale.edges.T).T

    @cached_property
    def bulk(self) -> tuple[Array, Array]:
        """Where the middle nine tenths of each column start and stop, in those units; or where all
        of it does, if most of it is one value. A few wild values do not move these.
        """
        below, dims = self.shares.cumsum(axis=1), np.arange(len(self.shares))
        low, high = (self.edges[dims, (below < share).sum(axis=1)] for share in (0.05, 0.95))
        is_tied = (self.shares.max(axis=1) > 0.5) | (high <= low)
        return np.where(is_tied, 0, low), np.where(is_tied, 1, high)

    @cached_property
    def fences(self) -> tuple[Array, Array]:
        """Limits that draw wild values in, so that they do not set a column's scale."""
        low, high = self.bulk
        return 4 * low - 3 * high, 4 * high - 3 * low

    @cached_property
    def centres(self) -> Array:
        """Each level's middle value, within the fences."""
        return self.scale.relative(self.scale.centres.T).clip(*self.fences).T

    def valleys(self, counts: Array) -> Array:
        """What each continuous column's histogram saves by having several humps."""
        return valley_bits(counts, self.widths) * self.is_continuous

    @cached_property
    def is_continuous(self) -> Array:
        """For each column, whether it is free of values so common that they outgrow a level."""
        commonest = (self.shares / np.maximum(self.scale.n_values, 1)).max(axis=1)
        return commonest < 1.5 / self.n_levels


_known: WeakKeyDictionary[Table, Levels] = WeakKeyDictionary()


def levels_of(table: Table) -> Levels:
    """The table's levels, worked out once for as long as the table lives."""
    if table not in _known:
        _known[table] = Levels(table)
    return _known[table]


def count_levels(
    codes: Array, rows: Array, dims: Array, n_levels: int, *, take: bool = False
) -> Array:
    """Columns x levels: how many of these cells are at each. `take` leaves them missing."""
    counts = np.zeros((len(dims), n_levels + 1), np.int32)
    _count_levels(codes, read_only(rows), read_only(dims), take, counts)
    return counts[:, :-1].astype(np.float64)


@kernel
def _count_levels(codes: Array, rows: Array, dims: Array, take: bool, counts: Array) -> None:
    for position in range(len(rows)):
        row = np.uintp(rows[position])
        for slot in range(len(dims)):
            counts[slot, codes[row, np.uintp(dims[slot])]] += 1
        if take:
            for slot in range(len(dims)):
                codes[row, dims[slot]] = counts.shape[1] - 1


@kernel
def _encode(points: Array, starts: Array, codes: Array) -> None:
    n_levels = starts.shape[1]
    for row in range(len(points)):
        for dim in range(points.shape[1]):
            codes[row, dim] = 0
        # A bisection in all columns in step, and without branches, so that the loads overlap.
        for shift in range(popcount(np.uint64(n_levels - 1)) - 1, -1, -1):
            for dim in range(points.shape[1]):
                level = np.uintp(codes[row, dim])
                is_above = points[row, dim] > starts[dim, level | bit(shift)]
                codes[row, dim] = level | np.uintp(is_above) << np.uintp(shift)
        for dim in range(points.shape[1]):
            if np.isnan(points[row, dim]):
                codes[row, dim] = n_levels


def _spread(rows: Array, size: int) -> Array:
    if len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def _count(mask: Array) -> Array:
    return mask.sum(axis=1, keepdims=True)


def _tally(labels: Array, n_labels: int) -> Array:
    """`np.bincount` of each row."""
    offsets = n_labels * np.arange(len(labels))[:, None]
    tallies = np.bincount((labels + offsets).ravel(), minlength=n_labels * len(labels))
    return tallies.reshape(-1, n_labels)


def _runs(ordered: Array) -> tuple[Array, Array]:
    """For each entry of sorted rows, the first and last position that holds its value."""
    positions = np.arange(ordered.shape[1], dtype=np.int32)
    starts = np.ones(ordered.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(starts * positions, axis=1)
    ends = np.where(np.roll(starts, -1, axis=1), positions, positions[-1])
    return first, np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]


def _distinct_rows(table: Table) -> Array:
    """A mask that keeps one of each set of copies, unless the columns are so coarse that equal
    rows come about by chance.
    """
    factors = np.random.default_rng(0).integers(2**63, size=table.n_columns, dtype=np.uint64) | 1
    step = max(1, _BLOCK_CELLS // table.n_columns)

    def of_rows(start: int, stop: int, halt: Array) -> Array:
        hashes = np.empty(stop - start, np.uint64)
        for first in range(start, stop, step):
            if not halt[0]:
                words = table.take(slice(first, min(first + step, stop))).view(np.uint64)
                hashes[first - start :][: len(words)] = (words ^ (words >> 32)) @ factors
        return hashes

    hashes = np.concatenate(run_chunks(of_rows, table.n_rows, grain=step))
    if np.diff(np.sort(hashes)).all():
        return np.ones(table.n_rows, bool)
    rows = np.sort(np.unique(hashes, return_index=True)[1])
    sample = np.nan_to_num(table.take(_spread(rows, _SAMPLE_ROWS)), nan=np.inf)
    first, last = _runs(np.sort(sample.T, axis=1))
    chance_of_a_tie = (last - first + 1).mean(axis=1) / len(sample)
    distinct = np.full(table.n_rows, len(rows) * chance_of_a_tie.prod() > _CHANCE_OF_A_TWIN)
    distinct[rows] = True
    return distinct
