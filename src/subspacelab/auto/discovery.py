"""Clusters, their columns and the noise, with no parameter to guess."""

from typing import Any

import numpy as np

from ..core.cluster import Cluster
from ..core.clustering import Clustering, rows_by_label
from ..core.common_parameters import make_rng, random_state_parameter
from ..core.estimator import Estimator, Found
from ..core.jit import Array
from ..core.table import Table
from ..engines.levels import levels_of
from .stages.axis import axis_mixture
from .stages.mixture import assign
from .stages.sample import Sample


class Discover(Estimator):
    """The clusters that most shorten a description of the table. It has nothing to tune."""

    family = "Automatic"
    allows_missing = True

    random_state: Any = random_state_parameter()

    def _find(self, table: Table) -> Found:
        sample = Sample(table, make_rng(self.random_state))
        self._scale, self._components = sample.scale, axis_mixture(sample).components
        labels = assign(self._components, levels_of(table).codes, np.arange(table.n_rows))
        groups = zip(rows_by_label(labels, len(self._components)), self._components, strict=True)
        self._label_of = np.append(np.cumsum(np.bincount(labels + 1)[1:] > 0) - 1, -1)
        return Found([Cluster(rows, part.dims) for rows, part in groups if len(rows)])

    def predict(self, X: Any) -> Array:
        """The label of each new row, or -1 for noise."""
        codes = self._new_rows(X)
        codes = self._scale.codes(codes)
        return self._label_of[assign(self._components, codes, np.arange(len(codes)))]


def discover(X: Any, *, random_state: Any = 0) -> Clustering:
    """The clusters of a table, with their columns and the noise."""
    return Discover(random_state=random_state).fit(X).clustering_
