"""How the number of rows around each row grows with the radius."""

from dataclasses import dataclass

from .details import Detail
from .jit import Array


@dataclass(frozen=True, eq=False)
class LocalGrowth(Detail):
    """For each row, the slope and the height of its growth curve on logarithmic axes.

    `densities` are the logarithms of the share of rows within one radius common to all.
    """

    dimensions: Array
    densities: Array
