"""FLOC: overlapping δ-clusters in a table with missing cells."""

from typing import Any

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.estimator import Biclusterer, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import checkpoint, report
from ...core.table import Table
from ...core.threads import run_each, run_kernel
from ...engines import pair_seeds
from ...engines.residue import Chance, informative_cells, observed_mean, well_observed
from . import _floc_moves as moves
from ._floc_moves import Grid, Limits, State
from ._parameters import (
    max_residue_parameter,
    min_columns_parameter,
    min_rows_parameter,
    refuse_too_many,
)

_PATIENCE = 3  # iterations without a better state
_STARTS_PER_CLUSTER = 3
_MAX_SHARED_SEED, _MAX_SHARED = 0.5, 0.8  # of its cells, with those before it


class FLOC(Biclusterer):
    """Improves several shift patterns at once, by moving one row or column at a time.

    Yang, Wang, Wang, Yu, "δ-Clusters: Capturing Subspace Correlation in a Large Data Set", ICDE
    2002, with the squared residue and the gain of their "Enhanced Biclustering on Expression Data",
    BIBE 2003. Nothing is masked or filled in: means, residues and volumes are over the observed
    cells, and each row and column of a bicluster is observed on a share `occupancy` of it. By that
    definition a perfect pattern with missing cells has a residue above zero.

    Departures: each bicluster keeps its own best state, the largest within `max_residue`; one that
    never gets within it is not reported. Until it does, gains ignore the volume.

    Refinements, which `as_published` turns off: the paper starts at random, gives each row and
    column its one best action, and makes them all in a weighted random order, even at a loss. Here
    the starts are seeded from pairs of columns and of rows, there are three for each bicluster,
    and every action that still gains is made, the best first; but no line joins with a residue of
    over twice `max_residue`. A bicluster is dropped if 80% of it lies in more significant
    ones, or if chance would give it while others are significant.
    """

    pattern = "Additive: rows differ by a shift. max_residue is in the data's units, squared."
    allows_missing = True

    n_clusters: int | Auto = common.n_clusters_parameter(default="auto")
    max_residue: float | Auto = max_residue_parameter(default="auto", symbol="r")
    occupancy: float = real(
        default=0.6,
        above=0,
        at_most=1,
        span=(0.2, 1),
        symbol="α",
        help="The share of its cells in a bicluster that each row and column must have observed.",
    )
    min_cluster_size: int = min_rows_parameter(default=3)
    min_columns: int = min_columns_parameter(default=3)
    start_share: float = real(
        default=0.5,
        above=0,
        at_most=1,
        span=(0.05, 1),
        tunable=False,
        symbol="ρ",
        help="The chance that a row or column is in a random start.",
    )
    max_iter: int = integer(
        default=100, at_least=1, span=(1, 500), tunable=False, help="The most iterations."
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    n_clusters_: int = fitted()
    max_residue_: float = fitted()
    n_iter_: int = fitted()

    def _find(self, table: Table) -> Found:
        refuse_too_many(self.n_clusters_)
        self.n_iter_ = 1
        points = informative_cells(table, self.ignore_background)
        cells = points - observed_mean(points)
        size = float(np.fmax.reduce(np.abs(cells), axis=None))
        if (
            not size > 0
            or self.min_cluster_size > table.n_rows
            or self.min_columns > table.n_columns
        ):
            return Found([])
        cells /= size
        rounding = (1e-13 * float(np.fmax.reduce(np.abs(points), axis=None)) / size) ** 2
        ceiling = min(self.max_residue_ / size / size, 100) * (1 + 1e-9) + rounding
        limits = Limits(
            ceiling, self.occupancy - 1e-12, int(self.min_cluster_size), int(self.min_columns)
        )
        rng, grid = common.make_rng(self.random_state), Grid.of(cells)

        states = self._iterate(grid, self._starts(cells, grid, limits, rng), limits, rng)
        states = sorted((s for s in states if s.residue <= ceiling), key=lambda s: -s.volume)
        blocks = [_sides(state.member, table.n_rows) for state in states]
        chance = Chance.of(table)
        scored = [
            Cluster(*block, scores=chance.additive_scores(points[np.ix_(*block)]))
            for block in blocks
        ]
        if not self.as_published:
            scored.sort(key=lambda cluster: -cluster.scores["significance"])
            scored = [cluster for cluster in scored if cluster.scores["significance"]] or scored
        ranked = [(cluster.rows, cluster.dims) for cluster in scored]
        kept = _fresh(
            ranked, cells.shape, self.n_clusters_, 1 if self.as_published else _MAX_SHARED
        )
        return Found([scored[at] for at in kept])

    def _starts(
        self, cells: Array, grid: Grid, limits: Limits, rng: np.random.Generator
    ) -> list[State]:
        absent, blocks = np.isnan(cells), []
        if not self.as_published:
            report("seeding")
            centred = cells - observed_mean(cells, 0)
            codes = pair_seeds.shift_codes(centred, float(np.nanstd(centred)) or 1.0)
            seeds = [(seed.rows, seed.columns) for seed in pair_seeds.find_seeds(codes, rng)]
            n_seeded = (_STARTS_PER_CLUSTER - 1) * self.n_clusters_
            blocks = [seeds[at] for at in _fresh(seeds, cells.shape, n_seeded, _MAX_SHARED_SEED)]
        for _ in range(self.n_clusters_):
            rows, columns = (
                rng.permutation(n_lines)[: max(least, rng.binomial(n_lines, self.start_share))]
                for n_lines, least in zip(cells.shape, limits[2:], strict=True)
            )
            blocks.append((rows, columns))
        starts = run_each(lambda block: _admissible(grid, absent, block, limits), blocks)
        return [start for start in starts if start]

    def _iterate(
        self, grid: Grid, states: list[State], limits: Limits, rng: np.random.Generator
    ) -> list[State]:
        """The best state that each bicluster reaches."""
        best, idle = list(states), np.zeros(len(states), int)

        def act(task: tuple[State, Array]) -> State:
            state = State(*(field.copy() for field in task[0]))
            run_kernel(moves.perform, grid, state, limits, task[1], self.as_published)
            return moves.state_of(grid, state.member)

        def merit(state: State) -> float:
            return moves.merit(state.residue, state.volume, limits.max_residue)

        for iteration in range(1, self.max_iter + 1):
            active = np.flatnonzero(idle < _PATIENCE).tolist()
            if not active:
                break
            self.n_iter_ = iteration
            report(f"iteration {iteration}")
            gains = np.array([moves.action_gains(grid, states[at], limits) for at in active])
            actions = _published_actions(gains, rng) if self.as_published else _gaining(gains)
            tasks = [(states[at], lines) for at, lines in zip(active, actions, strict=True)]
            for at, state in zip(active, run_each(act, tasks), strict=True):
                states[at], idle[at] = state, idle[at] + 1
                if merit(state) > merit(best[at]):
                    best[at], idle[at] = state, 0
        return best


def _gaining(gains: Array) -> list[Array]:
    """For each bicluster, the lines whose move would gain, the best first."""
    lines = [np.flatnonzero(own > 0) for own in gains]
    return [at[np.argsort(-own[at], kind="stable")] for own, at in zip(gains, lines, strict=True)]


def _published_actions(gains: Array, rng: np.random.Generator) -> list[Array]:
    """For each bicluster, the lines whose best action is on it, in the weighted random order."""
    lines = rng.permutation(np.flatnonzero(gains.max(axis=0) > -np.inf))
    if len(lines):
        best = gains.max(axis=0)[lines]
        moves.swap_towards_gain(lines, best / (np.ptp(best) or 1), rng.random((2 * len(lines), 3)))
    targets = gains.argmax(axis=0)[lines]
    return [lines[targets == at] for at in range(len(gains))]


def _sides(member: Array, n_rows: int) -> tuple[Array, Array]:
    return np.flatnonzero(member[:n_rows]), np.flatnonzero(member[n_rows:])


def _admissible(
    grid: Grid, absent: Array, block: tuple[Array, Array], limits: Limits
) -> State | None:
    """A start brought up to the least size with the lines that fit best, and to the occupancy."""
    n_rows = len(absent)

    def state_of(rows: Array, columns: Array) -> State:
        member = np.zeros(sum(absent.shape), bool)
        member[rows] = member[n_rows + columns] = True
        return moves.state_of(grid, member)

    sides = list(block)
    for axis, side in enumerate((slice(n_rows), slice(n_rows, None))):
        if len(sides[axis]) < limits[2 + axis]:
            member, _, counts, misfits, _ = (field[side] for field in state_of(*sides))
            is_sparse = counts < limits.occupancy * len(sides[1 - axis])
            ranked = np.lexsort((misfits / np.maximum(counts, 1), is_sparse, ~member))
            sides[axis] = ranked[: limits[2 + axis]]
    rows, columns = well_observed(absent, sides[0], sides[1], limits.occupancy)
    is_large = len(rows) >= limits.min_rows and len(columns) >= limits.min_columns
    return state_of(rows, columns) if is_large else None


def _fresh(
    blocks: list[tuple[Array, Any]], shape: tuple[int, ...], limit: int, max_shared: float
) -> list[int]:
    """The first few blocks of which the earlier ones cover less than a given share."""
    covered = np.zeros(shape, bool)
    kept: list[int] = []
    for at, block in enumerate(blocks):
        checkpoint()
        if len(kept) < limit and covered[np.ix_(*block)].mean() < max_shared:
            covered[np.ix_(*block)] = True
            kept.append(at)
    return kept
