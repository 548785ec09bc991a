"""Biclusters with no parameter to guess."""

from typing import Any

from ..algorithms.biclustering.discovery import BiclusterDiscovery
from ..core.clustering import Clustering


def discover_biclusters(X: Any, *, random_state: Any = 0, n_jobs: int | None = None) -> Clustering:
    """The constant, shift and scale biclusters of a matrix, the strongest first.

    It takes no threshold and no count: a bicluster is kept only if it shortens the description of
    the matrix, so noise gives none. Cells may be missing and biclusters may overlap.
    `BiclusterDiscovery` is the same method as an estimator.
    """
    return BiclusterDiscovery(random_state=random_state, n_jobs=n_jobs).fit(X).clustering_
