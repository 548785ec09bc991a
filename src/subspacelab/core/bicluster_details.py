"""What biclusterers know about a result besides its submatrices."""

from dataclasses import dataclass

import numpy as np

from .details import Detail
from .jit import Array


@dataclass(frozen=True, eq=False)
class PatternKinds(Detail):
    """The simplest pattern that fits each bicluster.

    One of "constant", "constant columns", "constant rows", "shift", "scale" and "linear".
    """

    has_units = True  # rescaling the columns turns a shift into a linear pattern
    kinds: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Tiling(Detail):
    """Blocks that tile a matrix, once an effect of each row and of each column is taken out.

    `rows`, `columns` and `means` describe the blocks. Split k divided block `split_blocks[k]`,
    which kept its low part, while the high part became block k + 1. It cut the rows or the columns
    (`split_axes` 0 or 1) and lowered the sum of squares by `split_gains`. If `in_logs`, the means,
    effects and gains are those of the natural logarithms.
    """

    has_units = True
    rows: tuple[Array, ...]
    columns: tuple[Array, ...]
    means: Array
    row_effects: Array
    column_effects: Array
    in_logs: bool
    split_blocks: Array
    split_axes: Array
    split_gains: Array

    def fitted_values(self) -> Array:
        """The model's value for every cell, in the data's units."""
        fitted = np.add.outer(self.row_effects, self.column_effects)
        for rows, columns, mean in zip(self.rows, self.columns, self.means, strict=True):
            fitted[np.ix_(rows, columns)] += mean
        return np.exp(fitted) if self.in_logs else fitted
