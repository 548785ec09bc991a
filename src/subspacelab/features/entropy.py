"""Ranking columns by the disorder that their removal leaves."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.estimator import BudgetError
from ..core.jit import Array
from ..core.parameters import choice, fitted, integer
from ..core.progress import report
from ..core.table import Table
from ..core.threads import run_each
from ._selector import Selector, unit_columns

_MAX_PAIRS = 50_000
_MAX_ROWS = 10_000
_MAX_CELLS = 50_000_000
_MAX_BACKWARD_COLUMNS = 300


class EntropyRanking(Selector):
    """Keeps the columns without which the distances between rows are most disordered.

    Dash, Liu, "Feature Selection for Clustering", PAKDD 2000; Dash, Liu, Yao, "Dimensionality
    Reduction of Unsupervised Data", ICTAI 1997, for the backward search.

    Columns are divided by their ranges. Two rows at distance D have the similarity
    S = 2 ** (-D / mean D), and the table's entropy is the sum of the binary entropies of S over
    pairs of rows. It is low when rows are either close or far apart. A column's score is the
    entropy without it, so a high score is important. Copies of a column cover for each other, and
    a column that is skewed or has few values looks structured.

    The mean distance is taken anew for each set of columns. Above 316 rows, 50,000 fixed random
    pairs stand for all. The paper finds the number of columns with k-means; the default here
    cuts the scores where they part best into a high and a low group.

    Attributes
    ----------
    scores_ : the entropy in bits without each column, by name; NaN for a constant.
    ranking_ : the names of the columns that vary, most important first.
    """

    n_features: int | None = integer(
        default=None,
        at_least=1,
        help="How many columns to keep; None keeps the group with high scores.",
    )
    search: str = choice(
        "once",
        "backward",
        default="once",
        help="Whether to rank by one set of scores, or to score again after each removal.",
    )

    scores_: pd.Series = fitted()
    ranking_: pd.Index = fitted()

    def _select(self, table: Table, varying: Array) -> Array:
        if self.search == "backward" and len(varying) > _MAX_BACKWARD_COLUMNS:
            raise BudgetError(
                f'search="backward" takes up to {_MAX_BACKWARD_COLUMNS} columns, and the table has '
                f'{len(varying):,}. Use search="once".'
            )
        pairs = _pairs(table, varying)
        scores = _entropies_without(pairs, np.arange(len(varying)), "scoring columns")
        order = _backward_order(pairs) if self.search == "backward" else _best_first(scores)
        self.scores_ = pd.Series(np.nan, table.column_names, name="entropy without it")
        self.scores_.iloc[varying] = scores
        self.ranking_ = table.column_names[varying[order]]
        count = self.n_features or _high_group_size(scores)
        return varying[order[:count]]


class _Pairs(NamedTuple):
    columns: Array
    firsts: Array
    seconds: Array

    def squared_gaps(self, dim: int) -> Array:
        return (self.columns[dim].take(self.firsts) - self.columns[dim].take(self.seconds)) ** 2


def _pairs(table: Table, dims: Array) -> _Pairs:
    size = max(500, min(_MAX_ROWS, _MAX_CELLS // table.n_columns))
    columns = unit_columns(table, table.representative_rows(size), dims)
    n_rows = columns.shape[1]
    if n_rows * (n_rows - 1) // 2 <= _MAX_PAIRS:
        return _Pairs(columns, *np.triu_indices(n_rows, 1))
    # Each row is in equally many pairs, whatever the order of the rows.
    rng = np.random.default_rng(0)
    ring = rng.permutation(np.argsort(rng.normal(size=len(dims)) @ columns))
    steps, starts = np.divmod(np.arange(_MAX_PAIRS), n_rows)
    return _Pairs(columns, ring[starts], ring[(starts + steps + 1) % n_rows])


def _entropies_without(pairs: _Pairs, dims: Array, stage: str | None = None) -> Array:
    squares = np.zeros(len(pairs.firsts))
    for position, dim in enumerate(dims):
        if stage:
            report("measuring distances", position / len(dims))
        squares += pairs.squared_gaps(dim)
    return np.array(run_each(partial(_entropy_without, pairs, squares), dims.tolist(), stage))


def _entropy_without(pairs: _Pairs, squares: Array, dim: int) -> float:
    distances = np.sqrt(np.maximum(squares - pairs.squared_gaps(dim), 0))
    ratios = distances / (distances.mean() or 1)
    alike = np.exp2(-ratios)
    unlike = np.maximum(1 - alike, 1e-300)
    return float((alike * ratios - unlike * np.log2(unlike)).sum())


def _best_first(scores: Array) -> Array:
    return np.argsort(-scores, kind="stable")


def _backward_order(pairs: _Pairs) -> Array:
    order = np.arange(len(pairs.columns))
    for n_left in range(len(order), 1, -1):
        report("removing columns", 1 - (n_left / len(order)) ** 2)
        left = np.sort(order[:n_left])
        order[:n_left] = left[_best_first(_entropies_without(pairs, left))]
    return order


def _high_group_size(scores: Array) -> int:
    """The cut with the greatest variance between the two groups; no cut if all are alike."""
    if np.ptp(scores) <= 1e-12 * scores.max():
        return len(scores)
    sums = np.cumsum(np.sort(scores - scores.mean())[::-1])[:-1]
    sizes = np.arange(1, len(scores))
    return int(sizes[np.argmax(sums**2 / (sizes * (len(scores) - sizes)))])
