"""What the column selectors share."""

from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from ..core.estimator import TableModel
from ..core.jit import Array
from ..core.parameters import fitted
from ..core.table import Table
from ..io.source import matrix_frame


class Selector(SelectorMixin, TableModel):
    """A scikit-learn transformer that keeps some columns. A constant column is never kept."""

    support_: Array = fitted()

    def _select(self, table: Table, varying: Array) -> Array:
        """The positions of the columns to keep, from among those in `varying`."""
        raise NotImplementedError

    def _fit(self, table: Table) -> None:
        varying = np.flatnonzero(table.high > table.low)
        if not len(varying):
            raise ValueError(
                f"No column varies (n_samples={table.n_rows}), so there is none to choose."
            )
        self.support_ = np.isin(np.arange(table.n_columns), self._select(table, varying))

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "support_")
        return self.support_

    def transform(self, X: Any) -> Any:
        """The chosen columns, in the table's order. A DataFrame keeps its names."""
        table = self._new_rows(X)
        dims = np.flatnonzero(self.support_)
        if not table.is_named:
            return table.stored[:, dims]
        return matrix_frame(table.stored[:, dims], table.row_names, table.column_names[dims])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def unit_columns(table: Table, rows: Array | slice, dims: Array) -> Array:
    """Some of the table, transposed, with each column's whole range mapped to 0-1."""
    low, high = table.low[dims, None], table.high[dims, None]
    columns = table.take(rows).T[dims]
    columns -= low
    columns /= high - low
    return columns
