"""CLIQUE."""

import numpy as np

from ...core import common_parameters as common
from ...core.estimator import BudgetError, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, flag, is_auto, real
from ...core.table import Table
from ...core.trace import Level, SubspaceTrace
from ...engines.binning import Binned, bin_columns, chance_density, items_of
from ...engines.lattice import Cells, dense_levels
from ...engines.regions import all_regions, coverage, grid_clusters, maximal_regions
from ._grid_model import GridEstimator, count_above, max_cells_parameter, n_bins_parameter

_RISE = 1.25
_MAX_AUTO_CLUSTERS = 1000


class CLIQUE(GridEstimator):
    """Finds the dense cells of a fixed grid in every subspace, and joins them into clusters.

    Agrawal, Gehrke, Gunopulos, Raghavan, "Automatic Subspace Clustering of High Dimensional Data
    for Data Mining Applications", SIGMOD 1998. Clusters overlap. Each has a rule of boxes, none of
    them redundant, and a `SubspaceTrace` records the search.

    Departures: by default only maximal clusters are reported, and background values fall in no
    bin. `keep="all", ignore_background=False` gives the paper's output.
    """

    n_bins: int | Auto = n_bins_parameter(default="auto", rows_per_cell=2)
    min_density: float | Auto = real(
        default="auto",
        auto=lambda model, table: chance_density(model._binned(table)),
        at_least=0,
        below=1,
        span=lambda model, table: (max(model.min_density_ / 5, 1 / (2 + table.n_rows)), 0.6),
        log=True,
        loosen="lower",
        symbol="τ",
        help='A dense cell holds more than this share of the rows; "auto" is just above chance, '
        f"and rises until the search fits its budget and {_MAX_AUTO_CLUSTERS:,} maximal clusters.",
    )
    mdl_pruning: bool = flag(
        default=False,
        help="Whether each level drops subspaces that cover few rows, and may lose clusters.",
    )
    keep: str = common.keep_parameter(default="maximal")
    ignore_background: bool = common.ignore_background_parameter(default=True)
    max_cells: int = max_cells_parameter(default=100_000)

    n_bins_: int = fitted()
    min_density_: float = fitted()

    def _binned(self, table: Table) -> Binned:
        return bin_columns(table, self.n_bins_, ignore_background=self.ignore_background)

    def _find(self, table: Table) -> Found:
        binned = self._binned(table)
        while True:
            try:
                return self._search(table, binned)
            except BudgetError:
                if not self._may_rise():
                    raise
                self.min_density_ *= _RISE

    def _may_rise(self) -> bool:
        return is_auto(self.min_density) and self.min_density_ * _RISE < 1

    def _search(self, table: Table, binned: Binned) -> Found:
        min_count = count_above(self.min_density_, table)
        dims, bins = np.nonzero(binned.counts >= min_count)
        items = items_of(binned, dims, bins, bins, bins + 1, min_count)
        record: list[Level] = []

        def review(cells: Cells) -> Cells:
            level, subspace_of = coverage(items, cells)
            if self.mdl_pruning:
                kept = mdl_selection(level.values)
                pruned = {"pruned: covers too few rows (MDL)": level.kept[~kept]}
                level = Level(level.kept[kept], level.values[kept], pruned)
                cells = Cells(cells.items[kept[subspace_of]], cells.counts[kept[subspace_of]])
            record.append(level)
            return cells

        levels = list(dense_levels(items, self.max_cells, review))
        if self.keep == "all":
            regions = all_regions(items, levels)
        else:
            regions = maximal_regions(items, levels, table)
            if len(regions) > _MAX_AUTO_CLUSTERS and self._may_rise():
                raise BudgetError(f"{len(regions):,} clusters are too many to read.")
        clusters, grid = grid_clusters(items, regions, list(binned.edges), table)
        names = tuple(map(str, table.column_names))
        return Found(clusters, [grid, SubspaceTrace(names, tuple(record), "rows", "no dense cell")])


def mdl_costs(coverages: Array) -> Array:
    """The bits that describe the falling coverages when the first 1, 2, ... are kept."""
    return _prefix_costs(coverages) + np.append(_prefix_costs(coverages[::-1])[-2::-1], 0)


def _prefix_costs(ordered: Array) -> Array:
    """The cost of each prefix: its mean, rounded up, and each member's deviation from that."""
    means = -(-ordered.cumsum() // np.arange(1, len(ordered) + 1))
    costs = np.empty(len(ordered))
    # The means are whole numbers and move one way, so long runs of prefixes share one.
    starts = np.flatnonzero(np.diff(means, prepend=-1))
    for start, stop in zip(starts, [*starts[1:], len(ordered)], strict=True):
        deviations = np.log2(np.maximum(np.abs(ordered[:stop] - means[start]), 1))
        costs[start:stop] = np.log2(means[start]) + deviations.cumsum()[start:]
    return costs


def mdl_selection(coverages: Array) -> Array:
    """A mask of the subspaces to keep. Those with equal coverage share their fate."""
    falling = np.sort(coverages)[::-1]
    return coverages >= falling[mdl_costs(falling).argmin()]
