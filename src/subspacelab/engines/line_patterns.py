"""Kernels for a bicluster whose cells are `mean[column] + slope[column] * factor[row]` plus noise.

Constant, shift and scale patterns are all of this form. A row's factor is standard normal and is
integrated out. A cell may be an exception, which keeps the code that it had, at a price.
"""

from typing import NamedTuple

import numpy as np

from ..core.jit import Array, halted, inline, kernel, summing_kernel
from .coding import BITS_PER_NAT, gaussian_bits

MIN_CELL_BITS = 0.75  # less is saved on the bulk of a column, which is no pattern
_EXCEPTION_RATE = 0.01
_FITS_BITS = -np.log2(1 - _EXCEPTION_RATE)
_EXCEPTION_BITS = -np.log2(_EXCEPTION_RATE)
_FAR = 12.0  # a squared standard score
_PRIOR_ROWS = 6  # the weight of the bicluster's variance in that of each column
GLIMPSE_ROWS = 40
_TRIMMING_STEPS, _FITTING_STEPS = 4, 3


class Cells(NamedTuple):
    """A table, with what each cell costs so far and whether a bicluster holds it already.

    `least_variance` is, for each column, the noise at which a cell's value is certain.
    """

    values: Array
    bits: Array
    shared: Array
    least_variance: Array


class Lines(NamedTuple):
    """A pattern's parameters, for each of its columns."""

    columns: Array
    mean: Array
    slope: Array
    variance: Array


class RowFits(NamedTuple):
    """For each row: the bits saved, its factor and that one's precision, and which cells fit."""

    saved: Array
    factor: Array
    precision: Array
    fits: Array


@inline
def _flag_bits(shared: bool) -> tuple[float, float]:
    """The cost of saying that a cell fits, and that it does not. A shared cell may well not."""
    return (1.0, 1.0) if shared else (_FITS_BITS, _EXCEPTION_BITS)


@inline
def _factor(offsets: Array, slopes: Array, fits: Array) -> tuple[float, float]:
    pull, precision = 0.0, 1.0
    for at in range(len(offsets)):
        pull += slopes[at] * offsets[at] if fits[at] else 0.0
        precision += slopes[at] ** 2 if fits[at] else 0.0
    return pull / precision, precision


@inline
def _drop_far_cells(offsets: Array, slopes: Array, fits: Array, allowed: int) -> bool:
    """Strike out the worst cells until the rest agree on a factor; False if too many must go."""
    dropped = 0
    while dropped <= allowed:
        factor, _ = _factor(offsets, slopes, fits)
        worst = 0.0
        for at in range(len(offsets)):
            worst = max(worst, (offsets[at] - slopes[at] * factor) ** 2 if fits[at] else 0.0)
        if worst <= _FAR:
            return True
        for at in range(len(offsets)):
            if fits[at] and (offsets[at] - slopes[at] * factor) ** 2 > max(_FAR, 0.6 * worst):
                fits[at] = False
                dropped += 1
    return False


@kernel
def fit_rows(start: int, stop: int, halt: Array, cells: Cells, lines: Lines, out: RowFits) -> None:
    """Place rows on a pattern. One that is too far off, or mostly missing, saves minus infinity."""
    values, bits, shared, _ = cells
    columns, width = lines.columns, len(lines.columns)
    # Offsets and slopes are in units of each column's noise.
    scales, slopes, peak_bits, offsets = np.empty((4, width))
    for at in range(width):
        scales[at] = 1 / np.sqrt(lines.variance[at])
        slopes[at] = lines.slope[at] * scales[at]
        peak_bits[at] = gaussian_bits(0.0, lines.variance[at], 1)
    fits = np.empty(width, np.bool_)
    for row in range(start, stop):
        if halted(halt):
            return
        n_present = n_own = 0
        for at in range(width):
            offsets[at] = (values[row, columns[at]] - lines.mean[at]) * scales[at]
            fits[at] = not (np.isnan(offsets[at]) or shared[row, columns[at]])
            n_present += not np.isnan(offsets[at])
            n_own += fits[at]
        if n_own < 2:
            for at in range(width):
                fits[at] = not np.isnan(offsets[at])
        allowed = (n_present if n_own < 2 else n_own) // 3
        if 2 * n_present < width or not _drop_far_cells(offsets, slopes, fits, allowed):
            out.saved[row] = -np.inf
            continue
        factor, saved = _factor(offsets, slopes, fits)[0], 0.0
        for at in range(width):
            if not np.isnan(offsets[at]):
                yes, no = _flag_bits(shared[row, columns[at]])
                at_peak = bits[row, columns[at]] - peak_bits[at] - yes
                fits[at] = (
                    at_peak + no > BITS_PER_NAT / 2 * (offsets[at] - slopes[at] * factor) ** 2
                )
                saved += at_peak if fits[at] else -no
        factor, precision = _factor(offsets, slopes, fits)
        squares = factor**2
        for at in range(width):
            squares += (offsets[at] - slopes[at] * factor) ** 2 if fits[at] else 0.0
            out.fits[row, at] = fits[at]
        out.saved[row] = saved - BITS_PER_NAT / 2 * (squares + np.log(precision))
        out.factor[row], out.precision[row] = factor, precision


@inline
def _regress(values: Array, factors: Array, fits: Array) -> tuple[float, float, float, float]:
    """Least squares over the cells that fit: intercept, slope, sum of squares and count."""
    count = sum_f = sum_v = sum_ff = sum_fv = sum_vv = 0.0
    for at in range(len(values)):
        weight = 1.0 if fits[at] else 0.0
        factor, value = weight * factors[at], weight * values[at]
        count, sum_f, sum_v = count + weight, sum_f + factor, sum_v + value
        sum_ff, sum_fv, sum_vv = sum_ff + factor**2, sum_fv + factor * value, sum_vv + value**2
    count = max(count, 1.0)
    covariance = sum_fv - sum_f * sum_v / count
    slope = covariance / (sum_ff - sum_f**2 / count + 1e-9)
    squares = max(sum_vv - sum_v**2 / count - slope * covariance, 0.0)
    return (sum_v - slope * sum_f) / count, slope, squares, count


@summing_kernel
def _fit_column(
    sample: Array, size: int, fits: Array, typical: float, least: float
) -> tuple[float, float, float, float, float]:
    """A robust line through a sample of values, factors, bits and shared flags.

    Returns its mean, slope and variance, the variance of its residuals alone, and the bits saved.
    """
    values, factors, bits, shared = sample[0, :size], sample[1], sample[2], sample[3]
    for at in range(size):
        fits[at] = True
    mean = slope = variance = own_variance = saved = 0.0
    for step in range(_TRIMMING_STEPS + _FITTING_STEPS):
        mean, slope, squares, count = _regress(values, factors, fits)
        own_variance = max(squares / max(count - 2, 1), least)
        variance = max((squares + _PRIOR_ROWS * typical) / (count - 2 + _PRIOR_ROWS), least)
        if step < _TRIMMING_STEPS:
            reach = max(_FAR * typical, 2 * own_variance)
            for at in range(size):
                fits[at] = (values[at] - mean - slope * factors[at]) ** 2 <= reach
            continue
        peak_bits, steepness, saved = (
            gaussian_bits(0.0, variance, 1),
            BITS_PER_NAT / 2 / variance,
            0,
        )
        for at in range(size):
            yes, no = _flag_bits(shared[at] > 0)
            cost = peak_bits + steepness * (values[at] - mean - slope * factors[at]) ** 2
            fits[at] = bits[at] - cost - yes > -no
            saved += max(bits[at] - cost - yes, -no)
    return mean, slope, variance, own_variance, saved


@inline
def _standardise(factors: Array) -> None:
    mean = square = 0.0
    for factor in factors:
        mean += factor / len(factors)
    for factor in factors:
        square += (factor - mean) ** 2 / len(factors)
    for at in range(len(factors)):
        factors[at] = (factors[at] - mean) / np.sqrt(square + 1e-30)


@inline
def _gather(
    cells: Cells, lines: Lines, placed: RowFits, rows: Array, column: int, slot: int, sample: Array
) -> tuple[int, int]:
    """Fill the sample of `_fit_column`; return its size, and how many of it are not shared."""
    size = n_own = 0
    for row in rows:
        value, factor = cells.values[row, column], placed.factor[row]
        if np.isnan(value):
            continue
        if slot >= 0 and placed.fits[row, slot]:
            weight = lines.slope[slot] / lines.variance[slot]
            pull = factor * placed.precision[row] - weight * (value - lines.mean[slot])
            factor = pull / max(placed.precision[row] - weight * lines.slope[slot], 1.0)
        sample[0, size], sample[1, size] = value, factor
        sample[2, size], sample[3, size] = cells.bits[row, column], cells.shared[row, column]
        size += 1
        n_own += not cells.shared[row, column]
    _standardise(sample[1, :size])
    return size, n_own


@kernel
def fit_columns(
    start: int,
    stop: int,
    halt: Array,
    cells: Cells,
    lines: Lines,
    slots: Array,
    rows: Array,
    placed: RowFits,
    typical: float,
    out: Array,
) -> None:
    """Fit each column to the factors that the pattern's *other* columns give to its rows.

    `slots` holds each column's position in `lines`, or -1. A column of `out` receives the results
    of `_fit_column`, then the number of cells that are present, and of those that are not shared.
    """
    sample, fits = np.empty((4, len(rows))), np.empty(len(rows), np.bool_)
    glimpse = rows[:: max(1, len(rows) // GLIMPSE_ROWS)].copy()
    for column in range(start, stop):
        if halted(halt):
            return
        # An outsider is tried on a few rows first, and most get no further.
        is_glimpse = slots[column] < 0 and len(glimpse) < len(rows)
        while True:
            taken = glimpse if is_glimpse else rows
            size, n_own = _gather(cells, lines, placed, taken, column, slots[column], sample)
            fit = _fit_column(sample, size, fits, typical, cells.least_variance[column])
            if not is_glimpse or fit[4] <= MIN_CELL_BITS / 2 * max(n_own, size / 4):
                break
            is_glimpse = False
        for at in range(5):
            out[at, column] = fit[at]
        out[5, column], out[6, column] = size, n_own
