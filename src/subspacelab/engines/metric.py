"""Euclidean, Manhattan and cosine distances, all served by the same tiles."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..core.table import Table, once_per_table
from .tiles import Tiles, build_tiles


@once_per_table
def tiles_for(table: Table, metric: str = "euclidean") -> Tiles:
    points = directions(table.points) if metric == "cosine" else table.points
    return build_tiles(points, manhattan=metric == "manhattan")


def radius_for(distance: float, metric: str) -> float:
    """A distance under `metric` as a radius among its tiles."""
    return np.sqrt(2 * distance) if metric == "cosine" else distance


def distance_of(radius: Any, metric: str) -> Any:
    """The inverse of `radius_for`."""
    return radius**2 / 2 if metric == "cosine" else radius


def directions(points: Any, *, spare_axis: bool = False) -> Any:
    """Unit vectors. Rows of zeros share an extra axis, at a right angle to everything else.

    With `spare_axis`, or in a CSR array, that last column is there even if no row needs it.
    """
    if sparse.issparse(points):
        is_empty = sparse.csr_array(np.diff(points.indptr)[:, None] == 0)
        return normalize(sparse.hstack([normalize(points, "max"), is_empty], format="csr"))
    peaks = np.abs(points).max(axis=1, keepdims=True)
    units = points / np.where(peaks > 0, peaks, 1)
    if spare_axis or not peaks.all():
        units = np.hstack([units, peaks == 0])
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    return units
