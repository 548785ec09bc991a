"""DBSCAN."""

from typing import Any

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.details import Radius
from ...core.estimator import Estimator, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, real
from ...core.table import Table
from ...engines.density import Connected, connect
from ...engines.metric import distance_of, radius_for, tiles_for
from ...engines.nearest import nearest_neighbours
from ...engines.radius import N_PROBES, knee_radius, radius_span
from ...engines.relations import DistanceMatrix, ball
from ._metric import distance_matrix, metric_parameter, tagged_for


def _k_distances(model: "DBSCAN", table: Table) -> Array:
    """For a sample of rows, the least radius at which each would be a core row."""
    rank = min(max(model.min_samples_ - 1, 1), table.n_rows - 1)
    if not rank:
        return np.zeros(1)
    if model.metric == "precomputed":
        distances = distance_matrix(table)
        probes = np.argsort(distances.sum(axis=1))[:: 1 + table.n_rows // N_PROBES]
        return np.partition(distances[probes], rank, axis=1)[:, rank]
    probes = table.representative_rows(N_PROBES)
    nearest = nearest_neighbours(tiles_for(table, model.metric), rank, probes)
    return distance_of(nearest.distances[:, -1], model.metric)


def _auto_eps(model: "DBSCAN", table: Table) -> float:
    # Where every row has enough exact copies, any tiny radius makes the copies the clusters.
    widest = 1.0 if model.metric == "cosine" else (table.high - table.low).max() or 1.0
    return knee_radius(_k_distances(model, table)) or 1e-9 * widest


class DBSCAN(Estimator):
    """Clusters of any shape, as the regions where rows lie densely in all columns.

    Ester, Kriegel, Sander, Xu, "A Density-Based Algorithm for Discovering Clusters in Large Spatial
    Databases with Noise", KDD 1996. The radius is inclusive. Memory is linear at any radius.

    Departure: a border row joins its nearest core row, not the first to reach it, so the order of
    the rows does not matter. Under the cosine distance, rows of zeros are 0 from each other and 1
    from all others.
    """

    family = "Full space"

    eps: float | Auto = real(
        default="auto",
        auto=_auto_eps,
        settled_last=True,
        above=0,
        span=lambda model, table: radius_span(_k_distances(model, table), model.eps_),
        log=True,
        loosen="raise",
        symbol="ε",
        help='The radius of a neighbourhood; "auto" is the knee of the k-distance curve.',
    )
    min_samples: int | Auto = common.min_samples_parameter(default="auto")
    metric: str = metric_parameter(default="euclidean")

    eps_: float = fitted()
    min_samples_: int = fitted()
    core_sample_indices_: Array = fitted()

    def _find(self, table: Table) -> Found:
        labels, is_core = self._connect(table)
        self.core_sample_indices_ = np.flatnonzero(is_core)
        clusters = [Cluster(rows) for rows in rows_by_label(labels)]
        return Found(clusters, [Radius(self.eps_, self.metric)])

    def _connect(self, table: Table) -> Connected:
        if self.metric == "precomputed":
            distances = distance_matrix(table)
            matrix = DistanceMatrix(distances, self.eps_)
            tie_keys = distances.sum(axis=1, keepdims=True)
            return connect(matrix, np.arange(table.n_rows), tie_keys, self.min_samples_)
        tiles = tiles_for(table, self.metric)
        relation = ball(tiles, radius_for(self.eps_, self.metric))
        return connect(relation, tiles.rows, tiles.points, self.min_samples_)

    def __sklearn_tags__(self) -> Any:
        return tagged_for(self.metric, super().__sklearn_tags__())
