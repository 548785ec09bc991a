"""MAFIA."""

import numpy as np

from ...core import bitsets
from ...core import common_parameters as common
from ...core.estimator import BudgetError, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, is_auto, real
from ...core.progress import checkpoint
from ...core.table import Table
from ...core.trace import SubspaceTrace
from ...engines.binning import MAX_BINS, Binned, bin_columns, fine_n_bins, items_of
from ...engines.growth import grown_clusters, seeds_of
from ...engines.lattice import Cells, Items, dense_levels, projections
from ...engines.regions import bin_counts, connected_regions, coverage, grid_clusters, rows_of
from ._grid_model import GridEstimator, max_cells_parameter

_UNIFORM_BINS = 5
_MAX_PIECES = 200  # maximal cells, beyond which they are taken for pieces of fewer clusters


class MAFIA(GridEstimator):
    """CLIQUE on a grid that adapts to each column's histogram, with a threshold for each bin.

    Goil, Nagesh, Choudhary, "MAFIA: Efficient and Scalable Subspace Clustering for Very Large Data
    Sets", Northwestern University, CPDC-TR-9906-010, 1999. Clusters overlap, and have rules of
    boxes. A bin's count is its real one, and a count equal to the threshold is dense.

    Four refinements, which `as_published` turns off, keep a cluster from losing columns or rows:
    neighbouring dense bins become one, so that a bell shape is not sliced; a bin that chance could
    have filled is not dense; a cluster gains any dense bin that holds most of its rows, and
    `dominance` times the share that it holds of the others; and a cluster's intervals widen to take
    in its tails. Clusters in a dozen columns or more break up into hundreds of maximal cells, or pass
    the budget; the cells are then grown into boxes instead, and the result has no `Grid`.
    """

    dominance: float | Auto = real(
        default="auto",
        auto=lambda _model, _table: 1.5,
        above=1,
        span=(1.1, 6),
        log=True,
        loosen="lower",
        symbol="α",
        help='How many times fuller than in a uniform column a dense bin is; "auto" is 1.5, and '
        "grows the cells found so far if the search passes its budget.",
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
        auto=lambda _model, table: fine_n_bins(table),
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

    dominance_: float = fitted()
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
        levels, is_whole = self._levels(items)
        record = tuple(coverage(items, cells)[0] for cells in levels)
        failure = "no dense cell" if is_whole else "no dense cell, or past the budget"
        trace = SubspaceTrace(tuple(map(str, table.column_names)), record, "rows", failure)
        tops = _maximal_cells(levels)
        if self.as_published:
            regions = [region for cells in tops for region in connected_regions(items, cells)]
        elif is_whole and sum(map(len, tops)) <= _MAX_PIECES:
            regions = _completed(items, tops, self.dominance_, table.n_rows)
            items, regions = self._with_tails(items, regions, binned)
        else:
            seeds = seeds_of(items, (cell for cells in reversed(tops) for cell in cells))
            min_size = max(3, table.n_rows // 200)
            return Found(grown_clusters(seeds, table, min_size, self.ignore_background), [trace])
        clusters, grid = grid_clusters(items, regions, edges, table)
        return Found(clusters, [grid, trace])

    def _levels(self, items: Items) -> tuple[list[Cells], bool]:
        """The dense cells by level, and whether the search ended within its budget."""
        levels = []
        try:
            for cells in dense_levels(items, self.max_cells):
                levels.append(cells)  # one by one, so that the budget's error leaves them
        except BudgetError:
            if self.as_published or not is_auto(self.dominance) or not levels:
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
        threshold = self.dominance_ * expected
        if not self.as_published:
            n_tests = self.n_bins_ * table.n_columns
            threshold = np.maximum(threshold, _chance_count(table.n_rows, share, n_tests))
        return np.ceil(np.minimum(threshold, table.n_rows + 1) * (1 - 1e-12)).astype(np.int64)

    def _with_tails(
        self, items: Items, cells: list[Array], binned: Binned
    ) -> tuple[Items, list[Array]]:
        """Items of each cell's own, widened for as long as its rows stand out from the rest."""
        if not cells:
            return items, cells
        windows = []
        for (cell,) in cells:
            checkpoint()
            for item in cell:
                dim = items.dims[item]
                # The rows that miss this interval alone: the cluster's tails, and background.
                near = rows_of(items, cell[cell != item][None]) & ~items.words[item]
                near[-1] &= ~np.uint64(0) >> np.uint64(-binned.codes.shape[1] % 64)
                counts = bin_counts(near, binned.codes[dim])[: self.n_bins_]
                start, stop = np.searchsorted(
                    binned.edges[dim], [items.low[item], items.high[item]]
                )
                windows.append(_widened(counts, start, stop, self.dominance_))
        chosen = np.concatenate(cells, axis=1)[0]
        starts, stops = np.array(windows).T
        own = items_of(
            binned, items.dims[chosen], items.bins[chosen], starts, stops, items.min_counts[chosen]
        )
        ends = np.cumsum([cell.size for cell in cells])
        return own, np.split(np.arange(ends[-1], dtype=np.int32)[None], ends[:-1], axis=1)


def _chance_count(n_rows: int | Array, share: Array, n_tests: int) -> Array:
    """About the largest of so many binomial counts."""
    return n_rows * share + np.sqrt(2 * np.log(n_tests) * n_rows * share * (1 - share))


def _widened(counts: Array, start: int, stop: int, dominance: float) -> tuple[int, int]:
    outside = np.sort(np.delete(counts, slice(start, stop)))
    level = outside[len(outside) // 2] if len(outside) else 0
    stands_out = counts > max(dominance * level, level + 2 * np.sqrt(level))
    while start > 0 and stands_out[start - 1]:
        start -= 1
    while stop < len(counts) and stands_out[stop]:
        stop += 1
    return start, stop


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
        by_chance = _chance_count(size, share_outside, 20 * len(supports))
        fits = (inside > np.maximum(size / 2, by_chance)) & (
            inside >= dominance * size * share_outside
        )
        fits[cell] = False
        if not fits.any():
            return tuple(sorted(cell))
        cell = [*cell, int(np.where(fits, inside, -1).argmax())]
