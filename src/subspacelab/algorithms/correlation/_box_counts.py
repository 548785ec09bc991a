"""Counts of rows in the occupied cells of nested grids, and the fractal dimensions they give."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.jit import Array, halted, inline, kernel
from ...core.progress import checkpoint

_BITS_AT_ONCE = 24


class Grids(NamedTuple):
    """Each row's cell at each level, numbered through all levels, which begin at `starts`."""

    cells: Array
    starts: Array

    @classmethod
    def over(cls, unit: Array, n_levels: int) -> "Grids":
        """Grids of side 1/2, 1/4, ... over rows in the unit cube."""
        cells, starts = np.empty((len(unit), n_levels), np.intp), np.zeros(n_levels + 1, np.intp)
        finest = np.minimum(unit * 2**n_levels + 1e-9, 2**n_levels - 1).astype(np.int32)
        cell = np.zeros(len(unit), np.intp)
        for level in range(n_levels):
            for first in range(0, unit.shape[1], _BITS_AT_ONCE):
                checkpoint()
                bits = (finest[:, first : first + _BITS_AT_ONCE] >> (n_levels - 1 - level)) & 1
                codes = bits @ 2 ** np.arange(bits.shape[1])
                cell = pd.factorize((cell << _BITS_AT_ONCE) + codes)[0]
            cells[:, level] = starts[level] + cell
            starts[level + 1] = starts[level] + cell.max() + 1
        return cls(cells, starts)

    def counts(self, rows: Array) -> Array:
        return np.bincount(self.cells[rows].ravel(), minlength=self.starts[-1]).astype(np.int32)

    def per_level(self, values: Array) -> Array:
        return np.add.reduceat(values.astype(float), self.starts[:-1], axis=-1)

    def sums(self, counts: Array, order: int) -> Array:
        """At each level, the occupied cells (order 0) or the sum of squared counts (2)."""
        return self.per_level(np.square(counts, dtype=float) if order else counts > 0)

    def weights(self, order: int) -> Array:
        """What turns the logarithms of `sums` into their least-squares slope: the dimension."""
        scales = np.log(2) * np.arange(len(self.starts) - 1)
        scales -= scales.mean()
        return scales / (scales @ scales) / (1 - order)

    def dimension(self, counts: Array, order: int) -> float:
        return float(np.log(self.sums(counts, order)) @ self.weights(order))


class Tally(NamedTuple):
    """The growing clusters. A row must share a cell with one at its level in `gates`, unless -1."""

    counts: Array
    sums: Array
    gates: Array
    weights: Array
    order: int


@kernel
def absorb(
    halt: Array, tally: Tally, cells: Array, rows: Array, limit: float, labels: Array
) -> None:
    """Add each row in turn to the cluster whose dimension it changes least, if within `limit`."""
    for row in rows:
        best, least, most = -1, np.inf, -1
        for cluster in range(len(tally.counts)):
            gate = tally.gates[cluster]
            if gate >= 0 and tally.counts[cluster, cells[row, gate]] == 0:
                continue
            change = 0.0
            for level in range(cells.shape[1]):
                gain = _gain(tally.counts[cluster, cells[row, level]], tally.order)
                change += tally.weights[level] * np.log1p(gain / tally.sums[cluster, level])
            company = tally.counts[cluster, cells[row, -1]]
            if abs(change) < least or (abs(change) == least and company > most):
                best, least, most = cluster, abs(change), company
        if least <= limit:
            labels[row] = best
            for level in range(cells.shape[1]):
                tally.sums[best, level] += _gain(tally.counts[best, cells[row, level]], tally.order)
                tally.counts[best, cells[row, level]] += 1
        if halted(halt):
            return


@inline
def _gain(count: int, order: int) -> float:
    """What one more row in a cell of `count` adds to its level's sum."""
    return 2.0 * count + 1 if order else 1.0 * (count == 0)
