"""From dense cells to clusters: connected regions, their rows, and their rules."""

from collections.abc import Sequence

import numpy as np

from ..core import bitsets
from ..core.bitsets import PackedRows
from ..core.cluster import Cluster
from ..core.clustering import rows_by_label
from ..core.details import Grid
from ..core.estimator import BudgetError
from ..core.jit import Array, kernel
from ..core.progress import checkpoint
from ..core.rules import Box, Boxes
from ..core.table import Table
from ..core.trace import Level
from .cover import minimal_cover
from .lattice import Cells, Items, intersect, locate, projections
from .union_find import flatten, unite

_MAX_RESULT_BYTES = 2 << 30


def connected_regions(items: Items, cells: Array) -> list[Array]:
    """The cells of each face-connected region of one sorted level."""
    return [cells[members] for members in _connected_members(items, cells)]


def _connected_members(items: Items, cells: Array) -> list[Array]:
    parents = np.arange(len(cells))
    _join_adjacent(items, cells, parents)
    flatten(parents)
    return rows_by_label((parents == np.arange(len(cells))).cumsum()[parents] - 1)


@kernel
def _join_adjacent(items: Items, cells: Array, parents: Array) -> None:
    for row in range(len(cells)):
        probe = cells[row].copy()
        for position, item in enumerate(cells[row]):
            following = item + 1
            if (
                following < len(items.dims)
                and items.dims[following] == items.dims[item]
                and items.bins[following] == items.bins[item] + 1
            ):
                probe[position] = following
                neighbour = locate(cells, probe)
                if neighbour >= 0:
                    unite(parents, row, neighbour)
                probe[position] = item


def all_regions(items: Items, levels: Sequence[Cells]) -> list[Array]:
    return [region for level in levels for region in connected_regions(items, level.items)]


def maximal_regions(items: Items, levels: Sequence[Cells], table: Table) -> list[Array]:
    """The regions into which no region of more columns projects.

    A region that spans a whole axis is a lower one drawn out, so the lower one is kept instead.
    """
    kept: list[Array] = []
    explaining = np.empty((0, len(levels) + 1), np.int32)
    bases: list[Array] = []  # the cells of this level that were drawn out in the one above
    for level in reversed(levels):
        cells = level.items
        is_explained = np.zeros(len(cells), bool)
        is_explained[projections(explaining, cells)] = True
        is_base = np.zeros(len(cells), bool)
        is_base[np.concatenate([np.empty(0, np.intp), *bases])] = True
        below = levels[cells.shape[1] - 2].items if cells.shape[1] > 1 else None
        bases = []
        pending = _connected_members(items, cells)
        while pending:
            members = pending.pop()
            axes = _spanned_axes(items, cells[members], table)
            if not axes:
                if not is_explained[members].any():
                    kept.append(cells[members])
                is_explained[members] = True
                continue
            if below is not None:
                bases.append(projections(cells[members], below)[:, axes].ravel())
            # A region that is dense all along an axis can hide a slab that stood out a level up.
            within = members[is_base[members]]
            if 0 < len(within) < len(members):
                pending += [within[part] for part in _connected_members(items, cells[within])]
        explaining = cells[is_explained]
    return kept[::-1]


def _spanned_axes(items: Items, region: Array, table: Table) -> list[int]:
    """The axes along which every line of the region's cells runs from end to end."""
    if len(region) == 1:
        return []
    first, last = region.min(axis=0), region.max(axis=0)
    dims = items.dims[first]
    reaches_ends = (items.low[first] <= table.low[dims]) & (items.high[last] >= table.high[dims])
    return [
        axis
        for axis in np.flatnonzero(reaches_ends).tolist()
        if len(np.unique(np.delete(region, axis, axis=1), axis=0))
        * (items.bins[last[axis]] - items.bins[first[axis]] + 1)
        == len(region)
    ]


def grid_clusters(
    items: Items, regions: Sequence[Array], edges: Sequence[Array], table: Table
) -> tuple[list[Cluster], Grid]:
    """A cluster for each region: those in most columns first, then the largest."""
    if len(regions) * items.words[:1].nbytes > _MAX_RESULT_BYTES:
        raise BudgetError(f"The rows of the {len(regions):,} clusters found would take over 2 GB.")
    is_closed = items.high >= table.high[items.dims]
    clusters = [_cluster(items, is_closed, region, table) for region in regions]
    order = sorted(range(len(regions)), key=lambda i: (-clusters[i].n_dims, -clusters[i].size))
    grid = Grid(tuple(edges), tuple(items.bins[regions[i]] for i in order))
    return [clusters[i] for i in order], grid


def _cluster(items: Items, is_closed: Array, region: Array, table: Table) -> Cluster:
    checkpoint()
    dims = items.dims[region[0]]
    spanned = _spanned_axes(items, region, table)
    told = [axis for axis in range(len(dims)) if axis not in spanned]
    # Within a region, items that follow each other are adjacent, so they serve as coordinates.
    corners = np.array(minimal_cover(list(map(tuple, region.tolist()))))
    boxes = []
    for first, last in corners:
        words = None
        if len(corners) > 1:
            words = rows_of(items, region[((region >= first) & (region <= last)).all(axis=1)])
        first, last = first[told], last[told]
        boxes.append(Box(dims[told], items.low[first], items.high[last], is_closed[last], words))
    words = rows_of(items, region)
    return Cluster(
        PackedRows(words, int(bitsets.count(words))),
        dims,
        definition=Boxes(tuple(boxes)),
        spanned_dims=tuple(dims[spanned].tolist()),
    )


@kernel
def rows_of(items: Items, cells: Array) -> Array:
    """The bitset of the rows in any of the cells."""
    union = np.zeros(items.words.shape[1], np.uint64)
    inside = np.empty(len(union), np.uint64)
    for row in range(len(cells)):
        intersect(items.words, cells[row], inside)
        for word in range(len(union)):
            union[word] |= inside[word]
    return union


def coverage(items: Items, cells: Cells) -> tuple[Level, Array]:
    """A level's subspaces, each with the rows in its dense cells; and each cell's subspace."""
    dims = items.dims[cells.items]
    order = np.lexsort(dims.T[::-1])
    is_new = np.append(True, (np.diff(dims[order], axis=0) != 0).any(axis=1))
    subspace_of = np.empty(len(dims), np.intp)
    subspace_of[order] = is_new.cumsum() - 1
    rows_covered = np.bincount(subspace_of, weights=cells.counts).astype(np.int64)
    return Level(dims[order[is_new]], rows_covered), subspace_of
