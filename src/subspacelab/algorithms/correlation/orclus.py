"""ORCLUS."""

from typing import Any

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
from ...engines.flats import Flat, fit_flat, principal_axes
from . import _flat_model as shared
from ._merging import Groups, merged, schedule
from ._pruning import cores, finished, polished, pruned
from ._rows import leading_coordinates, least_reach, ordinary_rows, resolution, thinned
from ._slabs import Slab
from ._survey import survey

_SEARCH_ROWS_PER_SEED = 40
_MIN_SEARCH_AXES = 24
_MAX_SCATTER_CELLS = 50_000_000
_MAX_PAIRS = 2_000_000
_SPARE = 4
_BLOCK_ROWS = 2048


def _energy(points: Array, slabs: list[Slab]) -> float:
    return float(squared_distances_to(points, [slab.flat for slab in slabs]).min(axis=0).sum())


def sparsity_coefficients(points: Array, slabs: list[Slab]) -> Array:
    """Each cluster's projected energy over that of all rows in the same tight directions."""
    variances, axes = principal_axes(points - points.mean(axis=0), min(points.shape))
    ratios = np.ones(len(slabs))
    for label, (flat, _, rows) in enumerate(slabs):
        members = points[rows]
        own = squared_distances_to(members, [Flat(members.mean(axis=0), flat.basis)]).mean()
        overall = variances @ (1 - np.square(axes.T @ flat.basis).sum(axis=1))
        # Where the whole table has no spread, a cluster is no tighter than the table.
        if overall > 1e-12 * variances.sum():
            ratios[label] = own / overall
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
        rows = ordinary_rows(points)
        is_whole = self.as_published or not self.n_clusters_ <= len(rows) < len(points)
        searched = points if is_whole else points[rows]
        n_flat_dims, floor = table.n_columns - self.n_dims_, least_reach(points)
        # Where every row is a seed, all starts are alike.
        n_starts = self.n_init if self.seeds_per_cluster * self.n_clusters_ < len(searched) else 1
        starts = run_each(
            lambda own: self._start(searched, n_flat_dims, floor, own),
            rng.spawn(n_starts),
            "merging",
        )
        judges = thinned(searched, self._sample_size(n_flat_dims))
        if self.as_published:
            slabs = min(starts, key=lambda start: _energy(judges, start))
        else:
            pooled = [slab for start in starts for slab in start]
            slabs = polished(searched, finished(judges, pooled, self.n_clusters_, floor), floor)
        if not self.outliers:
            slabs = [slab._replace(reach=np.inf) for slab in slabs]
        slabs = shared.shared_out(points, slabs, 1)
        ratios = sparsity_coefficients(points, slabs)
        self.sparsity_coefficient_ = float(ratios.mean())
        clusters = zip(self._keep(points, slabs), ratios.tolist(), strict=True)
        return Found([c.replace(scores={**c.scores, "sparsity": ratio}) for c, ratio in clusters])

    def _sample_size(self, n_flat_dims: int) -> int:
        n_seeds = self.seeds_per_cluster * self.n_clusters_
        return max(_SEARCH_ROWS_PER_SEED, 3 * n_flat_dims) * max(n_seeds, 25)

    def _start(self, points: Array, n_flat_dims: int, floor: float, rng: Any) -> list[Slab]:
        """The flats and reaches from one draw of seeds. Their `rows` are not yet the table's."""
        k = self.n_clusters_
        n_seeds = min(self.seeds_per_cluster * k, len(points))
        if self.as_published:
            flats = self._rounds(points, n_seeds, k, n_flat_dims, rng)[0]
            return _reaching_to_neighbours(flats, floor)
        size = min(self._sample_size(n_flat_dims), len(points))
        sample = points[rng.choice(len(points), size, replace=False)]
        n_axes = max(_MIN_SEARCH_AXES, 2 * n_flat_dims)
        leading = leading_coordinates(sample, n_axes) if n_axes < points.shape[1] else sample
        n_spare = min(_SPARE * k, n_seeds)
        labels = self._rounds(leading, n_seeds, n_spare, n_flat_dims, rng)[1]
        flats = [fit_flat(sample[rows], n_flat_dims) for rows in rows_by_label(labels) if len(rows)]
        return pruned(sample, cores(sample, flats, floor), k, floor)

    def _rounds(
        self, points: Array, n_seeds: int, n_clusters: int, n_flat_dims: int, rng: Any
    ) -> tuple[list[Flat], Array]:
        """The paper's loop: assign, merge, and narrow each basis to its tightest directions."""
        n_columns, floor = points.shape[1], resolution(points)
        if n_seeds * n_columns**2 > _MAX_SCATTER_CELLS or n_seeds**2 > 2 * _MAX_PAIRS:
            raise BudgetError(
                f"Merging {n_seeds:,} seeds in {n_columns:,} directions would take too long. Lower "
                "n_clusters or seeds_per_cluster, raise n_dims, or keep fewer columns."
            )
        origins = points[rng.choice(len(points), n_seeds, replace=False)]
        labels = _nearest(points, origins, np.empty((n_seeds, 0, n_columns)))
        rounds = schedule(n_seeds, n_clusters, n_columns, n_columns - n_flat_dims, self.reduction)
        for count, dims in rounds:
            groups = merged(Groups.of(points, labels), count, round(dims), floor)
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
