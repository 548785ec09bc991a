"""What EWKM and LAC share: k-means in which each cluster weights the columns by their tightness."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import special

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.details import Centres
from ...core.estimator import Estimator, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import checkpoint, report
from ...core.table import Table
from ...core.threads import run_each
from ...engines.assignment import Weighted, assign_weighted
from ...engines.centres import dense_rows, plus_plus, points_of
from ._weights import mostly_background, weights_from

_SAMPLED_PER_CLUSTER = 400
_MIN_SAMPLE = 2000
_SURPLUSES = (2, 1, 3)  # centres for each cluster wanted, start by start
_UNWEIGHTED_ROUNDS, _PILOT_ROUNDS = 3, 10
_FLOOR_IN_BANDWIDTHS = 0.1
_RELEVANT_WEIGHT = 0.25  # of the cluster's greatest
_BANDWIDTH_IN_VARIANCES = 0.25


class State(NamedTuple):
    centres: Array
    weights: Array


Round = Callable[[Any, State, Weighted], State]


class _Run(NamedTuple):
    state: State
    assigned: Weighted
    n_iter: int


def auto_bandwidth(table: Table) -> float:
    """A quarter of the variance of a typical column, where each counts by its variance."""
    points, ones = points_of(table), np.ones((1, table.n_columns))
    about_first = assign_weighted(points, dense_rows(points, [0]), ones)
    variances = about_first.variances[0]
    if not variances.any():
        return 1.0
    return _BANDWIDTH_IN_VARIANCES * float(
        np.average(variances, weights=variances / variances.max())
    )


class _Groups(NamedTuple):
    sizes: Array
    means: Array
    variances: Array


def _costs(sizes: Array, variances: Array, floor: float) -> Array:
    """Each group's share of -2 ln likelihood, as a Gaussian with independent columns."""
    return sizes * np.log1p(variances / floor).sum(axis=1) - 2 * special.xlogy(sizes, sizes)


def _merged(groups: _Groups, count: int, floor: float) -> _Groups:
    """Join the pair of groups that loses the least likelihood, until `count` are left."""
    sizes, means, variances = (part[groups.sizes > 0] for part in groups)
    costs = _costs(sizes, variances, floor)
    losses = np.full((len(sizes), len(sizes)), np.inf)

    def unions(one: int, others: Array) -> _Groups:
        totals = sizes[one] + sizes[others]
        theirs, gaps = (sizes[others] / totals)[:, None], means[others] - means[one]
        spread = theirs * variances[others] + (1 - theirs) * (variances[one] + theirs * gaps**2)
        return _Groups(totals, means[one] + theirs * gaps, spread)

    def rate(one: int, others: Array) -> None:
        checkpoint()
        joined = unions(one, others)
        loss = _costs(joined.sizes, joined.variances, floor) - costs[one] - costs[others]
        losses[one, others] = losses[others, one] = loss.round(6)  # rounding settles no tie

    left = np.arange(len(sizes))
    for one in range(len(sizes)):
        rate(one, left[:one])
    while len(left) > count:
        one, other = divmod(int(losses.argmin()), len(losses))
        sizes[[one]], means[[one]], variances[[one]] = unions(one, np.array([other]))
        costs[one] += costs[other] + losses[one, other]
        losses[other] = losses[:, other] = np.inf
        left = left[left != other]
        rate(one, left[left != one])
    return _Groups(sizes[left], means[left], variances[left])


def _unweighted_round(_points: Any, state: State, assigned: Weighted) -> State:
    return State(state.centres + assigned.shifts, state.weights)


class SoftModel(Estimator):
    """A subclass gives one round of its paper, its start, and the bandwidth of its weights."""

    family = "Soft projected"
    _calm_rounds: ClassVar[int] = 1  # in a row, to end a run

    n_clusters: int | Auto = common.n_clusters_parameter(default="auto")
    n_init: int = common.n_init_parameter(default=6)
    max_iter: int = integer(
        default=100,
        at_least=1,
        at_most=1000,
        span=(1, 300),
        tunable=False,
        help="The most rounds of one start.",
    )
    tol: float = real(
        default=1e-3,
        at_least=0,
        below=1,
        span=(0, 0.05),
        tunable=False,
        help="A start ends once a round moves no more than this share of the rows.",
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    n_clusters_: int = fitted()
    cluster_centers_: Array = fitted()
    weights_: Array = fitted()
    n_iter_: int = fitted()

    def _published_start(self, points: Any, rng: np.random.Generator) -> Array:
        """The rows that are the first centres."""
        raise NotImplementedError

    def _round(self, points: Any, state: State, assigned: Weighted) -> State:
        raise NotImplementedError

    def _bandwidths(self, shares: Array) -> Array:
        """For clusters with these shares of the rows, what divides a variance in the exponent."""
        raise NotImplementedError

    def _weights(self, variances: Array, shares: Array) -> Array:
        bandwidths = self._bandwidths(np.maximum(shares, 1e-12))
        return weights_from(variances, bandwidths[:, None], self._is_weighted)

    def _run(self, points: Any, state: State, step: Round, max_iter: int) -> _Run:
        assigned, n_iter, n_calm = assign_weighted(points, *state), 0, 0
        while n_iter < max_iter and n_calm < self._calm_rounds:
            report("rounds")
            state, n_iter = step(points, state, assigned), n_iter + 1
            for empty in np.flatnonzero(assigned.sizes == 0)[:1]:
                state.centres[empty] = dense_rows(points, [assigned.distances.argmax()])
            before, assigned = assigned.labels, assign_weighted(points, *state)
            is_calm = np.count_nonzero(before != assigned.labels) <= self.tol * len(before)
            n_calm = n_calm + 1 if is_calm else 0
        return _Run(state, assigned, n_iter)

    def _start(self, points: Any, rng: np.random.Generator, surplus: int, floor: float) -> State:
        if self.as_published:
            return self._even(points, self._published_start(points, rng))
        state = self._even(points, plus_plus(points, surplus * self.n_clusters_, rng))
        state = self._run(points, state, _unweighted_round, _UNWEIGHTED_ROUNDS).state
        state, assigned, _ = self._run(points, state, self._pilot_round, _PILOT_ROUNDS)
        groups = _Groups(assigned.sizes, state.centres + assigned.shifts, assigned.variances)
        sizes, centres, variances = _merged(groups, self.n_clusters_, floor)
        return State(centres, self._weights(variances, sizes / sizes.sum()))

    def _pilot_round(self, _points: Any, state: State, assigned: Weighted) -> State:
        """Weights as if each cluster had a k-th of the rows."""
        shares = np.full(len(state.centres), 1 / self.n_clusters_)
        return State(state.centres + assigned.shifts, self._weights(assigned.variances, shares))

    def _even(self, points: Any, rows: Array) -> State:
        even = self._is_weighted / self._is_weighted.sum()
        return State(dense_rows(points, rows), np.tile(even, (len(rows), 1)))

    def _found(self, table: Table) -> Found:
        common.require_rows_for_clusters(self.n_clusters_, table)
        varies = table.high > table.low
        self._is_weighted = varies | (not self.ignore_background or not varies.any())
        floor = auto_bandwidth(table) * _FLOOR_IN_BANDWIDTHS
        rng, points = common.make_rng(self.random_state), points_of(table)
        sample = points
        size = max(_MIN_SAMPLE, _SAMPLED_PER_CLUSTER * self.n_clusters_)
        if not self.as_published and 2 * size < table.n_rows:
            sample = points[np.sort(rng.choice(table.n_rows, size, replace=False))]
        streams = rng.spawn(self.n_init)

        def run(start: int) -> _Run:
            state = self._start(sample, streams[start], _SURPLUSES[start % len(_SURPLUSES)], floor)
            return self._run(sample, state, self._round, self.max_iter)

        runs = run_each(run, range(self.n_init), "starts")
        costs = np.array(
            [_costs(run.assigned.sizes, run.assigned.squares, floor).sum() for run in runs]
        )
        best = runs[(costs <= costs.min() + 1e-9 * np.ptp(costs) + 1e-6).argmax()]
        if sample is not points:
            best = self._run(points, best.state, self._round, self.max_iter)

        used = np.flatnonzero(best.assigned.sizes)
        self.cluster_centers_, self.weights_ = (part[used] for part in best.state)
        self.n_iter_ = best.n_iter
        members = filter(len, rows_by_label(best.assigned.labels))
        clusters = [
            Cluster(rows, self._dims(table, rows, weights), weights=weights)
            for rows, weights in zip(members, self.weights_, strict=True)
        ]
        return Found(clusters, [Centres(self.cluster_centers_)])

    def _dims(self, table: Table, rows: Array, weights: Array) -> Array:
        is_eligible = np.ones(table.n_columns, bool)
        if self.ignore_background:
            is_eligible = ~mostly_background(table, rows)
        if not is_eligible.any():
            return ~is_eligible
        return is_eligible & (weights >= _RELEVANT_WEIGHT * weights[is_eligible].max())

    def predict(self, X: Any) -> Array:
        """The label of each row's nearest centre, under that centre's weights."""
        points = points_of(self._new_rows(X))
        return assign_weighted(points, self.cluster_centers_, self.weights_).labels
