"""Every row's neighbourhood, a batch at a time, for methods that describe its shape.

Rows are named by their slots in `Tiles`. A neighbourhood includes its own centre.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..core.clustering import rows_by_label
from ..core.jit import Array, kernel, lowest_bit, read_only
from ..core.parameters import Rule, integer
from ..core.table import Table
from ..core.threads import run_each
from .lanes import TILE
from .nearest import Nearest, nearest_neighbours
from .relations import EVERY_LANE, Ball, ball, neighbours_in
from .tiles import Tiles, measure_from_box

Result = TypeVar("Result")

_MAX_MEMBERS = 500_000_000
_DISTANCES_AT_ONCE = 1 << 21
_CELLS_AT_ONCE = 1 << 26


class Batch(NamedTuple):
    """`members[starts[i] : starts[i + 1]]` are the neighbours of `centres[i]`, among `points`."""

    points: Array
    centres: Array
    starts: Array
    members: Array


class Neighbourhoods(NamedTuple):
    """`gather` makes the batch for a slice of `slots`."""

    slots: Array
    gather: Callable[[slice], Batch]
    batch_size: int

    def map(self, function: Callable[[Batch], Result], stage: str) -> list[Result]:
        size = self.batch_size
        parts = [slice(start, start + size) for start in range(0, len(self.slots), size)]
        return run_each(lambda part: function(self.gather(part)), parts, stage)


def slots_of_rows(tiles: Tiles) -> Array:
    slots = np.empty_like(tiles.rows)
    slots[tiles.rows] = np.arange(len(slots))
    return slots


def within_radius(tiles: Tiles, radius: float, rows: Array | None = None) -> Neighbourhoods:
    """The Euclidean balls around `rows`, or around every slot in turn."""
    slots = np.arange(len(tiles.rows)) if rows is None else slots_of_rows(tiles)[rows]
    relation = ball(tiles, radius)

    def gather(part: slice) -> Batch:
        return Batch(read_only(tiles.points), slots[part], *_gather_balls(relation, slots[part]))

    n_near = _tiles_in_reach(relation, slots[:: 1 + len(slots) // 16].copy())[1]
    return Neighbourhoods(slots, gather, _batch_size(tiles, len(slots), TILE * int(n_near.max())))


def of_size(tiles: Tiles, size: int, rows: Array | None = None) -> Neighbourhoods:
    """The `size` nearest rows, or all if there are fewer, around `rows` or every slot in turn."""
    slot_of_row = slots_of_rows(tiles)
    slots = np.arange(len(tiles.rows)) if rows is None else slot_of_row[rows]
    size = min(size, len(tiles.rows))
    if len(slots) * size > _MAX_MEMBERS:
        raise ValueError(
            f"n_neighbors={size:,} for {len(slots):,} rows is past the limit of "
            f"{_MAX_MEMBERS:,} neighbours in all. Lower it, or keep fewer rows."
        )
    members = np.empty((len(slots), size), np.uint32)
    members[:, 0] = slots
    if size > 1:
        for positions, nearest in nearest_in_parts(tiles, size - 1, slots):
            members[positions, 1:] = slot_of_row[nearest.rows]

    def gather(part: slice) -> Batch:
        starts = np.arange(len(slots[part]) + 1) * size
        return Batch(read_only(tiles.points), slots[part], starts, members[part].ravel())

    return Neighbourhoods(slots, gather, _batch_size(tiles, len(slots), size))


def nearest_in_parts(
    tiles: Tiles, n_neighbors: int, slots: Array
) -> Iterator[tuple[Array, Nearest]]:
    """Some positions in `slots` at a time, with their neighbours, so that memory stays small."""
    n_parts = 1 + len(slots) * n_neighbors // _DISTANCES_AT_ONCE
    parts = slots // TILE % n_parts  # whole tiles, from all over, so that every thread has some
    for positions in filter(len, rows_by_label(parts)):
        yield positions, nearest_neighbours(tiles, n_neighbors, tiles.rows[slots[positions]])


def _batch_size(tiles: Tiles, n_centres: int, n_members: int) -> int:
    """Large enough to spread numpy's overhead; small enough to share out, and to cancel."""
    most = _CELLS_AT_ONCE // (n_members * tiles.points.shape[1])
    return max(1, min(most, 4 * TILE, max(TILE, n_centres // 8)))


@kernel
def _gather_balls(relation: Ball, slots: Array) -> tuple[Array, Array]:
    near_tiles, n_near = _tiles_in_reach(relation, slots)
    starts = np.empty(len(slots) + 1, np.intp)
    starts[0] = n_members = 0
    for position in range(len(slots)):
        n_members += n_near[position] * TILE
    members = np.empty(n_members, np.uint32)
    n_members = 0
    for position, slot in enumerate(slots):
        for tile in near_tiles[position, : n_near[position]]:
            near = neighbours_in(relation, slot, tile, EVERY_LANE)
            while near:
                members[n_members] = tile * TILE + lowest_bit(near)
                n_members += 1
                near &= near - np.uint64(1)
        starts[position + 1] = n_members
    return starts, members[:n_members]


@kernel
def _tiles_in_reach(relation: Ball, slots: Array) -> tuple[Array, Array]:
    """For each slot, the tiles whose boxes its ball meets, and how many they are."""
    tiles, n_slots = relation.tiles, len(slots)
    near_tiles, n_near = np.empty((n_slots, len(tiles.leaves)), np.intp), np.empty(n_slots, np.intp)
    centres, costs = np.empty((tiles.points.shape[1], n_slots)), np.empty(n_slots)
    for position in range(n_slots):
        n_near[position] = 0
        for dim in range(len(centres)):
            centres[dim, position] = tiles.points[slots[position], dim]
    node = 0
    while node < len(tiles.n_tiles):
        measure_from_box(tiles, node, centres, costs)
        n_within = 0
        for position in range(n_slots):
            n_within += costs[position] <= relation.max_cost
        if n_within and tiles.n_tiles[node] == 1:
            for position in range(n_slots):
                near_tiles[position, n_near[position]] = tiles.first_tile[node]
                n_near[position] += costs[position] <= relation.max_cost
        node += 1 if n_within else 2 * tiles.n_tiles[node] - 1
    return near_tiles, n_near


def n_neighbors_parameter(rule: Rule, text: str, *, default: Any) -> Any:
    """The size for `of_size`. `text` states the automatic `rule`."""

    def auto(model: Any, table: Table) -> int:
        return min(rule(model, table), max(5, table.n_rows // 10))

    return integer(
        default=default,
        auto=lambda model, table: max(2, auto(model, table)),
        at_least=2,
        span=lambda model, table: (4, max(6, min(4 * auto(model, table), table.n_rows // 4))),
        log=True,
        symbol="k",
        help="The nearest rows, itself included, from which a row's subspace is read; "
        f'"auto" is {text}, and at most a tenth of the rows.',
    )
