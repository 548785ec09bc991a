"""Distances from many rows to many flats at once, for searches and for assignment."""

from collections.abc import Sequence

import numpy as np

from ..core.jit import Array, kernel, read_only
from ..core.threads import run_chunks
from .flats import Flat

_BLOCK = 128
_ROUNDING = 1e-13  # of a squared offset: what subtracting its squared components can leave behind
_TIE = 1e-7  # so that rounding does not deal out the rows between two copies of a flat
_CELLS_AT_ONCE = 1 << 17


def squared_distances(points: Array, origins: Array, axes: Array) -> Array:
    """An array of flats by rows. `axes[i]` holds flat i's orthonormal, or zero, directions as rows.

    It is several times faster than `Flat.distances`, but gives 0 for a row whose distance is under
    3e-7 of its offset from the origin. So rows exactly on two flats tie, however they are rotated.
    """
    rows = read_only(np.ascontiguousarray(points))
    return _squared_distances(rows, np.array(origins, order="C"), np.array(axes, order="C"))


@kernel
def _squared_distances(points: Array, origins: Array, axes: Array) -> Array:
    n_rows, n_columns = points.shape
    squares = np.empty((len(origins), n_rows))
    columns = np.zeros((n_columns, _BLOCK))
    whole, across, along = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    for start in range(0, n_rows, _BLOCK):
        size = min(_BLOCK, n_rows - start)
        for lane in range(size):
            for dim in range(n_columns):
                columns[dim, lane] = points[start + lane, dim]
        for flat in range(len(origins)):
            whole[:] = 0.0
            for dim in range(n_columns):
                centre = origins[flat, dim]
                for lane in range(_BLOCK):
                    whole[lane] += (columns[dim, lane] - centre) ** 2
            for lane in range(_BLOCK):
                across[lane] = whole[lane]
            for axis in range(axes.shape[1]):
                along[:] = 0.0
                for dim in range(n_columns):
                    centre, weight = origins[flat, dim], axes[flat, axis, dim]
                    for lane in range(_BLOCK):
                        along[lane] += (columns[dim, lane] - centre) * weight
                for lane in range(_BLOCK):
                    across[lane] -= along[lane] ** 2
            out = squares[flat, start:]
            for lane in range(size):
                out[lane] = across[lane] if across[lane] > _ROUNDING * whole[lane] else 0.0
    return squares


def squared_distances_to(points: Array, flats: Sequence[Flat]) -> Array:
    """`squared_distances` for a list of flats, which may differ in dimension."""
    axes = np.zeros((len(flats), max(flat.basis.shape[1] for flat in flats), points.shape[1]))
    for position, flat in enumerate(flats):
        axes[position, : flat.basis.shape[1]] = flat.basis.T
    return squared_distances(points, np.array([flat.origin for flat in flats]), axes)


def nearest_flats(points: Array, flats: Sequence[Flat], reaches: Array) -> Array:
    """For each row, the nearest flat that reaches it, or -1.

    Flats of lower dimension come first, so that a line keeps its rows from a plane around it.
    """
    labels = np.full(len(points), -1)
    flat_dims = np.array([flat.basis.shape[1] for flat in flats])
    step = max(_BLOCK, _CELLS_AT_ONCE // max(len(flats), points.shape[1]))

    def label_rows(start: int, stop: int, halt: Array) -> None:
        for first in range(start, stop, step):
            rows = slice(first, min(first + step, stop))
            if not halt[0]:
                squares = squared_distances_to(points[rows], flats)
                _choose(squares, np.square(reaches, dtype=float), flat_dims, labels[rows])

    if len(flats):
        run_chunks(label_rows, len(points), grain=step)
    return labels


@kernel
def _choose(squares: Array, limits: Array, flat_dims: Array, labels: Array) -> None:
    for row in range(len(labels)):
        best, lowest, least = -1, np.inf, np.inf
        for flat in range(len(squares)):
            square, n_flat_dims = squares[flat, row], flat_dims[flat]
            is_better = n_flat_dims < lowest or (n_flat_dims == lowest and square < least)
            if is_better and square <= limits[flat]:
                best, lowest, least = flat, n_flat_dims, square * (1 - _TIE)
        labels[row] = best
