"""CASH."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.estimator import Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer
from ...core.progress import report
from ...core.table import Table
from ...engines.flats import Flat, fit_flat
from . import _flat_model as shared
from ._hough import Budget, full_cells, patience_share
from ._rows import canonical_order, leading_coordinates, thinned
from ._slabs import Slab, concentrated, consensus, straightened, support
from ._survey import survey
from ._trials import sample_size

_MAX_LEVEL = 30
_SAMPLING_ALLOWANCE = 0.8
_FALSE_LEADS = 40
_LEAST_FALSE_LEADS = 20
_POOL = 4
_PATIENCE = 200_000
_EASY_FLAT_DIMS = 4


def _auto_jitter(_model: "CASH", table: Table) -> float:
    seen = survey(table)
    return max(2 * np.array(seen.reaches) / np.sqrt(table.n_columns - np.array(seen.flat_dims)))


def _auto_max_level(model: "CASH", table: Table) -> int:
    """The level at which a cell's angles move a typical row's offset by about the jitter."""
    radius = np.median(np.linalg.norm(table.points - table.points.mean(axis=0), axis=1))
    return min(int(np.ceil(np.log2(max(np.pi * radius / model.jitter_, 8)))), _MAX_LEVEL)


class _Sought(NamedTuple):
    n_flat_dims: int
    reach: float
    least: int


def _best_flats(
    points: Array,
    is_free: Array,
    cells: Iterator[tuple[Array, Array]],
    sought: _Sought,
    budget: Budget,
) -> Iterator[Flat]:
    """The flats that full cells lead to, the best of a few first, since one may cut across others.

    The caller clears `is_free` for the rows that it takes.
    """
    n_flat_dims, reach, least = sought
    pool: list[Slab] = []
    while True:
        free = points[is_free]
        allowance = _FALSE_LEADS * max(n_flat_dims, 1) * patience_share(len(free), least)
        chances = allowance = max(int(allowance), _LEAST_FALSE_LEADS)
        pool = [consensus(free, slab.flat, reach) for slab in pool]
        pool = [slab for slab in pool if len(slab.rows) >= least]
        while len(pool) < _POOL and chances and (cell := next(cells, None)):
            leads = points[cell[0]]
            size = max(len(leads) // 2, n_flat_dims + 2)
            flat = concentrated(leads, fit_flat(leads, n_flat_dims), size)
            slab = straightened(free, consensus(free, flat, reach))
            chances -= 1
            if len(slab.rows) >= least:
                pool.append(slab)
                chances = allowance
        if not pool:
            budget.has_given_up |= not chances
            return
        yield pool.pop(int(np.argmax([support(free, slab) for slab in pool]))).flat


def _free_rows_near(points: Array, is_free: Array, flat: Flat, reach: float) -> tuple[Array, Array]:
    free = np.flatnonzero(is_free)
    slab = consensus(points[free], flat, reach)
    return free[slab.rows], slab.flat.basis


class CASH(shared.FlatModel):
    """Finds flats by a Hough transform, with no neighbourhoods, so dense noise does not hide them.

    Achtert, Böhm, David, Kröger, Zimek, "Robust Clustering in Arbitrarily Oriented Subspaces", SDM
    2008. Each hyperplane found is searched again for flats of one dimension fewer. Time grows
    exponentially with the dimension, and the fit stops with an error at `max_cells`. Columns
    should be on comparable scales.

    Choices where the paper is unclear: a level is one halving of every angle, and the offset is
    halved in turn with them until it is `jitter` wide. The rows are centred first, and a few that
    lie far beyond the rest are left out of the search.

    Refinements, which `as_published` turns off: the search runs on a sample, along one more
    principal axis than `max_flat_dims`, where the flats are hyperplanes however many columns there
    are. A full cell's flat is fitted to its rows in all columns, and takes every row within half
    the jitter in each tight direction (in the root mean square), so a flat on the edge of a cell
    is not cut in two. Of every four such flats, the best supported is taken first. The search ends
    after 40 full cells in a row, for each dimension, that hold no flat. Showing that noise holds
    none is the dearest part, so it also ends when a tenth of `max_cells` (at least 200,000) has
    passed since the last find. Both limits fall once the rows left are under 20 times
    `min_samples`, and at either `stopped_early_` and the result's hint say so. A last pass gives
    each row to its nearest flat, as `predict` does.
    """

    min_samples: int | Auto = shared.min_size_parameter(default="auto")
    max_level: int | Auto = integer(
        default="auto",
        auto=_auto_max_level,
        settled_last=True,
        at_least=1,
        at_most=_MAX_LEVEL,
        span=lambda model, _table: (3, max(12, model.max_level_)),
        symbol="maxLevel",
        help='How often each angle is halved; "auto" makes a cell about as exact as the jitter.',
    )
    jitter: float | Auto = shared.thickness_parameter(
        _auto_jitter,
        default="auto",
        help='The full thickness of a flat; "auto" fits the flats that a quick look finds.',
    )
    min_flat_dims: int | Auto = shared.min_flat_dims_parameter(default="auto")
    max_flat_dims: int | Auto = shared.max_flat_dims_parameter(default="auto")
    max_cells: int = integer(
        default=2_000_000,
        at_least=1,
        span=(1e4, 1e8),
        log=True,
        tunable=False,
        help="The budget: how many cells the search may examine.",
    )
    as_published: bool = common.as_published_parameter(default=False)

    min_samples_: int = fitted()
    max_level_: int = fitted()
    jitter_: float = fitted()
    min_flat_dims_: int = fitted()
    max_flat_dims_: int = fitted()
    stopped_early_: bool = fitted()

    def _find(self, table: Table) -> Found:
        shared.require_flat_dims(self.min_flat_dims_, self.max_flat_dims_, table)
        points = table.points
        rows = canonical_order(table)
        patience = np.inf if self.as_published else max(_PATIENCE, self.max_cells // 10)
        budget = Budget(self.max_cells, patience)
        slabs = self._search(points, rows, points[rows], budget)
        self.stopped_early_ = budget.has_given_up
        if not self.as_published:
            slabs = shared.settled(points, slabs, self.min_samples_)
        return Found(self._keep(points, slabs))

    def _hint(self, clusters: Sequence[Cluster], table: Table) -> str:
        hints = [super()._hint(clusters, table)]
        if self.stopped_early_:
            hints.append("The search stopped early, so the noise may hold more flats.")
        if not clusters and self.max_flat_dims_ > _EASY_FLAT_DIMS:
            hints.append("For flats of so many dimensions, try RANSACFlats or ORCLUS.")
        return " ".join(hints).strip()

    def _search(self, points: Array, rows: Array, local: Array, budget: Budget) -> list[Slab]:
        """The clusters among `rows`, whose coordinates in the flat found so far are `local`."""
        n_flat_dims = local.shape[1] - 1
        if n_flat_dims < self.min_flat_dims_ or len(rows) < self.min_samples_:
            return []
        probes, least = np.arange(len(rows)), self.min_samples_
        if self.as_published:
            space = local - local.mean(axis=0)
        else:
            n_flat_dims = min(n_flat_dims, self.max_flat_dims_)
            probes = thinned(probes, sample_size(len(rows), least))
            space = leading_coordinates(local[probes], n_flat_dims + 1)
            if len(probes) < len(rows):
                least = int(_SAMPLING_ALLOWANCE * least * len(probes) / len(rows))
        is_free, probe_is_free = np.ones(len(rows), bool), np.ones(len(probes), bool)
        cells = full_cells(space, probe_is_free, least, self.max_level_, self.jitter_, budget)
        if self.as_published:
            leads = ((in_cell, null_space(normal[None])) for in_cell, normal in cells)
        else:
            reach = self._reach(local.shape[1] - n_flat_dims)
            sought = _Sought(n_flat_dims, reach, least)
            flats = _best_flats(local[probes], probe_is_free, cells, sought, budget)
            leads = (_free_rows_near(local, is_free, flat, reach) for flat in flats)
        slabs: list[Slab] = []
        for members, basis in leads:
            report("searching hyperplanes", 1 - is_free.mean())
            inner = self._search(points, rows[members], local[members] @ basis, budget)
            for slab in inner + self._remainder(points, rows[members], inner, n_flat_dims):
                is_free[members[np.isin(rows[members], slab.rows)]] = False
                slabs.append(slab)
                budget.note_find()
            shared.require_end_in_sight(slabs, int(is_free.sum()))
            # A flat that proved too small must not lead the search astray again.
            probe_is_free &= is_free[probes] if self.as_published else ~np.isin(probes, members)
        return slabs

    def _remainder(
        self, points: Array, rows: Array, inner: list[Slab], n_flat_dims: int
    ) -> list[Slab]:
        """The cluster of a flat's rows that no flat within it took, if they are enough."""
        for slab in inner:
            rows = rows[~np.isin(rows, slab.rows)]
        if len(rows) < self.min_samples_ or n_flat_dims > self.max_flat_dims_:
            return []
        flat = fit_flat(points[rows], n_flat_dims)
        reach = self._reach(points.shape[1] - n_flat_dims)
        return [
            Slab(flat, flat.distances(points[rows]).max() if self.as_published else reach, rows)
        ]

    def _reach(self, n_tight: int) -> float:
        return self.jitter_ / 2 * np.sqrt(n_tight)
