"""ORCLUS's refinement: from too many rough flats to the few that their rows need."""

import math

import numpy as np

from ...core.clustering import rows_by_label
from ...core.jit import Array
from ...core.progress import checkpoint
from ...engines.flat_distances import nearest_flats, squared_distances_to
from ...engines.flats import Flat, fit_flat
from ._rows import thinned
from ._slabs import Slab, concentrated, grown, reach_of

_POLISHES = 3


def cores(points: Array, flats: list[Flat], floor: float) -> list[Slab]:
    """For each flat, the slab that the nearest quarter of its own rows grows into among them."""
    n_flat_dims = flats[0].basis.shape[1]
    labels = nearest_flats(points, flats, np.full(len(flats), np.inf))
    members = rows_by_label(labels, len(flats))
    least = min(n_flat_dims + 1, max(map(len, members)))
    slabs = []
    for rough, rows in zip(flats, members, strict=True):
        if len(rows) >= least:
            own, size = points[rows], max(len(rows) // 4, 4 * (n_flat_dims + 1))
            squares = squared_distances_to(own, [concentrated(own, rough, size)])[0]
            slab = grown(own, np.argsort(squares, kind="stable")[:size], n_flat_dims, floor)
            slabs.append(slab._replace(rows=rows[slab.rows]))
    return slabs


def polished(points: Array, slabs: list[Slab], floor: float) -> list[Slab]:
    """One more round of assigning and refitting, in which outliers have no say."""
    labels = nearest_flats(points, [s.flat for s in slabs], np.array([s.reach for s in slabs]))
    kept = []
    for slab, rows in zip(slabs, rows_by_label(labels, len(slabs)), strict=True):
        if len(rows) <= slab.n_flat_dims:
            continue
        if not np.array_equal(rows, slab.rows):
            checkpoint()
            flat = fit_flat(points[rows], slab.n_flat_dims)
            squares = squared_distances_to(points[thinned(rows)], [flat])[0]
            slab = Slab(flat, reach_of(squares, slab.n_flat_dims, floor), rows)
        kept.append(slab)
    return kept or slabs


def pruned(points: Array, slabs: list[Slab], n_clusters: int, floor: float) -> list[Slab]:
    """Dissolve, one at a time, the cluster whose rows lose least by going to the others."""
    while len(slabs := polished(points, slabs, floor)) > n_clusters:
        squares = squared_distances_to(points, [slab.flat for slab in slabs])
        # On this scale noise has little pull, and within a cluster's thickness nearer is no better.
        costs = np.log(squares + max(np.quantile(squares.min(axis=0), 0.25), floor**2))
        for _ in range(math.ceil((len(slabs) - n_clusters) / 3)):
            checkpoint()
            least = np.partition(costs, 1, axis=0)
            losses = np.bincount(costs.argmin(axis=0), least[1] - least[0], len(slabs))
            gone = losses.round(6).argmin()
            costs = np.delete(costs, gone, axis=0)
            del slabs[gone]
    return slabs


def finished(points: Array, pooled: list[Slab], n_clusters: int, floor: float) -> list[Slab]:
    flats = [slab.flat for slab in pruned(points, pooled, n_clusters, floor)]
    # A reach shrinks beside a copy of its flat and swells in dense noise, so it is taken afresh.
    slabs = cores(points, flats, floor)
    for _ in range(_POLISHES):
        slabs = polished(points, slabs, floor)
    return slabs
