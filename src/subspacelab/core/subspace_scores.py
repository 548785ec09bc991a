"""A ranking of subspaces, from methods that judge subspaces before they look for clusters."""

from dataclasses import dataclass

import pandas as pd

from .details import Detail
from .jit import Array


@dataclass(frozen=True, eq=False)
class SubspaceScores(Detail):
    """Subspaces as sorted column positions, best first; `scores` has a row for each."""

    column_names: tuple[str, ...]
    subspaces: tuple[tuple[int, ...], ...]
    score_names: tuple[str, ...]
    scores: Array

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.scores, columns=list(self.score_names))
        names = [", ".join(self.column_names[dim] for dim in dims) for dims in self.subspaces]
        frame.insert(0, "subspace", names)
        return frame
