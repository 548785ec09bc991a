"""OP-Cluster: frequent orders of columns."""

from collections.abc import Iterator
from math import factorial
from typing import NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.estimator import Biclusterer, BudgetError, Found
from ...core.jit import Array, halted, inline, kernel
from ...core.parameters import Auto, choice, fitted, real
from ...core.progress import checkpoint, report
from ...core.table import Table
from ...core.threads import run_chunks
from ...engines.column_orders import (
    ABSENT,
    improve_order,
    order_cluster,
    order_significance,
    row_places,
    significance_on,
    supporting_rows,
)
from ...engines.residue import informative_cells
from ._parameters import max_clusters_parameter, min_columns_parameter, min_rows_parameter

_CHANCE_ROWS = 5
_ORDER_OVERHEAD = 50  # the work on an order, in rows
_BEAM_CELLS, _BUDGET_CELLS = 5e7, 3e9  # read for one length of order
_MAX_LISTED = 20_000
_BEAM_EXTRA_LENGTH = 2
_MAX_CANDIDATES = 3000  # of each length
_MAX_IMPROVED_LENGTH = 50


class _Level(NamedTuple):
    """Orders of one length, sorted like words, with the number of rows that support each."""

    orders: Array
    supports: Array

    def take(self, which: Array) -> "_Level":
        return _Level(self.orders[which], self.supports[which])


def _auto_min_columns(_model: "OPCluster", table: Table) -> int:
    """A longer minimum would hide short patterns in tall tables; orders grow past it anyway."""
    length = next((s for s in (3, 4) if table.n_rows <= _CHANCE_ROWS * factorial(s)), 5)
    return max(2, min(length, table.n_columns))


def _auto_min_cluster_size(model: "OPCluster", table: Table) -> int:
    supports, length = np.arange(1, table.n_rows + 1), min(model.min_columns_, table.n_columns)
    if length < 2:
        return 2
    significance = order_significance(supports, length, table.n_rows, table.n_columns)
    return max(2, min(table.n_rows, 1 + int(np.count_nonzero(significance < 2))))


class OPCluster(Biclusterer):
    """Finds the orders of `min_columns` or more columns that many rows follow.

    Liu, Wang, "OP-Cluster: Clustering by Tendency in High Dimensional Space", ICDM 2003. Each row
    is written as the sequence of its columns from lowest to highest, and a bicluster is a frequent
    subsequence. Similar values form a group, within which the columns stand in the table's order:
    so a row supports `a < b` if it has the two in one group and `a` comes first in the table. A
    missing cell is left out of its row's sequence. `significance` is that of `OPSM`, and counts
    only the rows that rise from group to group all the way.

    Departures: prefixes are extended a column at a time in place of the paper's tree, with the
    same result under `keep="all"`. That list, and the `"maximal"` one, are exact, and stop with an
    error where they would explode. The default, `"distinct"`, follows only the best supported
    prefixes when there are too many. It takes the most significant order, lets it gain and lose
    columns, and repeats that on the other rows. With no `tolerance` it counts ties only afterwards,
    or the table's own order of columns would win wherever values repeat.
    """

    title = "OP-Cluster"
    pattern = "Order-preserving, with similar values grouped. tolerance is a share of the value."
    allows_missing = True

    min_columns: int | Auto = min_columns_parameter(
        default="auto",
        auto=_auto_min_columns,
        auto_is="3, 4 or 5, as the rows pass 30 and 120",
    )
    min_cluster_size: int | Auto = min_rows_parameter(
        default="auto",
        auto=_auto_min_cluster_size,
        auto_is="more than chance gives to any such order",
    )
    tolerance: float = real(
        default=0.0,
        at_least=0,
        span=(0, 0.5),
        symbol="δ",
        help="A group takes the values that exceed its lowest by less than this share of it.",
    )
    keep: str = choice(
        "distinct",
        "maximal",
        "all",
        default="distinct",
        tunable=False,
        help="Whether to report only the orders that each bring enough new rows, all that can "
        "take no further column without losing a row, or all.",
    )
    max_clusters: int = max_clusters_parameter(default=10, when=', if keep is "distinct"')
    ignore_background: bool = common.ignore_background_parameter(default=True)

    min_columns_: int = fitted()
    min_cluster_size_: int = fitted()

    def _find(self, table: Table) -> Found:
        if self.min_columns_ > table.n_columns or self.min_cluster_size_ > table.n_rows:
            return Found([])
        groups = row_places(informative_cells(table, self.ignore_background), self.tolerance)
        places = _sequence_places(groups)
        clusters = []
        if self.keep == "distinct":
            orders = self._distinct(places if self.tolerance else groups)
        else:
            orders = self._listed(places)
        for order in orders:
            checkpoint()
            rows = supporting_rows(places, order)
            clusters.append(
                order_cluster(table.points, rows, order, significance_on(groups, order))
            )
        return Found(sorted(clusters, key=lambda cluster: -cluster.scores["significance"]))

    def _levels(self, places: Array) -> Iterator[tuple[_Level, Array]]:
        """The frequent orders of each length from min_columns on, and which are maximal."""
        level = _Level(np.empty((1, 0), np.intp), np.array([len(places)]))
        while len(level.orders):
            length = level.orders.shape[1]
            report(f"{len(level.orders):,} orders of {length} columns")
            n_needed = max(0, self.min_columns_ - length - 1)
            counts, _, has_room = _survey(places, level.orders, n_needed)
            if length >= self.min_columns_:
                yield level, ~has_room & (counts.max(axis=1) < level.supports)
            if self.keep == "maximal":  # what has room for a column keeps it as it grows
                counts[has_room] = 0
            parents, columns = np.nonzero(counts >= self.min_cluster_size_)
            supports = counts[parents, columns]
            kept = self._affordable(supports, places.shape[1])
            orders = np.column_stack([level.orders[parents[kept]], columns[kept]])
            level = _Level(orders, supports[kept])

    def _affordable(self, supports: Array, n_columns: int) -> Array | slice:
        """Which orders to go on with, given their supports."""
        work = (supports.astype(np.int64) + _ORDER_OVERHEAD) * n_columns
        if work.sum() <= (_BEAM_CELLS if self.keep == "distinct" else _BUDGET_CELLS):
            return slice(None)
        if self.keep != "distinct":
            raise BudgetError(f'{len(work):,} orders are too many to extend. Try keep="distinct".')
        ranked = np.argsort(-supports, kind="stable")
        return np.sort(ranked[: max(10, np.searchsorted(np.cumsum(work[ranked]), _BEAM_CELLS))])

    def _listed(self, places: Array) -> list[list[int]]:
        orders: list[list[int]] = []
        for level, is_maximal in self._levels(places):
            listed = level.orders if self.keep == "all" else level.orders[is_maximal]
            if len(orders) + len(listed) > _MAX_LISTED:
                raise BudgetError(
                    f'There are over {_MAX_LISTED:,} biclusters. Try keep="distinct".'
                )
            orders += listed.tolist()
        return orders

    def _distinct(self, places: Array) -> list[list[int]]:
        levels = []
        for level, _ in self._levels(places):
            best = np.argsort(-level.supports, kind="stable")[:_MAX_CANDIDATES]
            levels.append(level.take(np.sort(best)))
            if len(levels) > _BEAM_EXTRA_LENGTH:
                break
        orders: list[list[int]] = []
        longest = max(self.min_columns_, _MAX_IMPROVED_LENGTH)
        while levels and len(orders) < self.max_clusters:
            starts = [level.orders[level.supports.argmax()].tolist() for level in levels]
            start = max(starts, key=lambda order: significance_on(places, order))
            orders.append(
                improve_order(places, start, self.min_cluster_size_, self.min_columns_, longest)
            )
            rows = supporting_rows(places, orders[-1])
            levels = [
                _Level(level.orders, level.supports - _survey(places[rows], level.orders, 0)[1])
                for level in levels
            ]
            levels = [level.take(level.supports >= self.min_cluster_size_) for level in levels]
            levels = [level for level in levels if len(level.orders)]
            places = np.delete(places, rows, axis=0)
        return orders


def _sequence_places(groups: Array) -> Array:
    """Each cell's place in its row's sequence. Sequences end together, at the last place."""
    places = np.empty_like(groups)
    order = np.argsort(groups, axis=1, kind="stable")
    np.put_along_axis(places, order, np.arange(groups.shape[1], dtype=np.int32), axis=1)
    places[groups == ABSENT] = ABSENT
    return places


def _survey(places: Array, orders: Array, n_needed: int) -> tuple[Array, Array, Array]:
    """For each order: the rows that each further column would keep, its support, and whether some
    column fits before its end in all its rows.

    A row counts for a column only if `n_needed` more follow it.
    """
    counts = np.zeros((len(orders), places.shape[1]), np.int32)
    out = (counts, np.empty(len(orders), np.intp), np.empty(len(orders), bool))
    grain = 2_000_000 // (places.size + 1)
    run_chunks(_survey_orders, len(orders), places, orders, n_needed, *out, grain=grain)
    return out


@kernel
def _survey_orders(
    start: int,
    stop: int,
    halt: Array,
    places: Array,
    orders: Array,
    n_needed: int,
    counts: Array,
    supports: Array,
    has_room: Array,
) -> None:
    length, limit = orders.shape[1], np.int32(places.shape[1] - n_needed)
    # The rows of each prefix, which the next order reuses as far as it starts alike.
    rows, sizes = np.empty((length + 1, len(places)), np.uint32), np.empty(length + 1, np.intp)
    sizes[0] = len(places)
    for row in range(len(places)):
        rows[0, row] = row
    for at in range(start, stop):
        if halted(halt):
            return
        order, n_shared = orders[at], 0
        while at > start and n_shared < length and order[n_shared] == orders[at - 1, n_shared]:
            n_shared += 1
        for depth in range(n_shared, length):
            size = 0
            for row in rows[depth, : sizes[depth]]:
                rows[depth + 1, size] = row
                size += places[row, order[depth]] > _place_before(places, row, order, depth)
            sizes[depth + 1] = size
        members, tally = rows[length, : sizes[length]], counts[at]
        for row in members:
            last = np.int32(_place_before(places, row, order, length))
            for column in range(places.shape[1]):
                tally[column] += (last < places[row, column]) & (places[row, column] < limit)
        supports[at], has_room[at] = len(members), _has_room(places, members, order, tally)


@inline
def _place_before(places: Array, row: int, order: Array, slot: int) -> int:
    return places[row, order[slot - 1]] if slot else ABSENT


@inline
def _has_room(places: Array, members: Array, order: Array, tally: Array) -> bool:
    for column in range(places.shape[1]):
        for slot in range(0 if tally[column] else len(order)):
            fits = True
            for row in members:
                place = places[row, column]
                if not _place_before(places, row, order, slot) < place < places[row, order[slot]]:
                    fits = False
                    break
            if fits:
                return True
    return False
