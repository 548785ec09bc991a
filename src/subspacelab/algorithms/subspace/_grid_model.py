"""What the grid methods share as estimators."""

from typing import Any

import numpy as np

from ...core.estimator import Estimator
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer
from ...core.rules import Boxes
from ...core.table import Table
from ...engines.binning import MAX_BINS, fine_n_bins


def n_bins_parameter(*, default: Auto, rows_per_cell: int) -> Any:
    return integer(
        default=default,
        auto=lambda _model, table: np.clip(round(np.sqrt(table.n_rows / rows_per_cell)), 2, 10),
        at_least=1,
        at_most=MAX_BINS,
        span=lambda _model, table: (2, np.clip(table.n_rows // 20, 12, 50)),
        loosen="lower",
        symbol="ξ",
        help=f'Equal intervals in each column; "auto" is 10, or fewer below {100 * rows_per_cell} '
        "rows.",
    )


def fine_bins_parameter(*, default: Auto, what: str) -> Any:
    return integer(
        default=default,
        auto=lambda _model, table: fine_n_bins(table),
        at_least=1,
        at_most=MAX_BINS,
        span=lambda _model, table: (5, np.clip(table.n_rows // 5, 10, 250)),
        log=True,
        help=f'{what}; "auto" is the root of n, up to 200.',
    )


def count_above(share: float, table: Table) -> int:
    """The fewest rows that are more than a share of the table's."""
    return int(share * table.n_rows * (1 + 1e-12)) + 1


def max_cells_parameter(*, default: int = 100_000) -> Any:
    return integer(
        default=default,
        at_least=1,
        at_most=20_000_000,
        tunable=False,
        help="The budget: the fit stops with an error once it has found more dense cells.",
    )


class GridEstimator(Estimator):
    """An estimator whose clusters are unions of boxes, and so can place new rows."""

    family = "Bottom-up"
    _background: Array = fitted()  # by column; NaN where no value is passed over

    def _fit(self, table: Table) -> None:
        super()._fit(table)
        self._background = table.skipped_values(getattr(self, "ignore_background", False))

    def predict(self, X: Any) -> Array:
        """The label of the cluster whose rule each row meets, or -1; overlap is as in fit."""
        values = self._new_rows(X).values
        found = self.clustering_
        labels = np.full(len(values), -1)
        labelled = list(enumerate(found.label_clusters.tolist()))
        for label, position in sorted(labelled, key=lambda x: found.precedence(x[1]), reverse=True):
            definition = found[position].definition
            assert isinstance(definition, Boxes)
            for box in definition.boxes:
                cells = values[:, box.dims]
                holds = box.holds(cells) & (cells != self._background[box.dims])
                labels[holds.all(axis=1)] = label
        return labels
