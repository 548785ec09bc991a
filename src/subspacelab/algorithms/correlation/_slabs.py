"""Slabs: flats with the rows near them, and the ways of improving a rough one."""

from typing import NamedTuple

import numpy as np

from ...core.jit import Array
from ...core.progress import checkpoint
from ...engines.flat_distances import squared_distances_to
from ...engines.flats import Flat, fit_flat, principal_axes

FLAT_GAP = 9.0  # a flat is at least three times as wide as it is thick
_REACH_IN_DEVIATIONS = 4.0
_MAX_REFITS = 12
_FITTED_ROWS = 2000


class Slab(NamedTuple):
    """A flat, how far from it a member may lie, and the members' positions."""

    flat: Flat
    reach: float
    rows: Array

    @property
    def n_flat_dims(self) -> int:
        return self.flat.basis.shape[1]


def resolution(points: Array) -> float:
    """A length that counts as no distance: a millionth of the usual distance between rows."""
    sample = thinned(points, 256)
    gaps = np.linalg.norm(sample - np.roll(sample, len(sample) // 2, axis=0), axis=1)
    return 1e-6 * (float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0)


def thinned(rows: Array, size: int = _FITTED_ROWS) -> Array:
    """At most `size` of the rows, evenly spaced."""
    return rows if len(rows) <= size else rows[np.arange(size) * len(rows) // size]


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
    variances = principal_axes(members - members.mean(axis=0), n_axes)[0] + floor**2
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


def leading_coordinates(points: Array, n_axes: int) -> Array:
    """The rows along their strongest principal axes. A flat stays flat in any projection."""
    offsets = points - points.mean(axis=0)
    return offsets @ principal_axes(offsets, min(n_axes, points.shape[1]))[1]
