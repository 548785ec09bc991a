"""What the grid methods share as estimators."""

from typing import Any

import numpy as np

from ...core.estimator import Estimator
from ...core.jit import Array
from ...core.parameters import fitted, integer
from ...core.rules import Boxes
from ...core.table import Table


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
        ignored = getattr(self, "ignore_background", False)
        self._background = table.background if ignored else np.full(table.n_columns, np.nan)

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
                labels[(box.holds(cells) & (cells != self._background[box.dims])).all(axis=1)] = (
                    label
                )
        return labels
