"""Boxes around pivots, on bitsets: judging and improving them.

A pivot's *words* hold, for each column, the bitset of the rows within `width` of it there. A set
of columns is a box, whose support is the popcount of their AND. Its *quality* is the logarithm of
DOC's: ln support + `gain` for each column, where gain = ln(1 / beta).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ..core import bitsets
from ..core.jit import Array, kernel, popcount, read_only
from ..core.table import Table
from .chance import clearly_above, has_shoulders
from .lattice import count_common
from .margins import Margins
from .windows import Window

MARGIN = 1e-9  # a quality must be better by this much, so that rounding settles no tie
_RECENTRINGS = 3
_CHANCE_LEVEL = 0.01
_MIN_EXCESS = 1.25
_HUMP_DEVIATIONS = 2
_MAX_REACH_IN_DEVIATIONS = 4.5


def columns_of(table: Table, rows: Array, skipped: Array) -> Array:
    """Some rows, shaped (column, row), with NaN for the skipped values."""
    columns = table.take(rows).T.copy()
    columns[columns == skipped[:, None]] = np.nan
    return columns


def near_words(columns: Array, centre: Array, width: Array | float) -> Array:
    """For each column, the bitset of the rows within `width` of `centre`."""
    return _near_words(read_only(columns), np.array(centre), np.full(len(columns), width))


@kernel
def _near_words(columns: Array, centre: Array, widths: Array) -> Array:
    words = np.empty((len(columns), (columns.shape[1] + 63) // 64), np.uint64)
    for dim in range(len(columns)):
        middle, width = centre[dim], widths[dim]
        for word in range(words.shape[1]):
            values, bits = columns[dim, 64 * word : 64 * word + 64], np.uint64(0)
            for position in range(len(values)):
                bits |= np.uint64(abs(values[position] - middle) <= width) << np.uint64(position)
            words[dim, word] = bits
    return words


@dataclass(frozen=True)
class Pool:
    """The rows among which a box is sought, as from `columns_of`, and the terms of the search."""

    columns: Array
    whole: Array  # a like sample from before any box took its rows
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
            gains = -np.log(self._bars(centre, dims, words))
            if not climb(words, dims, self.n_rows, self.min_size, np.minimum(gains, self.gain)):
                break
            window = Window.around(centre, dims, self.width)
            rows = bitsets.unpack(np.bitwise_and.reduce(words[dims]))
            centre = _medians(self.columns[:, rows])
        size = int(self.holds(window).sum())
        return window if size >= self.min_size and self._beats_chance(window, size) else None

    def _bars(self, centre: Array, dims: Array, words: Array) -> Array:
        """For each column, a share of the box's rows that it would not keep with no cluster there.

        A column may be bell-shaped or skewed, so this goes by the rows just beside the box, and
        on a hump also by the whole column.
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
        humps = self._humps(centre)
        humps += _HUMP_DEVIATIONS * np.sqrt(humps * (1 - humps) / n_rows)
        bars = clearly_above(np.fmax(expected, 1 / self.margins.n_values))
        return np.maximum(bars, np.minimum(humps, 1))

    def _humps(self, centre: Array) -> Array:
        """For each column, its share within `width` of the centre if that is a hump, or else 0."""
        margins = self.margins
        # In a column of whole numbers, the shoulders begin at the next one.
        reach = self.width + np.maximum(self.width, 1.501 * margins.ranges / margins.n_values)
        n_inside, n_near, n_present = (
            bitsets.count(near_words(self.whole, centre, each))
            for each in (self.width, reach, np.inf)
        )
        inside, near = margins.covered(centre, self.width), margins.covered(centre, reach)
        doubt = np.log(len(centre))  # among many columns, some lack shoulders by chance
        is_hump = has_shoulders(
            n_near - n_inside + doubt, near - inside, n_present - n_inside, margins.ranges - inside
        )
        return is_hump * n_inside / self.whole.shape[1]

    def _beats_chance(self, window: Window, size: int) -> bool:
        """A binomial test against independent columns, allowing for all the boxes of its shape."""
        centre, dims = window.centre, window.dims
        words = self.words(centre)
        bars = self._bars(centre, dims, words)[dims]
        even = self.margins.chances(*window)[dims]
        marginal = np.bitwise_count(words[dims]).sum(axis=1) / self.n_rows
        # A column's own share is the fair one, unless it is due to the box.
        chance = np.maximum(even, np.minimum(bars, marginal)).prod()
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
