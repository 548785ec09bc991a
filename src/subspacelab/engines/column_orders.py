"""Orders of columns along which many rows rise: their support, significance and improvement.

All take `places`: for each cell, its place from 0 within its row, or `ABSENT`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import betainc, gammaln

from ..core.cluster import Cluster
from ..core.jit import Array, kernel
from ..core.progress import checkpoint
from ..core.rules import ColumnOrder
from .coding import BITS_PER_NAT, choice_bits
from .residue import mean_squared_residue

ABSENT = -1


@kernel
def _places_of_groups(points: Array, order: Array, tolerance: float) -> Array:
    places = np.empty(points.shape, np.int32)
    for row in range(len(points)):
        opening, place = points[row, order[row, 0]], 0
        for at in range(points.shape[1]):
            value = points[row, order[row, at]]
            if value > opening and value - opening >= tolerance * abs(opening):
                opening, place = value, at
            places[row, order[row, at]] = ABSENT if np.isnan(value) else place
    return places


def row_places(points: Array, tolerance: float = 0.0) -> Array:
    """Each row's ranks. Equal values share one, as do those within `tolerance` times the first."""
    return _places_of_groups(points, np.argsort(points, axis=1), float(tolerance))


def supporting_rows(places: Array, order: Sequence[int]) -> Array:
    """The rows that rise strictly along the order."""
    return np.flatnonzero(_rises(places[:, order]))


def _rises(cells: Array) -> Array:
    return (cells[:, 0] != ABSENT) & (cells[:, 1:] > cells[:, :-1]).all(axis=1)


def order_significance(support: Any, length: int, n_rows: Any, n_columns: int) -> Any:
    """Minus log10 of Ben-Dor's bound on the chance that random rows give any such order.

    It is negative where the bound exceeds one.
    """
    log_chance, n_others = -gammaln(length + 1), n_rows - support
    tail = betainc(np.maximum(support, 1e-300), n_others + 1, np.exp(log_chance))
    # Where that underflows, the first term of the binomial sum is nearly all of it.
    first_term = choice_bits(support, n_rows) / BITS_PER_NAT + support * log_chance
    first_term += n_others * np.log1p(-np.exp(log_chance))
    log_tail = np.where(tail > 1e-290, np.log(np.maximum(tail, 1e-290)), first_term)
    log_orders = gammaln(n_columns + 1) - gammaln(n_columns - length + 1)
    return -(log_orders + log_tail) / np.log(10)


def significance_on(places: Array, order: Sequence[int]) -> float:
    """An order's significance among the rows that have all its columns."""
    cells = places[:, order]
    n_complete = np.count_nonzero(cells.min(axis=1) != ABSENT)
    support = np.count_nonzero(_rises(cells))
    return float(order_significance(support, len(order), n_complete, places.shape[1]))


@kernel
def _insertion_supports(places: Array, rows: Array, order: Array) -> Array:
    """For each slot of an order and each column, the rows that stay if the column goes there."""
    n_columns = places.shape[1]
    counts = np.zeros((len(order) + 1, n_columns), np.int32)
    for row in rows:
        for slot in range(len(order) + 1):
            low = np.int32(places[row, order[slot - 1]] if slot else ABSENT)
            high = np.int32(places[row, order[slot]] if slot < len(order) else n_columns)
            for column in range(n_columns):
                counts[slot, column] += (low < places[row, column]) & (places[row, column] < high)
    return counts


def improve_order(
    places: Array, start: Sequence[int], min_rows: int, min_columns: int, max_columns: int
) -> list[int]:
    """Insert columns, and drop them, while that makes an order more significant."""
    order = list(start)
    significance = significance_on(places, order)
    while True:
        checkpoint()
        moves = []
        if len(order) < max_columns:
            counts = _insertion_supports(places, supporting_rows(places, order), np.array(order))
            slot, column = divmod(int(counts.argmax()), places.shape[1])
            if counts[slot, column] >= min_rows:
                moves = [[*order[:slot], column, *order[slot:]]]
        scores = [significance_on(places, move) for move in moves]
        if max(scores, default=-np.inf) <= significance and len(order) > min_columns:
            moves = [_without_weakest(places, order)]
            scores = [significance_on(places, moves[0])]
        if not moves or scores[0] <= significance:
            return order
        order, significance = moves[0], scores[0]


def _without_weakest(places: Array, order: list[int]) -> list[int]:
    """The order less the column that keeps out the most rows."""
    cells = places[:, order]
    falls = (cells[:, 1:] <= cells[:, :-1]) | (cells[:, :-1] == ABSENT)
    near = cells[falls.sum(axis=1) <= 2]
    supports = [_rises(np.delete(near, slot, axis=1)).sum() for slot in range(len(order))]
    weakest = int(np.argmax(supports))
    return order[:weakest] + order[weakest + 1 :]


def order_cluster(points: Array, rows: Array, order: Sequence[int], significance: float) -> Cluster:
    scores = {
        "residue": mean_squared_residue(points[np.ix_(rows, np.array(order))]),
        "volume": len(rows) * len(order),
        "significance": max(0.0, significance),
    }
    return Cluster(rows, order, definition=ColumnOrder(np.array(order, np.intp)), scores=scores)
