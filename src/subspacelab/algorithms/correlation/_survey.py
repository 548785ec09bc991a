"""A quick look for flats of any dimension, from which the "auto" parameters are derived.

It seeks the group of rows with the least covariance determinant (Rousseeuw and Van Driessen's
concentration steps), reads a dimension from that group's variances, grows it, and sets it aside.
It draws on no seed, and is not affected by row order, rotation, shift or unit.
"""

from typing import NamedTuple

import numpy as np

from ...core.jit import Array
from ...core.progress import report
from ...core.table import Table, once_per_table
from ._rows import canonical_order, leading_coordinates, least_reach, thinned
from ._slabs import FLAT_GAP, Slab, grown, widest_gap

_SAMPLE_ROWS = 1500
_SAMPLE_CELLS = 300_000
_MAX_AXES = 32
_MAX_FLATS = 40
_STARTS = 8
_GROWING_STEPS = 3
_STEPS = 3
_PATIENCE = 2
_ROWS_PER_DIMENSION = 5  # fewer can look flat by chance


class Survey(NamedTuple):
    """Each flat seen: its dimension, reach and share of the rows. If none was, one best guess."""

    n_flats: int
    flat_dims: tuple[int, ...]
    reaches: tuple[float, ...]
    shares: tuple[float, ...]


@once_per_table
def survey(table: Table) -> Survey:
    size = np.clip(_SAMPLE_CELLS // table.n_columns, 400, _SAMPLE_ROWS)
    sample = table.points[thinned(canonical_order(table), size)]
    is_new = np.append(True, np.diff(sample, axis=0).any(axis=1))
    return _look(sample[is_new])


def _look(points: Array) -> Survey:
    floor, rng = least_reach(points), np.random.default_rng(0)
    coordinates = leading_coordinates(points, np.clip(len(points) // 20, 3, _MAX_AXES))
    coordinates = coordinates[:, coordinates.std(axis=0) > floor / 3]
    rank = coordinates.shape[1]
    size = max(len(points) // 20, _least_group(rank))
    flats: list[Slab] = []
    rest, misses = np.arange(len(points)), 0
    while rank > 1 and len(rest) >= size and misses < _PATIENCE and len(flats) < _MAX_FLATS:
        report("looking for flats")
        slab = _tightest_flat(points[rest], coordinates[rest], size, floor, rng)
        if slab is None or _is_backdrop(points, slab, flats):
            misses += 1
        else:
            flats.append(slab)
            rest = np.delete(rest, slab.rows)
            size = max(min(size, 2 * len(slab.rows) // 3), _least_group(rank))
    n_flats = len(flats)
    if not flats:
        guess = min(rank, 2, points.shape[1] - 1)
        flats = [grown(points, np.arange(len(points)), guess, floor)]
    traits = [(slab.n_flat_dims, slab.reach, len(slab.rows) / len(points)) for slab in flats]
    return Survey(n_flats, *zip(*traits, strict=True))


def _tightest_flat(
    points: Array, coordinates: Array, size: int, floor: float, rng: np.random.Generator
) -> Slab | None:
    """One flat. Two small lines pass as a plane, and close sheets as one, so it looks inside."""
    rank = coordinates.shape[1]
    slab = _flat_around(points, _tightest_group(coordinates, size, floor, rng), rank - 1, floor)
    if slab is None:
        return None
    size = max(len(slab.rows) // 4, _least_group(rank))
    if len(slab.rows) < 3 * size:
        return slab
    core = slab.rows[_tightest_group(coordinates[slab.rows], size, floor, rng)]
    inner = _flat_around(points, core, rank - 1, floor)
    if inner is None or len(inner.rows) > 0.8 * len(slab.rows):
        return slab
    is_tighter = inner.n_flat_dims < slab.n_flat_dims or 1.5 * inner.reach < slab.reach
    return inner if is_tighter else slab


def _is_backdrop(points: Array, slab: Slab, flats: list[Slab]) -> bool:
    """Whether it is only noise in an oblong table: far thicker than the flats, and around them."""
    if not flats or slab.reach < 5 * max(flat.reach for flat in flats):
        return False
    return int(np.sum(slab.flat.distances(points) <= slab.reach)) > 2 * len(slab.rows)


def _least_group(rank: int) -> int:
    return max(3 * rank, 12)


def _tightest_group(points: Array, size: int, floor: float, rng: np.random.Generator) -> Array:
    """Groups begin as a row's nearest neighbours and grow, so they seldom straddle two flats."""
    rank = points.shape[1]
    offsets = points - points[rng.integers(len(points), size=_STARTS), None]
    sizes = np.geomspace(min(rank + 2, size), size, _GROWING_STEPS).round().astype(int)
    for step in range(_GROWING_STEPS + _STEPS):
        count = sizes[min(step, _GROWING_STEPS - 1)]
        lengths = np.einsum("sij,sij->si", offsets, offsets)
        groups = np.argpartition(lengths, count - 1, axis=1)[:, :count]
        members = points[groups]
        means = members.mean(axis=1, keepdims=True)
        members -= means
        variances, axes = np.linalg.eigh(members.swapaxes(1, 2) @ members / count)
        variances = np.maximum(variances, np.maximum((floor / 3) ** 2, 1e-13 * variances[:, -1:]))
        offsets = (points - means) @ (axes / np.sqrt(variances)[:, None])
    return groups[np.log(variances).sum(axis=1).round(2).argmin()]


def _flat_around(points: Array, core: Array, max_flat_dims: int, floor: float) -> Slab | None:
    """The slab that the core grows into, if that is flat."""
    n_flat_dims = widest_gap(points[core], max_flat_dims, floor)[0]
    for _ in range(2):
        slab = grown(points, core, n_flat_dims, floor)
        seen, gap = widest_gap(points[slab.rows], max_flat_dims, floor)
        if seen == n_flat_dims and gap >= FLAT_GAP:
            least = max(len(core) + 1, _ROWS_PER_DIMENSION * (n_flat_dims + 1))
            return slab if len(slab.rows) >= least else None
        # A strip of a plane looks like a line.
        n_flat_dims = seen if gap >= FLAT_GAP else min(n_flat_dims + 1, max_flat_dims)
    return None
