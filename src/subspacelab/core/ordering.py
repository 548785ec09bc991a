"""A walk through the rows in which clusters show as valleys."""

from dataclasses import dataclass

from .details import Detail
from .jit import Array


@dataclass(frozen=True, eq=False)
class Ordering(Detail):
    """A cluster ordering. Every array runs along it, so entry i describes row `order[i]`.

    Attributes
    ----------
    order : the rows, as visited.
    predecessors : the row from which each was reached; -1 for the first.
    levels : the dimension of the flat that it shares with that row. The first has the highest.
    reachabilities : the distance that ranks steps of one level, in the units of the table that
        was fitted; infinite for the first.
    """

    order: Array
    predecessors: Array
    levels: Array
    reachabilities: Array
