"""DBSCAN under one radius in many subspaces of a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core import bitsets
from ..core.bitsets import PackedRows
from ..core.estimator import BudgetError
from ..core.jit import Array, halted, kernel
from ..core.threads import run_kernel
from .density import connect
from .relations import ball
from .tiles import build_tiles

_RECENTRINGS = 4
_MAX_BITS = 400_000_000  # for one subspace's clusters


class Space(NamedTuple):
    columns: Array  # (column, row); NaN where a row is left out of a column
    eps: float
    min_samples: int
    manhattan: bool


class Scan(NamedTuple):
    """One subspace's clusters, the rows in any of them, and its core rows."""

    clusters: list[PackedRows]
    clustered: Array
    cores: Array


def scan(space: Space, dims: Array, subsets: Sequence[Scan]) -> Scan:
    """DBSCAN in `dims`. Only rows that are clustered in each of some `subsets` can be here."""
    if subsets:
        may_be_core = np.bitwise_and.reduce([subset.cores for subset in subsets]).any()
        eligible = np.bitwise_and.reduce([subset.clustered for subset in subsets])
        rows = bitsets.unpack(eligible if may_be_core else eligible[:0])
    else:
        rows = np.flatnonzero(~np.isnan(space.columns[dims]).any(axis=0))
    n_rows = space.columns.shape[1]
    labels, is_core = np.full(n_rows, -1), np.zeros(n_rows, bool)
    if len(rows) >= space.min_samples:
        tiles = build_tiles(space.columns[np.ix_(dims, rows)].T, space.manhattan)
        relation = ball(tiles, space.eps)
        labels[rows], is_core[rows] = connect(relation, tiles.rows, tiles.points, space.min_samples)
    return Scan(_packed_clusters(labels), bitsets.pack(labels >= 0), bitsets.pack(is_core))


def _packed_clusters(labels: Array) -> list[PackedRows]:
    sizes, rows = np.bincount(labels + 1)[1:].tolist(), np.flatnonzero(labels >= 0)
    if len(sizes) * len(labels) > _MAX_BITS:
        raise BudgetError(f"{len(sizes):,} clusters of {len(labels):,} rows are too many to keep.")
    words = np.zeros((len(sizes), bitsets.n_words(len(labels))), np.uint64)
    np.add.at(words, (labels[rows], rows >> 6), np.uint64(1) << (rows & 63).astype(np.uint64))
    return [PackedRows(*pair) for pair in zip(words, sizes, strict=True)]


def climb(space: Space, row: int) -> Array:
    """Columns in which some row near `row` is a core row, and in no superset of them.

    A row at a cluster's edge runs out of neighbours early, so the climb starts again from the
    middle of those that it has left.
    """
    limit = space.eps if space.manhattan else space.eps * space.eps
    best = np.empty(0, np.intp)
    for _ in range(_RECENTRINGS):
        dims, neighbours = run_kernel(
            _ascend, space.columns, row, limit, space.min_samples, space.manhattan
        )
        if len(dims) <= len(best):
            break
        best = np.sort(dims)
        points = space.columns[np.ix_(best, neighbours)]
        offsets = np.abs(points - np.median(points, axis=1, keepdims=True)).sum(axis=0)
        central = neighbours[offsets <= offsets.min() * (1 + 1e-9)]
        row = int(central[np.lexsort(space.columns[:, central])[0]])
    return best


@kernel
def _ascend(
    halt: Array, columns: Array, row: int, limit: float, min_samples: int, manhattan: bool
) -> tuple[Array, Array]:
    """Add the column that keeps most of the row's neighbours; return the columns and those rows."""
    neighbours, costs = np.arange(columns.shape[1]), np.zeros(columns.shape[1])
    dims = np.arange(len(columns))  # the chosen ones are moved to the front
    ceilings = np.full(len(columns), len(neighbours))  # a column's count can only fall
    n_near, n_dims = len(neighbours), 0
    while not halted(halt):
        best, most = -1, min_samples - 1
        for position in range(n_dims, len(dims)):
            if ceilings[dims[position]] <= most:
                continue
            column, count = columns[dims[position]], 0
            for slot in range(n_near):
                gap = column[neighbours[slot]] - column[row]
                count += costs[slot] + (abs(gap) if manhattan else gap * gap) <= limit
            ceilings[dims[position]] = count
            if count > most:
                best, most = position, count
            if count == n_near:
                break
        if best < 0:
            break
        dims[n_dims], dims[best] = dims[best], dims[n_dims]
        column, n_kept = columns[dims[n_dims]], 0
        for slot in range(n_near):
            gap = column[neighbours[slot]] - column[row]
            costs[n_kept] = costs[slot] + (abs(gap) if manhattan else gap * gap)
            neighbours[n_kept] = neighbours[slot]
            n_kept += costs[n_kept] <= limit
        n_near, n_dims = n_kept, n_dims + 1
    return dims[:n_dims], neighbours[:n_near]
