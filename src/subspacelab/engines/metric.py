"""Euclidean, Manhattan and cosine distances, all served by the same tiles."""

from typing import Any

import numpy as np

from ..core.jit import Array
from ..core.table import Table
from .tiles import Tiles, build_tiles


def tiles_for(table: Table, metric: str) -> Tiles:
    points = _directions(table.points) if metric == "cosine" else table.points
    return build_tiles(points, manhattan=metric == "manhattan")


def radius_for(distance: float, metric: str) -> float:
    """A distance under `metric` as a radius among its tiles."""
    return np.sqrt(2 * distance) if metric == "cosine" else distance


def distance_of(radius: Any, metric: str) -> Any:
    """The inverse of `radius_for`."""
    return radius**2 / 2 if metric == "cosine" else radius


def _directions(points: Array) -> Array:
    """Unit vectors. Rows of zeros share an extra axis, at a right angle to everything else."""
    peaks = np.abs(points).max(axis=1, keepdims=True)
    directions = points / np.where(peaks > 0, peaks, 1)
    if not peaks.all():
        directions = np.hstack([directions, peaks == 0])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions
