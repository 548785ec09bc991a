"""CLTree."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from ...core import bitsets
from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.cut_tree import CutTree
from ...core.describe import bounding_box
from ...core.estimator import BudgetError, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import report
from ...core.rules import Boxes
from ...core.table import Table
from ...engines.cuts import (
    Cut,
    Region,
    SortedColumns,
    apply_cut,
    choose_cut,
    most_uneven,
    sort_columns,
)
from ...engines.growth import Seed, grown_clusters
from ._grid_model import GridEstimator

_MAX_COLUMNS = 100
_NARROW = 0.5  # of a column's range


def _chance_gain(table: Table) -> float:
    return min(4 + np.log2(min(table.n_columns, _MAX_COLUMNS)) / 2, table.n_rows / 25)


@dataclass
class _Node:
    start: int  # with `stop`, its stretch of the sorted columns
    stop: int
    expected: float  # the imaginary rows that it inherits
    cut: Cut | None = None
    children: tuple[int, int] = (-1, -1)
    is_terminal: bool = True

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def density(self) -> float:
        return round(self.size / self.expected, 9)  # so that a change of units turns no tie round


class CLTree(GridEstimator):
    """Grows a decision tree that tells the rows from imaginary ones spread evenly among them.

    Liu, Xia, Yu, "Clustering Through Decision Tree Construction", CIKM 2000. Each column proposes a
    cut by looking up to three ahead, and the cut beside the sparsest region is made. After pruning,
    the dense regions are the clusters, as disjoint boxes. The tree is `tree_`, a `CutTree` detail;
    `print` shows it.

    Choices: imaginary rows are topped up when a node is made, not while looking ahead; two sparse
    regions are always joined; dense regions that share a face are one cluster; and a cluster's
    columns are those in which its rows span at most half of the range. A cut needs more gain than
    chance gives: `min_gain=0` makes every cut that gains, as the paper does, but the empty slivers
    between neighbouring rows then shred the clusters.

    Refinements, which `as_published` turns off: only the 100 most uneven columns are cut; and since
    a cut made for one cluster slices those in other columns, each dense region is grown into a box
    in its own columns, passing over background values. Those boxes may overlap.
    """

    min_size: float = real(
        default=0.01,
        at_least=0,
        at_most=1,
        span=(0.005, 0.2),
        log=True,
        loosen="lower",
        symbol="min_y",
        help="The share of the rows below which a region is neither cut nor a cluster.",
    )
    min_relative_density: float | Auto = real(
        default="auto",
        auto=lambda model, _table: 0.3 if model.as_published else 0.9,
        at_least=0,
        span=(0.05, 0.95),
        symbol="min_rd",
        help="Two sibling regions are joined if the sparser has more real rows than this for each "
        'imaginary one; "auto" is 0.3 as published, and 0.9 where regions are only seeds.',
    )
    min_gain: float | Auto = real(
        default="auto",
        auto=lambda _model, table: _chance_gain(table),
        at_least=0,
        span=lambda _model, table: (_chance_gain(table) / 3, _chance_gain(table) * 5),
        log=True,
        loosen="lower",
        help='The bits that a cut must gain, over all rows of its region; "auto" is just above '
        "chance, or less in a table of about 100 rows or fewer.",
    )
    as_published: bool = common.as_published_parameter(default=False)
    max_nodes: int = integer(
        default=20_000,
        at_least=1,
        tunable=False,
        help="The budget: the fit stops with an error once the tree has more nodes.",
    )

    min_relative_density_: float = fitted()
    min_gain_: float = fitted()
    tree_: CutTree = fitted()

    @property
    def ignore_background(self) -> bool:
        return not self.as_published

    def _find(self, table: Table) -> Found:
        columns = sort_columns(table)
        if table.n_columns > _MAX_COLUMNS and not self.as_published:
            columns = most_uneven(columns, _whole(table), _MAX_COLUMNS)
        min_rows = max(2, int(np.ceil(self.min_size * table.n_rows * (1 - 1e-12))))
        nodes = self._grow(columns, table, min_rows)
        self._prune(nodes)
        self.tree_ = _as_detail(nodes, table)
        regions = _dense_regions(nodes, table, min_rows, with_inner=not self.as_published)
        members = [columns.rows[0, region.start : region.stop] for region in regions]
        if self.as_published:
            return Found(
                _merged(regions, [rows.astype(np.intp) for rows in members], table), [self.tree_]
            )
        seeds = (_seed(*pair, table) for pair in zip(regions, members, strict=True))
        return Found(grown_clusters(seeds, table, min_rows, self.ignore_background), [self.tree_])

    def _grow(self, columns: SortedColumns, table: Table, min_rows: int) -> list[_Node]:
        nodes = [_Node(0, table.n_rows, table.n_rows)]
        pending = [(nodes[0], _whole(table))]
        while pending:
            node, region = pending.pop()
            report(f"growing the tree, {len(nodes):,} nodes", node.start / table.n_rows)
            region = region._replace(n_imaginary=float(max(node.expected, node.size)))
            cut = choose_cut(columns, region, self.min_gain_) if node.size >= min_rows else None
            if cut is None:
                continue
            if len(nodes) + 2 > self.max_nodes:
                raise BudgetError(f"The tree passed max_nodes={self.max_nodes:,}.")
            apply_cut(columns, region, cut)
            node.cut, node.children = cut, (len(nodes), len(nodes) + 1)
            parts = _halves(region, cut)
            nodes += [_Node(part.start, part.stop, part.n_imaginary) for part in parts]
            pending += [(nodes[-1], parts[1]), (nodes[-2], parts[0])]
        return nodes

    def _prune(self, nodes: list[_Node]) -> None:
        for node in reversed(nodes):
            if node.cut:
                children = [nodes[child] for child in node.children]
                sparser, denser = sorted(child.density for child in children)
                node.is_terminal = all(child.is_terminal for child in children) and (
                    sparser > self.min_relative_density_ or denser < 1
                )


def _whole(table: Table) -> Region:
    return Region(0, table.n_rows, table.low, table.high, float(table.n_rows))


def _halves(region: Region, cut: Cut) -> tuple[Region, Region]:
    top, bottom = region.high.copy(), region.low.copy()
    top[cut.dim] = bottom[cut.dim] = cut.value
    low, high = region.low[cut.dim], region.high[cut.dim]
    rate = region.n_imaginary / (high - low)
    return (
        Region(region.start, cut.position, region.low, top, rate * (cut.value - low)),
        Region(cut.position, region.stop, bottom, region.high, rate * (high - cut.value)),
    )


def _dense_regions(
    nodes: list[_Node], table: Table, min_rows: int, with_inner: bool
) -> list[Region]:
    """The pruned tree's nodes with more real rows than imaginary: the leaves first."""
    dense = []
    pending = [(nodes[0], _whole(table))]
    while pending:
        node, region = pending.pop()
        if node.cut and not node.is_terminal:
            pending += zip(
                (nodes[i] for i in node.children), _halves(region, node.cut), strict=True
            )
        if (node.is_terminal or with_inner) and node.density > 1 and node.size >= min_rows:
            dense.append((-node.size if node.is_terminal else node.size, region))
    return [region for _, region in sorted(dense, key=lambda entry: entry[0])]


def _widths(low: Array, high: Array, table: Table) -> Array:
    """As shares of each column's range; 1 in a constant column."""
    ranges = table.high - table.low
    return np.divide(high - low, ranges, out=np.ones(len(ranges)), where=ranges > 0).round(9)


def _seed(region: Region, rows: Array, table: Table) -> Seed:
    inside = np.zeros(table.n_rows, bool)
    inside[rows] = True
    narrowest = _widths(region.low, region.high, table).argmin(axis=0, keepdims=True)
    return Seed([bitsets.pack(inside)], narrowest)


def _merged(regions: list[Region], members: list[Array], table: Table) -> list[Cluster]:
    """A cluster for each set of regions that share faces; its rule bounds the rows of each."""
    if not regions:
        return []
    lows, highs = np.array([(region.low, region.high) for region in regions]).swapaxes(0, 1)
    is_cut = (lows > table.low) | (highs < table.high)
    touches = []
    for low, high, bounded in zip(lows, highs, is_cut, strict=True):
        overlaps = (np.minimum(highs, high) - np.maximum(lows, low))[:, bounded]
        touches.append((overlaps >= 0).all(axis=1) & ((overlaps == 0).sum(axis=1) == 1))
    clusters = []
    for group in rows_by_label(connected_components(np.array(touches))[1]):
        rows = np.sort(np.concatenate([members[i] for i in group]))
        extent = bounding_box(table, rows, np.arange(table.n_columns))
        widths = _widths(extent.low, extent.high, table)
        boxes = tuple(
            bounding_box(table, members[i], np.flatnonzero(is_cut[i]))._replace(
                words=_seed(regions[i], members[i], table).words
            )
            for i in group
        )
        dims = widths <= max(_NARROW, widths.min())
        clusters.append(Cluster(rows, dims, definition=Boxes(boxes)))
    return clusters


def _as_detail(nodes: list[_Node], table: Table) -> CutTree:
    return CutTree(
        column_names=tuple(map(str, table.column_names)),
        children=np.array([node.children for node in nodes]),
        dims=np.array([node.cut.dim if node.cut else -1 for node in nodes]),
        cuts=np.array([node.cut.value if node.cut else np.nan for node in nodes]),
        ties_go_below=np.array([bool(node.cut and node.cut.ties_go_below) for node in nodes]),
        sizes=np.array([node.size for node in nodes]),
        expected=np.array([node.expected for node in nodes], float),
        is_terminal=np.array([node.is_terminal for node in nodes]),
    )
