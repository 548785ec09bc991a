"""A quick look for flats of any dimension, from which the "auto" parameters are derived.

It seeks the group of rows with the least covariance determinant (Rousseeuw and Van Driessen's
concentration steps), reads a dimension from that group's variances, grows it, and sets it aside.
It draws on no seed, and is not affected by row order, rotation, shift or unit.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...core.jit import Array
from ...core.progress import report
from ...core.table import Table
from ._slabs import FLAT_GAP, Slab, grown, leading_coordinates, resolution, thinned, widest_gap

_SAMPLE_ROWS = 1500
_SAMPLE_CELLS = 300_000
_MAX_AXES = 32
_MAX_FLATS = 20
_STARTS = 8
_STEPS = 5
_PATIENCE = 2


class Survey(NamedTuple):
    """The dimension and reach of each flat seen. If none was, they hold one best guess."""

    n_flats: int
    flat_dims: tuple[int, ...]
    reaches: tuple[float, ...]


_surveys: WeakKeyDictionary[Table, Survey] = WeakKeyDictionary()


def survey(table: Table) -> Survey:
    if table not in _surveys:
        size = np.clip(_SAMPLE_CELLS // table.n_columns, 400, _SAMPLE_ROWS)
        _surveys[table] = _look(table.points[thinned(canonical_order(table.points), size)])
    return _surveys[table]


def canonical_order(points: Array) -> Array:
    """The rows by their distance from the mean, with ties settled by their values."""
    offsets = points - points.mean(axis=0)
    squares = np.einsum("ij,ij->i", offsets, offsets)
    direction = np.random.default_rng(0).normal(size=points.shape[1])
    return np.lexsort((offsets @ direction, (squares / (squares.mean() or 1)).round(9)))


def _look(points: Array) -> Survey:
    floor, rng = resolution(points), np.random.default_rng(0)
    coordinates = leading_coordinates(points, np.clip(len(points) // 20, 3, _MAX_AXES))
    coordinates = coordinates[:, coordinates.std(axis=0) > floor]
    rank = coordinates.shape[1]
    size = max(3 * rank, len(points) // 20, 12)
    flats: list[Slab] = []
    rest, misses = np.arange(len(points)), 0
    while rank > 1 and len(rest) >= size and misses < _PATIENCE and len(flats) < _MAX_FLATS:
        report("looking for flats")
        core = _tightest_group(coordinates[rest], size, floor, rng)
        slab = _flat_around(points[rest], core, rank - 1, floor)
        if slab is None:
            misses += 1
        else:
            flats.append(slab)
            rest = np.delete(rest, slab.rows)
    n_flats = len(flats)
    if not flats:
        guess = min(rank, 2, points.shape[1] - 1)
        flats = [grown(points, np.arange(len(points)), guess, floor)]
    return Survey(n_flats, tuple(s.n_flat_dims for s in flats), tuple(s.reach for s in flats))


def _tightest_group(points: Array, size: int, floor: float, rng: np.random.Generator) -> Array:
    offsets = points - points[rng.integers(len(points), size=_STARTS), None]
    ridge = floor**2 * np.eye(points.shape[1])
    for _ in range(_STEPS):
        lengths = np.einsum("sij,sij->si", offsets, offsets)
        groups = np.argpartition(lengths, size - 1, axis=1)[:, :size]
        members = points[groups]
        means = members.mean(axis=1, keepdims=True)
        members -= means
        variances, axes = np.linalg.eigh(members.swapaxes(1, 2) @ members / size + ridge)
        variances = np.maximum(variances, np.maximum(floor**2, 1e-13 * variances[:, -1:]))
        offsets = (points - means) @ (axes / np.sqrt(variances)[:, None])
    return groups[np.log(variances).sum(axis=1).round(2).argmin()]


def _flat_around(points: Array, core: Array, max_flat_dims: int, floor: float) -> Slab | None:
    """The slab that the core grows into, if that is flat."""
    n_flat_dims = widest_gap(points[core], max_flat_dims, floor)[0]
    for _ in range(2):
        slab = grown(points, core, n_flat_dims, floor)
        n_flat_dims, gap = widest_gap(points[slab.rows], max_flat_dims, floor)
        if n_flat_dims == slab.n_flat_dims:
            return slab if gap >= FLAT_GAP and len(slab.rows) > len(core) else None
    return None
