"""COPAC."""

from ...core import common_parameters as common
from ...core.estimator import Found
from ...core.parameters import Auto, fitted
from ...core.table import Table
from ._local_model import LocalPCAEstimator
from ._local_parameters import offset_parameter


class COPAC(LocalPCAEstimator):
    """Finds flats of every dimension in one run, by joining rows that lie on each other's flats.

    Achtert, Böhm, Kriegel, Kröger, Zimek, "Robust, Complete, and Efficient Correlation
    Clustering", SDM 2007. Rows are split by the dimension of their neighbourhoods, which
    `local_dims_` keeps, and each part goes through DBSCAN. Distance along a flat is free, so `eps`
    is a thickness, and distant pieces of one flat are one cluster. Time is quadratic in the rows,
    and memory linear.

    Copies of one row have dimension 0. A neighbourhood spans fewer dimensions than it has rows, so
    noise looks flat unless `n_neighbors` is well above the number of columns. Where flats cross,
    rows have a higher dimension and are lost, or join the flats up.

    Departure: a border row joins its nearest core row.
    """

    eps: float | Auto = offset_parameter(symbol="ε", default="auto")
    min_samples: int | Auto = common.min_samples_parameter(default="auto")

    eps_: float = fitted()
    min_samples_: int = fitted()

    def _find(self, table: Table) -> Found:
        return Found(self._clusters_by_dimension(table, self.min_samples_, self.eps_))
