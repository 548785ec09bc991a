"""Exact k nearest neighbours.

Float32 rules out most points, and float64 ranks the rest. In a wide table it takes a Euclidean cost
as |p|² - 2 p·q + |q|², which halves the arithmetic but leaves more doubtful cases.
"""

from typing import NamedTuple

import numpy as np

from ..core.jit import Array, halted, inline, kernel, lowest_bit, summing_kernel
from ..core.threads import run_chunks
from .lanes import (
    GROUP,
    TILE,
    compare_group_absolute,
    compare_group_products,
    compare_group_squared,
)
from .relations import EVERY_LANE, Ball, next_tile_around
from .tiles import Tiles, cost_between, float32_drift, lane_limits, measure_from_box, precedes

_WIDE = 32  # columns
_MAX_BOXED = 16  # in more columns, a box seldom rules out a single query
_ORDER_MARGIN = 1 + 1e-9  # a wide cost is summed in another order than a box's
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Nearest(NamedTuple):
    """For each query, its nearest other rows and their distances, nearest first."""

    rows: Array
    distances: Array


def require_rows_for_neighbours(n_neighbors: int, n_rows: int) -> None:
    if not 0 < n_neighbors < n_rows:
        raise ValueError(f"n_neighbors={n_neighbors} needs more than the table's {n_rows} rows.")


def nearest_neighbours(
    tiles: Tiles, n_neighbors: int, queries: Array | None = None, *, scatter_ties: bool = False
) -> Nearest:
    """The neighbours of the distinct rows `queries`, or of all rows.

    A row is not its own neighbour. Ties go to the lexicographically first point, or with
    `scatter_ties` to one that differs from query to query, so that no row wins more than its share.
    """
    n_rows = len(tiles.rows)
    require_rows_for_neighbours(n_neighbors, n_rows)
    queries = np.arange(n_rows) if queries is None else queries
    answer_of_row = np.full(n_rows, -1)
    answer_of_row[queries] = np.arange(len(queries))
    answers = answer_of_row[tiles.rows]
    slots = np.zeros((len(queries), n_neighbors), np.intp)
    costs = np.full(slots.shape, np.inf)
    expanded = not tiles.manhattan and tiles.points.shape[1] >= _WIDE
    squares = np.zeros((len(tiles.lanes), TILE), np.float32)
    if expanded:
        np.einsum("tcl,tcl->tl", tiles.lanes, tiles.lanes, out=squares)
    arguments = (tiles, _Form(expanded, squares), _Heaps(answers, slots, costs, scatter_ties))
    run_chunks(_search, len(tiles.leaves), *arguments, grain=2, stage="finding neighbours")
    return Nearest(tiles.rows[slots], costs if tiles.manhattan else np.sqrt(costs, out=costs))


class _Form(NamedTuple):
    expanded: bool
    squares: Array  # (tile, lane): |p|² if the cost is expanded, and otherwise 0


class _Heaps(NamedTuple):
    """Each query keeps a max-heap of its best so far, whose top bounds the search."""

    of_slot: Array  # -1 for a point that is no query
    slots: Array
    costs: Array
    scatter_ties: bool


class _Heap(NamedTuple):
    slots: Array
    costs: Array
    points: Array
    salt: int  # scrambles the order of ties; 0 leaves it lexicographic


class _Batch(NamedTuple):
    """The queries of one tile."""

    slots: Array
    groups: Array  # (group, column, member): their float32 copies
    limits: Array  # the float32 sum past which no point can be among a query's best
    centres: Array  # (column, query)
    reaches: Array  # the cost past which none can
    gaps: Array  # the cost to the box at hand


def _search(start: int, stop: int, halt: Array, tiles: Tiles, form: _Form, heaps: _Heaps) -> None:
    n_columns = tiles.points.shape[1]
    batch = _Batch(
        slots=np.zeros(TILE, np.intp),
        groups=np.zeros((TILE // GROUP, n_columns, GROUP), np.float32),
        limits=np.zeros(TILE, np.float32),
        centres=np.zeros((n_columns, TILE)),
        reaches=np.zeros(TILE),
        gaps=np.zeros(TILE),
    )
    _search_tiles(start, stop, halt, tiles, form, heaps, batch)


@kernel
def _search_tiles(
    start: int, stop: int, halt: Array, tiles: Tiles, form: _Form, heaps: _Heaps, batch: _Batch
) -> None:
    reaches = batch.reaches
    for home in range(start, stop):
        n_queries = _gather_queries(tiles, form, heaps, batch, home)
        tile = home if n_queries else -1
        while tile >= 0 and not halted(halt):
            wanting = _queries_in_reach(tiles, batch, tile, batch.gaps[:n_queries])
            while wanting:
                first = lowest_bit(wanting) // GROUP * GROUP
                wanting &= ~(np.uint64(2**GROUP - 1) << np.uint64(first))
                _offer_tile(tiles, form, heaps, batch, first, tile)
            widest = 0.0
            for query in range(n_queries):
                widest = reaches[query] if reaches[query] > widest else widest
            tile = next_tile_around(Ball(tiles, 0.0, widest), home, tile) if widest else -1
        for query in range(n_queries):
            _sort_heap(tiles, heaps, batch.slots[query])


@inline
def _heap_of(tiles: Tiles, heaps: _Heaps, slot: int) -> _Heap:
    """For `inline` callers only: a kernel would release references that this never took."""
    at = heaps.of_slot[slot]
    return _Heap(heaps.slots[at], heaps.costs[at], tiles.points, (slot + 1) * heaps.scatter_ties)


@inline
def _gather_queries(tiles: Tiles, form: _Form, heaps: _Heaps, batch: _Batch, home: int) -> int:
    count = 0
    for lane in range(TILE):
        slot = home * TILE + lane
        batch.limits[lane] = -np.inf
        if slot < len(heaps.of_slot) and heaps.of_slot[slot] >= 0:
            batch.slots[count], batch.limits[count], batch.reaches[count] = slot, np.inf, np.inf
            for dim in range(tiles.points.shape[1]):
                value = tiles.lanes[home, dim, lane] * (-2 if form.expanded else 1)
                batch.groups[count // GROUP, dim, count % GROUP] = value
                batch.centres[dim, count] = tiles.points[slot, dim]
            count += 1
    return count


@inline
def _queries_in_reach(tiles: Tiles, batch: _Batch, tile: int, gaps: Array) -> np.uint64:
    if tiles.points.shape[1] > _MAX_BOXED:
        return EVERY_LANE >> np.uint64(TILE - len(gaps))
    measure_from_box(tiles, tiles.leaves[tile], batch.centres, gaps)
    queries = np.uint64(0)
    for query in range(len(gaps)):
        queries |= np.uint64(gaps[query] <= batch.reaches[query]) << np.uint64(query)
    return queries


@inline
def _offer_tile(
    tiles: Tiles, form: _Form, heaps: _Heaps, batch: _Batch, first: int, tile: int
) -> None:
    """Offer a tile to the group of queries that starts at `first`."""
    lanes, starts = tiles.lanes[tile], form.squares[tile]
    group, limits = batch.groups[first // GROUP], batch.limits[first:]
    if form.expanded:
        masks = compare_group_products(lanes, starts, group, limits)
    elif tiles.manhattan:
        masks = compare_group_absolute(lanes, starts, group, limits)
    else:
        masks = compare_group_squared(lanes, starts, group, limits)
    if not (masks[0] | masks[1] | masks[2] | masks[3]):
        return
    for member in range(GROUP):
        if masks[member]:
            slot = batch.slots[first + member]
            heap = _heap_of(tiles, heaps, slot)
            _offer_lanes(tiles, slot, tile, masks[member], heap)
            limits[member] = _limit(tiles, form, slot, heap.costs[0]) if heap.costs[0] else -np.inf
            batch.reaches[first + member] = heap.costs[0] * _ORDER_MARGIN


@inline
def _limit(tiles: Tiles, form: _Form, slot: int, cost: float) -> float:
    """The greatest float32 sum of any point within `cost` of `slot`."""
    limit = lane_limits(tiles, slot, cost if tiles.manhattan else np.sqrt(cost))[1]
    if not form.expanded:
        return limit
    square = form.squares[slot // TILE, slot % TILE]
    longest = np.sqrt(square) + np.sqrt(limit)  # of the query and any such point
    return limit - square + 3 * float32_drift(tiles) * longest * longest


@inline
def _offer_lanes(tiles: Tiles, slot: int, tile: int, lanes: np.uint64, heap: _Heap) -> None:
    near = lanes
    while near and (heap.costs[0] > 0 or heap.salt):
        other = tile * TILE + lowest_bit(near)
        near &= near - np.uint64(1)
        if tiles.points.shape[1] < _WIDE:
            cost = cost_between(tiles, slot, other)
        else:
            cost = _wide_cost(tiles.points[slot], tiles.points[other], tiles.manhattan)
        if other != slot and _is_nearer(heap, cost, other, heap.costs[0], heap.slots[0]):
            _replace_top(heap, len(heap.slots), other, cost)


@summing_kernel
def _wide_cost(point: Array, other: Array, manhattan: bool) -> float:
    total = 0.0
    for dim in range(len(point)):
        gap = point[dim] - other[dim]
        total += abs(gap) if manhattan else gap * gap
    return total


@inline
def _is_nearer(heap: _Heap, cost: float, slot: int, other_cost: float, other: int) -> bool:
    if cost != other_cost:
        return cost < other_cost
    if heap.salt:
        return bool(_scrambled(slot, heap.salt) < _scrambled(other, heap.salt))
    return precedes(heap.points, slot, other)


@inline
def _scrambled(slot: int, salt: int) -> np.uint64:
    word = (np.uint64(salt) << np.uint64(32) | np.uint64(slot)) * _MIXER
    return (word ^ word >> np.uint64(32)) * _MIXER


@inline
def _replace_top(heap: _Heap, size: int, slot: int, cost: float) -> None:
    slots, costs, hole = heap.slots, heap.costs, 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        right = min(child + 1, size - 1)
        if costs[child] == costs[right]:
            child += _is_nearer(heap, 0.0, slots[child], 0.0, slots[right])
        else:
            child += costs[child] < costs[right]  # no branch: this one cannot be predicted
        if not _is_nearer(heap, cost, slot, costs[child], slots[child]):
            break
        slots[hole], costs[hole] = slots[child], costs[child]
        hole = child
    slots[hole], costs[hole] = slot, cost


@inline
def _sort_heap(tiles: Tiles, heaps: _Heaps, query: int) -> None:
    heap = _heap_of(tiles, heaps, query)
    for size in range(len(heap.slots) - 1, 0, -1):
        slot, cost = heap.slots[size], heap.costs[size]
        heap.slots[size], heap.costs[size] = heap.slots[0], heap.costs[0]
        _replace_top(heap, size, slot, cost)
