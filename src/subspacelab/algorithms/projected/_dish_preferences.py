"""DiSH's best-first search for the columns in which each row has enough neighbours at once."""

import numpy as np

from ...core.jit import Array, halted, inline, kernel
from ...core.threads import run_chunks


def preferred_columns(points: Array, allowed: Array, eps: float, min_samples: int) -> Array:
    by_value = np.ascontiguousarray(points.argsort(axis=0).T)
    windows = np.empty((*points.shape, 2), np.int32)
    run_chunks(_find_windows, points.shape[1], points, by_value, eps, windows)
    sizes = np.ascontiguousarray(np.where(allowed, windows[..., 1] - windows[..., 0], 0))
    prefers = np.zeros(points.shape, bool)
    arguments = (points, by_value, windows, sizes, eps, min_samples, prefers)
    run_chunks(_search, len(points), *arguments, grain=32, stage="choosing columns")
    return prefers


@kernel
def _find_windows(
    start: int, stop: int, _halt: Array, points: Array, by_value: Array, eps: float, windows: Array
) -> None:
    """For each cell, the stretch of its column's sorted rows that is within `eps` of it."""
    for dim in range(start, stop):
        rows, low, high = by_value[dim], 0, 0
        for row in rows:
            while points[row, dim] - points[rows[low], dim] > eps:
                low += 1
            while high < len(rows) and points[rows[high], dim] - points[row, dim] <= eps:
                high += 1
            windows[row, dim, 0], windows[row, dim, 1] = low, high


@kernel
def _search(
    start: int,
    stop: int,
    halt: Array,
    points: Array,
    by_value: Array,
    windows: Array,
    sizes: Array,
    eps: float,
    min_samples: int,
    prefers: Array,
) -> None:
    """Keep adding the column that leaves the most neighbours; of equals, the first."""
    members, counts = np.empty(len(points), np.uint32), np.empty(points.shape[1], np.intp)
    for row in range(start, stop):
        dim = _fullest(sizes[row], sizes[row], prefers[row], min_samples)
        if dim < 0 or halted(halt):
            continue
        n_members = sizes[row, dim]
        for position in range(n_members):
            members[position] = by_value[dim, windows[row, dim, 0] + position]
        n_counted = 0  # `counts` describes this many members; the dropped ones follow the kept
        while dim >= 0:
            prefers[row, dim] = True
            if 2 * n_members > n_counted > 0:
                _tally(points, row, members[n_members:n_counted], eps, -1, counts)
            else:
                for other in range(len(counts)):
                    counts[other] = 0
                _tally(points, row, members[:n_members], eps, 1, counts)
            n_counted = n_members
            dim = _fullest(counts, sizes[row], prefers[row], min_samples)
            if dim >= 0:
                n_members = _keep_near(points, row, dim, members[:n_members], eps)


@inline
def _fullest(counts: Array, sizes: Array, taken: Array, min_samples: int) -> int:
    best, most = -1, min_samples - 1
    for dim in range(len(counts)):
        if counts[dim] > most and sizes[dim] > 0 and not taken[dim]:
            best, most = dim, counts[dim]
    return best


@inline
def _tally(points: Array, row: int, members: Array, eps: float, sign: int, counts: Array) -> None:
    for member in members:
        for dim in range(len(counts)):
            counts[dim] += sign if abs(points[member, dim] - points[row, dim]) <= eps else 0


@inline
def _keep_near(points: Array, row: int, dim: int, members: Array, eps: float) -> int:
    """Move the members that are near in this column to the front, and count them."""
    n_kept = 0
    for position in range(len(members)):
        member = members[position]
        members[position], members[n_kept] = members[n_kept], member
        n_kept += abs(points[member, dim] - points[row, dim]) <= eps
    return n_kept
