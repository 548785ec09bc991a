"""Eigenvectors of many small symmetric matrices, for which LAPACK's overhead outweighs the work.

Householder reduction to tridiagonal form, then implicit QR steps with Wilkinson's shift (Golub and
Van Loan, "Matrix Computations", section 8.3). The matrices lie side by side in *lanes*, the last
axis of every array, and take each step together, so that the innermost loops vectorise.
"""

import numpy as np

from ..core.jit import Array, inline, summing_kernel

_ROUNDING = 2.0**-52
_MAX_STEPS = 60  # for one eigenvalue; three are usual


def decompose(matrices: Array) -> tuple[Array, Array]:
    """Each covariance matrix's eigenvalues, and its eigenvectors as rows, in no special order.

    `matrices` is (row, column, lane), and is overwritten. In the results, lanes come first.
    """
    size, _, n_lanes = matrices.shape
    traces = matrices.trace()
    matrices /= np.where(traces > 1e-300, traces, np.inf)
    diagonal, beside, work = np.zeros((3, size, n_lanes))
    vectors, spare = np.zeros(matrices.shape), np.empty((5, n_lanes))
    vectors[range(size), range(size)] = 1
    _tridiagonalise(matrices, diagonal, beside, vectors, work, spare[0])
    _diagonalise(diagonal, beside, vectors, spare)
    return (np.maximum(diagonal, 0) * traces).T, vectors.transpose(2, 0, 1)


@summing_kernel
def _tridiagonalise(
    matrix: Array, diagonal: Array, beside: Array, vectors: Array, work: Array, total: Array
) -> None:
    """Clear the rows from the last up. Each keeps its reflection I - v v' left of the diagonal."""
    for last in range(len(matrix) - 1, 0, -1):
        normal = matrix[last, :last]
        _make_normal(normal, beside[last - 1], total)
        for row in range(last):
            _dot(normal, matrix[row], work[row])
        _dot(normal, work, total)
        _subtract(normal, total, 0.5, work)
        for row in range(last):
            _subtract(normal, work[row], 1.0, matrix[row])
            _subtract(work[:last], normal[row], 1.0, matrix[row])
    for last in range(len(matrix)):
        for lane in range(len(total)):
            diagonal[last, lane] = matrix[last, last, lane]
        for row in range(last):
            _dot(matrix[last, :last], vectors[row], total)
            _subtract(matrix[last, :last], total, 1.0, vectors[row])


@inline
def _dot(one: Array, other: Array, total: Array) -> None:
    for lane in range(len(total)):
        total[lane] = 0.0
    for column in range(len(one)):
        for lane in range(len(total)):
            total[lane] += one[column, lane] * other[column, lane]


@inline
def _subtract(vector: Array, weights: Array, factor: float, target: Array) -> None:
    for column in range(len(vector)):
        for lane in range(len(weights)):
            target[column, lane] -= factor * weights[lane] * vector[column, lane]


@inline
def _make_normal(row: Array, remainder: Array, scales: Array) -> None:
    """Turn a row into the reflection that leaves only its last entry, as `remainder`."""
    _dot(row, row, scales)
    end = row[len(row) - 1]
    for lane in range(len(scales)):
        square = scales[lane]
        length = np.copysign(np.sqrt(square), end[lane])
        scales[lane] = 1 / np.sqrt(square + length * end[lane]) if square > 1e-100 else 0.0
        remainder[lane] = -length
        end[lane] += length
    for column in range(len(row)):
        for lane in range(len(scales)):
            row[column, lane] *= scales[lane]


@summing_kernel
def _diagonalise(diagonal: Array, beside: Array, vectors: Array, spare: Array) -> None:
    shifts, kept, bulges, cosines, sines = spare[0], spare[1], spare[2], spare[3], spare[4]
    for last in range(len(diagonal) - 1, 0, -1):
        for _ in range(_MAX_STEPS):
            if _is_split_off(beside[:last]):
                break
            _choose_shifts(diagonal[last - 1], diagonal[last], beside[last - 1], shifts)
            for lane in range(len(shifts)):
                kept[lane] = bulges[lane] = 0.0
            for row in range(last):
                before = beside[row - 1 if row else len(beside) - 1]  # the last row is spare
                _choose_turns(diagonal[row], beside[row], before, spare)
                _turn_band(diagonal[row], diagonal[row + 1], beside[row], kept, cosines, sines)
                for lane in range(len(shifts)):
                    bulges[lane] = sines[lane] * beside[row + 1, lane]
                    beside[row + 1, lane] *= cosines[lane]
                _turn_vectors(vectors[row], vectors[row + 1], cosines, sines)


@inline
def _is_split_off(beside: Array) -> bool:
    """Clear what is only rounding, given a trace of 1; say whether every lane's last entry is."""
    n_open = 0
    for row in range(len(beside)):
        n_open = 0
        for lane in range(beside.shape[1]):
            is_open = abs(beside[row, lane]) > _ROUNDING
            beside[row, lane] *= is_open
            n_open += is_open
    return n_open == 0


@inline
def _choose_shifts(upper: Array, lower: Array, between: Array, shifts: Array) -> None:
    for lane in range(len(shifts)):
        half, square = 0.5 * (upper[lane] - lower[lane]), between[lane] ** 2
        root = np.copysign(np.sqrt(half * half + square + 1e-300), half)
        shifts[lane] = lower[lane] - square / (half + root)


@inline
def _choose_turns(diagonal: Array, beside: Array, before: Array, spare: Array) -> None:
    """The rotations that chase each lane's bulge on, or start one where its matrix is split."""
    shifts, kept, bulges, cosines, sines = spare[0], spare[1], spare[2], spare[3], spare[4]
    for lane in range(len(shifts)):
        is_start = (kept[lane] == 0) & (bulges[lane] == 0)
        fresh, below = diagonal[lane] - shifts[lane], beside[lane]
        along, across = (fresh, below) if is_start else (kept[lane], bulges[lane])
        length = np.sqrt(along * along + across * across)
        inverse, is_turned = 1 / length, length > 1e-150
        cosines[lane] = along * inverse if is_turned else 1.0
        sines[lane] = across * inverse if is_turned else 0.0
        before[lane] = 0.0 if is_start else length


@inline
def _turn_band(
    upper: Array, lower: Array, between: Array, kept: Array, cosines: Array, sines: Array
) -> None:
    for lane in range(len(kept)):
        cosine, sine = cosines[lane], sines[lane]
        turn = sine * (lower[lane] - upper[lane]) + 2 * cosine * between[lane]
        upper[lane] += sine * turn
        lower[lane] -= sine * turn
        kept[lane] = between[lane] = cosine * turn - between[lane]


@inline
def _turn_vectors(upper: Array, lower: Array, cosines: Array, sines: Array) -> None:
    for column in range(len(upper)):
        for lane in range(len(sines)):
            one, other = upper[column, lane], lower[column, lane]
            upper[column, lane] = cosines[lane] * one + sines[lane] * other
            lower[column, lane] = cosines[lane] * other - sines[lane] * one
