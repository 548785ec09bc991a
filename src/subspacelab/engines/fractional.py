"""The centre under a fractional power: the value with the least sum of `|difference| ** p`."""

import numpy as np

from ..core.jit import Array, halted, inline, summing_kernel
from ..core.threads import run_chunks
from .powers import raised

_TIE = 1 - 1e-11  # rounding settles no tie


def fractional_centre(points: Array, power: float) -> Array:
    """The exact centre of each column, for a power of at most 1."""
    columns = np.array(points.T, order="C")
    centre = np.empty(len(columns))

    def solve(start: int, stop: int, halt: Array) -> None:
        columns[start:stop].sort()
        _search(halt, columns[start:stop], float(power), centre[start:stop])

    run_chunks(solve, len(columns), grain=10_000 // len(points))
    return centre


@summing_kernel
def _search(halt: Array, columns: Array, power: float, centre: Array) -> None:
    """Branch and bound over the sorted values.

    The sum is concave between neighbouring values, so one of the values is the centre.
    """
    sums = np.empty(columns.shape[1])
    ranges = np.empty((66, 2), np.intp)  # a stack; each level halves a range
    for dim in range(len(columns)):
        values, last = columns[dim], columns.shape[1] - 1
        sums[0] = _sum_about(values, values[0], power)
        sums[last] = _sum_about(values, values[last], power)
        best = last if sums[last] < sums[0] * _TIE else 0
        ranges[0, 0], ranges[0, 1], depth = 0, last, 1
        while depth and not halted(halt):
            depth -= 1
            low, high = ranges[depth, 0], ranges[depth, 1]
            if high - low < 2 or values[low] == values[high]:
                continue
            if _least_sum(values[low : high + 1], sums[low], sums[high], power) >= sums[best]:
                continue
            middle = (low + high) // 2
            sums[middle] = _sum_about(values, values[middle], power)
            best = middle if sums[middle] < sums[best] * _TIE else best
            first = depth + (sums[low] < sums[high] * _TIE)  # the likelier half goes on top
            second = 2 * depth + 1 - first
            ranges[first, 0], ranges[first, 1] = low, middle
            ranges[second, 0], ranges[second, 1] = middle, high
            depth += 2
        centre[dim] = values[best]


@inline
def _least_sum(inside: Array, low_sum: float, high_sum: float, power: float) -> float:
    """A lower bound on the sum about any of the values `inside` a range, from its ends' sums.

    What the values outside add is concave over the range, so it is least at an end. Any two inside
    add at least the power of their difference.
    """
    total = min(
        low_sum - _sum_about(inside, inside[0], power),
        high_sum - _sum_about(inside, inside[-1], power),
    )
    for at in range(len(inside) // 2):
        gap = inside[len(inside) - 1 - at] - inside[at]
        total += np.sqrt(gap) if power == 0.5 else raised(gap, power)
    return total


@inline
def _sum_about(values: Array, centre: float, power: float) -> float:
    total = 0.0
    if power == 0.5:  # several times quicker
        for at in range(len(values)):
            total += np.sqrt(abs(values[at] - centre))
    else:
        for at in range(len(values)):
            total += raised(abs(values[at] - centre), power)
    return total
