"""MAFIA."""

import numpy as np

from ...core import bitsets
from ...core import common_parameters as common
from ...core.estimator import Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import checkpoint
from ...core.table import Table
from ...core.trace import SubspaceTrace
from ...engines.binning import MAX_BINS, Binned, bin_columns, rows_in_ranges
from ...engines.lattice import Cells, Items, dense_levels, projections
from ...engines.regions import connected_regions, coverage, grid_clusters, rows_of
from ._grid_model import GridEstimator, max_cells_parameter

_UNIFORM_BINS = 5
_MIN_DEVIATIONS = 3.5  # by which a bin must exceed a uniform column's count


class MAFIA(GridEstimator):
    """CLIQUE on a grid that adapts to each column's histogram, with a threshold for each bin.

    Goil, Nagesh, Choudhary, "MAFIA: Efficient and Scalable Subspace Clustering for Very Large Data
    Sets", Northwestern University, CPDC-TR-9906-010, 1999. Clusters overlap, and have rules of
    boxes. A bin's count is its real one, and a count equal to the threshold is dense.

    Three refinements, which `as_published` turns off, keep a cluster from losing columns:
    neighbouring dense bins become one, so that a bell shape is not sliced; a bin that chance could
    have filled is not dense; and a cluster gains any dense bin that holds most of its rows, and
    `dominance` times the share that it holds of the others.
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
    n_bins: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: np.clip(round(np.sqrt(table.n_rows)), 5, 200),
        at_least=1,
        at_most=MAX_BINS,
        span=lambda _model, table: (5, np.clip(table.n_rows // 5, 10, 250)),
        help='Equal windows in each column, before merging; "auto" is the root of n, up to 200.',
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
        )
        items, edges = self._adaptive_grid(binned, table)
        levels = list(dense_levels(items, self.max_cells))
        tops = _maximal_cells(levels)
        if self.as_published:
            regions = [region for cells in tops for region in connected_regions(items, cells)[0]]
        else:
            regions = _completed(items, tops, self.dominance, table.n_rows)
        clusters, grid = grid_clusters(items, regions, edges, table)
        record = tuple(coverage(items, cells)[0] for cells in levels)
        names = tuple(map(str, table.column_names))
        return Found(clusters, [grid, SubspaceTrace(names, record, "rows", "no dense cell")])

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
        items = Items(
            dims=dims,
            bins=bins,
            low=binned.edges[dims, starts],
            high=binned.edges[dims, stops],
            words=rows_in_ranges(binned.codes, dims, starts, stops - 1),
            min_counts=self._min_counts(stops - starts, table),
        )
        return items, edges

    def _min_counts(self, n_windows: Array, table: Table) -> Array:
        share = n_windows / self.n_bins_
        expected = table.n_rows * share
        threshold = self.dominance * expected
        if not self.as_published:
            by_chance = expected + _MIN_DEVIATIONS * np.sqrt(expected * (1 - share))
            threshold = np.maximum(threshold, by_chance)
        return np.ceil(np.minimum(threshold, table.n_rows + 1) * (1 - 1e-12)).astype(np.int64)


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


def _completed(items: Items, tops: list[Array], dominance: float, n_rows: int) -> list[Array]:
    """Each cell with the bins that it gains, less the cells that end up within another."""
    supports = bitsets.count(items.words)
    grown = {
        _grow(items, supports, cell, dominance, n_rows) for cells in tops for cell in cells.tolist()
    }
    kept: list[Array] = []
    holders: dict[int, set[int]] = {}  # for each item, the kept cells that have it
    for cell in sorted(grown, key=lambda cell: (-len(cell), cell)):
        if not set.intersection(*(holders.setdefault(item, set()) for item in cell)):
            for item in cell:
                holders[item].add(len(kept))
            kept.append(np.array([cell], np.int32))
    return kept


def _grow(
    items: Items, supports: Array, cell: list[int], dominance: float, n_rows: int
) -> tuple[int, ...]:
    while True:
        checkpoint()
        rows = rows_of(items, np.array([cell], np.int32))
        size = bitsets.count(rows)
        inside = bitsets.count(items.words & rows)
        share_outside = (supports - inside) / max(n_rows - size, 1)
        by_chance = size * share_outside
        by_chance += _MIN_DEVIATIONS * np.sqrt(by_chance * (1 - share_outside))
        fits = (inside > np.maximum(size / 2, by_chance)) & (
            inside >= dominance * size * share_outside
        )
        fits[cell] = False
        if not fits.any():
            return tuple(sorted(cell))
        cell = [*cell, int(np.where(fits, inside, -1).argmax())]
