"""k-means under other distances."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from ...core import common_parameters as common
from ...core.clustering import rows_by_label
from ...core.details import Centres
from ...core.estimator import Found
from ...core.jit import Array
from ...core.parameters import choice, fitted, real
from ...core.progress import report
from ...core.table import Table
from ...engines.assignment import Assigned
from ...engines.centres import assign_nearest, cluster_means, dense_rows, plus_plus, points_of
from ...engines.fractional import fractional_centre
from ...engines.metric import directions
from ._centre_model import CentreModel, Run, alternate, best_start, max_iter_parameter, refilled

_SAMPLE_ROWS = 5000
_SAMPLE_ROWS_PER_CLUSTER = 200


class KCentres(CentreModel):
    """k-means under the Manhattan, a fractional Lp or the cosine distance, each with its centre.

    Aggarwal, Hinneburg, Keim, "On the Surprising Behavior of Distance Metrics in High Dimensional
    Space", ICDT 2001, for the fractional distances; Dhillon, Modha, "Concept Decompositions for
    Large Sparse Text Data Using Clustering", Machine Learning 42, 2001, for the cosine.

    Each centre is the exact minimum of its cluster's cost, so no round raises `inertia_`:

    - "manhattan": the sum of absolute differences, and each column's median.
    - "fractional": the sum of their p-th powers, and each column's best value, found by search.
      Powers other than 0.5 take several times as long.
    - "cosine": one less the cosine, and the mean direction. Rows of zeros are 0 from each other
      and 1 from all others.
    - "euclidean": the sum of squares, and the mean, which is k-means.

    Starts are by k-means++ under the same cost. In a long table they run on a sample of 5,000 rows,
    or 200 for each cluster, and the best goes on with all rows. Sparse input stays sparse under
    "cosine" and "euclidean". With fewer distinct rows than `n_clusters`, there are fewer clusters.
    """

    title = "k-centres"

    metric: str = choice(
        *("manhattan", "fractional", "cosine", "euclidean"),
        default="manhattan",
        help="The distance from a row to a centre.",
    )
    p: float = real(
        default=0.5,
        above=0,
        at_most=1,
        span=(0.1, 1),
        help='The power under "fractional": the lower, the more a few close columns count.',
    )
    n_init: int = common.n_init_parameter(default=4)
    max_iter: int = max_iter_parameter(default=100)
    random_state: Any = common.random_state_parameter(default=None)

    _centres: Array = fitted()

    def _find(self, table: Table) -> Found:
        common.require_rows_for_clusters(self.n_clusters_, table)
        points, rng = self._points(table), common.make_rng(self.random_state)
        size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLUSTER * self.n_clusters_)
        is_long = table.n_rows > size
        sample = points[np.sort(rng.choice(table.n_rows, size, False))] if is_long else points
        run = best_start(partial(self._start, sample), rng, self.n_init)
        if is_long:
            report("refining on all rows")
            # A sample can lack rare rows; a repeated centre is empty, and so moves to them.
            run = self._settle_from(points, run.centres[np.arange(self.n_clusters_) % len(run[0])])
        clusters, self._centres = self._adopt(run)
        self.cluster_centers_ = shown = self._centres[:, : table.n_columns]
        if self.metric == "cosine":
            self.inertia_ /= 2
            labels = np.unique(run.labels, return_inverse=True)[1]
            shown = cluster_means(points_of(table), labels, shown)  # in the table's units
        return Found(clusters, [Centres(shown)])

    def predict(self, X: Any) -> Array:
        """The label of each row's nearest centre."""
        return assign_nearest(self._points(self._new_rows(X)), self._centres, self._power).labels

    @property
    def _power(self) -> float:
        return {"manhattan": 1.0, "fractional": self.p}.get(self.metric, 2.0)

    def _points(self, table: Table) -> Any:
        if self.metric == "cosine":
            return directions(points_of(table), spare_axis=True)
        return points_of(table) if self.metric == "euclidean" else table.points

    def _start(self, points: Any, rng: np.random.Generator) -> Run:
        seeds = plus_plus(points, self.n_clusters_, rng, self._power)
        return self._settle_from(points, dense_rows(points, seeds))

    def _settle_from(self, points: Any, centres: Array) -> Run:
        assign = partial(assign_nearest, points, power=self._power)
        return alternate(centres, assign, partial(self._update, points), self.max_iter)

    def _update(self, points: Any, centres: Array, assigned: Assigned) -> Array:
        if self._power == 2:
            moved = cluster_means(points, assigned.labels, centres)
            if self.metric == "cosine":  # directions that cancel out leave any centre as good
                moved = np.where(moved.any(axis=1, keepdims=True), normalize(moved), centres)
        else:
            moved = centres.copy()
            for label, rows in enumerate(rows_by_label(assigned.labels)):
                if len(rows):
                    moved[label] = _centre_of(points[rows], self._power)
        return refilled(moved, points, assigned)


def _centre_of(members: Array, power: float) -> Array:
    if power < 1:
        return fractional_centre(members, power)
    columns, size = np.array(members.T, order="C"), len(members)
    columns.sort()  # quicker than the selection in np.median
    return (columns[:, (size - 1) // 2] + columns[:, size // 2]) / 2
