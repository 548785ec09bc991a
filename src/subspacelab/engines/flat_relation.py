"""Neighbours that each lie on the other's local flat, however far apart they are along it."""

from typing import NamedTuple

import numpy as np

from ..core.jit import Array, implements, inline, read_only
from .density import connect
from .lanes import TILE, stack_lanes
from .local_pca import LocalFlats, runs_along, split_offset
from .relations import holds, is_screen, neighbours_in, next_tile, remoteness
from .tiles import build_tiles


class OnEachOthersFlat(NamedTuple):
    flats: LocalFlats  # by slot
    lanes: Array  # (tile, column, lane)
    centres: Array  # of a ball around each tile
    radii: Array
    max_offset: float
    max_tilt: float


def connect_on_flats(
    flats: LocalFlats, min_samples: int, max_offset: float, max_tilt: float = 1.0
) -> Array:
    """DBSCAN's labels for points of one local dimension. A `max_tilt` of 1 allows any angle."""
    order = build_tiles(_tiling_keys(flats)).rows
    flats = flats.take(order)
    padded = np.pad(flats.points, ((0, -len(order) % TILE), (0, 0)), mode="edge")
    by_tile = padded.reshape(-1, TILE, padded.shape[1])
    centres = by_tile.mean(axis=1)
    radii = np.linalg.norm(by_tile - centres[:, None], axis=2).max(axis=1) * (1 + 1e-6)
    lanes = np.ascontiguousarray(by_tile.swapaxes(1, 2))
    relation = OnEachOthersFlat(flats, lanes, centres, radii, float(max_offset), float(max_tilt))
    return connect(relation, order, read_only(flats.points), min_samples).labels


def _tiling_keys(flats: LocalFlats) -> Array:
    """Each point beside its flat's point nearest the mean, so a tile tends to hold one flat."""
    offsets = flats.points - flats.points.mean(axis=0)
    feet = offsets.copy()
    for rank in range(flats.n_dims[0]):
        directions = flats.directions[flats.first + rank]
        feet -= np.einsum("ij,ij->i", offsets, directions)[:, None] * directions
    return np.hstack([offsets, 3 * feet])


@implements(next_tile, OnEachOthersFlat)
def _every_tile(relation: OnEachOthersFlat, home: int, after: int) -> int:
    return after + 1 if after + 1 < len(relation.lanes) else -1


@implements(neighbours_in, OnEachOthersFlat)
def _neighbours_on_flat(
    relation: OnEachOthersFlat, slot: int, tile: int, among: np.uint64
) -> np.uint64:
    flats = relation.flats
    reach = relation.max_offset + relation.radii[tile]
    if split_offset(flats, slot, relation.centres[tile])[1] > reach * reach:
        return np.uint64(0)
    return _near_flat(relation, slot, tile) & among


@implements(is_screen, OnEachOthersFlat)
def _is_screen(relation: OnEachOthersFlat) -> bool:
    return True


@implements(holds, OnEachOthersFlat)
def _is_mutual(relation: OnEachOthersFlat, slot: int, other: int) -> bool:
    flats, max_tilt = relation.flats, relation.max_tilt
    if other == slot:
        return True
    if split_offset(flats, other, flats.points[slot])[1] > relation.max_offset**2:
        return False
    return max_tilt >= 1 or (
        runs_along(flats, slot, other, max_tilt) and runs_along(flats, other, slot, max_tilt)
    )


@inline
def _near_flat(relation: OnEachOthersFlat, slot: int, tile: int) -> np.uint64:
    """`split_offset` for a whole tile at once: the lanes within `max_offset` of the slot's flat."""
    flats, lanes = relation.flats, relation.lanes[tile]
    n_columns, n_lanes = lanes.shape
    across, along = stack_lanes(), stack_lanes()
    for dim in range(n_columns):
        origin = flats.points[slot, dim]
        for lane in range(n_lanes):
            across[lane] += (lanes[dim, lane] - origin) ** 2
    for direction in range(flats.first[slot], flats.first[slot] + flats.n_dims[slot]):
        for dim in range(n_columns):
            origin, weight = flats.points[slot, dim], flats.directions[direction, dim]
            for lane in range(n_lanes):
                along[lane] += weight * (lanes[dim, lane] - origin)
        for lane in range(n_lanes):
            across[lane] -= along[lane] * along[lane]
            along[lane] = 0.0
    near, limit = np.uint64(0), relation.max_offset**2
    for lane in range(min(n_lanes, len(flats.points) - tile * TILE)):
        near |= np.uint64(across[lane] <= limit) << np.uint64(lane)
    return near


@implements(remoteness, OnEachOthersFlat)
def _remoteness_from_flats(relation: OnEachOthersFlat, first: int, second: int) -> float:
    """On an exact flat, offsets are rounding; a trace of the whole distance settles those ties."""
    flats = relation.flats
    whole, across = split_offset(flats, first, flats.points[second])
    return max(across, split_offset(flats, second, flats.points[first])[1]) + 1e-10 * whole
