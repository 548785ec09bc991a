"""The record of a level-wise search through subspaces, for lessons to show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from .details import Detail
from .jit import Array

Subspace = tuple[int, ...]

_NOT_TRIED = "not tried"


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
    """`value_name` says what a level's values are; `failure`, why a tried subspace is not kept.

    `figures` holds whatever else the method knows of some subspaces, under a heading for each: for
    each level, the subspaces and their values.
    """

    is_saved = False
    column_names: tuple[str, ...]
    levels: tuple[Level, ...]
    value_name: str
    failure: str
    figures: Mapping[str, Sequence[tuple[Array, Array]]] = field(default_factory=dict)

    def summary(self) -> pd.DataFrame:
        """For each level, how many subspaces were tried, kept, and pruned without a trial."""
        frame = self.to_frame()
        is_pruned = frame["outcome"].str.startswith(_NOT_TRIED)
        counts = {"tried": ~is_pruned, "kept": frame["outcome"] == "kept", "pruned": is_pruned}
        return pd.DataFrame(counts).groupby(frame["level"]).sum()

    def to_frame(self) -> pd.DataFrame:
        """One row for each subspace that adds a column to a kept one, with what became of it."""
        nothing = Level(np.empty((0, 0), int), np.empty(0))
        rows = []
        below: set[Subspace] = {()}
        known = {self.value_name: [(level.kept, level.values) for level in self.levels]}
        figures = {name: _by_subspace(parts) for name, parts in (known | {**self.figures}).items()}
        for size, level in enumerate((*self.levels, nothing), start=1):
            kept = set(map(tuple, level.kept.tolist()))
            outcomes = dict.fromkeys(kept, "kept")
            for reason, subspaces in level.pruned.items():
                outcomes.update(dict.fromkeys(map(tuple, subspaces.tolist()), reason))
            for subspace in sorted(set(self._extensions(below))):
                outcome = outcomes.get(subspace) or self._why_absent(subspace, below)
                values = [figure.get(subspace) for figure in figures.values()]
                rows.append((size, self._named(subspace), outcome, *values))
            below = kept
        return pd.DataFrame(rows, columns=["level", "subspace", "outcome", *figures])

    def _extensions(self, subspaces: set[Subspace]) -> Iterator[Subspace]:
        for subspace in subspaces:
            for dim in set(range(len(self.column_names))) - set(subspace):
                yield tuple(sorted((*subspace, dim)))

    def _why_absent(self, subspace: Subspace, below: set[Subspace]) -> str:
        for projection in combinations(subspace, len(subspace) - 1):
            if projection not in below:
                return f"{_NOT_TRIED}: ({self._named(projection)}) was not kept"
        return self.failure

    def _named(self, subspace: Sequence[int]) -> str:
        return ", ".join(self.column_names[dim] for dim in subspace)


def _by_subspace(parts: Sequence[tuple[Array, Array]]) -> dict[Subspace, object]:
    return {
        tuple(subspace): value
        for subspaces, values in parts
        for subspace, value in zip(subspaces.tolist(), values.tolist(), strict=True)
    }
