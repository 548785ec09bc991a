"""The row limit of the methods that compare every pair of rows."""

from .estimator import Estimator
from .parameters import integer
from .table import Table


class QuadraticEstimator(Estimator):
    """Base of the methods that would take hours on a long table, and so refuse it at once."""

    max_rows: int = integer(
        default=100_000,
        at_least=1,
        span=(10_000, 1_000_000),
        log=True,
        tunable=False,
        kw_only=True,
        help="Longer tables are refused, since time grows with the square of the rows.",
    )

    def _fit(self, table: Table) -> None:
        if table.n_rows > self.max_rows:
            raise ValueError(
                f"{self.title} compares every pair of rows, and the table's {table.n_rows:,} are "
                f"more than max_rows={self.max_rows:,}. Use a sample, or raise max_rows."
            )
        super()._fit(table)
