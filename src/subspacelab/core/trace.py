"""The record of a level-wise search through subspaces, for lessons to show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from .details import Detail
from .jit import Array

Subspace = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Level:
    """The subspaces of one size, as rows of sorted column positions.

    `kept` went on to the next level, each with a figure in `values`. `pruned` maps a reason to the
    subspaces that passed the method's test but were not extended.
    """

    kept: Array
    values: Array
    pruned: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class SubspaceTrace(Detail):
    """`value_name` says what a level's values are; `failure`, why a tried subspace is not kept."""

    is_saved = False
    column_names: tuple[str, ...]
    levels: tuple[Level, ...]
    value_name: str
    failure: str

    def to_frame(self) -> pd.DataFrame:
        """One row for each subspace that adds a column to a kept one, with what became of it."""
        nothing = Level(np.empty((0, 0), int), np.empty(0))
        rows = []
        below: set[Subspace] = {()}
        for size, level in enumerate((*self.levels, nothing), start=1):
            kept = dict(zip(map(tuple, level.kept.tolist()), level.values.tolist(), strict=True))
            outcomes = dict.fromkeys(kept, "kept")
            for reason, subspaces in level.pruned.items():
                outcomes.update(dict.fromkeys(map(tuple, subspaces.tolist()), reason))
            for subspace in sorted(set(self._extensions(below))):
                outcome = outcomes.get(subspace) or self._why_absent(subspace, below)
                rows.append((size, self._named(subspace), outcome, kept.get(subspace)))
            below = set(kept)
        return pd.DataFrame(rows, columns=["level", "subspace", "outcome", self.value_name])

    def _extensions(self, subspaces: set[Subspace]) -> Iterator[Subspace]:
        for subspace in subspaces:
            for dim in set(range(len(self.column_names))) - set(subspace):
                yield tuple(sorted((*subspace, dim)))

    def _why_absent(self, subspace: Subspace, below: set[Subspace]) -> str:
        for projection in combinations(subspace, len(subspace) - 1):
            if projection not in below:
                return f"not tried: ({self._named(projection)}) was not kept"
        return self.failure

    def _named(self, subspace: Sequence[int]) -> str:
        return ", ".join(self.column_names[dim] for dim in subspace)
