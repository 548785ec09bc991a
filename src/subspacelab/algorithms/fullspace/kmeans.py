"""k-means, by scikit-learn."""

import warnings
from itertools import count
from typing import Any

import numpy as np
from sklearn import cluster, config_context
from sklearn.exceptions import ConvergenceWarning

from ...core import common_parameters as common
from ...core.details import Centres
from ...core.estimator import Found
from ...core.jit import Array
from ...core.progress import report
from ...core.table import Table
from ...core.threads import n_threads, openmp_limit
from ...engines.centres import assign_nearest, dense_rows, plus_plus, points_of
from ._centre_model import CentreModel, Run, max_iter_parameter

_THREADED_CELLS = 200_000


class KMeans(CentreModel):
    """Partitions the rows around k means, in all columns: the baseline for subspace methods.

    Lloyd, "Least Squares Quantization in PCM", IEEE Trans. Inf. Theory 28(2), 1982, with k-means++
    starts. This wraps scikit-learn's estimator, always in float64, since in float32 its labels vary
    with the thread count. A cancel takes effect when the current start ends. With fewer distinct
    rows than `n_clusters`, there are fewer clusters.
    """

    title = "k-means"

    n_init: int = common.n_init_parameter(default=4)
    max_iter: int = max_iter_parameter(default=300)
    random_state: Any = common.random_state_parameter(default=None)

    def _find(self, table: Table) -> Found:
        common.require_rows_for_clusters(self.n_clusters_, table)
        rng, starts = common.make_rng(self.random_state), count()

        def seeds(points: Any, n_clusters: int, random_state: Any) -> Array:
            report("starts", next(starts) / self.n_init)
            return dense_rows(points, np.resize(plus_plus(points, n_clusters, rng), n_clusters))

        # scikit-learn may centre this copy in place, and so need not make another.
        points = table.stored if table.is_sparse else np.array(table.values, float, order="C")
        model = cluster.KMeans(
            self.n_clusters_, init=seeds, n_init=self.n_init, max_iter=self.max_iter, copy_x=False
        )
        # Threads that wait for each other cost more than a small table does.
        threads = n_threads() if points.size >= _THREADED_CELLS else 1
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
            config_context(assume_finite=True),
            openmp_limit(threads),
        ):
            model.fit(points)
        run = Run(model.cluster_centers_, model.labels_, model.inertia_, model.n_iter_)
        clusters, self.cluster_centers_ = self._adopt(run)
        return Found(clusters, [Centres(self.cluster_centers_)])

    def predict(self, X: Any) -> Array:
        """The label of each row's nearest mean."""
        return assign_nearest(points_of(self._new_rows(X)), self.cluster_centers_).labels
