"""Balls that are squeezed across each row's own subspace; neighbours lie in each other's."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.jit import Array, implements
from ..core.parameters import integer, real
from ..core.table import Table
from .density import connect
from .metric import tiles_for
from .radius import k_distances, knee_radius, least_length, probe_rows, radius_span, spread
from .relations import Ball, ball, holds, is_screen, neighbours_in, next_tile, remoteness
from .tiles import Tiles

_DENSE = 5  # times the density of evenly spread rows
_ROOM_ACROSS = 0.25  # of eps², for a usual neighbour's penalty under the automatic kappa


def cost_across(subspaces: Any, centre: int, other: int) -> float:
    """The squared distance between two slots in the directions that are tight at `centre`."""
    raise NotImplementedError("Only kernels can call this.")


class WeightedBall(NamedTuple):
    ball: Ball
    subspaces: Any  # by slot; implements `cost_across`
    kappa: float


def _radii(model: Any, table: Table) -> tuple[float, tuple[float, float]]:
    """A radius and a span. Balls must be ample, since squeezing them drops many of their rows."""
    tiles, rows = tiles_for(table), probe_rows(table)
    size = max(2 * model.min_samples_, min(table.n_rows // 150, 60))
    size = min(size * _usual_copies(tiles, rows, size), 2 + table.n_rows // 4)
    radii = k_distances(tiles, size, rows)
    # The knee may only part a dense cluster from sparser ones, which are still well above chance.
    by_chance = np.sqrt(2) * spread(table) * (size / table.n_rows) ** (1 / table.n_columns)
    dense = radii[radii < by_chance * _DENSE ** (-1 / table.n_columns)]
    radius = max(knee_radius(radii), np.quantile(dense, 0.8) * (1 + 1e-7) if len(dense) else 0)
    # Where few rows are dense, the knee is only the tail of the rest, and would join them all.
    most = np.quantile(radii, np.clip(len(dense) / len(radii), 0.5, 0.75)) * (1 + 1e-7)
    radius = min(radius, most) or least_length(table)
    low, high = radius_span(radii, radius)
    return radius, (max(0.3 * radius, min(low, 0.6 * radius)), min(high, 2.5 * radius))


def _usual_copies(tiles: Tiles, rows: Array, size: int) -> int:
    """How often a row tends to occur, since copies add nothing to a ball's shape.

    Rows with very many copies are clusters by themselves, and then the answer is 1.
    """
    for copies in range(1, min(size, 6)):
        if np.median(k_distances(tiles, copies + 1, rows)) > 0:
            return copies
    return 1


def eps_parameter(*, default: Any) -> Any:
    return real(
        default=default,
        auto=lambda model, table: _radii(model, table)[0],
        settled_last=True,
        above=0,
        span=lambda model, table: _radii(model, table)[1],
        log=True,
        loosen="raise",
        symbol="ε",
        help='The radius of a neighbourhood; with "auto", most hold twice min_samples rows.',
    )


def min_samples_parameter(*, default: Any) -> Any:
    return integer(
        default=default,
        auto=lambda _model, table: max(2, round(1.2 * np.log(table.n_rows))),
        at_least=1,
        span=lambda _model, table: (2, max(3, min(60, table.n_rows // 10))),
        log=True,
        loosen="lower",
        symbol="μ",
        help='Rows that a core row has in its squeezed ball, itself included; "auto" is 1.2 ln n.',
    )


def kappa_parameter(
    probe: Callable[[Any, Table], Array], *, at_most: int, default: Any = "auto"
) -> Any:
    """`probe` gives some rows' mean `cost_across` to their neighbours."""

    def auto(model: Any, table: Table) -> float:
        room, costs = _ROOM_ACROSS * model.eps_ * model.eps_, probe(model, table)
        usual = np.median(costs) if len(costs) else 0.0
        return 1 + room / usual if room < (at_most - 1) * usual else at_most

    return real(
        default=default,
        auto=auto,
        settled_last=True,
        at_least=1,
        span=(1.5, 200),
        log=True,
        loosen="lower",
        symbol="κ",
        help="The weight of squared distances in tight directions; 1 gives plain balls. "
        f'"auto" is {at_most}, or less where that would make balls thinner than the clusters.',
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
    return neighbours_in(relation.ball, slot, tile, among)


@implements(is_screen, WeightedBall)
def _is_screen(relation: WeightedBall) -> bool:
    return True


@implements(holds, WeightedBall)
def _holds(relation: WeightedBall, first: int, second: int) -> bool:
    return remoteness(relation, first, second) <= relation.ball.max_cost


@implements(remoteness, WeightedBall)
def _remoteness(relation: WeightedBall, first: int, second: int) -> float:
    subspaces = relation.subspaces
    across = max(cost_across(subspaces, first, second), cost_across(subspaces, second, first))
    return remoteness(relation.ball, first, second) + (relation.kappa - 1) * across
