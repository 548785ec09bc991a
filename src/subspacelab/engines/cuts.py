"""Cuts that part a region's rows from imaginary ones spread evenly through it, as in CLTree.

Every column is sorted once. A node owns the same stretch of each sorted column, and a cut
partitions those stretches in place.
"""

from typing import NamedTuple

import numpy as np

from ..core.jit import Array, halted, inline, kernel
from ..core.table import Table
from ..core.threads import run_chunks, run_each

_TIE = 1 + 1e-9  # figures closer than this are equal, so that a change of units turns no tie round


class SortedColumns(NamedTuple):
    values: Array  # (column, position)
    rows: Array
    dims: Array  # where the table has each


class Region(NamedTuple):
    start: int
    stop: int
    low: Array
    high: Array
    n_imaginary: float


class Cut(NamedTuple):
    dim: int
    value: float
    position: int  # of the first row above it
    ties_go_below: bool


def sort_columns(table: Table) -> SortedColumns:
    shape = (table.n_columns, table.n_rows)
    columns = SortedColumns(np.empty(shape), np.empty(shape, np.uint32), np.arange(shape[0]))
    values, step = table.values, max(1, 50_000 // table.n_rows)

    def fill(first: int) -> None:
        batch = slice(first, first + step)
        unsorted = np.ascontiguousarray(values[:, batch].T)
        columns.rows[batch] = order = unsorted.argsort(axis=1)
        columns.values[batch] = np.take_along_axis(unsorted, order, axis=1)

    run_each(fill, range(0, table.n_columns, step), "sorting")
    return columns


def most_uneven(columns: SortedColumns, region: Region, n_columns: int) -> SortedColumns:
    """The columns in which a first cut of the region gains most."""
    gains = _proposals(columns, region, 0)[:, 0]
    chosen = np.sort(np.argsort(-gains.round(6), kind="stable")[:n_columns])
    return SortedColumns(*(part[chosen] for part in columns))


def choose_cut(columns: SortedColumns, region: Region, min_gain: float) -> Cut | None:
    """Of the columns' proposals, that beside the sparsest part; ties go to the greater gain."""
    gains, densities, values, positions = _proposals(columns, region, min_gain).T
    if not gains.any():
        return None
    is_sparsest = (gains > 0) & (densities <= densities[gains > 0].min() * _TIE)
    best = (is_sparsest & (gains * _TIE >= gains[is_sparsest].max())).argmax()
    value, position = values[best], int(positions[best])
    ties_go_below = position > region.start and columns.values[best, position - 1] == value
    return Cut(int(columns.dims[best]), value, position, ties_go_below)


def _proposals(columns: SortedColumns, region: Region, min_gain: float) -> Array:
    proposals = np.zeros((len(columns.dims), 4))
    within = region._replace(low=region.low[columns.dims], high=region.high[columns.dims])
    arguments = (columns.values, *within, min_gain * np.log(2), proposals)
    run_chunks(_propose, len(proposals), *arguments, grain=_grain(region))
    return proposals


def apply_cut(columns: SortedColumns, region: Region, cut: Cut) -> None:
    """Move the rows below the cut to the front of the region, keeping each column's order."""
    is_below = np.empty(columns.rows.shape[1], bool)  # only the region's rows are read
    rows = columns.rows[np.searchsorted(columns.dims, cut.dim)]
    is_below[rows[region.start : cut.position]] = True
    is_below[rows[cut.position : region.stop]] = False
    arguments = (columns.values, columns.rows, region.start, region.stop, is_below)
    run_chunks(_partition, len(columns.dims), *arguments, grain=_grain(region))


def _grain(region: Region) -> int:
    return 1 + 50_000 // (region.stop - region.start)


@kernel
def _propose(
    first_dim: int,
    end_dim: int,
    halt: Array,
    values: Array,
    start: int,
    stop: int,
    lows: Array,
    highs: Array,
    n_imaginary: float,
    min_gain: float,
    proposals: Array,
) -> None:
    """Look up to three cuts ahead, each within the sparser part that the last one left.

    A proposal is the first cut's gain, the density beside the last, its value and its position.
    """
    for dim in range(first_dim, end_dim):
        first, end, low, high = start, stop, lows[dim], highs[dim]
        rate = n_imaginary / (high - low)
        first_cut = 0.0
        for step in range(3):
            gain, value, n_below = best_cut(values[dim, first:end], low, high, rate, min_gain)
            if not gain or halted(halt):
                break
            position = first + n_below
            below = n_below / (rate * (value - low))
            above = (end - position) / (rate * (high - value))
            if step == 0:
                proposals[dim, 0], first_cut = gain, value
            proposals[dim, 1] = min(below, above)
            proposals[dim, 2], proposals[dim, 3] = value, position
            if below < above:
                end, high = position, value
            else:
                first, low = position, value
            if low != first_cut and high != first_cut:  # the strip between the cuts is the denser
                break


@kernel
def best_cut(
    values: Array, low: float, high: float, rate: float, min_gain: float
) -> tuple[float, float, int]:
    """The best cut of sorted values among `rate` imaginary rows a unit of length.

    Returns its gain in nats, summed over real and imaginary rows (0 if none passes `min_gain`),
    its value and the rows below it. The gain is convex in the two counts below the cut, so the
    corners of a block of candidates bound it.
    """
    n_real, n_imaginary = len(values), rate * (high - low)
    whole = _impurity(n_real, n_imaginary)
    block = 2 + int(np.sqrt(n_real) / 2)
    floor = best = max(min_gain, 1e-9)
    for row in range(block, n_real, block):
        if low < values[row] < high and values[row - 1] < values[row]:
            gain = whole - _parted(row, rate * (values[row] - low), n_real, n_imaginary)
            floor = max(floor, gain / _TIE**2)
    cut, n_below = 0.0, -1
    for first in range(0, n_real, block):
        end = min(first + block, n_real)
        least = min(
            _parted(first, rate * (values[end - 1] - low), n_real, n_imaginary),
            _parted(end, rate * (values[first] - low), n_real, n_imaginary),
        )
        for row in range(first, end if whole - least >= floor else first):
            for count in range(row, row + 2):  # the rows at this value go above, then below
                splits_ties = 0 < count < n_real and values[count - 1] == values[count]
                if low < values[row] < high and not splits_ties:
                    gain = whole - _parted(count, rate * (values[row] - low), n_real, n_imaginary)
                    if gain > best * _TIE:
                        best, cut, n_below = gain, values[row], count
    return (best if n_below >= 0 else 0.0), cut, n_below


@inline
def _parted(real_below: int, imaginary_below: float, n_real: int, n_imaginary: float) -> float:
    above = _impurity(n_real - real_below, n_imaginary - imaginary_below)
    return _impurity(real_below, imaginary_below) + above


@inline
def _impurity(n_real: int, n_imaginary: float) -> float:
    if n_real <= 0 or n_imaginary <= 0:
        return 0.0
    total = n_real + n_imaginary
    return n_real * np.log(total / n_real) + n_imaginary * np.log(total / n_imaginary)


@kernel
def _partition(
    first_dim: int,
    end_dim: int,
    halt: Array,
    values: Array,
    rows: Array,
    start: int,
    stop: int,
    is_below: Array,
) -> None:
    later_values, later_rows = np.empty(stop - start), np.empty(stop - start, np.uint32)
    for dim in range(first_dim, end_dim):
        if halted(halt):
            return
        column, order = values[dim, start:stop], rows[dim, start:stop]
        n_below = 0
        for position in range(len(order)):  # writes both ways, since a branch would be a coin toss
            value, row = column[position], order[position]
            column[n_below], order[n_below] = value, row
            later_values[position - n_below], later_rows[position - n_below] = value, row
            n_below += is_below[row]
        for position in range(len(order) - n_below):
            column[n_below + position] = later_values[position]
            order[n_below + position] = later_rows[position]
