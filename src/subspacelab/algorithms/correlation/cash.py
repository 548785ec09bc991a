"""CASH."""

import numpy as np
from scipy.linalg import null_space

from ...core import common_parameters as common
from ...core.estimator import Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import report
from ...core.table import Table
from ...engines.flats import fit_flat
from . import _flat_model as shared
from ._hough import Budget, full_cells
from ._slabs import Slab, concentrated, consensus, leading_coordinates, thinned
from ._survey import canonical_order, survey
from ._trials import sample_size

_MAX_LEVEL = 30
_SAMPLING_ALLOWANCE = 0.8
_MAX_FALSE_LEADS = 60


def _auto_jitter(_model: "CASH", table: Table) -> float:
    seen = survey(table)
    return max(2 * np.array(seen.reaches) / np.sqrt(table.n_columns - np.array(seen.flat_dims)))


def _auto_max_level(model: "CASH", table: Table) -> int:
    """The level at which a cell's angles move a typical row's offset by about the jitter."""
    radius = np.median(np.linalg.norm(table.points - table.points.mean(axis=0), axis=1))
    return min(int(np.ceil(np.log2(max(np.pi * radius / model.jitter_, 8)))), _MAX_LEVEL)


def _without_levers(points: Array, slab: Slab) -> Slab:
    """The slab, or a fuller one from its central rows: a few far ones can hold a flat askew."""
    while len(slab.rows) > 2 * (slab.n_flat_dims + 1):
        members = points[slab.rows]
        remoteness = np.linalg.norm(members - members.mean(axis=0), axis=1)
        central = members[np.argsort(remoteness)[: 2 * len(members) // 3]]
        other = consensus(points, fit_flat(central, slab.n_flat_dims), slab.reach)
        if len(other.rows) <= len(slab.rows):
            break
        slab = other
    return slab


class CASH(shared.FlatModel):
    """Finds flats by a Hough transform, with no neighbourhoods, so dense noise does not hide them.

    Achtert, Böhm, David, Kröger, Zimek, "Robust Clustering in Arbitrarily Oriented Subspaces", SDM
    2008. Each hyperplane found is searched again for flats of one dimension fewer. Time grows
    exponentially with the dimension, and the fit stops with an error at `max_cells`. Columns
    should be on comparable scales.

    Choices where the paper is unclear: a level is one halving of every angle, and the offset is
    halved in turn with them until it is `jitter` wide. The rows are centred first.

    Refinements, which `as_published` turns off: the search runs on a sample, along one more
    principal axis than `max_flat_dims`, where the flats are hyperplanes however many columns there
    are. A full cell's flat is fitted to its rows in all columns, and takes every row within half
    the jitter in each tight direction (in the root mean square), so a flat on the edge of a cell
    is not cut in two. The search ends after 60 full cells in a row that hold no such flat. A last
    pass gives each row to its nearest flat, as `predict` does.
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
    jitter: float | Auto = real(
        default="auto",
        auto=_auto_jitter,
        above=0,
        log=True,
        loosen="raise",
        help='The full thickness of a flat; "auto" fits the flats that a quick look finds.',
    )
    min_flat_dims: int | Auto = shared.min_flat_dims_parameter(default="auto")
    max_flat_dims: int | Auto = shared.max_flat_dims_parameter(default="auto")
    max_cells: int = integer(
        default=500_000,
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

    def _find(self, table: Table) -> Found:
        shared.require_flat_dims(self.min_flat_dims_, self.max_flat_dims_, table)
        points = table.points
        rows = canonical_order(points)
        slabs = self._search(points, rows, points[rows], Budget(self.max_cells))
        if not self.as_published:
            slabs = shared.settled(points, slabs, self.min_samples_)
        return Found(self._keep(points, slabs))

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
        slabs: list[Slab] = []
        false_leads = 0
        cells = full_cells(space, probe_is_free, least, self.max_level_, self.jitter_, budget)
        for in_cell, normal in cells:
            report("searching hyperplanes", 1 - is_free.mean())
            if self.as_published:
                members, basis = in_cell, null_space(normal[None])
            else:
                members, basis = self._around(local, is_free, probes, in_cell, least, n_flat_dims)
            inner = self._search(points, rows[members], local[members] @ basis, budget)
            found = inner + self._remainder(points, rows[members], inner, n_flat_dims)
            false_leads = 0 if found else false_leads + 1
            if false_leads == _MAX_FALSE_LEADS and not self.as_published:
                break
            if not found:
                continue
            is_free &= ~np.isin(rows, np.concatenate([slab.rows for slab in found]))
            probe_is_free[:] = is_free[probes]
            slabs += found
        return slabs

    def _around(
        self,
        local: Array,
        is_free: Array,
        probes: Array,
        in_cell: Array,
        least: int,
        n_flat_dims: int,
    ) -> tuple[Array, Array]:
        """The free rows near the flat that fits a cell's rows best, and that flat's basis."""
        reach = self._reach(local.shape[1] - n_flat_dims)
        candidates, leads = local[probes[is_free[probes]]], local[probes[in_cell]]
        size = max(len(leads) // 2, n_flat_dims + 2)
        slab = consensus(candidates, concentrated(leads, fit_flat(leads, n_flat_dims), size), reach)
        slab = _without_levers(candidates, slab)
        if len(slab.rows) < least:
            return slab.rows[:0], slab.flat.basis
        free = np.flatnonzero(is_free)
        slab = consensus(local[free], slab.flat, reach)
        return free[slab.rows], slab.flat.basis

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
