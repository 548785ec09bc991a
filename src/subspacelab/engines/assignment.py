"""Assigning rows to centres that each have their own columns, and summing up the clusters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..core.jit import Array, halted, kernel, read_only, summing_kernel
from ..core.threads import run_chunks

_BLOCK = 128
_ROUNDING = 1e-13
_CLEARLY = 1 - _ROUNDING  # so that rounding settles no tie


class Assigned(NamedTuple):
    labels: Array
    distances: Array  # to the row's own centre


@kernel
def farthest_first(halt: Array, points: Array, count: int) -> Array:
    """Up to `count` distinct rows, from the first, each the farthest from those before it."""
    chosen, gaps = np.zeros(count, np.intp), manhattan_distances(points, points[0])
    for slot in range(1, count):
        for row, gap in enumerate(manhattan_distances(points, points[chosen[slot - 1]])):
            gaps[row] = min(gaps[row], gap)
            chosen[slot] = row if gaps[row] > gaps[chosen[slot]] else chosen[slot]
        if not gaps[chosen[slot]] or halted(halt):
            return chosen[:slot]
    return chosen


@summing_kernel
def manhattan_distances(points: Array, centre: Array) -> Array:
    distances = np.empty(len(points))
    for row in range(len(points)):
        total = 0.0
        for dim in range(len(centre)):
            total += abs(points[row, dim] - centre[dim])
        distances[row] = total
    return distances


def assign_segmental(
    points: Array, centres: Array, subspaces: Array, reaches: Sequence[float] | Array | None = None
) -> Assigned:
    """Each row's nearest centre by mean absolute difference over that centre's columns.

    `subspaces` is a (centre, column) mask. A row beyond every centre's reach gets label -1.
    `points` is not copied, whatever its layout.
    """
    reaches = np.full(len(centres), np.inf) if reaches is None else np.array(reaches, float)
    labels, distances = np.empty(len(points), np.intp), np.empty(len(points))
    arguments = (read_only(points), listed_columns(centres.copy(), subspaces.copy()), reaches)

    def of_rows(start: int, stop: int, halt: Array) -> None:
        assign_rows(start, stop, halt, *arguments, labels[start:], distances[start:])

    run_chunks(of_rows, len(points), grain=400_000 // subspaces.sum())
    return Assigned(labels, distances)


@kernel
def listed_columns(centres: Array, subspaces: Array) -> tuple[Array, Array, Array]:
    """All centres' values in their own columns, those columns, and where each centre's begin."""
    coordinates, dims = np.empty(centres.size), np.empty(centres.size, np.uint32)
    starts, count = np.zeros(len(centres) + 1, np.uint32), 0
    for centre in range(len(centres)):
        for dim in range(centres.shape[1]):
            coordinates[count], dims[count] = centres[centre, dim], dim
            count += subspaces[centre, dim]
        starts[centre + 1] = count
    return coordinates[:count], dims[:count], starts


@kernel
def assign_rows(
    start: int,
    stop: int,
    halt: Array,
    points: Array,
    columns: tuple[Array, Array, Array],
    reaches: Array,
    labels: Array,
    distances: Array,
) -> None:
    """Assign a range of rows, whose results fill `labels` and `distances` from the beginning."""
    coordinates, dims, starts = columns
    totals, reached = np.empty(_BLOCK), np.empty(_BLOCK, np.bool_)  # in blocks, loops vectorise
    for first in range(start, stop, _BLOCK):
        if halted(halt):
            return
        block = points[first : min(first + _BLOCK, stop)]
        best, least = labels[first - start :], distances[first - start :]
        for row in range(len(block)):
            best[row], least[row], reached[row], totals[row] = 0, np.inf, False, 0.0
        for centre in range(len(reaches)):
            for entry in range(starts[centre], starts[centre + 1]):
                dim, coordinate = dims[entry], coordinates[entry]
                for row in range(len(block)):
                    totals[row] += abs(block[row, dim] - coordinate)
            n_dims, reach = starts[centre + 1] - starts[centre], reaches[centre]
            for row in range(len(block)):
                mean, totals[row] = totals[row] / n_dims, 0.0
                reached[row] |= mean <= reach
                best[row] = centre if mean < least[row] else best[row]
                least[row] = mean if mean < least[row] else least[row]
        for row in range(len(block)):
            best[row] = best[row] if reached[row] else -1


class Weighted(NamedTuple):
    """An assignment, with each cluster's moments about its centre. An empty cluster has zeros."""

    labels: Array
    distances: Array
    sizes: Array
    shifts: Array  # mean differences: the centroid less the centre
    squares: Array  # mean squared differences

    @property
    def shares(self) -> Array:
        return self.sizes / len(self.labels)

    @property
    def variances(self) -> Array:
        return np.maximum(self.squares - self.shifts**2, 0)


def assign_weighted(points: Any, centres: Array, weights: Array) -> Weighted:
    """Each row's nearest centre by squared differences under that centre's column weights.

    `points` is a row-major float64 array, or a CSR array, of which only the stored cells are read.
    """
    n_rows = points.shape[0]
    result = Assigned(np.empty(n_rows, np.intp), np.empty(n_rows))
    cells_per_row = 4 + points.size // n_rows
    # The second term keeps each chunk's sums small beside its work.
    grain = max(1_000_000 // (len(centres) * cells_per_row), 20 * points.shape[1] // cells_per_row)
    if sparse.issparse(points):
        factors = np.ascontiguousarray(np.stack([weights.T, -2 * (weights * centres).T], axis=1))
        stored = (points.data, points.indices, points.indptr)
        arguments: tuple[Array, ...] = (*stored, factors, (weights * centres**2).sum(axis=1))
        sums = sum(run_chunks(_assign_sparse, n_rows, *arguments, *result, grain=grain))
    else:
        arguments = (read_only(points), read_only(centres), read_only(weights))
        sums = sum(run_chunks(_assign_dense, n_rows, *arguments, *result, grain=grain))
    sizes = np.bincount(result.labels, minlength=len(centres))
    shifts, squares = sums / np.maximum(sizes, 1)[:, None]
    if sparse.issparse(points):  # its sums are about zero
        origins = centres * (sizes > 0)[:, None]
        shifts, squares = (
            shifts - origins,
            np.maximum(squares - origins * (2 * shifts - origins), 0),
        )
    return Weighted(*result, sizes, shifts, squares)


@summing_kernel
def _assign_dense(
    start: int,
    stop: int,
    halt: Array,
    points: Array,
    centres: Array,
    weights: Array,
    labels: Array,
    distances: Array,
) -> Array:
    sums = np.zeros((2, len(centres), points.shape[1]))
    for row in range(start, stop):
        if halted(halt):
            break
        best, least = 0, np.inf
        for centre in range(len(centres)):
            total = 0.0
            for dim in range(points.shape[1]):
                difference = points[row, dim] - centres[centre, dim]
                total += weights[centre, dim] * difference * difference
            nearer = total < least * _CLEARLY
            best = centre if nearer else best
            least = total if nearer else least
        labels[row], distances[row] = best, least
        for dim in range(points.shape[1]):
            difference = points[row, dim] - centres[best, dim]
            sums[0, best, dim] += difference
            sums[1, best, dim] += difference * difference
    return sums


@kernel
def _assign_sparse(
    start: int,
    stop: int,
    halt: Array,
    values: Array,
    dims: Array,
    starts: Array,
    factors: Array,
    from_zero: Array,
    labels: Array,
    distances: Array,
) -> Array:
    """`factors` holds, by column, each centre's factor of a value's square and of the value."""
    sums = np.zeros((2, len(from_zero), len(factors)))
    for row in range(start, stop):
        if halted(halt):
            break
        best, least = 0, np.inf
        for centre in range(len(from_zero)):
            total = from_zero[centre]
            for entry in range(starts[row], starts[row + 1]):
                value, dim = values[entry], dims[entry]
                total += value * (value * factors[dim, 0, centre] + factors[dim, 1, centre])
            if total < least * _CLEARLY:
                best, least = centre, total if total > _ROUNDING * from_zero[centre] else 0.0
        labels[row], distances[row] = best, least
        for entry in range(starts[row], starts[row + 1]):
            sums[0, best, dims[entry]] += values[entry]
            sums[1, best, dims[entry]] += values[entry] * values[entry]
    return sums


def assign_boxes(values: Array, centres: Array, reaches: Array, skipped: Array) -> Array:
    """For each row, the first box that holds it, or -1.

    A box reaches from its centre in each column, without limit where `reaches` is infinite. A
    column's `skipped` value is within no finite reach. `values` is not copied, whatever its layout.
    """
    owners, dims = np.nonzero(np.isfinite(reaches))
    starts = np.searchsorted(owners, np.arange(len(centres) + 1))
    limits = np.column_stack([centres[owners, dims], reaches[owners, dims], skipped[dims]])
    boxes = np.empty(len(values), np.int32)
    arguments = (read_only(values), limits, dims.astype(np.uint32), starts, boxes)
    run_chunks(_assign_boxes, len(values), *arguments, grain=200_000 // (1 + len(centres)))
    return boxes


@kernel
def _assign_boxes(
    start: int,
    stop: int,
    halt: Array,
    values: Array,
    limits: Array,
    dims: Array,
    starts: Array,
    boxes: Array,
) -> None:
    for row in range(start, stop):
        if halted(halt):
            return
        boxes[row] = -1
        for box in range(len(starts) - 1):
            inside = True
            for entry in range(np.uint64(starts[box]), np.uint64(starts[box + 1])):
                value = values[row, dims[entry]]
                inside = abs(value - limits[entry, 0]) <= limits[entry, 1]
                inside &= value != limits[entry, 2]
                if not inside:
                    break
            if inside:
                boxes[row] = box
                break
