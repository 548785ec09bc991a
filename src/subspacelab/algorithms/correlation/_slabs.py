"""Slabs: flats with the rows near them, and the ways of improving a rough one."""

from typing import NamedTuple

import numpy as np

from ...core.jit import Array
from ...core.progress import checkpoint
from ...engines.flat_distances import squared_distances_to
from ...engines.flats import Flat, fit_flat, principal_axes
from ._rows import thinned

FLAT_GAP = 9.0  # a flat is at least three times as wide as it is thick
_REACH_IN_DEVIATIONS = 4.0
_MAX_REFITS = 12


class Slab(NamedTuple):
    """A flat, how far from it a member may lie, and the members' positions."""

    flat: Flat
    reach: float
    rows: Array

    @property
    def n_flat_dims(self) -> int:
        return self.flat.basis.shape[1]


def reach_of(squares: Array, n_flat_dims: int, floor: float) -> float:
    """How far from a flat its members go, judged by the squared distances of those that fitted it.

    The cube root of a sum of squares is nearly normal (Wilson and Hilferty), whatever the number
    of directions, so one multiple of a robust deviation serves every table.
    """
    roots = np.sort(np.cbrt(squares))
    middle = roots[len(roots) // 2]
    deviation = 1.4826 * np.sort(np.abs(roots - middle))[len(roots) // 2]
    overfit = (len(roots) + n_flat_dims + 1) / max(len(roots) - n_flat_dims - 1, 1)
    return max(float(np.sqrt((middle + _REACH_IN_DEVIATIONS * deviation) ** 3 * overfit)), floor)


def widest_gap(members: Array, max_flat_dims: int, floor: float) -> tuple[int, float]:
    """The dimension after which the rows' variances fall most, and by what factor."""
    n_axes = min(max_flat_dims + 1, members.shape[1], len(members) // 2)
    if n_axes < 2:
        return min(max_flat_dims, 1), 1.0
    variances = principal_axes(members - members.mean(axis=0), n_axes)[0] + (floor / 3) ** 2
    gaps = variances[:-1] / variances[1:]
    return int(gaps.argmax()) + 1, float(gaps.max())


def grown(points: Array, rows: Array, n_flat_dims: int, floor: float) -> Slab:
    """The slab that some rows settle into when its flat and its reach both follow its members."""
    for _ in range(_MAX_REFITS):
        checkpoint()
        flat = fit_flat(points[thinned(rows)], n_flat_dims)
        squares = squared_distances_to(points, [flat])[0]
        reach = reach_of(squares[thinned(rows)], n_flat_dims, floor)
        before, rows = len(rows), np.flatnonzero(squares <= reach**2)
        if abs(len(rows) - before) <= before // 200:
            break
    return Slab(flat, reach, rows)


def concentrated(points: Array, flat: Flat, size: int) -> Flat:
    """The flat, refitted to its `size` nearest rows until that hardly brings them nearer."""
    size, cost = min(size, len(points)), np.inf
    for _ in range(_MAX_REFITS):
        squares = squared_distances_to(points, [flat])[0]
        nearest = np.argpartition(squares, size - 1)[:size]
        before, cost = cost, squares[nearest].sum()
        if cost >= 0.8 * before or cost == 0:
            break
        flat = fit_flat(points[nearest], flat.basis.shape[1])
    return flat


def consensus(points: Array, flat: Flat, reach: float) -> Slab:
    """The rows within `reach` of the flat, which is refitted to them while they grow in number."""
    best = Slab(flat, reach, np.empty(0, np.intp))
    for _ in range(_MAX_REFITS):
        checkpoint()
        rows = np.flatnonzero(squared_distances_to(points, [flat])[0] <= reach**2)
        if len(rows) <= len(best.rows):
            break
        best = Slab(flat, reach, rows)
        flat = fit_flat(points[thinned(rows)], flat.basis.shape[1])
    return best


def support(points: Array, slab: Slab) -> float:
    """The slab's rows, each counted as 1 on its flat and down to 0 at its reach."""
    distances = np.sqrt(squared_distances_to(points[slab.rows], [slab.flat]))
    return round(float(np.sum(1 - distances / slab.reach)), 6)


def straightened(points: Array, slab: Slab) -> Slab:
    """The slab, or a better one from a part of its rows.

    A few far rows can hold a flat askew, and its two ends can lie in different clusters.
    """
    for _ in range(_MAX_REFITS):
        if len(slab.rows) < 3 * (slab.n_flat_dims + 2) or not slab.n_flat_dims:
            break
        members = points[slab.rows]
        offsets, third = members - members.mean(axis=0), len(members) // 3
        central = np.argsort(np.einsum("ij,ij->i", offsets, offsets))[: 2 * third]
        along = np.argsort(offsets @ slab.flat.basis[:, 0])
        parts = (members[rows] for rows in (central, along[:third], along[-third:]))
        others = [consensus(points, fit_flat(p, slab.n_flat_dims), slab.reach) for p in parts]
        best = max(others, key=lambda other: support(points, other))
        if support(points, best) <= 1.01 * support(points, slab):
            break
        slab = best
    return slab
