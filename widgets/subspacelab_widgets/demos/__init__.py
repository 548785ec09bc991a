"""Live demos for teaching. Display one; `demo.set(...)` moves its controls from code."""

from .curse import (
    BallAndShell,
    DistanceConcentration,
    FourClusters,
    Hubs,
    NoiseColumns,
    PointsPerCell,
)
from .players import ChengChurchDeletions, CliqueLevels, ProclusIterations

__all__ = [
    "BallAndShell",
    "ChengChurchDeletions",
    "CliqueLevels",
    "DistanceConcentration",
    "FourClusters",
    "Hubs",
    "NoiseColumns",
    "PointsPerCell",
    "ProclusIterations",
]
