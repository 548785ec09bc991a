"""EWKM."""

from typing import Any

import numpy as np

from ...core.estimator import Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, real
from ...core.table import Table
from ...engines.assignment import Weighted
from ._soft_model import SoftModel, State, auto_bandwidth


class EWKM(SoftModel):
    """k-means in which each cluster weights the columns, held even by an entropy term.

    Jing, Ng, Huang, "An Entropy Weighting k-Means Algorithm for Subspace Clustering of
    High-Dimensional Sparse Data", IEEE TKDE 19(8), 2007. Every row joins a cluster; "soft" refers
    to the weights. Columns should be on comparable scales. A sparse matrix, such as word counts, is
    never made dense. Weights fall with a cluster's *sum* of squares, so a large cluster narrows
    to fewer columns than a small one, and may then draw in still more rows; `LAC` has no such bias.

    A cluster's `dims` are the columns with at least a quarter of its greatest weight, leaving out
    those in which most of its rows hold the background value; if that leaves none, as in text, all
    columns. A constant column has no weight. An empty cluster restarts at the worst-placed row.
    Of the starts, the likeliest as a mixture of axis-parallel Gaussians is kept, since the paper's
    objective rewards clusters of one row.

    Refinements, which `as_published` turns off: the starts run on a sample of 400 rows a cluster
    (at least 2,000), and only the best goes on to all rows. In place of k random rows, a start
    takes one to three times k centres by k-means++, runs a few rounds, and merges them down to k.
    """

    smoothing: float | Auto = real(
        default="auto",
        auto=lambda model, table: auto_bandwidth(table) * table.n_rows / model.n_clusters_,
        above=0,
        span=lambda model, _table: (model.smoothing_ / 10, model.smoothing_ * 20),
        log=True,
        symbol="γ",
        help="How evenly weight is spread: it falls by a factor e for this much more in a column's "
        'sum of squares. "auto" is a quarter of a typical column\'s variance, times n / k.',
    )

    smoothing_: float = fitted()

    def _find(self, table: Table) -> Found:
        self._n_rows = table.n_rows
        return self._found(table)

    def _published_start(self, points: Any, rng: np.random.Generator) -> Array:
        return rng.choice(points.shape[0], self.n_clusters_, replace=False)

    def _bandwidths(self, shares: Array) -> Array:
        return self.smoothing_ / (shares * self._n_rows)

    def _round(self, points: Any, state: State, assigned: Weighted) -> State:
        weights = self._weights(assigned.variances, assigned.shares)
        return State(state.centres + assigned.shifts, weights)
