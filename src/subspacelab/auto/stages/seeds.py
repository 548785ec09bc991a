"""Where a cluster may hide among some rows: crowded windows in one column, or in two at once."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ...core.clustering import rows_by_label
from ...core.jit import Array, halted, summing_kernel
from ...core.threads import run_chunks
from .sample import Sample

QUICK_BUDGET, FULL_BUDGET = 2e7, 1.5e9  # pairs of cells to count
_GRID = 32
_MAX_BLOCK = 40
_PAIR_OVERHEAD = 700  # looking over one pair's grid takes as long as counting so many rows
_MAX_ROWS = 3000
_MIN_SURPRISE, _SURE_SURPRISE = 3.3, 5.0  # in standard deviations
_MAX_CROWDING = 1.3  # one normal density has 1.7
_MAX_SEEDS = 400


class Seed(NamedTuple):
    """In each of `dims`, the levels from `low` up to but not including `high`."""

    dims: Array
    low: Array
    high: Array

    def holds(self, codes: Array, rows: Array) -> Array:
        """Rows x dims: whether each cell is in its window."""
        cells = codes[rows[:, None], self.dims]
        return (cells >= self.low) & (cells < self.high)


def seeds_in(sample: Sample, rows: Array, budget: float) -> list[Seed]:
    """Seeds, the most promising first. `budget` bounds the pairs of cells that are counted."""
    counts = sample.count(rows)
    dims, surprises, windows = _crowded_pairs(sample, rows, counts, budget)
    first, second = np.nonzero(surprises)
    best = np.argsort(-surprises[first, second], kind="stable")[:_MAX_SEEDS]
    seeds, merged = _majorities(sample, counts), max(1, sample.n_levels // _GRID)
    for pair in np.column_stack([first, second])[best]:
        scale, *corner = windows[tuple(pair)].tolist()
        low = merged * np.array(corner) << scale
        seeds.append(Seed(dims[pair], low, low + (2 * merged << scale)))
    return seeds


def related_columns(sample: Sample, rows: Array) -> list[Array]:
    """Small sets of columns that depend on each other among these rows, and on no others."""
    dims, surprises, _ = _crowded_pairs(sample, rows, sample.count(rows), QUICK_BUDGET)
    labels = connected_components(surprises > _SURE_SURPRISE, directed=False)[1]
    blocks = [dims[members] for members in rows_by_label(labels)] if len(dims) else []
    return [block for block in blocks if 1 < len(block) < min(sample.n_columns, _MAX_BLOCK)]


def _bumps(sample: Sample, counts: Array, width: int) -> Array:
    """For each run of `width` levels, by how many deviations it holds more cells than an interval
    of the same length on either side.
    """
    below = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
    start, stop = sample.edges[:, :-width], sample.edges[:, width:]
    apart = 2.0 * sample.dims[:, None]  # lays the columns end to end, for one interpolation

    def cells_below(values: Array) -> Array:
        return np.interp(values.clip(0, 1) + apart, (sample.edges + apart).ravel(), below.ravel())

    inside = below[:, width:] - below[:, :-width]
    beside = np.maximum(
        below[:, :-width] - cells_below(2 * start - stop),
        cells_below(2 * stop - start) - below[:, width:],
    )
    return (inside - beside) / np.sqrt(np.abs(inside + beside) + 1)


def _majorities(sample: Sample, counts: Array) -> list[Seed]:
    """A cluster that holds most of the rows spans too many levels for a window in a pair. It
    shows in columns whose densest half is short beside their spread.
    """
    below, sizes = counts.cumsum(axis=1), counts.sum(axis=1, keepdims=True)
    tenths = (below < np.linspace(0.05, 0.95, 10)[:, None, None] * sizes).sum(axis=2)
    starts, stops = sample.edges[sample.dims, tenths[:5]], sample.edges[sample.dims, tenths[5:] + 1]
    shortest = (stops - starts).round(9).argmin(axis=0), sample.dims
    start, stop = starts[shortest], stops[shortest]
    crowding = (stop - start) / (sample.spreads(counts, sample.dims) + 1e-12)
    crowding[2 * counts.max(axis=1) >= sizes[:, 0]] = np.inf
    seeds = []
    for dim in np.argsort(crowding.round(6), kind="stable")[:3]:
        if crowding[dim] < _MAX_CROWDING:
            centres, reach = (
                (sample.edges[dim, 1:] + sample.edges[dim, :-1]) / 2,
                1.5 * (stop - start)[dim],
            )
            window = np.searchsorted(centres, [start[dim] - reach, stop[dim] + reach])
            seeds.append(Seed(np.array([dim]), window[:1], window[1:]))
    return seeds


def _crowded_pairs(
    sample: Sample, rows: Array, counts: Array, budget: float
) -> tuple[Array, Array, Array]:
    """The columns that were scanned; for each pair, its best window's surprise; and that window's
    scale and corner. If the budget does not cover all columns, it goes to the bumpiest.
    """
    rows = rows[:: len(rows) // _MAX_ROWS + 1]
    n_scanned = int(np.sqrt(2 * budget / (len(rows) + _PAIR_OVERHEAD)))
    dims = np.flatnonzero((counts > 0).sum(axis=1) > 1)
    if len(dims) > n_scanned:
        narrow = [sample.n_levels // 16, sample.n_levels // 8]
        heights = np.max([_bumps(sample, counts, width).max(axis=1) for width in narrow], axis=0)
        dims = np.sort(dims[np.argsort(-heights[dims].round(6), kind="stable")[:n_scanned]])
    side = min(_GRID, sample.n_levels)
    merged = sample.n_levels // side
    columns = np.ascontiguousarray(sample.codes[rows][:, dims].T // np.uint8(merged))
    surprises = np.zeros((len(dims), len(dims)), np.float32)
    windows = np.zeros((len(dims), len(dims), 3), np.uint8)
    if len(dims) < 2:
        return dims, surprises, windows
    grain = 1 + 400_000 // (len(dims) * (len(rows) + _PAIR_OVERHEAD))
    scratch = side, _root_shares(columns, side)

    def scan(start: int, stop: int, halt: Array) -> None:
        grid, strip = np.zeros((side + 1, _GRID + 8), np.float32), np.zeros(_GRID + 8, np.float32)
        _scan_pairs(start, stop, halt, columns, *scratch, grid, strip, surprises, windows)

    run_chunks(scan, len(dims), grain=grain)
    return dims, surprises, windows


def _root_shares(columns: Array, side: int) -> Array:
    """Columns x scales x windows: roots of the shares of rows; each scale doubles the windows."""
    counts = np.array([np.bincount(column, minlength=side + 1)[:side] for column in columns])
    roots = np.zeros((len(columns), side.bit_length() - 2, _GRID), np.float32)
    for scale in range(roots.shape[1]):
        roots[:, scale, : counts.shape[1] - 1] = counts[:, :-1] + counts[:, 1:]
        counts = counts[:, ::2] + counts[:, 1::2]
    return np.sqrt(roots / columns.shape[1])


@summing_kernel
def _scan_pairs(
    start: int,
    stop: int,
    halt: Array,
    columns: Array,
    side: int,
    roots: Array,
    grid: Array,
    strip: Array,
    surprises: Array,
    windows: Array,
) -> None:
    """For each pair of columns, the window of 2 x 2 cells, at any scale, that most exceeds its
    expected count. Square roots of counts have a deviation of a half, however small they are.
    """
    root_of_rows = np.float32(np.sqrt(columns.shape[1]))
    for first in range(start, stop):
        for second in range(first):
            if halted(halt):
                return
            for a in range(side + 1):
                for b in range(_GRID + 8):
                    grid[a, b] = 0
            for row in range(columns.shape[1]):
                grid[columns[first, row], columns[second, row]] += np.float32(1)
            best = np.float32(_MIN_SURPRISE / 2)
            for scale in range(roots.shape[1]):
                n_windows = (side >> scale) - 1
                for a in range(n_windows):
                    factor, n_better = roots[first, scale, a] * root_of_rows, 0
                    for b in range(_GRID):
                        count = grid[a, b] + grid[a, b + 1] + grid[a + 1, b] + grid[a + 1, b + 1]
                        strip[b] = count
                        bar = best + factor * roots[second, scale, b]
                        n_better += (count > bar * bar) & (b < n_windows)
                    for b in range(n_windows if n_better else 0):
                        excess = np.sqrt(strip[b]) - factor * roots[second, scale, b]
                        if excess > best:
                            best = excess
                            surprises[first, second] = 2 * excess
                            windows[first, second, 0] = scale
                            windows[first, second, 1] = a
                            windows[first, second, 2] = b
                for a in range(side >> scale + 1):
                    for b in range(side >> scale + 1):
                        upper = grid[2 * a, 2 * b] + grid[2 * a, 2 * b + 1]
                        grid[a, b] = upper + grid[2 * a + 1, 2 * b] + grid[2 * a + 1, 2 * b + 1]
