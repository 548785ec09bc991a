"""k-occurrence: how many other rows have a row among their k nearest.

Ties are scattered. Settling them by any one order would make hubs of the rows that come first.
"""

import numpy as np

from ..core.jit import Array
from ..core.progress import checkpoint
from .nearest import nearest_neighbours, require_rows_for_neighbours
from .radius import central_first
from .tiles import build_tiles

_BLOCK_CELLS = 1_000_000


def count_occurrences(points: Array, n_neighbors: int, manhattan: bool = False) -> Array:
    order = central_first(points)  # the scatter follows positions, so these must follow the data
    tiles = build_tiles(points[order], manhattan)
    nearest = nearest_neighbours(tiles, n_neighbors, scatter_ties=True)
    return np.bincount(order[nearest.rows.ravel()], minlength=len(points))


def count_occurrences_in_matrix(distances: Array, n_neighbors: int) -> Array:
    n_rows = len(distances)
    require_rows_for_neighbours(n_neighbors, n_rows)
    rng = np.random.default_rng(0)
    counts = np.zeros(n_rows, np.intp)
    step = max(1, _BLOCK_CELLS // n_rows)
    for start in range(0, n_rows, step):
        checkpoint()
        block = distances[start : start + step].copy()
        np.fill_diagonal(block[:, start:], np.inf)
        radii = np.partition(block, n_neighbors - 1)[:, [n_neighbors - 1]]
        priorities = 2 * np.sign(block - radii) + rng.random(block.shape)
        nearest = np.argpartition(priorities, n_neighbors - 1)[:, :n_neighbors]
        counts += np.bincount(nearest.ravel(), minlength=n_rows)
    return counts
