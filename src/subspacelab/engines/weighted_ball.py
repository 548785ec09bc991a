"""Balls that are squeezed across each row's own subspace; neighbours lie in each other's."""

from typing import Any, NamedTuple

import numpy as np

from ..core.jit import Array, bit, implements, lowest_bit
from ..core.parameters import real
from .density import connect
from .lanes import TILE
from .relations import Ball, ball, neighbours_in, next_tile, remoteness
from .tiles import Tiles


def cost_across(subspaces: Any, centre: int, other: int) -> float:
    """The squared distance between two slots in the directions that are tight at `centre`."""
    raise NotImplementedError("Only kernels can call this.")


class WeightedBall(NamedTuple):
    ball: Ball
    subspaces: Any  # by slot; implements `cost_across`
    kappa: float


def kappa_parameter(*, default: float) -> Any:
    return real(
        default=default,
        at_least=1,
        span=(2, 200),
        log=True,
        loosen="lower",
        symbol="κ",
        help="The weight of squared distances in tight directions; 1 gives plain balls.",
    )


def connect_weighted(
    tiles: Tiles, eps: float, subspaces: Any, kappa: float, min_samples: int, may_join: Array
) -> Array:
    """DBSCAN's labels by row, where squared distances in tight directions count `kappa` times."""
    relation = WeightedBall(ball(tiles, eps), subspaces, float(kappa))
    return connect(relation, tiles.rows, tiles.points, min_samples, may_join).labels


@implements(next_tile, WeightedBall)
def _next_tile(relation: WeightedBall, home: int, after: int) -> int:
    return next_tile(relation.ball, home, after)


@implements(neighbours_in, WeightedBall)
def _neighbours_in(relation: WeightedBall, slot: int, tile: int, among: np.uint64) -> np.uint64:
    near = untested = neighbours_in(relation.ball, slot, tile, among)
    while untested:
        lane = lowest_bit(untested)
        untested ^= bit(lane)
        if remoteness(relation, slot, tile * TILE + lane) > relation.ball.max_cost:
            near ^= bit(lane)
    return near


@implements(remoteness, WeightedBall)
def _remoteness(relation: WeightedBall, first: int, second: int) -> float:
    subspaces = relation.subspaces
    across = max(cost_across(subspaces, first, second), cost_across(subspaces, second, first))
    return remoteness(relation.ball, first, second) + (relation.kappa - 1) * across
