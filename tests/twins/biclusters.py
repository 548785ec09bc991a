"""Biclustering by brute force."""

from itertools import combinations, permutations
from math import comb, factorial

import numpy as np
from scipy import optimize, stats


def residues(block):
    rows, columns = np.nanmean(block, axis=1, keepdims=True), np.nanmean(block, axis=0)
    return block - rows - columns + np.nanmean(block)


def sum_of_squares(block):
    return np.nansum((block - np.nanmean(block)) ** 2)


def best_split_gain(matrix):
    """Over every way of dividing the rows, or the columns, in two."""
    return sum_of_squares(matrix) - min(
        sum_of_squares(side[list(part)]) + sum_of_squares(np.delete(side, part, axis=0))
        for side in (matrix, matrix.T)
        for size in range(1, len(side))
        for part in combinations(range(len(side)), size)
    )


def floc_gain(matrix, member, line, max_residue):
    """`member` marks rows, then columns. Above the ceiling the volume does not count."""

    def measure(marks):
        block = matrix[np.ix_(marks[: len(matrix)], marks[len(matrix) :])]
        return np.mean(residues(block) ** 2), block.size

    before, volume = measure(member)
    after, new_volume = measure(member ^ (np.arange(len(member)) == line))
    growth = (new_volume - volume) / volume if before <= max_residue else 0
    return (before - after) * before / max_residue**2 + growth


def rising_rows(matrix, order):
    return tuple(np.flatnonzero((np.diff(matrix[:, list(order)]) > 0).all(axis=1)).tolist())


def opsm_share(matrix, low, high, length):
    """The likeliest share of pattern rows, for a partial model of a table with no ties."""
    width, n_fixed = matrix.shape[1], len(low) + len(high)
    inside = np.zeros(len(matrix))
    for row in rising_rows(matrix, low + high):
        gap = np.sum((matrix[row, low[-1]] < matrix[row]) & (matrix[row] < matrix[row, high[0]]))
        inside[row] = comb(gap, length - n_fixed) / comb(width, length)
    outside = factorial(width - n_fixed) / factorial(width)
    return optimize.minimize_scalar(
        lambda share: -np.log(share * inside + (1 - share) * outside).sum(),
        bounds=(0, 1),
        options={"xatol": 1e-9},
    ).x


def column_sequence(row, tolerance):
    groups = []
    for column in sorted(np.flatnonzero(~np.isnan(row)).tolist(), key=row.__getitem__):
        first = row[groups[-1][0]] if groups else np.nan
        if row[column] == first or row[column] - first < tolerance * abs(first):
            groups[-1].append(column)
        else:
            groups.append([column])
    return [column for group in groups for column in sorted(group)]


def frequent_orders(matrix, tolerance, min_rows, min_columns):
    """Each qualifying order, with its rows."""
    sequences = [column_sequence(row, tolerance) for row in matrix]
    found = {}
    for length in range(min_columns, matrix.shape[1] + 1):
        for order in permutations(range(matrix.shape[1]), length):
            rows = tuple(
                row
                for row, sequence in enumerate(sequences)
                if tuple(column for column in sequence if column in order) == order
            )
            if len(rows) >= min_rows:
                found[order] = rows
    return found


def closed_orders(found):
    def extends(longer, order):
        return longer != order and tuple(c for c in longer if c in order) == order

    return {
        order: rows
        for order, rows in found.items()
        if not any(rows == others and extends(longer, order) for longer, others in found.items())
    }


def pattern_bits(row, mean, slope, variance):
    """A row's code length when its standard normal factor is integrated out."""
    covariance = np.outer(slope, slope) + np.diag(variance)
    return -stats.multivariate_normal(mean, covariance).logpdf(row) / np.log(2)


def best_spike(line, reference, n_bins):
    """The deviance of the three-bin window of differences that most exceeds independence."""
    differences = (line - reference) % n_bins
    independent = (line[:, None] - reference) % n_bins
    deviances = [0.0]
    for offset in range(n_bins):
        window = np.arange(offset - 1, offset + 2) % n_bins
        count = np.isin(differences, window).sum()
        chance = len(line) * np.isin(independent, window).mean() + 0.1
        if count >= 3 and count > chance:
            deviances.append(count * np.log(count / chance) - count + chance)
    return max(deviances)
