"""Slow, plain versions of the kernels behind the label-free score and Discover."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import xlogy


def histograms(codes, rows, dims, n_levels):
    return np.array([np.bincount(codes[rows, dim], minlength=n_levels + 1)[:-1] for dim in dims])


def valley_bits(counts, widths):
    """Tries every place for the mode."""
    density, fits = counts / widths, []
    for mode in range(1, len(counts)):
        rise = isotonic_regression(density[:mode], weights=widths[:mode]).x
        fall = isotonic_regression(density[mode:], weights=widths[mode:], increasing=False).x
        fits.append(xlogy(counts, np.concatenate([rise, fall])).sum())
    nats = xlogy(counts, density).sum() - max(fits) - np.count_nonzero(counts) / 2
    return max(nats, 0) / np.log(2)


def most_crowded_window(first, second, side):
    """The greatest surprise of a window of 2 x 2 cells, as the cells double in size."""
    surprises = []
    for size in 2 ** np.arange(int(np.log2(side)) - 1):
        starts = np.arange(0, side - size, size)[:, None]
        one, other = (
            ((cells >= starts) & (cells < starts + 2 * size)) * 1.0 for cells in (first, second)
        )
        expected = np.outer(one.sum(axis=1), other.sum(axis=1)) / len(first)
        surprises.append(2 * (np.sqrt(one @ other.T) - np.sqrt(expected)).max())
    return max(surprises)
