"""Medoids that each have their own columns. A set is judged in one call that frees the GIL."""

import numpy as np

from ..core.jit import Array, halted, inline, kernel
from ..core.rules import Box
from ..core.threads import run_chunks
from .segmental import assign_rows, listed_columns, manhattan_distances

_CACHED_ROWS = 512
_MAX_SCORE = 2.0**44  # z-scores are counted in billionths


def labels_and_bounds(
    values: Array, centres: Array, subspaces: Array, reaches: Array
) -> tuple[Array, list[Box]]:
    """The labels of `assign_segmental`, and each cluster's bounding box, from one reading."""
    columns, labels = listed_columns(centres.copy(), subspaces), np.empty(len(values), np.intp)
    arguments, grain = (values, columns, reaches, labels), 400_000 // subspaces.sum()
    lows, highs = zip(
        *run_chunks(_label_and_bound, len(values), *arguments, grain=grain), strict=True
    )
    parts = (columns[1].astype(np.intp), np.min(lows, axis=0), np.max(highs, axis=0))
    by_cluster = zip(*(np.split(part, columns[2][1:-1]) for part in parts), strict=True)
    return labels, [
        Box(dims, low, high, np.ones(len(dims), bool)) for dims, low, high in by_cluster
    ]


@kernel
def _label_and_bound(
    start: int,
    stop: int,
    halt: Array,
    values: Array,
    columns: tuple[Array, Array, Array],
    reaches: Array,
    labels: Array,
) -> tuple[Array, Array]:
    _, dims, starts = columns
    low, high, distances = np.empty(len(dims)), np.empty(len(dims)), np.empty(_CACHED_ROWS)
    for entry in range(len(dims)):
        low[entry], high[entry] = np.inf, -np.inf
    for first in range(start, stop, _CACHED_ROWS):
        last = min(first + _CACHED_ROWS, stop)
        assign_rows(first, last, halt, values, columns, reaches, labels[first:], distances)
        if halted(halt):
            break
        for row in range(first, last):
            if labels[row] >= 0:
                for entry in range(starts[labels[row]], starts[labels[row] + 1]):
                    value = values[row, dims[entry]]
                    low[entry] = value if value < low[entry] else low[entry]
                    high[entry] = value if value > high[entry] else high[entry]
    return low, high


@kernel
def judge(
    halt: Array, points: Array, medoids: Array, skipped: Array, n_chosen: int, n_passes: int
) -> tuple[float, Array, Array, Array]:
    """The cost, the (medoid, column) mask, and each row's label and distance.

    The first pass chooses `n_chosen` columns on the localities, and later ones on the clusters.
    Before the last of several, `medoids` is overwritten with the clusters' most central rows.
    """
    labels, distances = np.empty(len(points), np.intp), np.empty(len(points))
    unlimited, centres = np.empty(len(medoids)), np.empty((len(medoids), points.shape[1]))
    for label in range(len(medoids)):
        unlimited[label] = np.inf
    _copy_rows(points, medoids, centres)
    spreads = locality_spreads(halt, points, centres)
    cost, done = 0.0, 0
    while True:
        subspaces = choose_columns(spreads, centres, skipped, n_chosen)
        columns = listed_columns(centres, subspaces)
        assign_rows(np.intp(0), len(points), halt, points, columns, unlimited, labels, distances)
        done += 1
        if halted(halt):
            break
        if done >= n_passes - 1:
            cost, central = _about_centroids(points, labels, columns, medoids)
            if done == n_passes:
                break
            for label in range(len(medoids)):
                medoids[label] = central[label]
            _copy_rows(points, medoids, centres)
        spreads = cluster_spreads(points, labels, centres)
    return cost, subspaces, labels, distances


@inline
def _copy_rows(points: Array, rows: Array, out: Array) -> None:
    for slot in range(len(rows)):
        for dim in range(points.shape[1]):
            out[slot, dim] = points[rows[slot], dim]


@kernel
def locality_spreads(halt: Array, points: Array, centres: Array) -> Array:
    """Each centre's mean absolute differences to the rows no farther than the next centre."""
    spreads = np.zeros(centres.shape)
    for centre in range(len(centres)):
        if halted(halt):
            break
        radius, size = np.inf, 0
        for other, gap in enumerate(manhattan_distances(centres, centres[centre])):
            radius = gap if gap < radius and other != centre else radius
        for row, gap in enumerate(manhattan_distances(points, centres[centre])):
            if gap <= radius * (1 + 1e-12):
                size += 1
                for dim in range(points.shape[1]):
                    spreads[centre, dim] += abs(points[row, dim] - centres[centre, dim])
        for dim in range(points.shape[1]):
            spreads[centre, dim] /= size
    return spreads


@kernel
def cluster_spreads(points: Array, labels: Array, centres: Array) -> Array:
    """Each centre's mean absolute differences to the rows with its label; zeros if it has none."""
    spreads, sizes = np.zeros(centres.shape), np.zeros(len(centres))
    for row, label in enumerate(labels):
        if label >= 0:
            sizes[label] += 1
            for dim in range(points.shape[1]):
                spreads[label, dim] += abs(points[row, dim] - centres[label, dim])
    for label in range(len(centres)):
        for dim in range(points.shape[1]):
            spreads[label, dim] /= max(sizes[label], 1.0)
    return spreads


@kernel
def _about_centroids(
    points: Array, labels: Array, columns: tuple[Array, Array, Array], medoids: Array
) -> tuple[float, Array]:
    """The mean segmental distance from rows to their centroids, and the row nearest to each."""
    coordinates, dims, starts = columns
    shifts, sizes = np.zeros(len(dims)), np.zeros(len(medoids))
    for row, label in enumerate(labels):
        sizes[label] += 1
        for entry in range(starts[label], starts[label + 1]):
            shifts[entry] += points[row, dims[entry]] - coordinates[entry]
    central, least, total = np.empty(len(medoids), np.intp), np.empty(len(medoids)), 0.0
    for label in range(len(medoids)):
        central[label], least[label] = medoids[label], np.inf
        for entry in range(starts[label], starts[label + 1]):
            shifts[entry] /= max(sizes[label], 1.0)
    for row, label in enumerate(labels):
        gap = 0.0
        for entry in range(starts[label], starts[label + 1]):
            gap += abs(points[row, dims[entry]] - coordinates[entry] - shifts[entry])
        total += gap / (starts[label + 1] - starts[label])
        if gap < least[label] * (1 - 1e-12):  # rounding settles no tie
            central[label], least[label] = row, gap
    return total / len(points), central


@kernel
def choose_columns(spreads: Array, centres: Array, skipped: Array, n_chosen: int) -> Array:
    """A mask of each medoid's two tightest columns, and of the tightest others up to `n_chosen`.

    A column in which the medoid has the `skipped` value is taken only if it has no other.
    """
    scores, chosen = np.empty(spreads.shape), np.zeros(spreads.shape, np.bool_)
    for label in range(len(spreads)):
        _standardise(spreads[label], centres[label], skipped, scores[label])
        for _ in range(min(2, spreads.shape[1])):
            dim = _least(scores[label])
            chosen[label, dim] |= scores[label, dim] < np.inf
            scores[label, dim] = np.inf
    n_left = n_chosen - 2 * len(spreads)
    limit, n_below = _cutoff(scores, n_left)
    n_left -= n_below
    for label in range(len(spreads)):
        for dim in range(spreads.shape[1]):
            is_tied = scores[label, dim] == limit and n_left > 0
            chosen[label, dim] |= scores[label, dim] < limit or is_tied
            n_left -= is_tied
    return chosen


@inline
def _cutoff(scores: Array, count: int) -> tuple[float, int]:
    """By bisection, a whole number that parts the `count` least scores, and how many are below."""
    low, high, n_low = -_MAX_SCORE, _MAX_SCORE, 0
    while high - low > 1 and n_low < count:
        middle, n_below = (low + high) // 2, 0
        for label in range(len(scores)):
            for dim in range(scores.shape[1]):
                n_below += scores[label, dim] < middle
        if n_below <= count:
            low, n_low = middle, n_below
        else:
            high = middle
    return low, n_low


@inline
def _standardise(spreads: Array, centre: Array, skipped: Array, scores: Array) -> None:
    """z-scores among the eligible columns, and infinity in the rest."""
    count = 0
    for dim in range(len(spreads)):
        count += centre[dim] != skipped[dim]
    total, greatest, squares = 0.0, 0.0, 0.0
    for dim in range(len(spreads)):
        scores[dim] = spreads[dim] if centre[dim] != skipped[dim] or not count else np.inf
        if scores[dim] < np.inf:
            total, greatest = total + scores[dim], max(greatest, scores[dim])
    count = count or len(spreads)
    for dim in range(len(spreads)):
        if scores[dim] < np.inf:
            scores[dim] = (scores[dim] - total / count) / (greatest or 1.0)
            squares += scores[dim] * scores[dim]
    deviation = np.sqrt(squares / max(count - 1, 1)) or 1.0
    for dim in range(len(spreads)):
        scores[dim] = np.rint(scores[dim] / deviation * 1e9)  # rounding settles no tie


@inline
def _least(values: Array) -> int:
    best = 0
    for position in range(len(values)):
        best = position if values[position] < values[best] else best
    return best
