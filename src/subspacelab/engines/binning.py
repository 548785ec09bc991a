"""Putting each value into one of its column's equal-width bins, in one pass and without a copy."""

from typing import Any, NamedTuple

import numpy as np

from ..core import bitsets
from ..core.jit import Array, halted, kernel
from ..core.progress import checkpoint
from ..core.rules import EDGE_TOLERANCE
from ..core.table import Table
from ..core.threads import run_chunks, run_each
from .lattice import Items
from .margins import n_far, usual_ends

MAX_BINS = 254
NO_BIN = 255  # the code of a background value
_BLOCK = 256


class Binned(NamedTuple):
    codes: Array  # (column, row): uint8 bin numbers
    fine_counts: Array  # (column, bin, subdivision)
    edges: Array  # (column, bin + 1); bins are right-open but for the last
    low: Array  # with `high`, the range that is divided evenly
    high: Array

    @property
    def counts(self) -> Array:
        return self.fine_counts.sum(axis=2)


def fine_n_bins(table: Table) -> int:
    """Enough bins to trace a peak, with about as many rows in each."""
    return int(np.clip(round(np.sqrt(table.n_rows)), 5, 200))


def bin_columns(
    table: Table, n_bins: int, *, ignore_background: bool, subdivisions: int = 1, trim: bool = False
) -> Binned:
    """Bin every column over its own range; the histograms are `subdivisions` times finer.

    With `trim`, a few far values do not squeeze the rest together: the end bins stretch to them.
    """
    skipped = table.skipped_values(ignore_background)
    binned = _binned(table, table.low, table.high, skipped, n_bins, subdivisions)
    squeezed = _squeezed_columns(binned.counts) if trim else np.empty(0, np.intp)
    if not len(squeezed):
        return binned
    low, high = table.low.copy(), table.high.copy()
    for dim in squeezed:
        checkpoint()
        column = table.values[:, dim]
        values = column[column != skipped[dim]]
        low[dim], high[dim] = usual_ends(values, values.min(), values.max(), 0.5)
    del binned
    return _binned(table, low, high, skipped, n_bins, subdivisions)


def _squeezed_columns(counts: Array) -> Array:
    """Those in which all but the far values lie in a third of the bins, or in two."""
    below, totals = counts.cumsum(axis=1), counts.sum(axis=1, keepdims=True)
    far = n_far(totals)
    n_used = ((below > far) & (below - counts < totals - far)).sum(axis=1)
    return np.flatnonzero((far[:, 0] > 0) & (n_used <= max(2, counts.shape[1] // 3)))


def _binned(
    table: Table, low: Array, high: Array, skipped: Array, n_bins: int, subdivisions: int
) -> Binned:
    n_fine = n_bins * subdivisions
    ranges = high - low
    scales = n_fine / np.where(ranges > 0, ranges, np.inf)
    codes = np.empty((table.n_columns, table.n_rows), np.uint8)
    code_of = np.append(np.arange(n_fine) // subdivisions, NO_BIN).astype(np.uint8)
    parts = run_chunks(
        _bin_rows,
        table.n_rows,
        *(table.values, low, scales, skipped, code_of, codes),
        grain=max(50 * n_fine, 200_000 // table.n_columns),
        stage="binning",
    )
    fine_counts = (
        np.array(parts).sum(axis=0, dtype=np.int64)[:, :-1].reshape(-1, n_bins, subdivisions)
    )
    edges = low[:, None] + ranges[:, None] * (np.arange(n_bins + 1) / n_bins)
    edges[:, 0], edges[:, -1] = table.low, table.high
    return Binned(codes, fine_counts, edges, low, high)


@kernel
def _bin_rows(
    start: int,
    stop: int,
    halt: Array,
    values: Array,
    lows: Array,
    scales: Array,
    skipped: Array,
    code_of: Array,
    codes: Array,
) -> Array:
    n_fine = len(code_of) - 1
    counts = np.zeros((len(lows), n_fine + 1), np.int32)
    for first in range(start, stop, _BLOCK):  # in blocks, to suit either memory layout
        if halted(halt):
            break
        for dim in range(len(lows)):
            low, scale, skip, top = lows[dim], scales[dim], skipped[dim], n_fine - 1.0
            column, tally, out = values[first:stop, dim], counts[dim], codes[dim, first:stop]
            for row in range(min(_BLOCK, stop - first)):
                place = (column[row] - low) * scale + EDGE_TOLERANCE
                place = place if place < top else top
                place = place if place > 0 else 0.0
                fine = np.uint32(np.int32(n_fine if column[row] == skip else place))
                tally[fine] += 1
                out[row] = code_of[fine]
    return counts


def thinned_rows(binned: Binned, share: float) -> Array | None:
    """About a share of the rows, chosen by their bins so that their order in the table is moot.

    None if that would save little, or if so many rows are alike that the choice is skewed.
    """
    codes = binned.codes
    if share > 0.5:
        return None
    arguments = (codes, np.uint32(share * 2**32))
    parts = run_chunks(_hashed_below, codes.shape[1], *arguments, grain=4_000_000 // len(codes))
    rows = np.concatenate(parts)
    expected = share * binned.counts
    observed = np.array([np.bincount(column[rows], minlength=256) for column in codes])
    misfit = (observed[:, : expected.shape[1]] - expected) ** 2 / np.maximum(expected, 1)
    return rows if misfit.sum() < 1.5 * np.count_nonzero(expected >= 1) else None


@kernel
def _hashed_below(start: int, stop: int, _halt: Array, codes: Array, limit: int) -> Array:
    hashes = np.zeros(stop - start, np.uint32)
    for dim in range(len(codes)):
        column = codes[dim, start:stop]
        for row in range(len(hashes)):
            mixed = np.uint32((hashes[row] + column[row] + np.uint32(1)) * np.uint32(0x9E3779B1))
            hashes[row] = mixed ^ (mixed >> np.uint32(15))
    rows, n_rows = np.empty(len(hashes), np.intp), 0
    for row in range(len(hashes)):
        if hashes[row] < limit:
            rows[n_rows] = start + row
            n_rows += 1
    return rows[:n_rows].copy()


def chance_density(binned: Binned) -> float:
    """Just above what a full bin and an ordinary bin of an unrelated column share by chance."""
    n_rows = binned.codes.shape[1]
    shares = binned.counts / n_rows
    shares = shares[shares.any(axis=1)]
    if not len(shares):
        return 0.5
    fullest = np.quantile(shares.max(axis=1), 0.95)
    by_chance = fullest * np.median((shares**2).sum(axis=1))
    n_deviations = np.sqrt(2 * np.log(2 * shares.size))
    # With so few rows that no cell could stand out from chance, still show the fullest bins.
    return min(by_chance + n_deviations * np.sqrt(by_chance / n_rows), 0.75 * fullest)


def items_of(
    binned: Binned, dims: Array, bins: Array, starts: Array, stops: Array, min_counts: Any = 1
) -> Items:
    """Items numbered `bins`, each from the bin edge `starts` of its column to the edge `stops`."""
    dims, bins = np.array(dims), np.array(bins)  # contiguous, so that kernels compile once
    low, high = binned.edges[dims, starts], binned.edges[dims, stops]
    words = rows_in_ranges(binned.codes, dims, starts, stops - 1)
    return Items(dims, bins, low, high, words, np.full(len(dims), min_counts))


def rows_in_ranges(codes: Array, dims: Array, first_bins: Array, last_bins: Array) -> Array:
    """For each (column, inclusive range of bins), the bitset of the rows in it."""
    n_rows = codes.shape[1]
    words = np.empty((len(dims), bitsets.n_words(n_rows)), np.uint64)
    first = first_bins.astype(np.uint8)[:, None]
    extent = (last_bins - first_bins).astype(np.uint8)[:, None]
    step = max(1, 500_000 // n_rows)

    def fill(start: int) -> None:
        batch = slice(start, start + step)
        offsets = codes[dims[batch]]
        offsets -= first[batch]  # wraps round below the range
        words[batch] = bitsets.pack(offsets <= extent[batch])

    run_each(fill, range(0, len(dims), step))
    return words
