"""MAFIA."""

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.details import Grid
from ...core.estimator import BudgetError, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import checkpoint
from ...core.rules import Boxes
from ...core.table import Table
from ...core.trace import SubspaceTrace
from ...engines.binning import Binned, bin_columns, items_of
from ...engines.growth import grown_clusters, least_size, seeds_of
from ...engines.lattice import Cells, Items, dense_levels, projections
from ...engines.regions import connected_regions, coverage, grid_clusters
from ._grid_model import GridEstimator, fine_bins_parameter, max_cells_parameter

_UNIFORM_BINS = 5


class MAFIA(GridEstimator):
    """CLIQUE on a grid that adapts to each column's histogram, with a threshold for each bin.

    Goil, Nagesh, Choudhary, "MAFIA: Efficient and Scalable Subspace Clustering for Very Large Data
    Sets", Northwestern University, CPDC-TR-9906-010, 1999. Clusters overlap, and have rules of
    boxes. A bin's count is its real one, and a count equal to the threshold is dense.

    Refinements, which `as_published` turns off, keep a cluster from losing columns or rows.
    Neighbouring dense bins become one, so that a bell shape is not sliced, and a bin that chance
    could have filled is not dense. The maximal cells, which are often pieces of a cluster, are
    grown into boxes with all the columns in which their rows crowd; the `Grid` gives each box the
    cell at its middle. The search therefore ends at its budget without an error. Bins ignore a few
    far values, which would squeeze the rest together.
    """

    dominance: float = real(
        default=1.5,
        above=1,
        span=(1.1, 6),
        log=True,
        loosen="lower",
        symbol="α",
        help="How many times fuller than in a uniform column a dense bin is.",
    )
    merge_tolerance: float = real(
        default=0.25,
        at_least=0,
        below=1,
        span=(0.05, 0.75),
        symbol="β",
        help="Neighbouring windows whose heights differ by at most this share become one bin.",
    )
    n_bins: int | Auto = fine_bins_parameter(
        default="auto", what="Equal windows in each column, before merging"
    )
    window_size: int | Auto = integer(
        default="auto",
        auto=lambda model, table: np.clip(table.n_rows // (200 * model.n_bins_), 1, 5),
        at_least=1,
        at_most=50,
        span=(1, 10),
        tunable=False,
        help='Fine bins in a window, whose fullest is its height; "auto" keeps 200 rows in each.',
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)
    max_cells: int = max_cells_parameter(default=100_000)

    n_bins_: int = fitted()
    window_size_: int = fitted()

    def _find(self, table: Table) -> Found:
        binned = bin_columns(
            table,
            self.n_bins_,
            ignore_background=self.ignore_background,
            subdivisions=self.window_size_,
            trim=not self.as_published,
        )
        items, edges = self._adaptive_grid(binned, table)
        levels, is_whole = self._levels(items)
        record = tuple(coverage(items, cells)[0] for cells in levels)
        failure = "no dense cell" if is_whole else "no dense cell, or past the budget"
        trace = SubspaceTrace(tuple(map(str, table.column_names)), record, "rows", failure)
        tops = _maximal_cells(levels)
        if self.as_published:
            regions = [region for cells in tops for region in connected_regions(items, cells)]
            clusters, grid = grid_clusters(items, regions, edges, table)
            return Found(clusters, [grid, trace])
        seeds = seeds_of(items, (cell for cells in reversed(tops) for cell in cells))
        clusters = grown_clusters(seeds, table, least_size(table), self.ignore_background, binned)
        middles = tuple(_middle_cell(cluster, edges) for cluster in clusters)
        return Found(clusters, [Grid(tuple(edges), middles), trace])

    def _levels(self, items: Items) -> tuple[list[Cells], bool]:
        """The dense cells by level, and whether the search ended within its budget."""
        levels = []
        try:
            for cells in dense_levels(items, self.max_cells):
                levels.append(cells)  # one by one, so that the budget's error leaves them
        except BudgetError:
            if self.as_published or not levels:
                raise
            return levels, False
        return levels, True

    def _adaptive_grid(self, binned: Binned, table: Table) -> tuple[Items, list[Array]]:
        """The dense bins, and each column's edges."""
        heights = binned.fine_counts.max(axis=2).tolist()
        rows_below = np.pad(binned.counts.cumsum(axis=1), ((0, 0), (1, 0)))
        dense_bins, edges = [], []
        for dim in range(table.n_columns):
            checkpoint()
            cuts = merge_windows(heights[dim], self.merge_tolerance)
            is_dense = np.diff(rows_below[dim, cuts]) >= self._min_counts(np.diff(cuts), table)
            if not self.as_published:
                opens = np.append(True, ~(is_dense[1:] & is_dense[:-1]))
                cuts, is_dense = cuts[np.append(opens, True)], is_dense[opens]
            edges.append(binned.edges[dim, cuts])
            dense_bins += [(dim, at, cuts[at], cuts[at + 1]) for at in np.flatnonzero(is_dense)]
        dims, bins, starts, stops = np.array(dense_bins, np.intp).reshape(-1, 4).T.copy()
        min_counts = self._min_counts(stops - starts, table)
        return items_of(binned, dims, bins, starts, stops, min_counts), edges

    def _min_counts(self, n_windows: Array, table: Table) -> Array:
        share = n_windows / self.n_bins_
        expected = table.n_rows * share
        threshold = self.dominance * expected
        if not self.as_published:
            n_tests = self.n_bins_ * table.n_columns
            threshold = np.maximum(threshold, _chance_count(table.n_rows, share, n_tests))
        return np.ceil(np.minimum(threshold, table.n_rows + 1) * (1 - 1e-12)).astype(np.int64)


def _chance_count(n_rows: int, share: Array, n_tests: int) -> Array:
    """About the largest of so many binomial counts."""
    return n_rows * share + np.sqrt(2 * np.log(n_tests) * n_rows * share * (1 - share))


def _middle_cell(cluster: Cluster, edges: list[Array]) -> Array:
    assert isinstance(cluster.definition, Boxes)
    (box,) = cluster.definition.boxes
    middles = zip(box.dims, (box.low + box.high) / 2, strict=True)
    return np.array([[np.searchsorted(edges[dim][1:-1], middle) for dim, middle in middles]])


def merge_windows(heights: list[int], tolerance: float) -> Array:
    """The windows at which a column's adaptive bins start, and then their number."""
    cuts, height = [0], heights[0]
    for window, following in enumerate(heights):
        if abs(following - height) <= tolerance * max(following, height):
            height = max(following, height)
        else:
            cuts.append(window)
            height = following
    if len(cuts) == 1:
        return np.unique(np.arange(_UNIFORM_BINS + 1) * len(heights) // _UNIFORM_BINS)
    return np.array([*cuts, len(heights)])


def _maximal_cells(levels: list[Cells]) -> list[Array]:
    """For each level, the cells that are no projection of a dense cell."""
    tops = [cells.items for cells in levels]
    for below, above in enumerate(levels[1:]):
        tops[below] = np.delete(tops[below], projections(above.items, tops[below]).ravel(), axis=0)
    return tops
