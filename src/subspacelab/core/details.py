"""What only some methods know about a result. A view draws whichever details it finds."""

from dataclasses import dataclass
from typing import ClassVar

from .jit import Array


class Detail:
    """Base of the frozen dataclasses in `Clustering.details`.

    Fields hold arrays, numbers, strings, None, or tuples of those, so that any detail can be saved.
    """

    has_units: ClassVar[bool] = False  # if so, it does not carry over to a rescaled table
    is_saved: ClassVar[bool] = True


@dataclass(frozen=True, eq=False)
class Grid(Detail):
    """Each column's bin edges, and each cluster's dense cells as bin numbers along its `dims`."""

    has_units = True
    edges: tuple[Array, ...]
    cells: tuple[Array, ...]


@dataclass(frozen=True, eq=False)
class Centres(Detail):
    """A point for each cluster; `rows` gives their positions where they are rows of the table."""

    has_units = True
    points: Array
    rows: Array | None = None


@dataclass(frozen=True, eq=False)
class Radius(Detail):
    """The neighbourhood that defined density."""

    has_units = True
    eps: float
    metric: str


@dataclass(frozen=True, eq=False)
class SoftMemberships(Detail):
    """For each row, the probability of each cluster."""

    probabilities: Array
