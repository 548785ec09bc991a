"""Fractal clustering."""

from itertools import combinations
from typing import Any

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.estimator import BudgetError, Estimator, Found
from ...core.jit import Array, read_only
from ...core.parameters import Auto, choice, fitted, integer, real
from ...core.progress import checkpoint
from ...core.table import Table
from ...core.threads import run_kernel
from ...engines.nearest import nearest_neighbours
from ...engines.tiles import build_tiles
from ._box_counts import Grids, Tally, absorb
from ._rows import ordinary_rows, thinned

_LINKS = 24
_MAX_LEVELS = 12
_ROWS_PER_CELL = 3
_LONE_SHARE = 0.03
_MAX_COUNTS = 200_000_000
_MAX_COMPARED_COUNTS = 5_000_000_000


def _in_unit_cube(table: Table) -> tuple[Array, Array]:
    """The rows that count, and the table scaled to their range. A remote row would squeeze it."""
    unit = (table.points - table.low) / np.where(table.high > table.low, table.high - table.low, 1)
    rows = ordinary_rows(unit * ((table.high - table.low) / (np.max(table.high - table.low) or 1)))
    if len(rows) < table.n_rows:
        low, extent = unit[rows].min(axis=0), np.ptp(unit[rows], axis=0)
        unit = np.clip((unit - low) / np.where(extent > 0, extent, 1), 0, 1)
    return rows, unit


def _auto_n_levels(model: "FractalClustering", table: Table) -> int:
    """Levels at which most rows still have company: finer ones flatten every slope."""
    sample = _in_unit_cube(table)[1][table.representative_rows(model.sample_size)]
    grids = Grids.over(sample, _MAX_LEVELS)
    company = np.median(grids.counts(np.arange(len(sample)))[grids.cells], axis=0)
    return max(2, int(np.count_nonzero(company >= _ROWS_PER_CELL)))


class FractalClustering(Estimator):
    """Grows clusters by giving each row to the one whose fractal dimension it changes least.

    Barbará, Chen, "Using the Fractal Dimension to Cluster Datasets", KDD 2000.

    **Only partly specified**: the first clusters, the estimator, the triggers for splitting and
    merging, and all defaults are our choices. It works on sets of few dimensions and any shape
    that lie apart. It does not part sets that cross, and in a set of many dimensions every row is
    alone in its cell. Columns are scaled to 0-1, without the few rows that lie far beyond the rest,
    which are noise. Clusters have no basis, only a "dimension" score.

    The first clusters are chains in a sample: from the densest free row, each member takes in those
    of its 24 nearest (fewer in a small table) that are within `chain_reach` times the chain's mean
    distance to them. The other rows follow in random order; a tie goes to the cluster with more
    rows in the finest cell. Afterwards a cluster whose dimension has drifted by over `max_drift` is
    chained again, which may split it, and clusters that touch are merged if their union is within
    `max_drift` of both.

    Refinement, which `as_published` turns off: a row can join only a cluster with which it shares a
    cell, at the finest level that the cluster fills well. Impact alone does not see how far away
    an empty cell is, and with `order=2` it even prefers a distant cluster.
    """

    family = "Correlation"

    max_impact: float = real(
        default=0.05,
        at_least=0,
        span=(1e-5, 1),
        log=True,
        loosen="raise",
        symbol="τ",
        help="A row that would change every cluster's dimension by more than this is noise.",
    )
    chain_reach: float = real(
        default=2.0,
        above=0,
        span=(1, 5),
        loosen="raise",
        help="The longest link in a first cluster, in multiples of its mean neighbour distance.",
    )
    min_samples: int | Auto = integer(
        default="auto",
        auto=lambda model, table: max(5, min(model.sample_size, table.n_rows) // 25),
        at_least=2,
        span=lambda model, table: (5, max(5, min(model.sample_size, table.n_rows) // 3)),
        log=True,
        loosen="lower",
        help='The fewest rows of the sample in a first cluster; "auto" is 4% of them.',
    )
    n_levels: int | Auto = integer(
        default="auto",
        auto=_auto_n_levels,
        at_least=2,
        at_most=30,
        span=(2, _MAX_LEVELS),
        help='Nested grids, of side 1/2, 1/4, ...; "auto" stops where rows begin to sit alone.',
    )
    order: int = choice(
        0, 2, default=0, help="The dimension: 0 counts occupied cells, and 2 pairs in a cell."
    )
    max_drift: float = real(
        default=0.25,
        at_least=0,
        span=(0, 1),
        help="The difference in dimension above which clusters split, and within which they merge.",
    )
    sample_size: int = integer(
        default=3000,
        at_least=2,
        span=(200, 20_000),
        log=True,
        tunable=False,
        help="Rows from which the first clusters are chained.",
    )
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    min_samples_: int = fitted()
    n_levels_: int = fitted()

    def _find(self, table: Table) -> Found:
        rows, unit = _in_unit_cube(table)
        grids = Grids.over(unit, self.n_levels_)
        rows = common.make_rng(self.random_state).permutation(rows)
        groups = []
        for first, members in self._grow(unit, grids, rows):
            drift = abs(self._dimension(grids, members) - self._dimension(grids, first))
            parts = self._grow(unit, grids, members) if drift > self.max_drift else []
            groups += [part for _, part in parts] if len(parts) > 1 else [members]
        clusters = [
            Cluster(members, scores={"dimension": self._dimension(grids, members)})
            for members in self._merged(grids, groups)
        ]
        return Found(clusters)

    def _dimension(self, grids: Grids, rows: Array) -> float:
        return max(grids.dimension(grids.counts(rows), self.order), 0.0)

    def _grow(self, unit: Array, grids: Grids, rows: Array) -> list[tuple[Array, Array]]:
        """Each cluster among the rows, as it was first chained and as it ended."""
        sample = thinned(rows, self.sample_size)
        chains = [sample[chain] for chain in _chains(unit[sample], self.chain_reach)]
        chains = [chain for chain in chains if len(chain) >= self.min_samples_]
        if not chains:
            return []
        n_counts = len(chains) * int(grids.starts[-1])
        if n_counts > _MAX_COUNTS or len(chains) * n_counts > _MAX_COMPARED_COUNTS:
            raise BudgetError(f"{len(chains):,} first clusters are too many for so many cells.")
        labels = np.full(len(unit), -1)
        for label, chain in enumerate(chains):
            labels[chain] = label
        counts = np.array([grids.counts(chain) for chain in chains])
        gates = [-1 if self.as_published else _filled_level(grids, own) for own in counts]
        order = int(self.order)
        tally = Tally(
            counts, grids.sums(counts, order), np.array(gates), grids.weights(order), order
        )
        waiting = read_only(rows[labels[rows] < 0])
        run_kernel(absorb, tally, grids.cells, waiting, float(self.max_impact), labels)
        return [
            (chain, rows[own])
            for chain, own in zip(chains, rows_by_label(labels[rows]), strict=True)
        ]

    def _merged(self, grids: Grids, groups: list[Array]) -> list[Array]:
        counts = [grids.counts(rows) for rows in groups]
        for gone, kept in combinations(range(len(groups)), 2):
            checkpoint()
            pair = counts[kept], counts[gone]
            level = max(_filled_level(grids, own) for own in pair)
            if grids.per_level(np.minimum(*pair))[level]:
                union = pair[0] + pair[1]
                whole = grids.dimension(union, self.order)
                if all(
                    abs(grids.dimension(own, self.order) - whole) <= self.max_drift for own in pair
                ):
                    groups[kept], counts[kept] = np.append(groups[kept], groups[gone]), union
                    groups[gone], counts[gone] = groups[gone][:0], 0 * union
        return [rows for rows in groups if len(rows)]


def _filled_level(grids: Grids, counts: Array) -> int:
    """The finest level at which few rows sit alone, so few of the set's cells are still unseen."""
    is_filled = grids.per_level(counts == 1) <= _LONE_SHARE * grids.per_level(counts)
    return max(int(np.count_nonzero(is_filled)) - 1, 0)


def _chains(points: Array, reach: float) -> list[Array]:
    """Groups of rows linked through near neighbours, at a distance that each group sets itself."""
    points, copies = np.unique(points.round(12), axis=0, return_inverse=True)
    if len(points) == 1:
        return [np.arange(len(copies))]
    nearest = nearest_neighbours(
        build_tiles(points), min(np.clip(len(points) // 20, 5, _LINKS), len(points) - 1)
    )
    spacings = nearest.distances.mean(axis=1)
    labels = np.full(len(points), -1)
    for label, start in enumerate(np.argsort(spacings.round(12), kind="stable")):
        front, total, size = np.array([start] if labels[start] < 0 else [], int), 0.0, 0
        while len(front):
            checkpoint()
            labels[front] = label
            total, size = total + spacings[front].sum(), size + len(front)
            linked = nearest.rows[front][nearest.distances[front] <= reach * total / size]
            front = np.unique(linked[labels[linked] < 0])
    return rows_by_label(np.unique(labels, return_inverse=True)[1][copies])
