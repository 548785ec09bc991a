"""The level-wise search for dense cells, on bitsets.

An *item* is an interval of one column, with the bitset of its rows. A *cell* is a set of items of
distinct columns, and its support is the popcount of their AND. A level's cells are the rows of an
int32 array, in lexicographic order. Only dense cells are ever stored.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..core import bitsets
from ..core.estimator import BudgetError
from ..core.jit import Array, halted, inline, kernel, popcount
from ..core.threads import run_chunks

_CANDIDATES_PER_CELL = 500  # the budget on cells tried, for each dense cell allowed


class Items(NamedTuple):
    """Sorted by column, then by position along it."""

    dims: Array
    bins: Array  # items of one column whose numbers differ by 1 share a face
    low: Array
    high: Array
    words: Array
    min_counts: Array  # a cell is dense if its support reaches this for each of its items


class Cells(NamedTuple):
    items: Array
    counts: Array


def dense_levels(
    items: Items, max_cells: int, prune: Callable[[Cells], Cells] | None = None
) -> Iterator[Cells]:
    """The dense cells of 1, 2, ... columns. `prune` may thin out a level before it is extended."""
    counts = bitsets.count(items.words)
    dense = np.flatnonzero(counts >= items.min_counts)
    cells = Cells(dense.astype(np.int32)[:, None], counts[dense])
    spent = 0
    while len(cells.items):
        spent += len(cells.items)
        if spent > max_cells:
            raise _too_many_cells(cells.items.shape[1], max_cells)
        cells = prune(cells) if prune else cells
        yield cells
        cells = _next_level(items, cells.items, max_cells - spent, max_cells)


def _too_many_cells(level: int, max_cells: int) -> BudgetError:
    return BudgetError(f"The search passed max_cells={max_cells:,} dense cells at level {level}.")


def n_partners(cells: Array) -> Array:
    """For each cell, the later ones that differ in the last item only, and so can join it."""
    opens_group = np.append(True, (cells[1:, :-1] != cells[:-1, :-1]).any(axis=1))[: len(cells)]
    group_ends = np.append(np.flatnonzero(opens_group)[1:], len(cells))[opens_group.cumsum() - 1]
    return group_ends - np.arange(len(cells)) - 1


def candidates(cells: Array) -> tuple[Array, Array]:
    """The sets of one more item whose subsets are all in `cells`, with their `projections`.

    For searches with a test of their own; items may be columns. Check `n_partners` first.
    """
    partners = n_partners(cells)
    lefts = np.repeat(np.arange(len(cells)), partners)
    rights = lefts + 1 + np.arange(len(lefts)) - (partners.cumsum() - partners)[lefts]
    joined = np.column_stack([cells[lefts], cells[rights, -1]])
    faces = projections(joined, cells)
    is_whole = (faces >= 0).all(axis=1)
    return joined[is_whole], faces[is_whole]


def supports(words: Array, cells: Array) -> Array:
    """The number of rows in each cell."""
    counts = np.empty(len(cells), np.int64)
    stage = f"level {cells.shape[1]}, {len(cells):,} candidates"
    grain = 500_000 // (words.shape[1] * cells.shape[1] + 20)
    run_chunks(_supports, len(cells), words, cells, counts, grain=grain, stage=stage)
    return counts


@kernel
def _supports(start: int, stop: int, halt: Array, words: Array, cells: Array, out: Array) -> None:
    shared = np.empty(words.shape[1], np.uint64)
    for row in range(start, stop):
        if halted(halt):
            return
        intersect(words, cells[row], shared)
        out[row] = count_common(shared, shared)


def _next_level(items: Items, cells: Array, room: int, max_cells: int) -> Cells:
    level = cells.shape[1] + 1
    partners = n_partners(cells)
    group_ends = np.arange(len(cells)) + 1 + partners
    n_candidates = int(partners.sum())
    if n_candidates > _CANDIDATES_PER_CELL * max_cells:
        raise BudgetError(
            f"Level {level} has {n_candidates:,} candidate cells, more than "
            f"{_CANDIDATES_PER_CELL} times max_cells={max_cells:,}."
        )
    tallies: list[int] = []

    def extend(start: int, stop: int, halt: Array) -> Array:
        found = _extend(start, stop, halt, items, cells, group_ends, room - sum(tallies))
        tallies.append(len(found))
        if sum(tallies) > room:
            raise _too_many_cells(level, max_cells)
        return found

    words_per_cell = (1 + n_candidates // len(cells)) * (items.words.shape[1] + 20)
    stage = f"level {level}, {n_candidates:,} candidates"
    parts = run_chunks(extend, len(cells), grain=500_000 // words_per_cell, stage=stage)
    lefts, added, counts = np.concatenate(parts).T
    return Cells(np.column_stack([cells[lefts], added.astype(np.int32)]), counts)


@kernel
def _extend(
    start: int, stop: int, halt: Array, items: Items, cells: Array, group_ends: Array, room: int
) -> Array:
    """Rows of (cell, added item, support) for the dense extensions; stops once past `room`."""
    found = np.empty((max(room, 0) + 1, 3), np.int64)  # pages are touched only when used
    n_found = 0
    shared = np.empty(items.words.shape[1], np.uint64)
    probe = np.empty(cells.shape[1], np.int32)
    for left in range(start, stop):
        cell = cells[left]
        needed = -1  # until the cell's rows are wanted
        for right in range(left + 1, group_ends[left]):
            if n_found == len(found) or halted(halt):
                return found[:n_found].copy()
            added = cells[right, -1]
            if items.dims[added] == items.dims[cell[-1]] or _lacks_face(cells, cell, added, probe):
                continue
            if needed < 0:
                intersect(items.words, cell, shared)
                for item in cell:
                    needed = max(needed, items.min_counts[item])
            support = count_common(shared, items.words[added])
            if support >= max(needed, items.min_counts[added]):
                found[n_found, 0], found[n_found, 1], found[n_found, 2] = left, added, support
                n_found += 1
    return found[:n_found].copy()


@inline
def _lacks_face(cells: Array, cell: Array, added: int, probe: Array) -> bool:
    """Whether some projection of cell + added, other than the two joined, is not dense."""
    probe[-1] = added
    for dropped in range(len(cell) - 1):
        for position in range(len(cell) - 1):
            probe[position] = cell[position + (position >= dropped)]
        if locate(cells, probe) < 0:
            return True
    return False


@inline
def locate(cells: Array, probe: Array) -> int:
    """The row of the sorted `cells` that equals `probe`, or -1."""
    low, high = 0, len(cells)
    while low < high:
        middle = (low + high) // 2
        position = 0
        while position < len(probe) and cells[middle, position] == probe[position]:
            position += 1
        if position == len(probe):
            return middle
        if cells[middle, position] < probe[position]:
            low = middle + 1
        else:
            high = middle
    return -1


@inline
def intersect(words: Array, cell: Array, out: Array) -> None:
    for word in range(len(out)):
        out[word] = ~np.uint64(0)
    for item in cell:
        rows = words[item]
        for word in range(len(out)):
            out[word] &= rows[word]


@inline
def count_common(first: Array, second: Array) -> int:
    total = 0
    for word in range(len(first)):
        total += popcount(first[word] & second[word])
    return total


@kernel
def projections(cells: Array, below: Array) -> Array:
    """For each cell and each of its items, the row of `below` that lacks that item, or -1."""
    found = np.empty(cells.shape, np.intp)
    probe = np.empty(below.shape[1], np.int32)
    for row in range(len(cells)):
        for dropped in range(cells.shape[1]):
            for position in range(len(probe)):
                probe[position] = cells[row, position + (position >= dropped)]
            found[row, dropped] = locate(below, probe)
    return found
