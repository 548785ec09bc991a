"""Order-preserving submatrices, by a beam search over partial models."""

import numpy as np
from scipy.special import gammaln

from ...core import common_parameters as common
from ...core.estimator import Biclusterer, Found
from ...core.jit import Array, halted, inline, kernel
from ...core.parameters import Auto, fitted, integer
from ...core.progress import report
from ...core.table import Table
from ...core.threads import run_each, run_kernel
from ...engines.coding import BITS_PER_NAT, choice_bits
from ...engines.column_orders import (
    ABSENT,
    improve_order,
    order_cluster,
    row_places,
    significance_on,
    supporting_rows,
)
from ...engines.residue import informative_cells
from ._parameters import min_columns_parameter

_SEARCH_ROWS = 10_000
_LEVEL_CELLS = 5_000_000  # read in one step of the default beam
_LENGTH_STEPS = (0, 2, 5)  # beyond min_columns: the lengths that are searched, and then improved
_MIN_SIGNIFICANCE = 2


def _affordable_beam(table: Table) -> int:
    return _LEVEL_CELLS // (min(table.n_rows, _SEARCH_ROWS) * table.n_columns)


class OPSM(Biclusterer):
    """Finds orders of columns along which unexpectedly many rows rise.

    Ben-Dor, Chor, Karp, Yakhini, "Discovering Local Structure in Gene Expression Data: The
    Order-Preserving Submatrix Problem", Journal of Computational Biology 10(3-4), 2003. An order
    is built from both ends. Each partial model is scored by the estimated share of rows that
    follow it, and the best are extended. Only the ranks within each row matter, so the columns
    must be in one unit. A row with a tie or a missing cell among an order's columns does not
    support it. `significance` is minus log10 of the paper's bound.

    Refinements, which `as_published` turns off: the paper gives one order of each length. Here the
    best orders of three lengths gain and lose columns while that makes them more significant. The
    winner is kept if its bound is under 0.01, and the search is repeated on the other rows. It
    reads at most 10,000 rows, and in a wide table starts only from the likeliest lowest columns.
    """

    pattern = "Order-preserving: every row rises along one order of the columns. No threshold."
    allows_missing = True

    n_clusters: int | Auto = common.n_clusters_parameter(default="auto")
    min_columns: int = min_columns_parameter(default=3)
    max_columns: int | Auto = integer(
        default="auto",
        auto=lambda model, _table: max(model.min_columns, 10 if model.as_published else 50),
        at_least=2,
        span=lambda model, table: (model.min_columns, min(50, table.n_columns)),
        tunable=False,
        help='The most columns in a bicluster; "auto" is 50, or 10 if as_published.',
    )
    beam_width: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: np.clip(_affordable_beam(table), 5, 100),
        at_least=1,
        at_most=10_000,
        span=(1, 300),
        tunable=False,
        symbol="ℓ",
        help='Partial models kept at each step; "auto" is 100, or fewer on a large table.',
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)

    n_clusters_: int = fitted()
    max_columns_: int = fitted()
    beam_width_: int = fitted()

    def _find(self, table: Table) -> Found:
        if self.min_columns > self.max_columns_:
            raise ValueError(
                f"min_columns={self.min_columns} is more than max_columns={self.max_columns_}."
            )
        places = _stretched(row_places(informative_cells(table, self.ignore_background)))
        lengths = range(self.min_columns, min(self.max_columns_, table.n_columns) + 1)
        if self.as_published:
            width, n_starts = self.beam_width_, table.n_columns
            orders = run_each(lambda s: best_order(places, s, width, n_starts), lengths, "orders")
        else:
            orders = self._one_after_another(places, lengths, table)
        clusters = [
            order_cluster(table.points, rows, order, significance_on(places, order))
            for order in orders
            if order and len(rows := supporting_rows(places, order)) >= 2
        ]
        return Found(clusters)

    def _one_after_another(self, places: Array, lengths: range, table: Table) -> list[list[int]]:
        searched = sorted(
            {min(lengths[0] + step, lengths[-1]) for step in _LENGTH_STEPS if lengths}
        )
        n_starts = max(self.beam_width_, _affordable_beam(table))
        left = places[table.representative_rows(_SEARCH_ROWS)]

        def search(length: int) -> list[int]:
            order = best_order(left, length, self.beam_width_, n_starts)
            return order and improve_order(left, order, 2, lengths[0], lengths[-1])

        orders: list[list[int]] = []
        while len(orders) < self.n_clusters_ and len(left):
            report(f"bicluster {len(orders) + 1}", len(orders) / self.n_clusters_)
            found = [(significance_on(left, o), o) for o in run_each(search, searched[::-1]) if o]
            # Taking rows away can make an ordinary order look rare among the rest.
            found = [(min(score, significance_on(places, o)), o) for score, o in found]
            if not found or max(found)[0] < _MIN_SIGNIFICANCE:
                break
            orders.append(max(found)[1])
            left = np.delete(left, supporting_rows(left, orders[-1]), axis=0)
        return orders


def _stretched(places: Array) -> Array:
    """Spread the ranks of a row with missing cells over the range that a complete row has."""
    absent = places == ABSENT
    if not absent.any():
        return places
    n_present = np.maximum(places.shape[1] - absent.sum(axis=1, keepdims=True), 1)
    return np.where(absent, ABSENT, (places + 0.5) * places.shape[1] // n_present).astype(np.int32)


def best_order(places: Array, length: int, beam_width: int, n_starts: int) -> list[int]:
    """The complete model with most support that the beam reaches, or [] if none has any.

    A model lists its columns as they were fixed: lowest, highest, second lowest, and so on.
    """
    models = np.empty((1, 0), np.intp)
    for n_fixed in range(1, length + 1):
        ratios = likelihood_ratios(places.shape[1], length, n_fixed)
        width = n_starts if n_fixed == 1 else beam_width
        scores, parents, columns = run_kernel(_extend, places, models, ratios, width)
        kept = np.lexsort((columns, parents, -scores))[: np.count_nonzero(scores > -1)]
        models = np.column_stack([models[parents[kept]], columns[kept]])
        if not len(models):
            return []
    return [*models[0, ::2].tolist(), *models[0, 1::2][::-1].tolist()]


def likelihood_ratios(n_columns: int, length: int, n_fixed: int) -> Array:
    """For each gap, how much likelier a compatible row's ranks are in the pattern than outside."""
    n_open = length - n_fixed
    bits = choice_bits(n_open, np.arange(n_open, n_columns)) - choice_bits(length, n_columns)
    logs = bits / BITS_PER_NAT + gammaln(n_columns + 1) - gammaln(n_columns - n_fixed + 1)
    return np.concatenate([np.zeros(n_open), np.exp(np.minimum(logs, 200))])


@kernel
def pattern_share(gap_counts: Array, ratios: Array, n_rows: int) -> float:
    """The likeliest share of pattern rows. Where it is 0, the likelihood's slope there, -1 to 0."""
    excess, weights, size, n_others = np.empty(len(ratios)), np.empty(len(ratios)), 0, 1.0 * n_rows
    for gap in range(len(ratios)):
        if gap_counts[gap]:
            excess[size], weights[size] = ratios[gap] - 1, gap_counts[gap]
            n_others -= gap_counts[gap]
            size += 1
    low, high, share = 0.0, 1.0, 0.0
    for step in range(30):
        slope = -n_others / (1 - share)
        for at in range(size):
            slope += weights[at] * excess[at] / (1 + share * excess[at])
        if step == 0 and slope <= 0:
            return slope / n_rows
        low, high = (share, high) if slope > 0 else (low, share)
        share = (low + high) / 2
    return share


@inline
def _compatible_rows(places: Array, model: Array, found: Array) -> int:
    """List in `found` each row whose fixed columns rise, with the ranks that bound its gap."""
    size = 0
    for row in range(len(places)):
        low, high, rises = ABSENT, places.shape[1], True
        for at in range(len(model)):
            place = places[row, model[at]]
            rises &= (low < place) & (place < high)
            low, high = (low, place) if at % 2 else (place, high)
        found[size, 0], found[size, 1], found[size, 2] = row, low, high
        size += rises
    return size


@inline
def _gap(place: int, low: int, high: int, on_high_side: bool) -> np.uint64:
    """One more than the gap that is left once this place is fixed, or 0 if it does not fit."""
    return np.uint64(((place - low) if on_high_side else (high - place)) * (low < place < high))


@kernel
def _extend(
    halt: Array, places: Array, models: Array, ratios: Array, width: int
) -> tuple[Array, Array, Array]:
    """The best extensions by one column: their scores, their models' positions and the columns."""
    n_rows, n_columns = places.shape
    on_high_side = models.shape[1] % 2 == 1
    scores, parents, columns = np.empty(width), np.zeros(width, np.intp), np.zeros(width, np.intp)
    for slot in range(width):
        scores[slot] = -1.0
    found, gap_counts = np.empty((n_rows, 3), np.intp), np.zeros(n_columns + 1, np.intp)
    terms, sums, worst = np.zeros(n_columns + 1), np.empty(n_columns), 0
    for parent in range(len(models)):
        if halted(halt):
            break
        size = _compatible_rows(places, models[parent], found)
        # One sum at the share to beat tells which columns are worth solving for.
        share = max(scores[worst], 0.0)
        needed = n_rows * (1 + min(scores[worst], 0.0))
        for gap in range(n_columns):
            terms[gap + 1], sums[gap] = ratios[gap] / (share * ratios[gap] + 1 - share), 0.0
        for at in range(size):
            row, low, high = found[at, 0], found[at, 1], found[at, 2]
            for column in range(n_columns):
                sums[column] += terms[_gap(places[row, column], low, high, on_high_side)]
        for column in range(n_columns):
            if sums[column] <= needed * (1 - 1e-9) or halted(halt):
                continue
            for gap in range(n_columns + 1):
                gap_counts[gap] = 0
            for at in range(size):
                place = places[found[at, 0], column]
                gap_counts[_gap(place, found[at, 1], found[at, 2], on_high_side)] += 1
            score = pattern_share(gap_counts[1:], ratios, n_rows)
            if score > scores[worst]:
                scores[worst], parents[worst], columns[worst] = score, parent, column
                for slot in range(width):
                    worst = slot if scores[slot] < scores[worst] else worst
    return scores, parents, columns
