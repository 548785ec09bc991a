"""How empty a grid over all columns is."""

from typing import Any, NamedTuple

import numpy as np

from ..core.parameters import check_count
from ..core.table import Table
from ..engines.binning import MAX_BINS, bin_columns
from .neighbours import as_records


class GridOccupancy(NamedTuple):
    """`share` is of the cells, that hold a row; `lone_share` of the rows, that share no cell."""

    n_cells: int
    n_occupied: int
    share: float
    lone_share: float

    def __repr__(self) -> str:  # the cells can have more digits than Python will print
        return (
            f"GridOccupancy: {self.n_occupied:,} cells hold a row (a share of {self.share:.3g}), "
            f"and {self.lone_share:.0%} of the rows are alone in theirs"
        )


def grid_occupancy(X: Any, n_bins: int = 10) -> GridOccupancy:
    """The cells in use when each column that varies is cut into `n_bins` of equal width."""
    check_count("n_bins", n_bins, at_most=MAX_BINS)
    table = Table.of(X)
    codes = bin_columns(table, int(n_bins), ignore_background=False).codes
    sizes = np.unique(as_records(codes.T), return_counts=True)[1]
    n_cells = int(n_bins) ** int(np.count_nonzero(table.high > table.low))
    lone_share = int(np.count_nonzero(sizes == 1)) / table.n_rows
    return GridOccupancy(n_cells, len(sizes), len(sizes) / n_cells, lone_share)
