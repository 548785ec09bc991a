"""K-hubs, HPC and HPKM: the three algorithms of one paper, which differ only in their update."""

from functools import partial
from typing import Any

import numpy as np

from ...core import common_parameters as common
from ...core.clustering import rows_by_label
from ...core.details import Centres
from ...core.estimator import Found
from ...core.jit import Array
from ...core.parameters import Auto, choice, fitted, integer
from ...core.progress import checkpoint
from ...core.table import Table
from ...engines.assignment import Assigned
from ...engines.centres import assign_nearest, cluster_means, costs_from, plus_plus_by
from ...engines.metric import directions
from ...engines.nearest import require_rows_for_neighbours
from ...engines.occurrence import count_occurrences, count_occurrences_in_matrix
from ._centre_model import CentreModel, Run, alternate, best_start, max_iter_parameter, refilled
from ._metric import distance_matrix, metric_parameter, tagged_for


class _Space:
    """A table's rows under a metric. `points` are coordinates, or else distances to other rows."""

    def __init__(self, table: Table, metric: str) -> None:
        self.is_matrix, self.power = metric == "precomputed", 1 if metric == "manhattan" else 2
        self.points = table.points
        if metric == "cosine":
            self.points = directions(table.points, spare_axis=True)

    def occurrences(self, n_neighbors: int, rows: Array | None = None) -> Array:
        """The k-occurrences among `rows` alone, with k lowered to fit them, or among all."""
        points = self.points
        if rows is not None:
            points = points[np.ix_(rows, rows)] if self.is_matrix else points[rows]
        n_neighbors = min(n_neighbors, len(points) - 1)
        if not n_neighbors:
            return np.zeros(1, np.intp)
        if self.is_matrix:
            return count_occurrences_in_matrix(points, n_neighbors)
        return count_occurrences(points, n_neighbors, self.power == 1)

    def seeds(self, count: int, rng: np.random.Generator) -> Array:
        return plus_plus_by(self._costs_from, len(self.points), count, rng)

    def assign(self, hubs: Array) -> Assigned:
        if not self.is_matrix:
            return assign_nearest(self.points, self.points[hubs], self.power)
        costs = self._costs_from(hubs)
        return Assigned(costs.argmin(axis=0), costs.min(axis=0))

    def _costs_from(self, rows: Array) -> Array:
        if self.is_matrix:
            return self.points[:, rows].T ** 2
        return costs_from(self.points, self.points[rows], self.power)


def draw_member(counts: Array, rng: np.random.Generator) -> int:
    """A position, with a chance in proportion to its squared count; any, if all are zero."""
    running = np.cumsum(counts**2 if counts.any() else np.ones(len(counts)))
    return int(np.searchsorted(running, rng.random() * running[-1], side="right"))


def _n_random_rounds_parameter(*, default: int) -> Any:
    return integer(
        default=default,
        at_least=1,
        at_most=200,
        span=(1, 50),
        symbol="N_prob",
        help="The round from which no centre is drawn at random any more.",
    )


class _HubModel(CentreModel):
    n_neighbors: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: max(1, min(10, table.n_rows - 1)),
        at_least=1,
        span=lambda _model, table: (1, min(100, table.n_rows - 1)),
        log=True,
        symbol="k",
        help='The length of the neighbour lists in which hubs occur; "auto" is 10.',
    )
    scope: str = choice(
        "global",
        "local",
        default="global",
        help="Whether occurrences are counted once in the table, or each round in each cluster.",
    )
    n_init: int = common.n_init_parameter(default=10)
    max_iter: int = max_iter_parameter(default=100)
    random_state: Any = common.random_state_parameter(default=None)

    n_neighbors_: int = fitted()
    k_occurrences_: Array = fitted()

    def _best_run(self, table: Table, space: _Space) -> Run:
        common.require_rows_for_clusters(self.n_clusters_, table)
        if table.n_rows > 1:
            require_rows_for_neighbours(self.n_neighbors_, table.n_rows)
        self.k_occurrences_ = space.occurrences(self.n_neighbors_)
        rng = common.make_rng(self.random_state)
        return best_start(partial(self._start, space), rng, self.n_init)

    def _start(self, space: _Space, rng: np.random.Generator) -> Run:
        raise NotImplementedError

    def _counts(self, space: _Space, rows: Array) -> Array:
        if self.scope == "local":
            return space.occurrences(self.n_neighbors_, rows)
        return self.k_occurrences_[rows]

    def _draws(
        self, space: _Space, labels: Array, certainty: float, rng: np.random.Generator
    ) -> tuple[list[int], list[int]]:
        """The clusters that leave this round's centre to chance, and the rows that they draw."""
        checkpoint()
        members = rows_by_label(labels)
        drawing = [at for at, rows in enumerate(members) if len(rows) and rng.random() >= certainty]
        drawn = [members[at][draw_member(self._counts(space, members[at]), rng)] for at in drawing]
        return drawing, drawn


class _RowCentred(_HubModel):
    """Base of the two methods whose centres are always rows, and so need only distances."""

    metric: str = metric_parameter(default="euclidean")

    hub_indices_: Array = fitted()
    _centres: Array = fitted()

    def _find(self, table: Table) -> Found:
        space = _Space(table, self.metric)
        if space.is_matrix:
            distance_matrix(table)
        clusters, self.hub_indices_ = self._adopt(self._best_run(table, space))
        self._centres = space.points[self.hub_indices_]
        self.cluster_centers_ = table.points[self.hub_indices_]
        self.inertia_ /= 2 if self.metric == "cosine" else 1
        return Found(clusters, [Centres(self.cluster_centers_, self.hub_indices_)])

    def predict(self, X: Any) -> Array:
        """The label of each row's nearest hub; "precomputed" takes distances to the fitted rows."""
        space = _Space(self._new_rows(X), self.metric)
        if space.is_matrix:
            return space.assign(self.hub_indices_).labels
        return assign_nearest(space.points, self._centres, space.power).labels

    def _climb(self, space: _Space, hubs: Array) -> Run:
        return alternate(hubs, space.assign, partial(self._strongest, space), self.max_iter)

    def _strongest(self, space: _Space, hubs: Array, assigned: Assigned) -> Array:
        """Each cluster's member with the most occurrences; of equals, the nearest to its hub."""
        hubs = hubs.copy()
        for label, rows in enumerate(rows_by_label(assigned.labels)):
            if len(rows):
                counts = self._counts(space, rows)
                equals = rows[counts == counts.max()]
                if hubs[label] not in equals:
                    hubs[label] = equals[assigned.distances[equals].argmin()]
        return hubs

    def __sklearn_tags__(self) -> Any:
        return tagged_for(self.metric, super().__sklearn_tags__())


class KHubs(_RowCentred):
    """Partitions the rows around hubs: the rows that most often are among others' nearest.

    Tomašev, Radovanović, Mladenić, Ivanović, "The Role of Hubness in Clustering High-Dimensional
    Data", IEEE TKDE 26(3), 2014. In many columns, hubs lie near the middles of clusters; in few,
    they do not, and k-means does better. Each round assigns the rows to their nearest centres, and
    makes each cluster's strongest hub its centre. `hub_indices_` are those rows, and
    `k_occurrences_` the counts in the whole table.

    Choices: starts are by k-means++, and the one with the least `inertia_` wins: the sum of squared
    distances, or of plain ones under "manhattan" and "cosine". A centre stays on a tie. Rows tied
    for a place in a neighbour list get equal chances. Under "local" the centres can go round in a
    cycle, which ends the start.
    """

    title = "K-hubs"

    def _start(self, space: _Space, rng: np.random.Generator) -> Run:
        return self._climb(space, space.seeds(self.n_clusters_, rng))


class HPC(_RowCentred):
    """Hubness-proportional clustering: K-hubs, after rounds that draw the centres at random.

    Tomašev, Radovanović, Mladenić, Ivanović, "The Role of Hubness in Clustering High-Dimensional
    Data", IEEE TKDE 26(3), 2014. In round t, a cluster takes its strongest hub with probability
    t / `n_random_rounds`, and otherwise draws a member in proportion to its squared k-occurrence.
    This lets it leave a poor start.

    Choices are those of `KHubs`. The random rounds always run to their end and do not count towards
    `max_iter`. A start's result is its last state, not the best that it passed through.
    """

    n_random_rounds: int = _n_random_rounds_parameter(default=20)

    def _start(self, space: _Space, rng: np.random.Generator) -> Run:
        hubs = space.seeds(self.n_clusters_, rng)
        for step in range(1, self.n_random_rounds):
            assigned = space.assign(hubs)
            hubs = self._strongest(space, hubs, assigned)
            drawing, drawn = self._draws(space, assigned.labels, step / self.n_random_rounds, rng)
            hubs[drawing] = drawn
        return self._climb(space, hubs)


class HPKM(_HubModel):
    """Hubness-proportional k-means: k-means, after rounds that draw hubs as centres.

    Tomašev, Radovanović, Mladenić, Ivanović, "The Role of Hubness in Clustering High-Dimensional
    Data", IEEE TKDE 26(3), 2014. In round t, a cluster takes its mean with probability
    t / `n_random_rounds`, and otherwise draws a member in proportion to its squared k-occurrence.
    Distances are Euclidean.

    Choices: starts are by k-means++, and the one with the least sum of squares wins. The random
    rounds always run to their end and do not count towards `max_iter`. An empty cluster restarts
    at the row that fits worst.
    """

    n_random_rounds: int = _n_random_rounds_parameter(default=20)

    def _find(self, table: Table) -> Found:
        run = self._best_run(table, _Space(table, "euclidean"))
        clusters, self.cluster_centers_ = self._adopt(run)
        return Found(clusters, [Centres(self.cluster_centers_)])

    def predict(self, X: Any) -> Array:
        """The label of each row's nearest mean."""
        return assign_nearest(self._new_rows(X).points, self.cluster_centers_).labels

    def _start(self, space: _Space, rng: np.random.Generator) -> Run:
        points = space.points

        def means(centres: Array, assigned: Assigned) -> Array:
            return refilled(cluster_means(points, assigned.labels, centres), points, assigned)

        centres = points[space.seeds(self.n_clusters_, rng)]
        for step in range(1, self.n_random_rounds):
            assigned = assign_nearest(points, centres)
            centres = means(centres, assigned)
            drawing, drawn = self._draws(space, assigned.labels, step / self.n_random_rounds, rng)
            centres[drawing] = points[drawn]
        return alternate(centres, partial(assign_nearest, points), means, self.max_iter)
