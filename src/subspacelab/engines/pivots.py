"""Boxes around pivots, on bitsets: judging, improving and searching for them.

A pivot's *words* hold, for each column, the bitset of the rows within `width` of it there. A set
of columns is a box, whose support is the popcount of their AND. Its *quality* is the logarithm of
DOC's: ln support + `gain` for each column, where gain = ln(1 / beta).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ..core import bitsets
from ..core.jit import Array, halted, kernel, popcount
from ..core.table import Table
from .chance import Margins, clearly_above, near_words
from .lattice import count_common

MARGIN = 1e-9  # a quality must be better by this much, so that rounding settles no tie
_RECENTRINGS = 3
_CHANCE_LEVEL = 0.01
_MIN_EXCESS = 1.25
_MAX_REACH_IN_DEVIATIONS = 4.5


class Window(NamedTuple):
    """A box, as a centre and how far it reaches in each column: without limit outside its own."""

    centre: Array
    reaches: Array

    @classmethod
    def around(cls, centre: Array, dims: Array, width: float) -> "Window":
        return cls(centre, np.where(dims, width, np.inf))

    @property
    def dims(self) -> Array:
        return np.isfinite(self.reaches)


def stacked(windows: list[Window], n_columns: int) -> tuple[Array, Array]:
    """The centres and the reaches, a row for each window."""
    both = np.array(windows, dtype=float).reshape(-1, 2, n_columns)
    return both[:, 0], both[:, 1]


def columns_of(table: Table, rows: Array, skipped: Array) -> Array:
    """Some rows, shaped (column, row), with NaN for the skipped values."""
    columns = table.take(rows).T.copy()
    columns[columns == skipped[:, None]] = np.nan
    return columns


@dataclass(frozen=True)
class Pool:
    """The rows among which a box is sought, as from `columns_of`, and the terms of the search."""

    columns: Array
    margins: Margins
    width: float
    min_size: int
    gain: float

    @property
    def n_rows(self) -> int:
        return self.columns.shape[1]

    def words(self, centre: Array) -> Array:
        return near_words(self.columns, centre, self.width)

    def without(self, taken: Array) -> "Pool":
        return replace(self, columns=self.columns.compress(~taken, axis=1))

    def holds(self, window: Window) -> Array:
        dims = window.dims
        gaps = np.abs(self.columns[dims] - window.centre[dims, None])
        return (gaps <= window.reaches[dims, None]).all(axis=0)

    def settled(self, window: Window) -> Window | None:
        """The box moved to its rows' median, with columns added or dropped while that pays.

        None if it ends with too few rows, or with no more than chance would give it.
        """
        centre, dims = window.centre, window.dims
        for _ in range(_RECENTRINGS):
            words = self.words(centre)
            gains = -np.log(clearly_above(self._expected(centre, dims, words)))
            if not climb(words, dims, self.n_rows, self.min_size, np.minimum(gains, self.gain)):
                break
            window = Window.around(centre, dims, self.width)
            rows = bitsets.unpack(np.bitwise_and.reduce(words[dims]))
            centre = _medians(self.columns[:, rows])
        size = int(self.holds(window).sum())
        return window if size >= self.min_size and self._beats_chance(window, size) else None

    def _expected(self, centre: Array, dims: Array, words: Array) -> Array:
        """For each column, the share of the box's rows that it might keep with no cluster there.

        A column may be bell-shaped or skewed, so this goes by the rows just beside the box.
        """
        inside, one_short = _hits(words, dims, self.n_rows)
        lines = np.where(dims[:, None], inside | (one_short & ~words), inside)
        shares, reach = [], self.width * 0.4999
        for middle in (centre - 1.5 * self.width, centre + 1.5 * self.width):
            length = self.margins.covered(middle, reach)
            count = np.bitwise_count(lines & near_words(self.columns, middle, reach)).sum(axis=1)
            shares.append((count + np.sqrt(count)) / np.where(length > reach, length, np.nan))
        thinner, fuller = np.fmin(*shares), np.fmax(*shares)
        # A side that is far fuller than the other holds another cluster.
        beside = np.minimum((thinner + fuller) / 2, 1.5 * thinner)
        n_rows = np.maximum(np.bitwise_count(lines).sum(axis=1), 1)
        expected = beside * self.margins.covered(centre, self.width) / n_rows
        return np.fmax(expected, 1 / self.margins.n_values)

    def _beats_chance(self, window: Window, size: int) -> bool:
        """A binomial test against independent columns, allowing for all the boxes of its shape."""
        centre, dims = window.centre, window.dims
        words = self.words(centre)
        expected = self._expected(centre, dims, words)[dims]
        even = self.margins.chances(*window)[dims]
        marginal = np.bitwise_count(words[dims]).sum(axis=1) / self.n_rows
        # A column's own share is the fair one, unless it is due to the box.
        chance = np.maximum(even, np.minimum(clearly_above(expected), marginal)).prod()
        if not dims.any() or size < _MIN_EXCESS * chance * self.n_rows:
            return False
        tail = special.bdtrc(size - 1, self.n_rows, chance)
        n_subspaces = special.binom(len(dims), dims.sum())
        return bool(tail == 0 or tail <= _CHANCE_LEVEL * even.prod() / n_subspaces)

    def fitted(self, window: Window) -> Window:
        """The box with each side moved to where its rows thin out to twice the background."""
        dims = np.flatnonzero(window.dims)
        gaps = np.abs(self.columns[dims] - window.centre[dims, None])
        misses = ~(gaps <= window.reaches[dims, None])
        n_misses = misses.sum(axis=0)
        if n_misses.all():
            return window
        ranges = self.margins.ranges
        outside = np.maximum(ranges - self.margins.covered(*window), ranges / 10)[dims]
        reaches = window.reaches.copy()
        for slot, dim in enumerate(dims):
            # These rows are inside in every other column.
            line = np.sort(gaps[slot, n_misses == misses[slot]])
            inside = line[line <= reaches[dim]]
            line = line[line <= _MAX_REACH_IN_DEVIATIONS * np.sqrt(np.mean(inside**2))]
            if line[-1] > 0:
                n_outside = np.count_nonzero((n_misses == 1) & misses[slot])
                excess = np.arange(len(line)) - 4 * n_outside / outside[slot] * line
                reaches[dim] = 1.1 * line[excess.argmax()] or reaches[dim]
        return Window(window.centre, reaches)


def _medians(columns: Array) -> Array:
    """`np.nanmedian` along the rows, at a fraction of its cost and with no warning."""
    ordered = np.sort(columns, axis=1)
    counts = np.count_nonzero(ordered == ordered, axis=1)
    lines = np.arange(len(columns))
    return (ordered[lines, (counts - 1) // 2] + ordered[lines, counts // 2]) / 2


@kernel
def climb(words: Array, dims: Array, n_rows: int, min_size: int, gains: Array) -> int:
    """Toggle the best column of the mask `dims` until none helps; give the support, or 0.

    Each column has its own gain. A box with too few rows loses columns until it has enough.
    """
    while True:
        inside, one_short = _hits(words, dims, n_rows)
        support, n_dims = count_common(inside, inside), np.count_nonzero(dims)
        is_valid = n_dims > 0 and support >= min_size
        best, to_beat = -1, np.log(support) if is_valid else -np.inf
        for dim in range(len(words)):
            if dims[dim] and (n_dims > 1 or not is_valid):
                freed = count_common(one_short, one_short) - count_common(one_short, words[dim])
                quality = np.log(max(support + freed, 0.5)) - gains[dim]
            else:
                size = 0 if dims[dim] else count_common(inside, words[dim])
                quality = np.log(size) + gains[dim] if size >= min_size else -np.inf
            if quality > to_beat + MARGIN:
                best, to_beat = dim, quality
        if best < 0:
            return support if is_valid else 0
        dims[best] = not dims[best]


@kernel
def _hits(words: Array, dims: Array, n_rows: int) -> tuple[Array, Array]:
    """The rows that are near in all of `dims`, and those that miss exactly one."""
    inside, one_short = np.empty(words.shape[1], np.uint64), np.zeros(words.shape[1], np.uint64)
    for word in range(len(inside)):
        inside[word] = ~np.uint64(0) >> np.uint64(max(0, 64 * word + 64 - n_rows))
    for dim in range(len(words)):
        if dims[dim]:
            for word in range(len(inside)):
                near = words[dim, word]
                one_short[word] = (one_short[word] & near) | (inside[word] & ~near)
                inside[word] &= near
    return inside, one_short


@kernel
def support_of(words: Array, dims: Array, needed: float, scratch: Array) -> int:
    """The rows near in all the listed columns; it may stop early, at a count under `needed`."""
    support = 0
    for slot in range(len(dims)):
        near, support = words[dims[slot]], 0
        for word in range(len(scratch)):
            scratch[word] = near[word] & scratch[word] if slot else near[word]
            support += popcount(scratch[word])
        if support < needed:
            break
    return support


@kernel
def best_itemset(
    halt: Array, words: Array, n_rows: int, min_size: int, gain: float, floor: float, budget: int
) -> tuple[Array, bool]:
    """The rows of the best box with a quality above `floor`, if any, by branch and bound.

    The flag says whether the search was whole. Past `budget` intersections, it ends the next time
    that it has to turn back.
    """
    n_levels = min(len(words), n_rows) + 2  # each level has more columns and fewer rows
    rows = np.empty((n_levels, words.shape[1]), np.uint64)
    items = np.empty((n_levels, len(words), 2), np.int32)  # open columns, with their supports
    n_open, n_taken = np.zeros(n_levels, np.int64), np.zeros(n_levels, np.int64)
    winners, to_beat = np.zeros(words.shape[1], np.uint64), floor + MARGIN
    for dim in range(len(words)):
        support = count_common(words[dim], words[dim])
        items[0, n_open[0], 0], items[0, n_open[0], 1] = dim, support
        n_open[0] += support >= min_size
    level, spent = 0, 0
    while level >= 0 and not halted(halt):
        dim, support = _pop_largest(items[level], n_open[level])
        if not support or np.log(support) + gain * (n_taken[level] + n_open[level]) <= to_beat:
            level -= 1
            if spent > budget:
                return winners, False
            continue
        n_open[level] -= 1
        below = rows[level + 1]
        for word in range(len(below)):
            below[word] = words[dim, word] & rows[level, word] if level else words[dim, word]
        spent += n_open[level]
        n_open[level + 1], n_free = _narrow(
            words, below, support, min_size, items[level, : n_open[level]], items[level + 1]
        )
        level += 1
        n_taken[level] = n_taken[level - 1] + 1 + n_free
        if np.log(support) + gain * n_taken[level] > to_beat:
            to_beat, winners = np.log(support) + gain * n_taken[level] + MARGIN, below.copy()
    return winners, True


@kernel
def _pop_largest(items: Array, count: int) -> tuple[int, int]:
    """Take the best-supported of the first `count` items out, and put the last in its place."""
    if not count:
        return 0, 0
    best = 0
    for slot in range(count):
        best = slot if items[slot, 1] > items[best, 1] else best
    dim, support = items[best, 0], items[best, 1]
    items[best, 0], items[best, 1] = items[count - 1, 0], items[count - 1, 1]
    return dim, support


@kernel
def _narrow(
    words: Array, rows: Array, support: int, min_size: int, items: Array, out: Array
) -> tuple[int, int]:
    """List the items that stay frequent among `rows`. Count apart those that cost no row."""
    n_open = n_free = 0
    for slot in range(len(items)):
        size = count_common(rows, words[items[slot, 0]])
        out[n_open, 0], out[n_open, 1] = items[slot, 0], size
        n_open += min_size <= size < support
        n_free += size == support
    return n_open, n_free
