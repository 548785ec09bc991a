"""LAC."""

from typing import Any

import numpy as np

from ...core.estimator import Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, real
from ...core.table import Table
from ...engines.assignment import Weighted, assign_weighted
from ...engines.centres import costs_from, dense_rows
from ._soft_model import SoftModel, State, auto_bandwidth


class LAC(SoftModel):
    """k-means in which each cluster weights the columns by its variance in them.

    Domeniconi, Gunopulos, Ma, Yan, Al-Razgan, Papadopoulos, "Locally Adaptive Metrics for
    Clustering High Dimensional Data", Data Mining and Knowledge Discovery 14(1), 2007. The weights
    sum to 1, and do not depend on a cluster's size. A round assigns the rows, weights the columns
    about the present centres, assigns again and moves the centres. The objective can rise on the
    way, so `max_iter` caps the rounds.

    `EWKM` describes sparse input, a cluster's `dims` and the refinements, which are the same here.
    As published, a start takes k rows by farthest-first selection, which favours outliers.
    """

    _calm_rounds = 2  # its weights lag a round behind its centres

    bandwidth: float | Auto = real(
        default="auto",
        auto=lambda _model, table: auto_bandwidth(table),
        above=0,
        span=lambda model, _table: (model.bandwidth_ / 10, model.bandwidth_ * 20),
        log=True,
        symbol="h",
        help="How evenly weight is spread: it falls by a factor e for this much more in a column's "
        'variance. "auto" is a quarter of a typical column\'s variance.',
    )

    bandwidth_: float = fitted()

    def _find(self, table: Table) -> Found:
        return self._found(table)

    def _published_start(self, points: Any, rng: np.random.Generator) -> Array:
        chosen, gaps = [rng.integers(points.shape[0])], np.inf
        while len(chosen) < self.n_clusters_:
            gaps = np.minimum(gaps, costs_from(points, dense_rows(points, chosen[-1:]))[0])
            chosen.append(np.argmax(gaps))
        return np.array(chosen)

    def _bandwidths(self, shares: Array) -> Array:
        return np.full(len(shares), self.bandwidth_)

    def _round(self, points: Any, state: State, assigned: Weighted) -> State:
        weights = self._weights(assigned.squares, assigned.shares)
        shifts = assign_weighted(points, state.centres, weights).shifts
        return State(state.centres + shifts, weights)
