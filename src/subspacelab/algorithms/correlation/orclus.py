"""ORCLUS."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.clustering import rows_by_label
from ...core.estimator import BudgetError, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, flag, integer, real
from ...core.progress import checkpoint
from ...core.table import Table
from ...core.threads import run_each
from ...engines.flat_distances import squared_distances, squared_distances_to
from ...engines.flats import Flat, fit_flat
from . import _flat_model as shared
from ._slabs import Slab, concentrated, grown, leading_coordinates, reach_of, resolution, thinned
from ._survey import survey

_SEARCH_ROWS_PER_SEED = 40
_MIN_SEARCH_AXES = 24
_MAX_SCATTER_CELLS = 50_000_000
_MAX_PAIRS = 2_000_000
_POLISHES = 3
_SPARE = 4
_BLOCK_ROWS = 2048


def schedule(
    n_seeds: int, n_clusters: int, n_columns: int, n_dims: int, reduction: float
) -> Iterator[tuple[int, float]]:
    """Each round's number of clusters and of tight directions, which reach their ends together."""
    n_rounds = math.log(n_seeds / n_clusters) / -math.log(reduction)
    shrink = (n_dims / n_columns) ** (1 / n_rounds) if n_rounds else 0.0
    count, dims = float(n_seeds), float(n_columns)
    while (count := count * reduction) >= n_clusters + 1:
        dims = max(dims * shrink, n_dims)
        yield int(count), dims
    yield n_clusters, n_dims


class _Groups(NamedTuple):
    """Clusters as their sizes, means and scatter matrices, which is all that merging needs."""

    sizes: Array
    means: Array
    scatters: Array

    @classmethod
    def of(cls, points: Array, labels: Array) -> "_Groups":
        members = [points[rows] for rows in rows_by_label(labels) if len(rows)]
        means = np.array([rows.mean(axis=0) for rows in members])
        offsets = [rows - mean for rows, mean in zip(members, means, strict=True)]
        scatters = np.array([rows.T @ rows for rows in offsets])
        return cls(np.array([len(rows) for rows in members]), means, scatters)

    def unions(self, one: int, others: Array) -> "_Groups":
        sizes = self.sizes[one] + self.sizes[others]
        shares, gaps = self.sizes[others] / sizes, self.means[others] - self.means[one]
        between = (self.sizes[one] * shares)[:, None, None] * gaps[:, :, None] * gaps[:, None]
        scatters = self.scatters[one] + self.scatters[others] + between
        return _Groups(sizes, self.means[one] + shares[:, None] * gaps, scatters)

    def energies(self, n_dims: int) -> Array:
        return np.linalg.eigvalsh(self.scatters)[:, :n_dims].sum(axis=1) / self.sizes


def _merged(groups: _Groups, count: int, n_dims: int, floor: float) -> _Groups:
    """The groups after merging, pair by pair, those whose union has the least projected energy."""
    alive = np.ones(len(groups.sizes), bool)
    energies = np.full((len(alive), len(alive)), np.inf)

    def measure(one: int, others: Array) -> None:
        checkpoint()
        energy = np.maximum(groups.unions(one, others).energies(n_dims), floor**2)
        energies[one, others] = energies[others, one] = energy

    for one in range(1, len(alive) if len(alive) > count else 0):
        measure(one, np.arange(one))
    for left in range(len(alive) - 1, count - 1, -1):
        kept, gone = divmod(int(energies.argmin()), len(alive))
        for whole, union in zip(groups, groups.unions(kept, np.array([gone])), strict=True):
            whole[kept] = union[0]
        alive[gone], energies[gone], energies[:, gone] = False, np.inf, np.inf
        if left > count:
            measure(kept, np.flatnonzero(alive & (np.arange(len(alive)) != kept)))
    return _Groups(*(whole[alive] for whole in groups))


def _cores(points: Array, labels: Array, n_flat_dims: int, floor: float) -> list[Slab]:
    """For each cluster, the slab that its flattest third grows into among its own rows."""
    slabs, members = [], list(filter(len, rows_by_label(labels)))
    for rows in [rows for rows in members if len(rows) > n_flat_dims] or members:
        own, size = points[rows], min(len(rows), max(len(rows) // 3, 4 * (n_flat_dims + 1)))
        flat = concentrated(own, fit_flat(own, n_flat_dims), size)
        core = np.argsort(squared_distances_to(own, [flat])[0], kind="stable")[:size]
        slab = grown(own, core, n_flat_dims, floor)
        slabs.append(slab._replace(rows=rows[slab.rows]))
    return slabs


def _polished(points: Array, slabs: list[Slab], floor: float) -> list[Slab]:
    """One more round of assigning and refitting, in which outliers have no say."""
    polished, slabs = [], shared.shared_out(points, slabs, 1)
    for slab in [slab for slab in slabs if len(slab.rows) > slab.n_flat_dims] or slabs:
        flat = fit_flat(points[slab.rows], slab.n_flat_dims)
        squares = squared_distances_to(points[thinned(slab.rows)], [flat])[0]
        polished.append(Slab(flat, reach_of(squares, slab.n_flat_dims, floor), slab.rows))
    return polished


def _pruned(points: Array, slabs: list[Slab], n_clusters: int, floor: float) -> list[Slab]:
    """Dissolve, one at a time, the cluster whose rows lose least by going to the others."""
    while len(slabs := _polished(points, slabs, floor)) > n_clusters:
        squares = squared_distances_to(points, [slab.flat for slab in slabs])
        # On this scale noise has little pull, and within a cluster's thickness nearer is no better.
        costs = np.log(squares + max(np.quantile(squares.min(axis=0), 0.25), floor**2))
        least = np.partition(costs, 1, axis=0)
        losses = np.bincount(costs.argmin(axis=0), least[1] - least[0], len(slabs))
        del slabs[losses.round(6).argmin()]
    return slabs


def sparsity_coefficients(points: Array, slabs: list[Slab]) -> Array:
    """Each cluster's projected energy over that of all rows in the same tight directions."""
    centre = points.mean(axis=0)
    offsets = points - centre
    total = np.einsum("ij,ij->", offsets, offsets)
    ratios = np.zeros(len(slabs))
    for label, (flat, _, rows) in enumerate(slabs):
        members = points[rows]
        own = squared_distances_to(members, [Flat(members.mean(axis=0), flat.basis)]).mean()
        overall = total - np.square(offsets @ flat.basis).sum()
        # Where the whole table has no spread, a cluster is no tighter than the table.
        ratios[label] = own * len(points) / overall if overall > 1e-12 * total else 1.0
    return ratios


class ORCLUS(shared.FlatModel):
    """Partitions the rows into k clusters, each tight in its own directions, and finds outliers.

    Aggarwal, Yu, "Finding Generalized Projected Clusters in High Dimensional Spaces", SIGMOD 2000.
    `n_dims` counts tight directions: a line in three columns has two. Columns should be on
    comparable scales. After each merge, all bases are at the new dimensionality. A centre that ends
    with no rows gives no cluster. `sparsity_coefficient_` is near 0 for tight clusters; near 1,
    `n_dims` is too large. Each cluster's share of it is its "sparsity" score.

    Refinements, which `as_published` turns off: the search runs on a sample of 40 rows a seed and,
    in a wide table, on its leading principal axes. Merging stops at four times `n_clusters`,
    because it would join two true clusters sooner than give up a cluster of noise; from there, the
    cluster that its rows miss least is dissolved, and the others are refitted without their
    outliers. The clusters of all starts are pooled and thinned out in the same way. An outlier lies
    four robust deviations beyond its cluster's usual distance. The paper's rule, as far as we know
    it, is the projected distance to the nearest other centre, which passes most noise.
    """

    n_clusters: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: survey(table).n_flats or min(5, table.n_rows),
        at_least=1,
        span=lambda _model, table: (min(2, table.n_rows), min(20, table.n_rows)),
        symbol="k",
        help='The number of clusters; "auto" counts the flats in a quick look, or is 5 if none.',
    )
    n_dims: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: table.n_columns - max(survey(table).flat_dims),
        at_least=1,
        span=lambda _model, table: (max(1, table.n_columns - 32), table.n_columns),
        symbol="l",
        help='Directions in which a cluster is tight; "auto" fits the flats in a quick look.',
    )
    outliers: bool = flag(default=True, help="Whether rows beyond every flat's reach are noise.")
    seeds_per_cluster: int = integer(
        default=10,
        at_least=1,
        span=(2, 30),
        tunable=False,
        symbol="k₀/k",
        help="Initial centres for each final cluster.",
    )
    reduction: float = real(
        default=0.5,
        above=0,
        at_most=0.99,
        span=(0.3, 0.9),
        tunable=False,
        symbol="α",
        help="The share of the clusters that each round of merging leaves.",
    )
    n_init: int = common.n_init_parameter(default=2)
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    n_clusters_: int = fitted()
    n_dims_: int = fitted()
    sparsity_coefficient_: float = fitted()

    def _find(self, table: Table) -> Found:
        common.require_rows_for_clusters(self.n_clusters_, table)
        if self.n_dims_ > table.n_columns:
            raise ValueError(
                f"n_dims={self.n_dims_} is more than the table's {table.n_columns} columns."
            )
        points, rng = table.points, common.make_rng(self.random_state)
        n_flat_dims, floor = table.n_columns - self.n_dims_, resolution(points)
        starts = run_each(
            lambda own: self._start(points, n_flat_dims, floor, own),
            rng.spawn(self.n_init),
            "merging",
        )
        slabs = self._best_of(starts, thinned(points), floor)
        if not self.as_published:
            slabs = _polished(points, slabs, floor)
        if not self.outliers:
            slabs = [slab._replace(reach=np.inf) for slab in slabs]
        slabs = shared.shared_out(points, slabs, 1)
        ratios = sparsity_coefficients(points, slabs)
        self.sparsity_coefficient_ = float(ratios.mean())
        clusters = zip(self._keep(points, slabs), ratios.tolist(), strict=True)
        return Found([c.replace(scores={**c.scores, "sparsity": ratio}) for c, ratio in clusters])

    def _best_of(self, starts: list[list[Slab]], judges: Array, floor: float) -> list[Slab]:
        if len(starts) == 1:
            return starts[0]
        if not self.as_published:
            return _pruned(judges, [s for start in starts for s in start], self.n_clusters_, floor)
        squares = [squared_distances_to(judges, [s.flat for s in start]) for start in starts]
        return starts[int(np.argmin([each.min(axis=0).sum() for each in squares]))]

    def _start(self, points: Array, n_flat_dims: int, floor: float, rng: Any) -> list[Slab]:
        """The flats and reaches from one draw of seeds. Their `rows` are not yet the table's."""
        k = self.n_clusters_
        n_seeds = min(self.seeds_per_cluster * k, len(points))
        if self.as_published:
            flats = self._rounds(points, n_seeds, k, n_flat_dims, floor, rng)[0]
            return _reaching_to_neighbours(flats, floor)
        size = max(_SEARCH_ROWS_PER_SEED, 3 * n_flat_dims) * max(n_seeds, 25)
        sample = points[rng.choice(len(points), min(size, len(points)), replace=False)]
        n_axes = max(_MIN_SEARCH_AXES, 2 * n_flat_dims)
        leading = leading_coordinates(sample, n_axes) if n_axes < points.shape[1] else sample
        labels = self._rounds(leading, n_seeds, min(_SPARE * k, n_seeds), n_flat_dims, floor, rng)[
            1
        ]
        slabs = _pruned(sample, _cores(sample, labels, n_flat_dims, floor), k, floor)
        for _ in range(_POLISHES):
            slabs = _polished(sample, slabs, floor)
        return slabs

    def _rounds(
        self, points: Array, n_seeds: int, n_clusters: int, n_flat_dims: int, floor: float, rng: Any
    ) -> tuple[list[Flat], Array]:
        """The paper's loop: assign, merge, and narrow each basis to its tightest directions."""
        n_columns = points.shape[1]
        if n_seeds * n_columns**2 > _MAX_SCATTER_CELLS or n_seeds**2 > 2 * _MAX_PAIRS:
            raise BudgetError(
                f"Merging {n_seeds:,} seeds in {n_columns:,} directions would take too long. Lower "
                "n_clusters or seeds_per_cluster, raise n_dims, or keep fewer columns."
            )
        origins = points[rng.choice(len(points), n_seeds, replace=False)]
        labels = _nearest(points, origins, np.empty((n_seeds, 0, n_columns)))
        rounds = schedule(n_seeds, n_clusters, n_columns, n_columns - n_flat_dims, self.reduction)
        for count, dims in rounds:
            groups = _merged(_Groups.of(points, labels), count, round(dims), floor)
            variances, axes = np.linalg.eigh(groups.scatters / groups.sizes[:, None, None])
            along = axes.swapaxes(1, 2)[:, round(dims) :][:, ::-1]
            # A small group spans few directions, and rounding would pick the others.
            is_spanned = variances[:, round(dims) :][:, ::-1] > floor**2
            labels = _nearest(points, groups.means, along * is_spanned[:, :, None])
        return [Flat(mean, own.T) for mean, own in zip(groups.means, along, strict=True)], labels


def _nearest(points: Array, origins: Array, axes: Array) -> Array:
    labels = np.empty(len(points), np.intp)
    for start in range(0, len(points), _BLOCK_ROWS):
        checkpoint()
        rows = slice(start, start + _BLOCK_ROWS)
        labels[rows] = squared_distances(points[rows], origins, axes).argmin(axis=0)
    return labels


def _reaching_to_neighbours(flats: list[Flat], floor: float) -> list[Slab]:
    squares = squared_distances_to(np.array([flat.origin for flat in flats]), flats)
    np.fill_diagonal(squares, np.inf)
    reaches = np.maximum(np.sqrt(squares.min(axis=1)), floor)
    return [Slab(flat, reach, np.empty(0)) for flat, reach in zip(flats, reaches, strict=True)]
