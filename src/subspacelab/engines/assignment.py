"""Assigning rows to centres that each weight the columns, and summing up the clusters."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..core.jit import Array, halted, kernel, read_only, summing_kernel
from ..core.threads import run_chunks

_ROUNDING = 1e-13
_CLEARLY = 1 - _ROUNDING  # so that rounding settles no tie


class Assigned(NamedTuple):
    labels: Array
    distances: Array  # to the row's own centre


class Weighted(NamedTuple):
    """An assignment, with each cluster's moments about its centre. An empty cluster has zeros."""

    labels: Array
    distances: Array
    sizes: Array
    shifts: Array  # mean differences: the centroid less the centre
    squares: Array  # mean squared differences

    @property
    def shares(self) -> Array:
        return self.sizes / len(self.labels)

    @property
    def variances(self) -> Array:
        return np.maximum(self.squares - self.shifts**2, 0)


def assign_weighted(points: Any, centres: Array, weights: Array) -> Weighted:
    """Each row's nearest centre by squared differences under that centre's column weights.

    `points` is a row-major float64 array, or a CSR array, of which only the stored cells are read.
    """
    n_rows = points.shape[0]
    result = Assigned(np.empty(n_rows, np.intp), np.empty(n_rows))
    cells_per_row = 4 + points.size // n_rows
    # The second term keeps each chunk's sums small beside its work.
    grain = max(1_000_000 // (len(centres) * cells_per_row), 20 * points.shape[1] // cells_per_row)
    if sparse.issparse(points):
        factors = np.ascontiguousarray(np.stack([weights.T, -2 * (weights * centres).T], axis=1))
        stored = (points.data, points.indices, points.indptr)
        arguments: tuple[Array, ...] = (*stored, factors, (weights * centres**2).sum(axis=1))
        sums = sum(run_chunks(_assign_sparse, n_rows, *arguments, *result, grain=grain))
    else:
        arguments = (read_only(points), read_only(centres), read_only(weights))
        sums = sum(run_chunks(_assign_dense, n_rows, *arguments, *result, grain=grain))
    sizes = np.bincount(result.labels, minlength=len(centres))
    shifts, squares = sums / np.maximum(sizes, 1)[:, None]
    if sparse.issparse(points):  # its sums are about zero
        origins = centres * (sizes > 0)[:, None]
        shifts, squares = (
            shifts - origins,
            np.maximum(squares - origins * (2 * shifts - origins), 0),
        )
    return Weighted(*result, sizes, shifts, squares)


@summing_kernel
def _assign_dense(
    start: int,
    stop: int,
    halt: Array,
    points: Array,
    centres: Array,
    weights: Array,
    labels: Array,
    distances: Array,
) -> Array:
    sums = np.zeros((2, len(centres), points.shape[1]))
    for row in range(start, stop):
        if halted(halt):
            break
        best, least = 0, np.inf
        for centre in range(len(centres)):
            total = 0.0
            for dim in range(points.shape[1]):
                difference = points[row, dim] - centres[centre, dim]
                total += weights[centre, dim] * difference * difference
            nearer = total < least * _CLEARLY
            best = centre if nearer else best
            least = total if nearer else least
        labels[row], distances[row] = best, least
        for dim in range(points.shape[1]):
            difference = points[row, dim] - centres[best, dim]
            sums[0, best, dim] += difference
            sums[1, best, dim] += difference * difference
    return sums


@kernel
def _assign_sparse(
    start: int,
    stop: int,
    halt: Array,
    values: Array,
    dims: Array,
    starts: Array,
    factors: Array,
    from_zero: Array,
    labels: Array,
    distances: Array,
) -> Array:
    """`factors` holds, by column, each centre's factor of a value's square and of the value."""
    sums = np.zeros((2, len(from_zero), len(factors)))
    for row in range(start, stop):
        if halted(halt):
            break
        best, least = 0, np.inf
        for centre in range(len(from_zero)):
            total = from_zero[centre]
            for entry in range(starts[row], starts[row + 1]):
                value, dim = values[entry], dims[entry]
                total += value * (value * factors[dim, 0, centre] + factors[dim, 1, centre])
            if total < least * _CLEARLY:
                best, least = centre, total if total > _ROUNDING * from_zero[centre] else 0.0
        labels[row], distances[row] = best, least
        for entry in range(starts[row], starts[row + 1]):
            sums[0, best, dims[entry]] += values[entry]
            sums[1, best, dims[entry]] += values[entry] * values[entry]
    return sums
