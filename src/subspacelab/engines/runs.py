"""Runs of bins: which rows lie in a run of each column, and where a histogram's rows crowd."""

import numpy as np

from ..core.jit import Array, inline, kernel, summing_inline
from .binning import NO_BIN

_VALLEY_DEVIATIONS = 3.5
_TIGHT = 0.5  # of its column's standard deviation, the most that a run's rows may have
_MOST = 0.6


@kernel
def count_misses(codes: Array, first: Array, last: Array) -> Array:
    """For each row, how many of the runs it is outside: 0, 1, or 2 for more."""
    misses = np.zeros(codes.shape[1], np.uint8)
    for dim in range(len(codes)):
        if last[dim] != NO_BIN:
            column, low, high = codes[dim], np.uint8(first[dim]), np.uint8(last[dim])
            for row in range(len(misses)):
                is_outside = (column[row] < low) | (column[row] > high)
                misses[row] += np.uint8(is_outside & (misses[row] < 2))
    return misses


@kernel
def tally(codes: Array, rows: Array, misses: Array, first: Array, last: Array, top: int) -> Array:
    """Each column's histogram of the rows in all the other runs; bin `top` is the background."""
    counts = np.zeros((len(codes), top + 1), np.int64)
    for dim in range(len(codes)):
        column, histogram, low, high = codes[dim], counts[dim], first[dim], last[dim]
        for row in rows:
            code = column[row]
            histogram[min(code, top)] += misses[row] == ((code < low) | (code > high))
    return counts


@kernel
def crowded_runs(
    counts: Array, shares: Array, old_first: Array, old_last: Array
) -> tuple[Array, ...]:
    """Each histogram's most crowded run, which keeps to the peak of the old one if there is any.

    Returns its first, last and peak bins; its log likelihood ratio against chance, which is its
    share of the whole column or, if more, of the range; and whether it holds most of the rows that
    chance would leave outside.
    """
    n_columns, n_bins = shares.shape
    firsts, lasts = np.zeros(n_columns, np.intp), np.zeros(n_columns, np.intp)
    peaks = np.zeros(n_columns, np.intp)
    evidence, holds_most = np.zeros(n_columns), np.zeros(n_columns, np.bool_)
    for dim in range(n_columns):
        heights, column = counts[dim], shares[dim]
        total, even = _total(heights), _total(column) / n_bins
        peak = _fullest(heights, old_first[dim], old_last[dim]) if old_last[dim] != NO_BIN else -1
        first, last = _heaviest_run(heights, column, even, total, peak)
        strays = total - _total(heights[first : last + 1])
        first, last = _heaviest_run(heights, column, even, _tail_level(strays, total), peak)
        firsts[dim], lasts[dim] = first, last
        peaks[dim] = peak if peak >= 0 else _fullest(heights, first, last)
        inside = _total(heights[first : last + 1]) / total
        chance = max(_total(column[first : last + 1]), even * (last + 1 - first))
        if inside > 0:
            evidence[dim] = total * _divergence(inside, chance)
            holds_most[dim] = 1 - inside < (1 - chance) * (1 - _MOST)
    return firsts, lasts, peaks, evidence, holds_most


@kernel
def keep_to_peaks(
    counts: Array, shares: Array, dims: Array, firsts: Array, lasts: Array, peaks: Array
) -> tuple[Array, Array]:
    """Fit the runs of `dims` again, in place, between the valleys around their peaks.

    Returns where there is such a valley, and where a run's rows are much tighter than the column.
    Rows also stand out by lacking other clusters' peaks, but are then spread like the rest.
    """
    n_columns, n_bins = shares.shape
    is_split, is_tight = np.zeros(n_columns, np.bool_), np.zeros(n_columns, np.bool_)
    below = np.zeros(n_bins + 1, np.int64)
    for dim in dims:
        for position in range(n_bins):
            below[position + 1] = below[position] + counts[dim, position]
        if below[lasts[dim] + 1] == below[firsts[dim]]:
            continue
        start, stop = _basin(below, peaks[dim], _narrowest_valley(shares[dim]))
        if stop - start < n_bins:  # other peaks are no measure of its tails either
            heights, column = counts[dim, start:stop], shares[dim, start:stop]
            total, even, peak = (
                _total(counts[dim]),
                _total(shares[dim]) / n_bins,
                peaks[dim] - start,
            )
            first, last = _heaviest_run(heights, column, even, total, peak)
            strays = (_total(heights) - _total(heights[first : last + 1])) * n_bins / len(column)
            first, last = _heaviest_run(heights, column, even, _tail_level(strays, total), peak)
            firsts[dim], lasts[dim] = start + first, start + last
        variance = _variance(counts[dim, firsts[dim] : lasts[dim] + 1])
        is_tight[dim] = variance <= _TIGHT**2 * _variance(shares[dim])
        is_split[dim] = is_tight[dim] and stop - start < n_bins
    return is_split, is_tight


@inline
def _tail_level(strays: float, total: float) -> float:
    """A run's tails belong to it for as long as they stand out from the rows left outside."""
    return min(total, 3 * strays + 10)


@inline
def _divergence(inside: float, chance: float) -> float:
    if inside <= chance + 1e-9:
        return 0.0
    outside = (1 - inside) * np.log((1 - inside) / (1 - chance)) if inside < 1 else 0.0
    return max(0.0, inside * np.log(inside / chance) + outside)


@inline
def _fullest(counts: Array, first: int, last: int) -> int:
    fullest = first
    for position in range(first, last + 1):
        fullest = position if counts[position] > counts[fullest] else fullest
    return fullest


@summing_inline
def _total(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@inline
def _variance(histogram: Array) -> float:
    total, first_moment, second_moment = 0.0, 0.0, 0.0
    for position, height in enumerate(histogram):
        total += height
        first_moment += height * position
        second_moment += height * position**2
    return second_moment / total - (first_moment / total) ** 2


@inline
def _heaviest_run(
    counts: Array, shares: Array, even: float, n_rows: float, peak: int
) -> tuple[int, int]:
    """The run with the greatest excess over `n_rows` spread half as the column and half evenly.

    It includes the bin `peak`, unless that is -1.
    """
    first, last, best, start, excess = 0, -1, 0.0, 0, 0.0
    for position in range(len(shares)):
        if excess <= 0 and not 0 <= peak < position:
            start, excess = position, 0.0
        excess += counts[position] - n_rows * (shares[position] + even) / 2
        if position == peak or (excess > best and position > peak):
            first, last, best = start, position, excess
    return first, last


@inline
def _narrowest_valley(shares: Array) -> int:
    """In a column of whole numbers, the empty bins between two of them are no valley."""
    n_occupied = 0
    for share in shares:
        n_occupied += share > 0
    return (3 * len(shares)) // (2 * n_occupied) + (n_occupied < len(shares))


@inline
def _basin(below: Array, peak: int, narrowest: int) -> tuple[int, int]:
    """From the rows below each edge, the edges of the valleys on each side of the bin `peak`."""
    start, stop = 0, len(below) - 1
    while True:
        valley = _valley(below, start, stop, narrowest)
        if valley < 0:
            return start, stop
        if peak < valley:
            stop = valley
        else:
            start = valley


@inline
def _valley(below: Array, start: int, stop: int, narrowest: int) -> int:
    """The edge amid the window that falls most surely short of one on each side of it, or -1."""
    valley, surest, width = -1, _VALLEY_DEVIATIONS, narrowest
    while 3 * width <= stop - start:
        summit = start
        for at in range(start, stop - width + 1):
            if below[at + width] - below[at] > below[summit + width] - below[summit]:
                summit = at
        for end, step in ((start, 1), (stop - width, -1)):  # the lesser peak lies before the valley
            lesser = 0
            for at in range(end, summit, step):
                height = below[at + width] - below[at]
                lesser = max(lesser, height)
                if 3 * height < lesser and (lesser - height) ** 2 > surest**2 * (lesser + height):
                    valley, surest = (
                        at + (width + 1) // 2,
                        (lesser - height) / np.sqrt(lesser + height),
                    )
        width += (width + 1) // 2
    return valley
