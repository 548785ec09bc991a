"""PROCLUS."""

from typing import Any, NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.details import Centres
from ...core.estimator import Estimator, Found
from ...core.jit import Array, read_only
from ...core.parameters import Auto, fitted, flag, integer, real
from ...core.rules import Boxes
from ...core.steps import MedoidTrace, MedoidTrial
from ...core.table import Table
from ...core.threads import run_each, run_kernel
from ...engines.assignment import Assigned
from ...engines.medoids import choose_columns, cluster_spreads, judge, labels_and_bounds
from ...engines.segmental import assign_segmental, farthest_first

_DRAWN_PER_CLUSTER = 30
_POOL_PER_CLUSTER = 10
_SEARCH_ROWS_PER_CLUSTER = 200
_MIN_SEARCH_ROWS = 1000
_REFINED_PER_SEARCHED = 10
_REACH_IN_MEDIANS = 4
_PILOT_PATIENCE = 3
_CLEARLY = 1.1
_FLOOR = 0.1  # of a column's spread, so that equal values are not infinitely likely


class _Trial(NamedTuple):
    """A set of medoids with its columns, as judged on the search's rows."""

    cost: float
    medoids: Array
    subspaces: Array
    assigned: Assigned


class _Search:
    """The phases that choose medoids, on a sample of the rows."""

    def __init__(self, model: "PROCLUS", table: Table, n_dims: float, rng: Any) -> None:
        self.model, self.n_dims, self.patience = model, n_dims, model.patience
        size = max(_MIN_SEARCH_ROWS, _SEARCH_ROWS_PER_CLUSTER * model.n_clusters_)
        self.rows = rng.choice(table.n_rows, min(size, table.n_rows), replace=False)
        self.points = table.take(self.rows)
        self.skipped = table.skipped_values(model.ignore_background)

    def best(self, rng: np.random.Generator, n_init: int) -> tuple[_Trial, MedoidTrace]:
        climbs = run_each(self._climb, rng.spawn(n_init), "restarts")
        return min(climbs, key=lambda climb: climb[0].cost)

    def _pool(self, rng: np.random.Generator) -> Array:
        """Phase 1: well-separated candidates from a random draw."""
        k = self.model.n_clusters_
        shuffled = rng.permutation(len(self.points))
        for drawn in (shuffled[: _DRAWN_PER_CLUSTER * k], shuffled):
            points = read_only(self.points[drawn])
            pool = drawn[run_kernel(farthest_first, points, _POOL_PER_CLUSTER * k)]
            if len(pool) >= k:  # duplicates can leave a small draw short
                break
        return pool

    def _climb(self, rng: np.random.Generator) -> tuple[_Trial, MedoidTrace]:
        """Phase 2: replace the best set's bad medoids until that stops helping."""
        pool = self._pool(rng)
        best = self._evaluate(rng.permutation(pool)[: self.model.n_clusters_])
        log = [MedoidTrial(self.rows[best.medoids], best.subspaces, best.cost, True)]
        fruitless = 0
        while fruitless < self.patience:
            sizes = np.bincount(best.assigned.labels, minlength=len(best.medoids))
            is_bad = sizes < self.model.min_deviation * sizes.mean()
            # The smallest cluster may be a true one, so the refined search tries others too.
            in_turn = 0 if self.model.as_published else fruitless % len(sizes)
            is_bad[sizes.argsort(kind="stable")[in_turn]] = True
            spare = rng.permutation(pool[(pool[:, None] != best.medoids).all(axis=1)])
            replaced = np.flatnonzero(is_bad)[: len(spare)]
            medoids = best.medoids.copy()
            medoids[replaced] = spare[: len(replaced)]
            trial = self._evaluate(medoids)
            fruitless = 0 if trial.cost < 0.99 * best.cost else fruitless + 1
            is_better = bool(trial.cost < best.cost * (1 - 1e-9))
            log.append(
                MedoidTrial(self.rows[trial.medoids], trial.subspaces, trial.cost, is_better)
            )
            best = trial if is_better else best
        return best, MedoidTrace(tuple(log))

    def _evaluate(self, medoids: Array) -> _Trial:
        terms = self.skipped, round(self.n_dims * len(medoids)), 1 if self.model.as_published else 3
        cost, subspaces, *assigned = run_kernel(judge, self.points, medoids, *terms)
        return _Trial(cost, medoids, subspaces, Assigned(*assigned))

    def subspaces(self, points: Array, labels: Array, centres: Array) -> Array:
        spreads = cluster_spreads(points, labels, centres)
        return choose_columns(spreads, centres, self.skipped, round(self.n_dims * len(centres)))


def _auto_n_dims(model: "PROCLUS", table: Table) -> float:
    """The mean number of columns in which a pilot run's clusters have under half the spread.

    Groups may instead differ a little in most columns. So all columns are used if a pilot's
    clusters in those are clearly the likelier.
    """
    if table.n_columns <= 2 or model.n_clusters_ > table.n_rows:
        return 2
    rng, few = common.make_rng(model.random_state), min(max(table.n_columns // 4, 2), 4)
    search = _Search(model, table, few, rng)
    in_few = search.best(rng, 4)[0].assigned
    count = max(2.0, _tight_columns(search, in_few))

    def likelihood(n_dims: float) -> float:
        search.n_dims, search.patience = n_dims, min(model.patience, _PILOT_PATIENCE)
        return _likelihood(search, search.best(rng, 2)[0].assigned.labels)

    in_all = likelihood(table.n_columns) / _CLEARLY
    is_diffuse = in_all > _likelihood(search, in_few.labels) and in_all > likelihood(count)
    return table.n_columns if is_diffuse else count


def _likelihood(search: _Search, labels: Array) -> float:
    """The log likelihood that the clusters gain in the columns where that is beyond chance."""
    overall, total = _spreads(search.points), 0.0
    varies = overall > 0
    for rows in filter(len, rows_by_label(labels)):
        ratios = _spreads(search.points[rows])[varies] / overall[varies]
        gains = -len(rows) * np.log((ratios + _FLOOR) / (1 + _FLOOR))
        total += np.maximum(gains - np.log(search.points.size), 0).sum()
    return round(total, 6)


def _spreads(points: Array) -> Array:
    offsets = points - points[0]  # so that a constant column has no spread, even by rounding
    return np.abs(offsets - offsets.mean(axis=0)).mean(axis=0)


def _tight_columns(search: _Search, assigned: Assigned) -> float:
    (labels, distances), overall = assigned, _spreads(search.points)
    counts = []
    for rows in filter(len, rows_by_label(labels)):
        inner = search.points[rows[distances[rows] <= np.median(distances[rows]) * (1 + 1e-9)]]
        middle = np.median(inner, axis=0)
        is_tight = np.abs(inner - middle).mean(axis=0) < overall / 2
        counts.append(np.sum(is_tight & (middle != search.skipped)))
    return float(np.mean(counts))


class PROCLUS(Estimator):
    """Partitions the rows around k medoids, each with its own columns, and sets outliers aside.

    Aggarwal, Procopiuc, Wolf, Yu, Park, "Fast Algorithms for Projected Clustering", SIGMOD 1999.
    Columns should be on comparable scales. Localities are Manhattan balls. The medoids are sought
    on a sample of 200 rows a cluster (at least 1,000), and all rows are assigned at the end. A
    medoid that ends with no rows gives no cluster. One row is a poor centre for sparse counts,
    which suit `EWKM` and `LAC`.

    Refinements, which `as_published` turns off: each set of medoids is recentred and has its
    columns chosen again before it is judged; every medoid takes a turn at being replaced; the
    final columns are chosen on ten times the sample, not on all rows; and a medoid reaches four
    times its cluster's median distance. The paper's reach, the distance to the nearest other
    medoid, lets most noise through.
    """

    family = "Projected"

    n_clusters: int | Auto = common.n_clusters_parameter(default="auto")
    n_dims: float | Auto = real(
        default="auto",
        auto=_auto_n_dims,
        at_least=2,
        span=lambda model, table: (2, min(table.n_columns, max(20, 2 * model.n_dims_))),
        symbol="l",
        help='The mean number of columns of a cluster; "auto" counts them in a pilot run, and '
        "takes all if groups differ a little in most.",
    )
    outliers: bool = flag(default=True, help="Whether rows beyond every medoid's reach are noise.")
    min_deviation: float = real(
        default=0.1,
        at_least=0,
        at_most=1,
        span=(0, 0.5),
        tunable=False,
        help="A medoid is replaced if its cluster is under this share of the mean size.",
    )
    patience: int = integer(
        default=10,
        at_least=0,
        at_most=1000,
        span=(0, 50),
        tunable=False,
        help="Fruitless replacements after which a start ends.",
    )
    n_init: int = common.n_init_parameter(default=4)
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    n_clusters_: int = fitted()
    n_dims_: float = fitted()
    medoid_indices_: Array = fitted()
    cluster_centers_: Array = fitted()
    subspaces_: Array = fitted()
    reaches_: Array = fitted()

    def _find(self, table: Table) -> Found:
        common.require_rows_for_clusters(self.n_clusters_, table)
        if self.n_dims_ > max(2, table.n_columns):
            raise ValueError(
                f"n_dims={self.n_dims_:g} is more than the table's {table.n_columns} columns."
            )
        rng = common.make_rng(self.random_state)
        search = _Search(self, table, self.n_dims_, rng)
        best, trace = search.best(rng, self.n_init)

        # Phase 3: the best clusters take the place of the localities.
        n_sampled, centres = _REFINED_PER_SEARCHED * len(search.rows), search.points[best.medoids]
        if self.as_published or n_sampled >= table.n_rows:
            points = table.points
        else:
            points = table.take(rng.integers(table.n_rows, size=n_sampled))
        reaches = None if self.as_published else self._reaches(search, centres, best.subspaces)
        labels = assign_segmental(points, centres, best.subspaces, reaches).labels
        subspaces = search.subspaces(points, labels, centres)
        reaches = self._reaches(search, centres, subspaces)
        labels, bounds = labels_and_bounds(table.values, centres, subspaces, reaches)
        members = rows_by_label(labels)

        used = [label for label, rows in enumerate(members) if len(rows)]
        self.medoid_indices_ = search.rows[best.medoids[used]]
        self.cluster_centers_, self.subspaces_ = centres[used], subspaces[used]
        self.reaches_ = reaches[used]
        clusters = [
            Cluster(members[label], subspaces[label], definition=Boxes((bounds[label],)))
            for label in used
        ]
        return Found(clusters, [Centres(self.cluster_centers_, self.medoid_indices_), trace])

    def _reaches(self, search: _Search, centres: Array, subspaces: Array) -> Array:
        reaches = np.full(len(centres), np.inf)
        if not self.outliers:
            return reaches
        if self.as_published:
            for label, dims in enumerate(subspaces):
                gaps = np.abs(np.delete(centres, label, axis=0) - centres[label])[:, dims]
                reaches[label] = gaps.mean(axis=1).min(initial=np.inf)
            return reaches
        labels, distances = assign_segmental(search.points, centres, subspaces)
        for label, rows in enumerate(rows_by_label(labels, len(centres))):
            reaches[label] = _REACH_IN_MEDIANS * np.median(distances[rows]) if len(rows) else 0
        # Mostly identical rows give no scale of their own.
        return np.where(reaches > 0, reaches, reaches.max() or np.inf) * (1 + 1e-9)

    def predict(self, X: Any) -> Array:
        """The label of each row's nearest medoid, or -1 for an outlier."""
        points = self._new_rows(X).values
        return assign_segmental(
            points, self.cluster_centers_, self.subspaces_, self.reaches_
        ).labels
