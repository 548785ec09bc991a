"""Assigning rows to centres that each have their own columns, and summing up the clusters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.jit import Array, halted, kernel, read_only, summing_kernel
from ..core.threads import run_chunks


class Assigned(NamedTuple):
    labels: Array
    distances: Array  # to the row's own centre


def farthest_first(points: Array, count: int, first: int) -> Array:
    """Up to `count` distinct rows, each as far as can be from those before it (Manhattan)."""
    chosen = [first]
    gaps = manhattan_distances(points, points[first])
    while len(chosen) < count and gaps.any():
        chosen.append(int(gaps.argmax()))
        np.minimum(gaps, manhattan_distances(points, points[chosen[-1]]), out=gaps)
    return np.array(chosen)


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
    """
    owners, dims = np.nonzero(subspaces)
    starts = np.searchsorted(owners, np.arange(len(centres) + 1))
    reaches = np.full(len(centres), np.inf) if reaches is None else np.asarray(reaches, float)
    result = Assigned(np.empty(len(points), np.intp), np.empty(len(points)))
    arguments = (read_only(points), centres[owners, dims], dims.astype(np.uint32), starts, reaches)
    run_chunks(_assign, len(points), *arguments, *result, grain=400_000 // len(dims))
    return result


@kernel
def _assign(
    start: int,
    stop: int,
    halt: Array,
    points: Array,
    coordinates: Array,
    dims: Array,
    starts: Array,
    reaches: Array,
    labels: Array,
    distances: Array,
) -> None:
    for row in range(start, stop):
        if halted(halt):
            return
        best, least, reached = 0, np.inf, False
        for centre in range(len(reaches)):
            total = 0.0
            for entry in range(np.uint64(starts[centre]), np.uint64(starts[centre + 1])):
                total += abs(points[row, dims[entry]] - coordinates[entry])
            total /= starts[centre + 1] - starts[centre]
            reached |= total <= reaches[centre]
            best = centre if total < least else best
            least = total if total < least else least
        labels[row], distances[row] = best if reached else -1, least


class Moments(NamedTuple):
    """By cluster and column, relative to the cluster's centre. An empty cluster has zeros."""

    sizes: Array
    shifts: Array  # mean differences: the centroid less the centre
    spreads: Array  # mean absolute differences


def cluster_moments(points: Array, labels: Array, centres: Array) -> Moments:
    """Rows with a negative label count for no cluster."""
    grain = max(20 * len(centres), 800_000 // points.shape[1])
    arguments = (read_only(points), labels, read_only(centres))
    shifts, spreads = np.add.reduce(
        run_chunks(_sum_differences, len(points), *arguments, grain=grain)
    )
    sizes = np.bincount(labels + 1, minlength=len(centres) + 1)[1:]
    divisors = np.maximum(sizes, 1)[:, None]
    return Moments(sizes, shifts / divisors, spreads / divisors)


@kernel
def _sum_differences(
    start: int, stop: int, _halt: Array, points: Array, labels: Array, centres: Array
) -> Array:
    sums = np.zeros((2, len(centres), points.shape[1]))
    for row in range(start, stop):
        label = labels[row]
        if label >= 0:
            for dim in range(points.shape[1]):
                difference = points[row, dim] - centres[label, dim]
                sums[0, label, dim] += difference
                sums[1, label, dim] += abs(difference)
    return sums
