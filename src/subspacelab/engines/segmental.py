"""Manhattan distances: over all columns, or as a mean over each centre's own."""

from collections.abc import Sequence

import numpy as np

from ..core.jit import Array, halted, kernel, read_only, summing_kernel
from ..core.threads import run_chunks
from .assignment import Assigned

_BLOCK = 128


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
