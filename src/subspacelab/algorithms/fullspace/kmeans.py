"""k-means, by scikit-learn."""

import warnings
from functools import cache
from typing import Any

import numpy as np
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import ThreadpoolController

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.details import Centres
from ...core.estimator import Estimator, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer
from ...core.progress import report
from ...core.table import Table
from ...core.threads import n_threads

_native_pools = cache(ThreadpoolController)  # finding them takes longer than a small fit
_THREADED_CELLS = 200_000


class KMeans(Estimator):
    """Partitions the rows around k means, in all columns: the baseline for subspace methods.

    Lloyd, "Least Squares Quantization in PCM", IEEE Trans. Inf. Theory 28(2), 1982, with k-means++
    starts. This wraps scikit-learn's estimator, always in float64, since in float32 its labels vary
    with the thread count. A cancel takes effect when the current start ends. With fewer distinct
    rows than `n_clusters`, there are fewer clusters.
    """

    family = "Full space"
    title = "k-means"

    n_clusters: int | Auto = common.n_clusters_parameter(default="auto")
    n_init: int = common.n_init_parameter(default=4)
    max_iter: int = integer(
        default=300, at_least=1, tunable=False, help="The most iterations of one start."
    )
    random_state: Any = common.random_state_parameter(default=None)

    n_clusters_: int = fitted()
    cluster_centers_: Array = fitted()
    inertia_: float = fitted()
    n_iter_: int = fitted()

    def _find(self, table: Table) -> Found:
        common.require_rows_for_clusters(self.n_clusters_, table)
        data = table.stored if table.is_sparse else table.points
        best: Any = None
        seeds = common.make_rng(self.random_state).integers(2**31, size=self.n_init)
        # Threads that wait for each other cost more than a small table does.
        threads = n_threads() if data.size >= _THREADED_CELLS else 1
        with (
            warnings.catch_warnings(),
            _native_pools().limit(limits=threads, user_api="openmp"),
        ):
            warnings.simplefilter("ignore", ConvergenceWarning)
            for done, seed in enumerate(seeds):
                report("starts", done / self.n_init)
                run = cluster.KMeans(
                    self.n_clusters_, n_init=1, max_iter=self.max_iter, random_state=seed
                ).fit(data)
                # The margin keeps rounding, which varies with the threads, from picking the run.
                if best is None or run.inertia_ < best.inertia_ * (1 - 1e-9):
                    best = run
        self.cluster_centers_ = best.cluster_centers_[np.flatnonzero(np.bincount(best.labels_))]
        self.inertia_, self.n_iter_ = best.inertia_, best.n_iter_
        clusters = [Cluster(rows) for rows in rows_by_label(best.labels_) if len(rows)]
        return Found(clusters, [Centres(self.cluster_centers_)])

    def predict(self, X: Any) -> Array:
        """The label of each row's nearest mean."""
        table = self._new_rows(X)
        if table.is_sparse:
            return pairwise_distances_argmin(table.stored, self.cluster_centers_)
        # scikit-learn expands the squares, which loses precision far from the origin.
        middle = self.cluster_centers_.mean(axis=0)
        return pairwise_distances_argmin(table.points - middle, self.cluster_centers_ - middle)
