"""Eigenvectors of many small symmetric matrices, for which LAPACK's overhead outweighs the work.

Householder reduction to tridiagonal form, then implicit QR steps with Wilkinson's shift (Golub and
Van Loan, "Matrix Computations", section 8.3).
"""

import numpy as np

from ..core.jit import Array, inline, summing_kernel

_ROUNDING = 2.0**-52
_MAX_STEPS = 60  # for one eigenvalue; two are usual


@summing_kernel
def decompose(matrices: Array) -> tuple[Array, Array]:
    """Each covariance matrix's falling eigenvalues, and its eigenvectors as rows.

    The matrices are overwritten.
    """
    n_matrices, size, _ = matrices.shape
    values, axes = np.empty((n_matrices, size)), np.empty(matrices.shape)
    beside, work = np.empty(size), np.empty(size)
    for index in range(n_matrices):
        matrix, diagonal, vectors = matrices[index], values[index], axes[index]
        trace = 0.0
        for row in range(size):
            trace += matrix[row, row]
        scale = 1 / trace if trace > 1e-300 else 0.0
        for row in range(size):
            for column in range(size):
                matrix[row, column] *= scale
                vectors[row, column] = row == column
        _tridiagonalise(matrix, diagonal, beside, work)
        _accumulate_reflections(matrix, vectors)
        _diagonalise(diagonal, beside, vectors)
        _sort_falling(diagonal, vectors)
        for row in range(size):
            diagonal[row] = max(diagonal[row], 0.0) * trace
    return values, axes


@inline
def _tridiagonalise(matrix: Array, diagonal: Array, beside: Array, work: Array) -> None:
    """Clear the rows from the last up. Each keeps its reflection I - v v' left of the diagonal."""
    for last in range(len(matrix) - 1, 0, -1):
        normal = matrix[last]
        diagonal[last] = normal[last]
        square = 0.0
        for column in range(last):
            square += normal[column] ** 2
        length = np.copysign(np.sqrt(square), normal[last - 1])
        beside[last - 1] = -length
        scale = 1 / np.sqrt(square + length * normal[last - 1]) if square > 1e-100 else 0.0
        normal[last - 1] += length
        for column in range(last):
            normal[column] *= scale
        overlap = 0.0
        for row in range(last):
            total = 0.0
            for column in range(last):
                total += matrix[row, column] * normal[column]
            work[row] = total
            overlap += total * normal[row]
        for row in range(last):
            work[row] -= 0.5 * overlap * normal[row]
        for row in range(last):
            of_normal, of_work = normal[row], work[row]
            for column in range(last):
                matrix[row, column] -= of_normal * work[column] + of_work * normal[column]
    diagonal[0] = matrix[0, 0]


@inline
def _accumulate_reflections(normals: Array, vectors: Array) -> None:
    for last in range(1, len(normals)):
        for row in range(last):
            total = 0.0
            for column in range(last):
                total += vectors[row, column] * normals[last, column]
            for column in range(last):
                vectors[row, column] -= total * normals[last, column]


@inline
def _diagonalise(diagonal: Array, beside: Array, vectors: Array) -> None:
    """The trace is 1, so an entry under `_ROUNDING` splits the matrix."""
    for last in range(len(diagonal) - 1, 0, -1):
        for _ in range(_MAX_STEPS):
            first = last
            while first > 0 and abs(beside[first - 1]) > _ROUNDING:
                first -= 1
            if first == last:
                break
            _chase_bulge(diagonal, beside, vectors, first, last)


@inline
def _chase_bulge(diagonal: Array, beside: Array, vectors: Array, first: int, last: int) -> None:
    half, square = 0.5 * (diagonal[last - 1] - diagonal[last]), beside[last - 1] ** 2
    shift = diagonal[last] - square / (half + np.copysign(np.sqrt(half * half + square), half))
    kept, bulge = diagonal[first] - shift, beside[first]
    for row in range(first, last):
        length = np.sqrt(kept * kept + bulge * bulge)
        cosine, sine = (kept / length, bulge / length) if length > 1e-150 else (1.0, 0.0)
        if row > first:
            beside[row - 1] = length
        turn = sine * (diagonal[row + 1] - diagonal[row]) + 2 * cosine * beside[row]
        diagonal[row] += sine * turn
        diagonal[row + 1] -= sine * turn
        kept = beside[row] = cosine * turn - beside[row]
        if row + 1 < last:
            bulge = sine * beside[row + 1]
            beside[row + 1] *= cosine
        upper, lower = vectors[row], vectors[row + 1]
        for column in range(len(upper)):
            one, other = upper[column], lower[column]
            upper[column], lower[column] = cosine * one + sine * other, cosine * other - sine * one


@inline
def _sort_falling(values: Array, vectors: Array) -> None:
    for row in range(len(values) - 1):
        best = row
        for other in range(row + 1, len(values)):
            best = other if values[other] > values[best] else best
        values[row], values[best] = values[best], values[row]
        for dim in range(len(values)):
            vectors[row, dim], vectors[best, dim] = vectors[best, dim], vectors[row, dim]
