"""What the relatives of k-means share: alternating steps, restarts, and the fitted model."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.estimator import Estimator
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer
from ...core.progress import checkpoint
from ...core.threads import run_each
from ...engines.assignment import Assigned
from ...engines.centres import dense_rows


class Run(NamedTuple):
    centres: Array
    labels: Array
    cost: float
    n_iter: int


def max_iter_parameter(*, default: int = 100) -> Any:
    return integer(
        default=default,
        at_least=1,
        tunable=False,
        help="The most rounds that one start takes to settle.",
    )


def alternate(
    centres: Array,
    assign: Callable[[Array], Assigned],
    update: Callable[[Array, Assigned], Array],
    max_iter: int,
) -> Run:
    """Assign the rows and move the centres, until these are where they have been before."""
    assigned, seen = assign(centres), {hash(centres.tobytes())}
    for n_iter in range(1, max_iter + 1):
        checkpoint()
        moved = update(centres, assigned)
        if (key := hash(moved.tobytes())) in seen:
            return Run(centres, assigned.labels, assigned.distances.sum(), n_iter)
        seen.add(key)
        centres, assigned = moved, assign(moved)
    return Run(centres, assigned.labels, assigned.distances.sum(), max_iter)


def refilled(centres: Array, points: Any, assigned: Assigned) -> Array:
    """The centres, with the first that has no rows moved onto the row that fits worst."""
    empty = np.flatnonzero(np.bincount(assigned.labels, minlength=len(centres)) == 0)
    if len(empty) and assigned.distances.any():
        centres[empty[:1]] = dense_rows(points, [assigned.distances.argmax()])
    return centres


class CentreModel(Estimator):
    """Base of the methods that partition the rows around centres, in all columns."""

    family = "Full space"

    n_clusters: int | Auto = common.n_clusters_parameter(default="auto")

    n_clusters_: int = fitted()
    cluster_centers_: Array = fitted()
    inertia_: float = fitted()
    n_iter_: int = fitted()

    def _adopt(self, run: Run) -> tuple[list[Cluster], Array]:
        """Keep a run's figures, and return its clusters with their centres."""
        self.inertia_, self.n_iter_ = float(run.cost), run.n_iter
        clusters = [Cluster(rows) for rows in rows_by_label(run.labels) if len(rows)]
        return clusters, run.centres[np.flatnonzero(np.bincount(run.labels))]


def best_start(
    start: Callable[[np.random.Generator], Run], rng: np.random.Generator, n_init: int
) -> Run:
    """The run of the least cost. Rounding, which varies with the units, settles no tie."""
    streams = rng.spawn(n_init)
    if n_init == 1:  # leaves the threads to the steps
        return start(streams[0])
    runs = run_each(start, streams, "starts")
    least = min(run.cost for run in runs)
    return next(run for run in runs if run.cost <= least * (1 + 1e-9))
