"""Records of iterative searches, step by step, for lessons to replay."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from .details import Detail
from .jit import Array


class Edit(NamedTuple):
    """Rows or columns that a submatrix starts with, loses or gains, and its score beforehand."""

    action: Literal["start", "drop", "add"]
    rows: Array
    dims: Array
    score: float


@dataclass(frozen=True, eq=False)
class EditTrace(Detail):
    """How the first bicluster was carved out of the table."""

    is_saved = False
    edits: tuple[Edit, ...]


class MedoidTrial(NamedTuple):
    """Medoids as rows of the table, a (medoid, column) mask, and whether it was the best yet."""

    medoids: Array
    subspaces: Array
    cost: float
    is_better: bool


@dataclass(frozen=True, eq=False)
class MedoidTrace(Detail):
    """Every set of medoids that the winning start tried."""

    is_saved = False
    trials: tuple[MedoidTrial, ...]
