"""Density-connected sets under any neighbour relation, in linear memory."""

from typing import Any, NamedTuple

import numpy as np

from ..core import bitsets
from ..core.jit import Array, bit, halted, inline, kernel, lowest_bit, popcount, read_only
from ..core.threads import run_chunks
from .lanes import TILE
from .relations import (
    EVERY_LANE,
    holds,
    is_screen,
    neighbours_in,
    next_tile,
    next_tile_around,
    remoteness,
)
from .tiles import precedes
from .union_find import find, flatten, unite

_GRAIN = 4


class Connected(NamedTuple):
    labels: Array  # by row: 0 for the largest cluster, and -1 for noise
    is_core: Array


def connect(
    relation: Any, rows: Array, tie_keys: Array, min_samples: int, may_join: Array | bool = True
) -> Connected:
    """DBSCAN's clusters. `rows` gives the table's row at each of the relation's slots.

    A border point joins its nearest core point; of equally near ones, that with the
    lexicographically first row of `tie_keys`, which is by slot. Slots outside the mask `may_join`
    count as neighbours, but are noise.
    """
    n_slots, n_tiles = len(rows), bitsets.n_words(len(rows))
    counts = np.zeros(n_slots, np.intp)
    limit = min(min_samples, n_slots + 1)
    run_chunks(_count, n_tiles, relation, limit, counts, grain=_GRAIN, stage="counting neighbours")
    counts *= may_join
    is_core = counts >= limit
    cores = bitsets.pack(is_core)

    parents = np.arange(n_slots)
    is_joined = np.zeros(n_tiles, bool)
    run_chunks(_link, n_tiles, relation, cores, parents, is_joined, grain=_GRAIN, stage="linking")
    flatten(parents)

    anchors = np.where(is_core, parents, -1)
    borders = bitsets.pack(~is_core & (counts > 1))
    arguments = (relation, cores, borders, read_only(tie_keys), anchors)
    run_chunks(_attach, n_tiles, *arguments, grain=_GRAIN, stage="attaching borders")

    result = Connected(np.empty(n_slots, np.intp), np.empty(n_slots, bool))
    result.labels[rows] = _labels_by_size(np.where(anchors < 0, -1, parents[anchors]))
    result.is_core[rows] = is_core
    return result


def _labels_by_size(roots: Array) -> Array:
    sizes = np.bincount(roots + 1)[1:]
    used = np.flatnonzero(sizes)
    label_of = np.full(len(sizes) + 1, -1)
    label_of[used[np.argsort(-sizes[used], kind="stable")]] = np.arange(len(used))
    return label_of[roots]


@kernel
def _count(start: int, stop: int, halt: Array, relation: Any, limit: int, counts: Array) -> None:
    """Count each slot's neighbours, giving up on a slot once it has `limit`."""
    for home in range(start, stop):
        n_lanes = min(TILE, len(counts) - home * TILE)
        unsettled = EVERY_LANE >> np.uint64(TILE - n_lanes)
        tile = home
        while tile >= 0 and not halted(halt):
            lanes = unsettled
            while lanes and not halted(halt):
                lane = lowest_bit(lanes)
                lanes ^= bit(lane)
                slot = home * TILE + lane
                counts[slot] += _count_in(relation, slot, tile, limit - counts[slot])
                if counts[slot] >= limit:
                    unsettled ^= bit(lane)
            tile = next_tile_around(relation, home, tile) if unsettled else -1


@inline
def _count_in(relation: Any, slot: int, tile: int, enough: int) -> int:
    near = neighbours_in(relation, slot, tile, EVERY_LANE)
    if not is_screen(relation):
        return popcount(near)
    total = 0
    while near and total < enough:
        total += holds(relation, slot, tile * TILE + lowest_bit(near))
        near &= near - np.uint64(1)
    return total


@kernel
def _link(
    start: int,
    stop: int,
    halt: Array,
    relation: Any,
    cores: Array,
    parents: Array,
    is_joined: Array,
) -> None:
    """Unite neighbouring cores. `is_joined` marks the tiles whose cores are all in one set.

    Each tile looks at later tiles only, and the last go first, so most are joined when looked at.
    """
    for countdown in range(start, stop):
        home = len(cores) - 1 - countdown
        tile = home if cores[home] else -1
        while tile >= 0 and not halted(halt):
            if cores[tile] and _link_tiles(halt, relation, home, tile, cores, parents, is_joined):
                is_joined[home] = is_joined[home] or _is_one_set(parents, home, cores[home])
            tile = next_tile(relation, home, tile)


@inline
def _link_tiles(
    halt: Array, relation: Any, home: int, tile: int, cores: Array, parents: Array, is_joined: Array
) -> bool:
    """Returns whether any possible neighbours were found."""
    found = False
    as_one = is_joined[tile]
    delegate = tile * TILE + lowest_bit(cores[tile])
    lanes = cores[home]
    while lanes and not halted(halt):
        slot = home * TILE + lowest_bit(lanes)
        lanes &= lanes - np.uint64(1)
        if as_one and find(parents, slot) == find(parents, delegate):
            if is_joined[home]:
                break
            continue
        near = neighbours_in(relation, slot, tile, cores[tile])
        while near:
            found = True
            other = tile * TILE + lowest_bit(near)
            near &= near - np.uint64(1)
            if is_screen(relation) and (
                find(parents, slot) == find(parents, other) or not holds(relation, slot, other)
            ):
                continue
            unite(parents, slot, other)
            if as_one:
                break
    return found


@inline
def _is_one_set(parents: Array, tile: int, lanes: np.uint64) -> bool:
    root = find(parents, tile * TILE + lowest_bit(lanes))
    while lanes:
        if find(parents, tile * TILE + lowest_bit(lanes)) != root:
            return False
        lanes &= lanes - np.uint64(1)
    return True


@kernel
def _attach(
    start: int,
    stop: int,
    halt: Array,
    relation: Any,
    cores: Array,
    borders: Array,
    tie_keys: Array,
    anchors: Array,
) -> None:
    """Set each possible border point's anchor to its nearest core neighbour, if it has one."""
    nearest = np.empty(TILE)
    for home in range(start, stop):
        tile = home if borders[home] else -1
        while tile >= 0 and not halted(halt):
            lanes = borders[home] if cores[tile] else np.uint64(0)
            while lanes and not halted(halt):
                lane = lowest_bit(lanes)
                lanes ^= bit(lane)
                slot = home * TILE + lane
                near = neighbours_in(relation, slot, tile, cores[tile])
                while near:
                    core = tile * TILE + lowest_bit(near)
                    near &= near - np.uint64(1)
                    distance = remoteness(relation, slot, core)
                    if (
                        anchors[slot] < 0
                        or distance < nearest[lane]
                        or (distance == nearest[lane] and precedes(tie_keys, core, anchors[slot]))
                    ) and holds(relation, slot, core):
                        anchors[slot], nearest[lane] = core, distance
            tile = next_tile_around(relation, home, tile)
