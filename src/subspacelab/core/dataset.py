"""A table with what is known about its rows."""

from dataclasses import dataclass, field

import pandas as pd

from .clustering import Clustering


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Numbers to cluster, kept apart from the columns that must not become features.

    Attributes
    ----------
    X : numeric DataFrame with row and column names.
    labels : each row's known class, if any.
    annotations : the other columns, such as identifiers and text.
    notes : sentences on where the data came from and on what was set aside.
    truth : the planted clusters, for generated data.
    """

    X: pd.DataFrame
    labels: pd.Series | None = None
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[str, ...] = ()
    truth: Clustering | None = None

    def with_nominal(self, max_values: int = 50) -> pd.DataFrame:
        """`X` with the nominal annotations beside it, ready for one-hot encoding.

        Nominal columns hold text or categories that repeat, so identifiers are left out.
        """
        limit = min(max_values, 2 * len(self.X) / 3)
        nominal = [
            column.set_axis(self.X.index)
            for name, column in self.annotations.items()
            if column.dtype.kind == "O" and name not in self.X and 2 <= column.nunique() <= limit
        ]
        return pd.concat([self.X, *nominal], axis=1) if nominal else self.X

    def __repr__(self) -> str:
        classes = "" if self.labels is None else f", {self.labels.nunique()} classes"
        heading = f"Dataset: {len(self.X):,} rows x {self.X.shape[1]:,} columns{classes}"
        return "\n".join([heading, *self.notes])
