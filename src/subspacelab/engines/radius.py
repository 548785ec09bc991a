"""Choosing a neighbourhood radius from the k-distance curve of some probe rows."""

import numpy as np

from ..core.jit import Array, read_only
from ..core.table import Table, once_per_table
from ..core.threads import run_each
from .nearest import nearest_neighbours
from .tiles import Tiles

N_PROBES = 1000  # rows whose k-distance stands for the table's


def knee_radius(k_distances: Array) -> float:
    """The radius at the knee of the sorted curve, where rows in clusters give way to noise."""
    curve = np.sort(k_distances[k_distances > 0])
    if not len(curve):
        return 0.0
    curve = curve[: len(curve) - len(curve) // 100]  # a few far outliers would set the chord
    chord = np.linspace(curve[0], curve[-1], len(curve))
    # Rounded, so that a change of units cannot turn a tie round.
    sag = np.round((chord - curve) / curve[-1], 9)
    # Just past an actual distance, so that rounding decides nothing either.
    return float(curve[len(curve) - 1 - sag[::-1].argmax()]) * (1 + 1e-7)


def radius_span(k_distances: Array, radius: float) -> tuple[float, float]:
    """From where almost no row is a core row to where all are."""
    positive = k_distances[k_distances > 0]
    low, high = np.quantile(positive, [0.01, 1]) if len(positive) else (radius, radius)
    return 0.8 * min(low, radius), 1.25 * max(high, radius)


def central_first(points: Array) -> Array:
    """The rows by distance from their mean: an order that survives shuffling and rotation."""
    offsets = points - points.mean(axis=0)
    squares = np.einsum("ij,ij->i", offsets, offsets)
    order = np.argsort(squares)
    # Distances that only rounding tells apart are ties, and go by the values.
    ranks = np.append(0, np.diff(squares[order]) > 1e-12 * squares.mean()).cumsum()
    tied = np.flatnonzero(np.bincount(ranks)[ranks] > 1)
    if len(tied):  # many copies make this slow, and on the pool a cancel need not wait for it
        keys = [*points[order[tied]].T[::-1], ranks[tied]]
        order[tied] = order[tied][run_each(np.lexsort, [keys])[0]]
    return order


@once_per_table
def by_centrality(table: Table) -> Array:
    return read_only(central_first(table.points))


def probe_rows(table: Table, size: int = 300) -> Array:
    """Up to `size` rows that stand for the table, whatever its row order and orientation."""
    ranks = np.linspace(0, table.n_rows - 1, min(size, table.n_rows)).astype(np.intp)
    return by_centrality(table)[ranks]


def k_distances(tiles: Tiles, size: int, rows: Array) -> Array:
    """For each of `rows`, the radius of the ball that holds `size` rows, itself included."""
    rank = min(size, len(tiles.rows)) - 1
    return nearest_neighbours(tiles, rank, rows).distances[:, -1] if rank else np.zeros(len(rows))


@once_per_table
def spread(table: Table) -> float:
    """The root mean square distance from the mean; exactly 0 if all rows are equal."""
    return float(np.sqrt((table.points - table.points[0]).var(axis=0).sum()))


def least_length(table: Table) -> float:
    """A length just clear of rounding, to stand in for an automatic one that comes out as zero."""
    return 1e-6 * (spread(table) or 1)
