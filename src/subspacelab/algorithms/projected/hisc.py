"""HiSC."""

from typing import ClassVar, NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.estimator import Found
from ...core.jit import Array, implements
from ...core.parameters import Auto, fitted, real
from ...core.quadratic import QuadraticEstimator
from ...core.table import Table
from ...engines import preferences as preferred
from ...engines.metric import tiles_for
from ...engines.neighbourhoods import n_neighbors_parameter, of_size
from ...engines.ordering import Pair, min_cluster_size_parameter, order_rows, separation, valleys
from ...engines.preferences import Preferences, cost_inside, cost_outside, n_shared
from ...engines.radius import probe_rows


def _deviations(model: "HiSC", table: Table, n_neighbors: int, rows: Array) -> Array:
    around = of_size(tiles_for(table), n_neighbors, rows)
    return preferred.deviations(table, around, model.ignore_background)


def _probe_deviations(model: "HiSC", table: Table) -> Array:
    return _deviations(model, table, model.n_neighbors_, probe_rows(table))


def _auto_n_neighbors(model: "HiSC", table: Table) -> int:
    """Too few neighbours are tight in every column, and too many reach past their cluster."""
    rows = probe_rows(table)

    def n_unclear(size: int) -> int:
        variances = _deviations(model, table, size, rows)
        dividing = preferred.dividing_variance(variances[~np.isnan(variances)])
        return int(((variances > 0.6 * dividing) & (variances < dividing / 0.6)).sum())

    sizes = [max(2, round(factor * np.log(table.n_rows))) for factor in (2.5, 4, 6, 9)]
    return min(sorted({min(size, max(5, table.n_rows // 10)) for size in sizes}), key=n_unclear)


def _auto_max_offset(model: "HiSC", table: Table) -> float:
    """Over many preferred columns, even neighbours are further apart than one column allows."""
    variances = _probe_deviations(model, table)
    costs = variances.sum(axis=1, where=variances <= model.max_variance_)
    return np.sqrt(max(model.max_variance_, np.median(costs) * (1 + 1e-7)))


class HiSC(QuadraticEstimator):
    """Orders the rows so that axis-parallel lines show as valleys inside the planes they lie in.

    Achtert, Böhm, Kriegel, Kröger, Müller-Gorman, Zimek, "Finding Hierarchies of Subspace
    Clusters", PKDD 2006. Each row prefers the columns in which its nearest neighbours are tight;
    `preferences_` has a flag for each row and column. Neighbours are sought in all columns, so
    with more than about six irrelevant ones, use `DiSH`. The rows of a cluster must prefer the same
    columns, so where none is clearly tighter than the rest, as in time series, it finds little
    or nothing until `max_variance` is raised. Time is quadratic in the rows.

    The paper ends with the `Ordering`. Here its valleys are also clusters, at each level where one
    has `min_cluster_size` rows of that level. A parent holds its children's rows too. A cluster's
    columns are the tightest of those that most of its rows prefer.

    Departures: the paper's α bounds both a variance and the distance between parallel clusters.
    Here the second is `max_offset`, so that units do not matter. A row does not prefer a column in
    which it has the background value, unless `ignore_background=False`.
    """

    family = "Density-based"
    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_clustering": "In round blobs, no column is tighter than another.",
    }

    n_neighbors: int | Auto = n_neighbors_parameter(
        _auto_n_neighbors,
        "the size from 2.5 ln n to 9 ln n that parts tight from free columns most clearly",
        default="auto",
    )
    max_variance: float | Auto = preferred.max_variance_parameter(
        _probe_deviations, symbol="α", loosen="raise", default="auto"
    )
    max_offset: float | Auto = real(
        default="auto",
        auto=_auto_max_offset,
        settled_last=True,
        above=0,
        span=lambda model, table: _auto_max_offset(model, table) * np.array([0.3, 5]),
        log=True,
        loosen="raise",
        help="Rows further apart than this in their preferred columns are in parallel clusters; "
        '"auto" is the root of max_variance, or the usual distance of neighbours there if more.',
    )
    min_cluster_size: int | Auto = min_cluster_size_parameter(default="auto")
    ignore_background: bool = common.ignore_background_parameter(default=True)

    n_neighbors_: int = fitted()
    max_variance_: float = fitted()
    max_offset_: float = fitted()
    min_cluster_size_: int = fitted()
    preferences_: Array = fitted()

    def _find(self, table: Table) -> Found:
        deviations = _deviations(self, table, self.n_neighbors_, np.arange(table.n_rows))
        self.preferences_ = prefers = deviations <= self.max_variance_

        rows = preferred.walking_order(table, prefers)
        subspaces = preferred.preferences(table.points[rows], prefers[rows])
        ordering = order_rows(_HiSCSpace(subspaces, self.max_offset_ * self.max_offset_), rows)

        clusters = []
        own_levels = table.n_columns - prefers.sum(axis=1)
        for valley in valleys(ordering, own_levels, table.n_columns, self.min_cluster_size_):
            dims = _columns_of(table.points[valley.rows], prefers[valley.rows], valley.level)
            clusters.append(Cluster(valley.rows, dims, parents=valley.parents))
        return Found(clusters, [ordering])


def _columns_of(points: Array, prefers: Array, level: int) -> Array:
    """The tightest of the columns that most rows prefer; failing any, the most preferred one."""
    dims = preferred.majority_dims(prefers)
    if not len(dims):
        return prefers.sum(axis=0).argmax(keepdims=True)
    return dims[np.argsort(points[:, dims].var(axis=0), kind="stable")[: points.shape[1] - level]]


class _HiSCSpace(NamedTuple):
    subspaces: Preferences
    max_cost: float


@implements(separation, _HiSCSpace)
def _separation(space: _HiSCSpace, first: int, second: int, bound: Pair, scratch: Array) -> Pair:
    """The columns that are not preferred by both, plus one if the rows are in parallel flats."""
    subspaces = space.subspaces
    level = subspaces.points.shape[1] - n_shared(subspaces, first, second)
    if level > bound[0]:
        return level, 0.0
    cost = cost_outside(subspaces, first, second)
    if level == bound[0] and cost >= bound[1]:
        return level, cost
    is_apart = (
        cost_inside(subspaces, first, second, first) > space.max_cost
        or cost_inside(subspaces, second, first, second) > space.max_cost
    )
    return level + is_apart, cost
