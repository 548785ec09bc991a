"""Points sorted into tiles of 64 near neighbours, under a k-d tree of bounding boxes.

A point's place in that order is its *slot*; slot s is lane s % 64 of tile s // 64. Boxes rule out
whole tiles. Within a tile, float32 settles the clear cases and float64 the rest, so results are
those of float64. A *cost* is a Manhattan distance or a squared Euclidean one.
"""

from typing import NamedTuple

import numpy as np

from ..core.jit import Array, halted, inline, kernel, read_only
from ..core.threads import run_chunks, run_each, run_kernel
from .lanes import TILE, compare_absolute, compare_squared

_FLOAT32_EPS = 2.0**-23
_FLOAT32_UNDERFLOW = 1e-17  # shorter lengths lose their squares


class Tiles(NamedTuple):
    rows: Array  # the table's row at each slot
    points: Array  # by slot
    lanes: Array  # (tile, column, lane): float32 copies, centred and multiplied by `scale`
    slack: Array  # by slot: how far rounding can move a scaled distance from this point
    scale: float
    manhattan: bool
    # The tree's nodes, in depth-first order:
    low: Array
    high: Array
    first_tile: Array
    n_tiles: Array
    leaves: Array  # each tile's node


def build_tiles(points: Array, manhattan: bool = False) -> Tiles:
    """Index the rows of a float64 array. For a subspace, pass `points[:, dims]`."""
    points = read_only(np.ascontiguousarray(points, dtype=np.float64))
    n_rows, n_columns = points.shape
    total = -(-n_rows // TILE)
    n_nodes = 2 * total - 1
    rows, keys = np.arange(n_rows), np.empty(n_rows)
    low, high = np.empty((2, n_nodes, n_columns))
    first_tile, n_tiles = np.zeros(n_nodes, np.intp), np.full(n_nodes, total)
    tree = (points, rows, keys, low, high, first_tile, n_tiles)
    run_kernel(_split_nodes, 0, 1, *tree)
    if total > 1:
        right = 2 * n_tiles[1]
        run_each(
            lambda nodes: run_kernel(_split_nodes, *nodes, *tree), [(1, right), (right, n_nodes)]
        )

    centre = np.median(points[rows[:: max(1, n_rows // 32)]], axis=0)
    reach = np.maximum(high[0] - centre, centre - low[0]).max()
    tiles = Tiles(
        rows=rows,
        points=np.empty_like(points),
        lanes=_aligned_lanes(total, n_columns),
        slack=keys,
        scale=1 / reach if reach > 1e-300 else 1.0,
        manhattan=manhattan,
        low=low,
        high=high,
        first_tile=first_tile,
        n_tiles=n_tiles,
        leaves=np.flatnonzero(n_tiles == 1),
    )
    run_chunks(_fill_lanes, total, tiles, points, centre, grain=1 + 2000 // n_columns)
    return tiles


def _aligned_lanes(n_tiles: int, n_columns: int) -> Array:
    """Starts on a cache line, so that no vector load straddles two. Unused lanes match nothing."""
    size = n_tiles * n_columns * TILE
    buffer = np.full(size + 16, np.nan, np.float32)
    skip = -buffer.ctypes.data % 64 // 4
    return buffer[skip : skip + size].reshape(n_tiles, n_columns, TILE)


@kernel
def _split_nodes(
    halt: Array,
    first_node: int,
    end_node: int,
    points: Array,
    rows: Array,
    keys: Array,
    low: Array,
    high: Array,
    first_tile: Array,
    n_tiles: Array,
) -> None:
    """Find each node's box, and halve its tiles along the box's longest side."""
    for node in range(first_node, end_node):
        if halted(halt):
            return
        start = first_tile[node] * TILE
        stop = min(start + n_tiles[node] * TILE, len(rows))
        widest = _measure_box(points, rows[start:stop], low[node], high[node])
        if n_tiles[node] > 1:
            half = n_tiles[node] // 2
            for slot in range(start, stop):
                keys[slot] = points[rows[slot], widest]
            _partition(keys, rows, start, stop, start + half * TILE)
            left, right = node + 1, node + 2 * half
            first_tile[left], n_tiles[left] = first_tile[node], half
            first_tile[right], n_tiles[right] = first_tile[node] + half, n_tiles[node] - half


@inline
def _measure_box(points: Array, rows: Array, low: Array, high: Array) -> int:
    """Fill in the rows' bounds, and return the column with the widest."""
    for dim in range(len(low)):
        low[dim], high[dim] = np.inf, -np.inf
    for row in rows:
        for dim in range(len(low)):
            value = points[row, dim]
            low[dim] = value if value < low[dim] else low[dim]
            high[dim] = value if value > high[dim] else high[dim]
    widest = 0
    for dim in range(len(low)):
        if high[dim] - low[dim] > high[widest] - low[widest]:
            widest = dim
    return widest


@inline
def _partition(keys: Array, rows: Array, start: int, stop: int, rank: int) -> None:
    """Hoare's selection, until no key before `rank` exceeds one from there on."""
    left, right = start, stop - 1
    while left < right:
        pivot = keys[left + (left * 7919 + right * 104729) % (right - left + 1)]
        up, down = left, right
        while up <= down:
            while keys[up] < pivot:
                up += 1
            while keys[down] > pivot:
                down -= 1
            if up <= down:
                keys[up], keys[down] = keys[down], keys[up]
                rows[up], rows[down] = rows[down], rows[up]
                up, down = up + 1, down - 1
        if down < rank:
            left = up
        if rank < up:
            right = down


@kernel
def _fill_lanes(
    start: int, stop: int, _halt: Array, tiles: Tiles, points: Array, centre: Array
) -> None:
    for slot in range(start * TILE, min(stop * TILE, len(points))):
        length = 0.0
        for dim in range(len(centre)):
            tiles.points[slot, dim] = points[tiles.rows[slot], dim]
            value = (tiles.points[slot, dim] - centre[dim]) * tiles.scale
            tiles.lanes[slot // TILE, dim, slot % TILE] = value
            length += abs(value) if tiles.manhattan else value * value
        length = length if tiles.manhattan else np.sqrt(length)
        tiles.slack[slot] = 2 * _FLOAT32_EPS * length + _FLOAT32_UNDERFLOW


@inline
def cost_between(tiles: Tiles, first: int, second: int) -> float:
    total = 0.0
    for dim in range(tiles.points.shape[1]):
        gap = tiles.points[first, dim] - tiles.points[second, dim]
        total += abs(gap) if tiles.manhattan else gap * gap
    return total


@inline
def float32_drift(tiles: Tiles) -> float:
    """Twice the most that rounding can change a sum over the columns, as a share of its terms."""
    return (tiles.points.shape[1] + 8) * _FLOAT32_EPS


@inline
def lane_limits(tiles: Tiles, slot: int, radius: float) -> tuple[float, float]:
    """The float32 sums up to which a point is surely, and possibly, within `radius` of `slot`."""
    drift = float32_drift(tiles)
    inner = (radius * tiles.scale - tiles.slack[slot]) * (1 - drift)
    outer = (radius * tiles.scale + tiles.slack[slot]) * (1 + drift)
    return (inner, outer) if tiles.manhattan else (inner * abs(inner), outer * outer)


@inline
def screen(tiles: Tiles, slot: int, tile: int, radius: float) -> tuple[np.uint64, np.uint64]:
    """Masks of the tile's points that are surely, and possibly, within `radius` of `slot`."""
    inner, outer = lane_limits(tiles, slot, radius)
    if tiles.manhattan:
        return compare_absolute(tiles.lanes, slot, tile, inner, outer)
    return compare_squared(tiles.lanes, slot, tile, inner, outer)


@inline
def next_tile_within(tiles: Tiles, home: int, after: int, max_cost: float) -> int:
    """The first tile past `after` whose box is within `max_cost` of `home`'s, or -1."""
    own = tiles.leaves[home]
    node = tiles.leaves[after] + 1 if after >= 0 else 0
    while node < len(tiles.n_tiles):
        total = 0.0
        for dim in range(tiles.low.shape[1]):
            beyond = tiles.low[node, dim] - tiles.high[own, dim]
            before = tiles.low[own, dim] - tiles.high[node, dim]
            gap = beyond if beyond > before else before
            gap = gap if gap > 0 else 0.0
            total += gap if tiles.manhattan else gap * gap
        if total > max_cost:
            node += 2 * tiles.n_tiles[node] - 1
        elif tiles.n_tiles[node] == 1:
            return tiles.first_tile[node]
        else:
            node += 1
    return -1


@inline
def measure_from_box(tiles: Tiles, node: int, centres: Array, costs: Array) -> None:
    """Fill in the cost from a node's box to each of `centres`, which is (column, centre).

    One stray row stretches a tile's box, so points rule out far more tiles than their box would.
    """
    for position in range(len(costs)):
        costs[position] = 0.0
    for dim in range(len(centres)):
        least, greatest = tiles.low[node, dim], tiles.high[node, dim]
        for position in range(len(costs)):
            value = centres[dim, position]
            nearest = least if value < least else value
            gap = value - (greatest if nearest > greatest else nearest)
            costs[position] += abs(gap) if tiles.manhattan else gap * gap


@inline
def precedes(points: Array, first: int, second: int) -> bool:
    """Lexicographic order: settles ties by the data rather than by position."""
    for dim in range(points.shape[1]):
        if points[first, dim] != points[second, dim]:
            return points[first, dim] < points[second, dim]
    return False
