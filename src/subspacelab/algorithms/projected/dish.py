"""DiSH."""

from typing import NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.estimator import Found
from ...core.jit import Array, implements
from ...core.parameters import Auto, fitted, integer, real
from ...core.quadratic import QuadraticEstimator
from ...core.table import Table
from ...engines import preferences as preferred
from ...engines.ordering import Pair, order_rows, separation
from ...engines.preferences import Preferences, cost_inside, cost_outside, n_shared
from ._dish_defaults import auto_eps, auto_min_samples
from ._dish_hierarchy import clusters_along
from ._dish_preferences import preferred_columns


class DiSH(QuadraticEstimator):
    """Finds axis-parallel clusters and their hierarchy, in which one may have several parents.

    Achtert, Böhm, Kriegel, Kröger, Müller-Gorman, Zimek, "Detection and Visualization of Subspace
    Cluster Hierarchies", DASFAA 2007. Neighbours are sought column by column, so irrelevant columns
    do little harm. `preferences_` has a flag for each row and column, and an `Ordering` records the
    walk. A parent does not hold its children's rows. Time is quadratic in the rows.

    The rows of a cluster must prefer exactly the same columns. "auto" looks for dense spots in
    single columns, so where only all columns together set the groups apart, as in time series, it
    finds nothing until `eps` is raised to cover a group's whole spread.

    Choices where the paper is open: preferences come from its best-first search. A step is never
    shorter than the whole pair to the `min_samples`-th nearest row. The row that opens a valley
    belongs to it. A cluster of fewer than `min_samples` rows is folded into the tightest larger
    one that contains it, or into the noise.

    Departure: a row does not prefer a column in which it has the background value, unless
    `ignore_background=False`.
    """

    family = "Density-based"

    eps: float | Auto = real(
        default="auto",
        auto=auto_eps,
        above=0,
        span=lambda model, table: auto_eps(model, table) * np.array([0.25, 6]),
        log=True,
        loosen="raise",
        symbol="ε",
        help='How far neighbours may differ in one column; "auto" fits the columns\' dense spots.',
    )
    min_samples: int | Auto = integer(
        default="auto",
        auto=auto_min_samples,
        at_least=1,
        span=lambda _model, table: (max(2, table.n_rows // 200), max(3, table.n_rows // 6)),
        log=True,
        loosen="lower",
        symbol="μ",
        help="Neighbours that a row has in all its preferred columns at once, and the least size "
        'of a cluster; "auto" is just above chance.',
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)

    eps_: float = fitted()
    min_samples_: int = fitted()
    preferences_: Array = fitted()

    def _find(self, table: Table) -> Found:
        allowed = preferred.is_foreground(table, table.points, self.ignore_background)
        min_samples = min(self.min_samples_, table.n_rows + 1)
        prefers = preferred_columns(table.points, allowed, self.eps_, min_samples)
        self.preferences_ = prefers

        rows = preferred.walking_order(table, prefers)
        max_cost = 4 * self.eps_ * self.eps_
        space = _DiSHSpace(preferred.preferences(table.points[rows], prefers[rows]), max_cost)
        ordering = order_rows(space, rows, min_samples)

        clusters = clusters_along(ordering, table.points, prefers, min_samples, max_cost)
        return Found(clusters, [ordering])


class _DiSHSpace(NamedTuple):
    subspaces: Preferences
    max_cost: float


@implements(separation, _DiSHSpace)
def _separation(space: _DiSHSpace, first: int, second: int, bound: Pair, scratch: Array) -> Pair:
    """The columns that are not preferred by both, plus one if one flat runs beside the other."""
    subspaces = space.subspaces
    n_common = n_shared(subspaces, first, second)
    level = subspaces.points.shape[1] - n_common
    if level > bound[0]:
        return level, 0.0
    cost = cost_outside(subspaces, first, second)
    if level == bound[0] and cost >= bound[1]:
        return level, cost
    n_fewer = min(n_shared(subspaces, first, first), n_shared(subspaces, second, second))
    is_apart = (
        n_common == n_fewer and cost_inside(subspaces, first, second, second) > space.max_cost
    )
    return level + is_apart, cost
