"""Residues: what is left of a submatrix once row and column effects are taken out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc, gammaln, xlogy

from ..core.jit import Array, kernel, read_only, summing_kernel
from ..core.progress import checkpoint
from ..core.table import Table
from .coding import choice_bits

_SAMPLE_CELLS = 100_000
_ROUNDING = 1e-26  # as a share of a squared value
_EXACT = 1e-16  # a smaller share of the table's variance is rounding


def informative_cells(table: Table, ignore_background: bool = True) -> Array:
    """The table's points, with NaN for each background value too."""
    if not ignore_background or np.isnan(table.background).all():
        return table.points
    return read_only(np.where(table.points == table.background, np.nan, table.points))


def observed_mean(cells: Array, axis: int | None = None) -> Array:
    """The mean of the cells that are not NaN, or 0 if there is none; the axis is kept."""
    observed = ~np.isnan(cells)
    if cells.size and observed.all():
        return cells.mean(axis, keepdims=True)
    counts = np.maximum(observed.sum(axis, keepdims=True), 1)
    return np.where(observed, cells, 0).sum(axis, keepdims=True) / counts


def mean_square(cells: Array) -> float:
    """The mean of the squares of the cells that are not NaN. Their sum may exceed any float."""
    size = float(np.fmax.reduce(np.abs(cells), axis=None, initial=0))
    return size and observed_mean((cells / size) ** 2).item() * size * size


def residues(block: Array) -> Array:
    """Each cell less its row's and its column's mean, plus the overall mean."""
    cells = block - observed_mean(block)
    return cells - observed_mean(cells, 1) - observed_mean(cells, 0)


def mean_squared_residue(block: Array) -> float:
    """Cheng & Church's H of a submatrix, over the cells that are not NaN."""
    return mean_square(residues(block))


def well_observed(absent: Array, rows: Array, columns: Array, share: float) -> tuple[Array, Array]:
    """Drop the lines with most absent cells, until each has this share of its cells present."""
    present = ~absent[np.ix_(rows, columns)]
    counts = [present.sum(axis=1), present.sum(axis=0)]
    kept = [np.arange(len(rows)), np.arange(len(columns))]
    while len(kept[0]) and len(kept[1]):
        checkpoint()
        shares = [counts[side][kept[side]] / len(kept[1 - side]) for side in (0, 1)]
        side = int(shares[1].min() < shares[0].min())
        if shares[side].min() >= share:
            break
        goes = shares[side] == shares[side].min()
        counts[1 - side] -= present.take(kept[side][goes], axis=side).sum(axis=side)
        kept[side] = kept[side][~goes]
    return rows[kept[0]], columns[kept[1]]


def table_residue(table: Table) -> float:
    """The mean squared residue of a whole table, from a sample of its rows; never zero.

    The worst hundredth of the residues are capped, or a few wild cells would decide it.
    """
    sample = table.take(table.representative_rows(max(100, _SAMPLE_CELLS // table.n_columns)))
    sizes = np.abs(residues(sample))
    telling = sizes[~np.isnan(sizes) & (sample != table.background)]
    cap = np.quantile(telling, 0.99, method="higher") if len(telling) else np.inf
    return mean_square(np.minimum(sizes, cap)) or 1e-12


class Chance(NamedTuple):
    """A table of independent normal cells, against which a bicluster's fit is judged."""

    n_rows: int
    n_columns: int
    variance: float

    @classmethod
    def of(cls, table: Table) -> "Chance":
        """Noise as strong as what the table's own row and column effects leave."""
        return cls(table.n_rows, table.n_columns, table_residue(table))

    def significance(
        self, shape: tuple[int, ...], residue: float, volume: int, n_parameters: int
    ) -> float:
        """Minus log10 of the number of submatrices of this shape that fit as well by chance.

        It is 0 where one or more are expected.
        """
        n_free = volume - n_parameters
        if n_free < 1 or not self.variance:
            return 0.0
        half, reach = n_free / 2, max(residue / self.variance, _EXACT) * volume / 2
        if (tail := gammainc(half, reach)) > 1e-300:
            log_tail = np.log(tail)
        else:  # the series' first term, with a geometric bound on the rest
            log_tail = (
                xlogy(half, reach) - reach - gammaln(half + 1) - np.log1p(-reach / (half + 1))
            )
        choices = choice_bits(shape[0], self.n_rows) + choice_bits(shape[1], self.n_columns)
        return max(0.0, float(-log_tail / np.log(10) - choices * np.log10(2)))

    def additive_scores(self, block: Array) -> dict[str, float]:
        """The residue, volume and significance of a submatrix as a shift pattern."""
        residue, volume = mean_squared_residue(block), int(np.count_nonzero(~np.isnan(block)))
        significance = self.significance(block.shape, residue, volume, sum(block.shape) - 1)
        return {"residue": residue, "volume": volume, "significance": significance}


def simplest_pattern(block: Array, fits: Array) -> tuple[str, float]:
    """The kind of pattern that the cells marked in `fits` follow, and the block's residue from it.

    A simpler kind wins unless its noise variance is 30% above the least.
    """
    n_rows, n_columns = block.shape
    size = float(np.fmax.reduce(np.abs(block), axis=None)) or 1.0
    kinds: dict[str, tuple[Callable[[Array], Array], int]] = {
        "constant": (lambda cells: cells - observed_mean(cells), 1),
        "constant columns": (lambda cells: cells - observed_mean(cells, 0), n_columns),
        "constant rows": (lambda cells: cells - observed_mean(cells, 1), n_rows),
        "shift": (_less_sum, n_rows + n_columns - 1),
        "scale": (_less_product, n_rows + n_columns - 1),
        "linear": (
            lambda cells: _less_product(cells - observed_mean(cells, 0)),
            n_rows + 2 * n_columns - 2,
        ),
    }
    fitting = np.where(fits, block / size, np.nan)
    volume = int(np.count_nonzero(~np.isnan(fitting)))
    noise: dict[str, float] = {
        kind: mean_square(left_by(fitting)) * volume / max(volume - n_parameters, 0.5) + _ROUNDING
        for kind, (left_by, n_parameters) in kinds.items()
    }
    kind = next(kind for kind in kinds if noise[kind] <= 1.3 * min(noise.values()))
    return kind, mean_square(kinds[kind][0](block / size)) * size * size


def _less_sum(block: Array) -> Array:
    """What is left by the best sum of a row effect and a column effect."""
    for _ in range(8 if np.isnan(block).any() else 1):
        block = residues(block)
    return block


def _less_product(block: Array) -> Array:
    """What is left by the best product of a row factor and a column factor."""
    weights, cells = (~np.isnan(block)).astype(float), np.nan_to_num(block)
    by_column = cells[np.argmax((cells**2).sum(axis=1))]
    for _ in range(8):
        by_row = cells @ by_column / (weights @ by_column**2 + 1e-300)
        by_column = by_row @ cells / (by_row**2 @ weights + 1e-300)
    return block - np.outer(by_row, by_column)


@kernel
def line_means(matrix: Array, rows: Array, columns: Array) -> tuple[Array, Array, float]:
    """A submatrix's means and counts of observed cells, rows first, and its squared residues."""
    n_rows = len(rows)
    means, counts = np.zeros(n_rows + len(columns)), np.zeros(n_rows + len(columns))
    total = volume = squares = 0.0
    for i in range(n_rows):
        row_total = row_count = 0.0
        for j in range(len(columns)):
            value = matrix[rows[i], np.uint64(columns[j])]
            if not np.isnan(value):
                row_total, row_count = row_total + value, row_count + 1
                means[n_rows + j] += value
                counts[n_rows + j] += 1
        means[i], counts[i] = row_total, row_count
        total, volume = total + row_total, volume + row_count
    for line in range(len(means)):
        means[line] /= max(counts[line], 1.0)
    for i in range(n_rows):
        effect = means[i] - total / volume
        for j in range(len(columns)):
            residue = matrix[rows[i], np.uint64(columns[j])] - effect - means[n_rows + j]
            squares += 0.0 if np.isnan(residue) else residue**2
    return means, counts, squares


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
