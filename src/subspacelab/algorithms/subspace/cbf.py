"""Cell-based clustering, after Chang & Jin."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core import common_parameters as common
from ...core.estimator import Found
from ...core.jit import Array, kernel
from ...core.parameters import Auto, fitted, integer, real
from ...core.table import Table
from ...engines.binning import MAX_BINS, NO_BIN, Binned, bin_columns, items_of
from ...engines.cells import dense_cells
from ...engines.growth import Seed, grown_clusters
from ...engines.lattice import Items
from ...engines.regions import connected_regions, grid_clusters, rows_of
from ._grid_model import GridEstimator, fine_bins_parameter


def _threshold(*, default: Auto, what: str) -> Any:
    return integer(
        default=default,
        auto=lambda _model, table: max(3, table.n_rows // 100),
        at_least=0,
        span=lambda _model, table: (1, max(4, table.n_rows // 4)),
        log=True,
        loosen="lower",
        help=f'{what} holds more rows than this; "auto" is 1% of them, and at least 3.',
    )


class CBF(GridEstimator):
    """Cuts each column into a few sections by a Gini index, and keeps the full cells.

    After Chang & Jin, "A New Cell-Based Clustering Method for Large, High-Dimensional Data in Data
    Mining Applications", ACM SAC 2002. What is known of the method is a split index, a filter on
    sections and a threshold on cells; the rest is this library's completion. The index has two
    classes, a section's rows and as many spread evenly over it, and the best cut anywhere in a
    column is made first. A section passes the filter if it is also denser than an even column, or
    wide stretches of noise would. A cell is one passing section of every column that was cut (but
    for those with a background value), and cells that share a face are one cluster. `sections_` has
    each column's edges.

    Refinements, which `as_published` turns off: those cells suit clusters that all have the same
    columns, so the cells, and the passing sections that are clearly fuller than chance, are grown
    into boxes, each in its own columns. Bins ignore a few far values, which would squeeze the rest
    together.
    """

    section_threshold: int | Auto = _threshold(default="auto", what="A section that passes")
    cell_threshold: int | Auto = _threshold(default="auto", what="A cell that is kept")
    min_gain: float | Auto = real(
        default="auto",
        auto=lambda _model, table: min(1.5, table.n_rows / 100),
        above=0,
        span=(0.3, 20),
        log=True,
        loosen="lower",
        help="The least fall in the Gini index, times the section's rows, for which it is cut; "
        '"auto" is 1.5, which chance seldom gives, or less below 150 rows.',
    )
    max_sections: int = integer(
        default=16,
        at_least=1,
        at_most=MAX_BINS,
        span=(3, 32),
        help="The most sections in one column.",
    )
    n_bins: int | Auto = fine_bins_parameter(
        default="auto", what="Equal steps in each column at which it may be cut"
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)

    section_threshold_: int = fitted()
    cell_threshold_: int = fitted()
    min_gain_: float = fitted()
    n_bins_: int = fitted()
    sections_: list[Array] = fitted()

    def _find(self, table: Table) -> Found:
        binned = bin_columns(
            table,
            self.n_bins_,
            ignore_background=self.ignore_background,
            trim=not self.as_published,
        )
        rows_below = np.pad(binned.counts.cumsum(axis=1), ((0, 0), (1, 0)))
        is_cut = gini_cuts(rows_below, self.min_gain_, int(self.max_sections))
        self.sections_ = [edges[cuts] for edges, cuts in zip(binned.edges, is_cut, strict=True)]

        dims, starts = np.nonzero(is_cut[:, :-1])
        stops = np.nonzero(is_cut[:, 1:])[1] + 1
        counts = rows_below[dims, stops] - rows_below[dims, starts]
        excess = counts - rows_below[dims, -1] * (stops - starts) / self.n_bins_
        passes = (counts > self.section_threshold_) & (excess > 0)
        section_of = is_cut[:, :-1].cumsum(axis=1) - 1
        bins = section_of[dims, starts]
        items = items_of(binned, *(values[passes] for values in (dims, bins, starts, stops)))

        is_relevant = (section_of[:, -1] > 0) & (rows_below[:, -1] == table.n_rows)
        cells = self._cells(binned, items, section_of, np.flatnonzero(is_relevant))
        regions = connected_regions(items, cells) if len(cells) else []
        if self.as_published:
            clusters, grid = grid_clusters(items, regions, self.sections_, table)
            return Found(clusters, [grid])
        seeds = _seeds(items, regions, excess[passes] ** 2 / counts[passes], table.n_columns)
        min_size = self.cell_threshold_ + 1
        return Found(grown_clusters(seeds, table, min_size, self.ignore_background, binned))

    def _cells(self, binned: Binned, items: Items, section_of: Array, dims: Array) -> Array:
        """The kept cells, as items. Rows in a section that fails the filter fall in no cell."""
        item_of = np.full(section_of.shape, -1, np.int32)
        item_of[items.dims, items.bins] = np.arange(len(items.dims))
        if not len(dims):
            return item_of[:0]
        passes = np.take_along_axis(item_of, section_of, axis=1) >= 0
        code_of = np.where(passes, section_of, NO_BIN).astype(np.uint8)
        codes = np.array([code_of[dim].take(binned.codes[dim]) for dim in dims])
        cells, _ = dense_cells(
            codes, section_of.max() + 1, np.arange(len(dims)), self.cell_threshold_ + 1
        )
        return np.ascontiguousarray(item_of[dims, cells])


def _seeds(items: Items, regions: list[Array], evidence: Array, n_columns: int) -> Iterator[Seed]:
    """The regions, and then the sections that stand out from chance, the surest first."""
    for region in regions:
        yield Seed([rows_of(items, region)], items.dims[region[0]])
    for item in np.argsort(-evidence, kind="stable")[: np.sum(evidence > np.log(n_columns))]:
        yield Seed([items.words[item]], items.dims[item : item + 1])


@kernel
def gini_cuts(rows_below: Array, min_gain: float, max_sections: int) -> Array:
    """From the rows below each bin edge of each column, which edges bound its sections."""
    is_cut = np.zeros(rows_below.shape, np.bool_)
    n_bins = rows_below.shape[1] - 1
    for dim in range(len(rows_below)):
        below, cuts = rows_below[dim], is_cut[dim]
        cuts[0] = cuts[n_bins] = True
        for _ in range(max_sections - 1):
            best, best_gain, start = 0, min_gain, 0
            for stop in range(1, n_bins + 1):
                if not cuts[stop]:
                    continue
                size = below[stop] - below[start]
                for edge in range(start + 1, stop if size else 0):
                    real, even = (
                        (below[edge] - below[start]) / size,
                        (edge - start) / (stop - start),
                    )
                    gain = size * (real - even) ** 2 / (2 * (real + even) * (2 - real - even))
                    if gain > best_gain * (1 + 1e-9):
                        best, best_gain = edge, gain
                start = stop
            if not best:
                break
            cuts[best] = True
    return is_cut
