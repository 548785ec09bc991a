"""How far a table's distances are from being all alike."""

from numbers import Real
from typing import Any

import numpy as np

from ..core.jit import Array
from ..core.parameters import check_count
from ..core.progress import report
from ..core.table import Table
from ..engines.centres import costs_from, dense_rows, points_of

N_QUERIES = 200
_BLOCK_CELLS = 4_000_000
_LEAST_P = 0.01


def relative_contrast(X: Any, p: float = 2, *, queries: Any = N_QUERIES) -> float:
    """How much farther a row's farthest row is than its nearest: (max - min) / min.

    Beyer, Goldstein, Ramakrishnan, Shaft, "When Is 'Nearest Neighbor' Meaningful?", ICDT 1999.
    This is the median of `relative_contrasts`. It falls towards 0 as independent columns are added.
    It grows with the number of rows, so compare tables of equal length.
    """
    return float(np.median(relative_contrasts(X, p, queries=queries)))


def relative_contrasts(X: Any, p: float = 2, *, queries: Any = N_QUERIES) -> Array:
    """The relative contrast of each query, under the Lp distance.

    `p` may be fractional, or `np.inf`. `queries` is a table of points, or how many of the table's
    own rows to ask from. The query itself and its exact copies are left out.
    """
    nearest, farthest, _, _ = _distance_summaries(Table.of(X), p, queries)
    return np.divide(farthest, nearest, out=np.ones(len(nearest)), where=nearest > 0) - 1


def distance_concentration(X: Any, p: float = 2, *, queries: Any = N_QUERIES) -> float:
    """The standard deviation of the Lp distances between distinct rows, over their mean.

    Near 0, all distances are alike. Unlike the relative contrast, it does not depend on the number
    of rows. `p` and `queries` are as in `relative_contrasts`.
    """
    _, _, means, variances = _distance_summaries(Table.of(X), p, queries)
    if not means.any():
        return 0.0
    means, variances = means / means.max(), variances * (means / means.max()) ** 2
    return float(np.sqrt(variances.mean() + means.var()) / means.mean())


def _distance_summaries(table: Table, p: float, queries: Any) -> Array:
    """For each query: the least, greatest and mean distance, and the variance over the mean²."""
    if isinstance(p, bool) or not isinstance(p, Real) or not float(p) >= _LEAST_P:
        raise ValueError(f"p={p!r}: it must be a number of at least {_LEAST_P}, or np.inf.")
    points = table.points if np.isinf(p) else points_of(table)
    asking = _query_points(table, queries)
    if 2 < p < np.inf:  # so that no power overflows; a power of two rounds nothing
        widest = np.ptp(np.vstack([table.low, table.high, asking]), axis=0).max()
        points, asking = (part * 0.5 ** np.frexp(widest)[1] for part in (points, asking))
    step = max(1, _BLOCK_CELLS // table.n_rows)
    summaries = []
    for start in range(0, len(asking), step):
        report("measuring distances", start / len(asking))
        costs = costs_from(points, asking[start : start + step], p)
        if p < 1:  # the root of a sum of many terms would overflow
            costs /= table.n_columns
        summaries += [_summary(line[line > 0] ** (1 / p or 1)) for line in costs]
    return np.transpose(summaries)


def _summary(distances: Array) -> tuple[float, ...]:
    if not distances.any():
        return 0.0, 0.0, 0.0, 0.0
    mean = distances.mean()
    return distances.min(), distances.max(), mean, (distances / mean).var()


def _query_points(table: Table, queries: Any) -> Array:
    if np.ndim(queries) == 0:
        check_count("queries", queries)
        return dense_rows(points_of(table), table.representative_rows(queries))
    asking = Table.of(queries)
    if asking.n_columns != table.n_columns:
        raise ValueError(
            f"The queries have {asking.n_columns} columns, and the table has {table.n_columns}."
        )
    return asking.points
