"""Histograms of distances, and where Kittler and Illingworth's criterion cuts them in two."""

import numpy as np

from ...core.jit import Array, inline, kernel


@kernel
def histograms(squares: Array, picks: Array, n_bins: int, floor: float) -> tuple[Array, Array]:
    """For each trial, the other rows' distances in equal bins from 0, and the bins' width."""
    counts, widths = np.zeros((len(squares), n_bins), np.int64), np.empty(len(squares))
    bins = np.empty(squares.shape[1], np.int32)
    for trial in range(len(squares)):
        greatest = 0.0
        for square in squares[trial]:
            greatest = square if square > greatest else greatest
        widths[trial] = max(np.sqrt(greatest) / n_bins, floor)
        scale = 1 / widths[trial]
        for row in range(len(bins)):
            bins[row] = np.int32(min(np.sqrt(squares[trial, row]) * scale, n_bins - 1.0))
        for row in range(len(bins)):
            counts[trial, bins[row]] += 1
        for row in picks[trial]:
            counts[trial, bins[row]] -= 1
    return counts, widths


@kernel
def best_cuts(counts: Array, min_near: int) -> tuple[Array, Array]:
    """Each histogram's best goodness, with `min_near` rows below the cut, and that cut in bins."""
    goodness, cuts = np.zeros(len(counts)), np.zeros(len(counts))
    curve = np.empty((counts.shape[1] + 1, 4))
    for trial in range(len(counts)):
        last = criterion_curve(counts[trial], curve)
        for step in range(1, last):
            left = right = step
            while left > 0 and curve[left - 1, 0] >= curve[left, 0]:
                left -= 1
            while right < last and curve[right + 1, 0] >= curve[right, 0]:
                right += 1
            depth = min(curve[left, 0], curve[right, 0]) - curve[step, 0]
            if depth * curve[step, 1] > goodness[trial] and curve[step, 2] >= min_near:
                goodness[trial], cuts[trial] = depth * curve[step, 1], curve[step, 3]
    return goodness, cuts


@inline
def criterion_curve(counts: Array, curve: Array) -> int:
    """Fill in J, the discriminability, the rows below and the cut, for each distinct division.

    The first entry and the last, whose position is returned, are the undivided histogram.
    """
    total = total_sum = total_squares = 0.0
    for at in range(len(counts)):
        total += counts[at]
        total_sum += counts[at] * at
        total_squares += counts[at] * at * at
    near = near_sum = near_squares = 0.0
    step = previous = 0
    for at in range(len(counts)):
        if counts[at] and near:
            step += 1
            far, far_sum = total - near, total_sum - near_sum
            near_variance = _variance(near, near_sum, near_squares)
            far_variance = _variance(far, far_sum, total_squares - near_squares)
            curve[step, 0] = (
                1 + _cost(near / total, near_variance) + _cost(far / total, far_variance)
            )
            curve[step, 1] = (near_sum / near - far_sum / far) ** 2 / (near_variance + far_variance)
            curve[step, 2], curve[step, 3] = near, (previous + 1 + at) / 2
        previous = at if counts[at] else previous
        near += counts[at]
        near_sum += counts[at] * at
        near_squares += counts[at] * at * at
    curve[0, 0] = curve[step + 1, 0] = 1 + _cost(1.0, _variance(total, total_sum, total_squares))
    return step + 1


@inline
def _variance(count: float, total: float, squares: float) -> float:
    return squares / count - (total / count) ** 2 + 1 / 12


@inline
def _cost(share: float, variance: float) -> float:
    return share * np.log(variance / share**2)
