"""Residues: what is left of a submatrix once row and column effects are taken out."""

import numpy as np

from ..core.jit import Array, summing_kernel


def mean_squared_residue(block: Array) -> float:
    """Cheng & Church's H of a submatrix, over the cells that are not NaN."""
    observed = ~np.isnan(block)
    if not observed.any():
        return 0.0
    cells = np.where(observed, block - np.nanmean(block), 0)
    row_effects = cells.sum(axis=1, keepdims=True) / np.maximum(observed.sum(1, keepdims=True), 1)
    column_effects = cells.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
    return float(np.mean((cells - row_effects - column_effects)[observed] ** 2))


@summing_kernel
def line_residues(matrix: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
    """The mean squared residue of each row, and of each column, of a complete submatrix."""
    n_rows, n_columns = len(rows), len(columns)
    row_means, row_scores = np.empty(n_rows), np.empty(n_rows)
    effects, column_scores = np.zeros(n_columns), np.zeros(n_columns)
    line = np.empty(n_columns)
    for i in range(n_rows):
        total = 0.0
        for j in range(n_columns):
            line[j] = matrix[rows[i], np.uint64(columns[j])]
            total += line[j]
        row_means[i] = total / n_columns
        for j in range(n_columns):
            effects[j] += (line[j] - row_means[i]) / n_rows
    for i in range(n_rows):
        for j in range(n_columns):
            line[j] = matrix[rows[i], np.uint64(columns[j])]
        total = 0.0
        for j in range(n_columns):
            squared = (line[j] - row_means[i] - effects[j]) ** 2
            total += squared
            column_scores[j] += squared / n_rows
        row_scores[i] = total / n_columns
    return row_scores, column_scores
