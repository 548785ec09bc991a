"""What it means for two rows to be neighbours.

A relation is a named tuple that implements the generic functions below for rows arranged in
tiles of 64 slots. It must be symmetric. Neighbour lists are never stored.
"""

from typing import Any, NamedTuple

import numpy as np

from ..core.jit import Array, bit, implements, inline, lowest_bit
from .lanes import TILE
from .tiles import Tiles, cost_between, next_tile_within, screen

EVERY_LANE = np.uint64(2**64 - 1)


def next_tile(relation: Any, home: int, after: int) -> int:
    """The first tile past `after` that may hold a neighbour of a point in `home`, or -1."""
    raise NotImplementedError("Only kernels can call this.")


def neighbours_in(relation: Any, slot: int, tile: int, among: np.uint64) -> np.uint64:
    """Which of the tile's lanes in the mask `among` are neighbours of `slot`."""
    raise NotImplementedError("Only kernels can call this.")


def is_screen(relation: Any) -> bool:
    """Whether `neighbours_in` gives only candidates, each of which `holds` must confirm."""
    raise NotImplementedError("Only kernels can call this.")


def holds(relation: Any, first: int, second: int) -> bool:
    """The costly part of the test, which is asked only where the answer matters."""
    raise NotImplementedError("Only kernels can call this.")


def remoteness(relation: Any, first: int, second: int) -> float:
    """Any measure that rises with the distance between two slots."""
    raise NotImplementedError("Only kernels can call this.")


@inline
def next_tile_around(relation: Any, home: int, current: int) -> int:
    """Like `next_tile`, for a tour that starts at `home` and wraps round: near tiles come early."""
    if current >= home:
        following = next_tile(relation, home, current)
        if following >= 0:
            return following
        current = -1
    following = next_tile(relation, home, current)
    return following if following < home else -1


class Ball(NamedTuple):
    """Within `radius`, inclusive, under the tiles' metric. Make one with `ball`."""

    tiles: Tiles
    radius: float
    max_cost: float


def ball(tiles: Tiles, radius: float) -> Ball:
    radius = float(radius)
    return Ball(tiles, radius, radius if tiles.manhattan else radius * radius)


@implements(next_tile, Ball)
def _next_tile_in_ball(relation: Ball, home: int, after: int) -> int:
    return next_tile_within(relation.tiles, home, after, relation.max_cost)


@implements(neighbours_in, Ball)
def _neighbours_in_ball(relation: Ball, slot: int, tile: int, among: np.uint64) -> np.uint64:
    sure, possible = screen(relation.tiles, slot, tile, relation.radius)
    doubtful = possible & ~sure & among
    while doubtful:
        lane = lowest_bit(doubtful)
        doubtful ^= bit(lane)
        if cost_between(relation.tiles, slot, tile * TILE + lane) <= relation.max_cost:
            sure |= bit(lane)
    return sure & among


@implements(remoteness, Ball)
def _remoteness_in_ball(relation: Ball, first: int, second: int) -> float:
    return cost_between(relation.tiles, first, second)


class DistanceMatrix(NamedTuple):
    """Within `radius` by a precomputed matrix; slots are rows."""

    distances: Array
    radius: float


@implements(next_tile, DistanceMatrix)
def _next_tile_in_matrix(relation: DistanceMatrix, home: int, after: int) -> int:
    return after + 1 if (after + 1) * TILE < len(relation.distances) else -1


@implements(neighbours_in, DistanceMatrix)
def _neighbours_in_matrix(
    relation: DistanceMatrix, slot: int, tile: int, among: np.uint64
) -> np.uint64:
    mask = np.uint64(0)
    for other in range(tile * TILE, min((tile + 1) * TILE, len(relation.distances))):
        if other == slot or relation.distances[slot, other] <= relation.radius:
            mask |= bit(other % TILE)
    return mask & among


@implements(remoteness, DistanceMatrix)
def _remoteness_in_matrix(relation: DistanceMatrix, first: int, second: int) -> float:
    return relation.distances[first, second]


@implements(is_screen, Ball)
@implements(is_screen, DistanceMatrix)
def _needs_no_confirming(relation: Any) -> bool:
    return False


@implements(holds, Ball)
@implements(holds, DistanceMatrix)
def _always_holds(relation: Any, first: int, second: int) -> bool:
    return True
