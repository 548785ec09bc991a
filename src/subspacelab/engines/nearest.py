"""Exact k nearest neighbours."""

from typing import NamedTuple

import numpy as np

from ..core import bitsets
from ..core.jit import Array, halted, inline, kernel, lowest_bit
from ..core.threads import run_chunks
from .lanes import TILE
from .relations import Ball, next_tile_around
from .tiles import Tiles, cost_between, precedes, screen


class Nearest(NamedTuple):
    """For each query, its nearest other rows and their distances, nearest first."""

    rows: Array
    distances: Array


def nearest_neighbours(tiles: Tiles, n_neighbors: int, queries: Array | None = None) -> Nearest:
    """The neighbours of the distinct rows `queries`, or of all rows.

    A row is not its own neighbour. Ties go to the lexicographically first point.
    """
    n_rows = len(tiles.rows)
    if not 0 < n_neighbors < n_rows:
        raise ValueError(f"n_neighbors={n_neighbors} needs more than the table's {n_rows} rows.")
    queries = np.arange(n_rows) if queries is None else queries
    answer_of_row = np.full(n_rows, -1)
    answer_of_row[queries] = np.arange(len(queries))
    answers = answer_of_row[tiles.rows]
    slots = np.zeros((len(queries), n_neighbors), np.intp)
    costs = np.full(slots.shape, np.inf)
    arguments = (tiles, bitsets.pack(answers >= 0), answers, slots, costs)
    run_chunks(_search, len(tiles.leaves), *arguments, grain=2, stage="finding neighbours")
    return Nearest(tiles.rows[slots], costs if tiles.manhattan else np.sqrt(costs, out=costs))


@kernel
def _search(
    start: int,
    stop: int,
    halt: Array,
    tiles: Tiles,
    asking: Array,
    answers: Array,
    slots: Array,
    costs: Array,
) -> None:
    """Each query keeps a max-heap of its best so far, whose top bounds the search."""
    for home in range(start, stop):
        tile = home if asking[home] else -1
        while tile >= 0 and not halted(halt):
            widest = 0.0
            lanes = asking[home]
            while lanes:
                slot = home * TILE + lowest_bit(lanes)
                lanes &= lanes - np.uint64(1)
                _offer_tile(tiles, slot, tile, slots[answers[slot]], costs[answers[slot]])
                widest = max(widest, costs[answers[slot], 0])
            tile = next_tile_around(Ball(tiles, 0.0, widest), home, tile) if widest else -1
        for slot in range(home * TILE, min((home + 1) * TILE, len(answers))):
            if answers[slot] >= 0:
                _sort_heap(tiles.points, slots[answers[slot]], costs[answers[slot]])


@inline
def _offer_tile(tiles: Tiles, slot: int, tile: int, slots: Array, costs: Array) -> None:
    near = screen(tiles, slot, tile, costs[0] if tiles.manhattan else np.sqrt(costs[0]))[1]
    while near and costs[0] > 0:
        other = tile * TILE + lowest_bit(near)
        near &= near - np.uint64(1)
        cost = cost_between(tiles, slot, other)
        if other != slot and _is_nearer(tiles.points, cost, other, costs[0], slots[0]):
            _replace_top(tiles.points, slots, costs, len(slots), other, cost)


@inline
def _is_nearer(points: Array, cost: float, slot: int, other_cost: float, other: int) -> bool:
    return cost < other_cost or (cost == other_cost and precedes(points, slot, other))


@inline
def _replace_top(
    points: Array, slots: Array, costs: Array, size: int, slot: int, cost: float
) -> None:
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and _is_nearer(
            points, costs[child], slots[child], costs[child + 1], slots[child + 1]
        ):
            child += 1
        if not _is_nearer(points, cost, slot, costs[child], slots[child]):
            break
        slots[hole], costs[hole] = slots[child], costs[child]
        hole = child
    slots[hole], costs[hole] = slot, cost


@inline
def _sort_heap(points: Array, slots: Array, costs: Array) -> None:
    for size in range(len(slots) - 1, 0, -1):
        slot, cost = slots[size], costs[size]
        slots[size], costs[size] = slots[0], costs[0]
        _replace_top(points, slots, costs, size, slot, cost)
