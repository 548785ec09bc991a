"""What high dimension does to a table."""

from .diagnosis import diagnose
from .distances import distance_concentration, relative_contrast, relative_contrasts
from .grid import GridOccupancy, grid_occupancy
from .neighbours import Hubness, hubness, intrinsic_dimension, k_distance_curve, k_occurrence
from .report import Diagnosis

__all__ = [
    "Diagnosis",
    "GridOccupancy",
    "Hubness",
    "diagnose",
    "distance_concentration",
    "grid_occupancy",
    "hubness",
    "intrinsic_dimension",
    "k_distance_curve",
    "k_occurrence",
    "relative_contrast",
    "relative_contrasts",
]
