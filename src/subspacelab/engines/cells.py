"""The occupied cells of a given subspace of a grid: their entropy, and those that are dense."""

import numpy as np

from ..core.jit import Array, halted, inline, kernel
from ..core.threads import run_chunks, run_kernel
from .binning import NO_BIN


def entropies(codes: Array, n_bins: int, subspaces: Array) -> Array:
    """The entropy, in bits, of each of some sorted subspaces. Background is a bin of its own."""
    n_rows = codes.shape[1]
    found = np.empty(len(subspaces))
    sizes = np.arange(n_rows + 1.0)
    terms = sizes / n_rows * np.log2(n_rows / np.maximum(sizes, 1))
    stage = f"level {subspaces.shape[1]}, {len(subspaces):,} candidates"
    arguments = (codes, n_bins + 1, np.ascontiguousarray(subspaces, np.int32), terms, found)
    run_chunks(_entropies, len(found), *arguments, grain=8 + 200_000 // n_rows, stage=stage)
    return found


def dense_cells(codes: Array, n_bins: int, dims: Array, min_count: int) -> tuple[Array, Array]:
    """The sorted cells of at least `min_count` rows, as bins along `dims`, and their counts."""
    cell_of = run_kernel(_cells_of_rows, codes, n_bins + 1, dims.astype(np.int32))
    counts = np.bincount(cell_of)
    a_row_of = np.empty(len(counts), np.intp)
    a_row_of[cell_of] = np.arange(len(cell_of))
    is_dense = counts >= min_count
    cells = codes[np.ix_(dims, a_row_of[is_dense])].T
    is_binned = (cells != NO_BIN).all(axis=1)
    return cells[is_binned], counts[is_dense][is_binned]


@kernel
def _entropies(
    start: int,
    stop: int,
    halt: Array,
    codes: Array,
    width: int,
    subspaces: Array,
    terms: Array,
    found: Array,
) -> None:
    cell_of = np.empty(codes.shape[1], np.uint32)
    counts = np.empty(_room(len(cell_of), width, subspaces.shape[1]), np.uint32)
    n_cells = 0
    for position in range(start, stop):
        if halted(halt):
            return
        is_new = position == start
        for axis in range(subspaces.shape[1] - 1):
            is_new |= subspaces[position, axis] != subspaces[position - 1, axis]
        if is_new:  # subspaces that differ in the last column only share the rest of the work
            n_cells = _number_cells(halt, codes, width, subspaces[position, :-1], cell_of, counts)
        _count_parts(codes[subspaces[position, -1]], width, n_cells, cell_of, counts)
        entropy = 0.0
        for part in range(n_cells * width):
            entropy += terms[counts[part]]
        found[position] = entropy


@kernel
def _cells_of_rows(halt: Array, codes: Array, width: int, dims: Array) -> Array:
    cell_of = np.empty(codes.shape[1], np.uint32)
    counts = np.empty(_room(len(cell_of), width, len(dims)), np.uint32)
    _number_cells(halt, codes, width, dims, cell_of, counts)
    return cell_of


@inline
def _room(n_rows: int, width: int, n_dims: int) -> int:
    return int(min(n_rows, float(width) ** (n_dims - 1))) * width


@inline
def _number_cells(
    halt: Array, codes: Array, width: int, dims: Array, cell_of: Array, counts: Array
) -> int:
    """Number the occupied cells in lexicographic order, a column at a time; return how many."""
    for row in range(len(cell_of)):
        cell_of[row] = 0
    n_cells = 1
    for dim in dims:
        if halted(halt):
            break
        column = codes[dim]
        _count_parts(column, width, n_cells, cell_of, counts)
        n_parts, n_cells = n_cells * width, 0
        for part in range(n_parts):
            is_occupied = counts[part] > 0
            counts[part] = n_cells
            n_cells += is_occupied
        for row in range(len(cell_of)):
            cell_of[row] = counts[_part(cell_of[row], column[row], width)]
    return n_cells


@inline
def _count_parts(column: Array, width: int, n_cells: int, cell_of: Array, counts: Array) -> None:
    for part in range(n_cells * width):
        counts[part] = 0
    for row in range(len(cell_of)):
        counts[_part(cell_of[row], column[row], width)] += 1


@inline
def _part(cell: int, code: int, width: int) -> np.uint64:
    return np.uint64(cell * width + min(code, width - 1))
