"""The rows that the search works on."""

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ...core.jit import Array
from ...core.table import Table
from ...engines.levels import count_levels, levels_of
from ...engines.profiles import Profiles

_MAX_ROWS, _MIN_ROWS, _MAX_CELLS = 20_000, 4_000, 2_000_000


class Sample:
    """Distinct rows of a table, as levels. A larger table is sampled."""

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        levels = levels_of(table)
        self.table, self.scale, self.n_levels = table, levels.scale, levels.n_levels
        self.rows = np.flatnonzero(levels.distinct)
        size = int(np.clip(_MAX_CELLS // table.n_columns, _MIN_ROWS, _MAX_ROWS))
        if len(self.rows) > size:
            self.rows = np.sort(rng.choice(self.rows, size, replace=False))
        self.codes = levels.codes[self.rows]
        self.n_rows, self.n_columns = self.codes.shape
        self.dims = np.arange(self.n_columns)
        self.counts = self.count(np.arange(self.n_rows))
        self.profiles = Profiles(levels.shares)
        # The level of a value that fills most of its column, as zero does in counts.
        self.is_background = (levels.shares > 0.5) & (self.scale.n_values == 1)
        edges = self.scale.edges - self.scale.edges[:, :1]
        self.edges = edges / np.where(edges[:, -1:] > 0, edges[:, -1:], 1)

    def count(self, rows: Array, dims: Array | None = None) -> Array:
        return count_levels(self.codes, rows, self.dims if dims is None else dims, self.n_levels)

    def spreads(self, counts: Array, dims: Array) -> Array:
        """Each histogram's mean distance from its median, as a share of the column's range."""
        centres = (self.edges[dims, 1:] + self.edges[dims, :-1]) / 2
        sizes = counts.sum(axis=-1, keepdims=True)
        middle = np.minimum((2 * counts.cumsum(axis=-1) < sizes).sum(axis=-1), self.n_levels - 1)
        medians = centres[np.arange(len(dims)), middle]
        return (counts * np.abs(centres - medians[..., None])).sum(axis=-1) / np.maximum(
            sizes[..., 0], 1
        )

    def avoids_background(self, counts: Array, dims: Array) -> Array:
        """Whether each histogram has no more of its column's background value than the column."""
        is_background = self.is_background[dims]
        expected = counts.sum(axis=-1) * (self.profiles.shares[dims] * is_background).sum(axis=-1)
        return (counts * is_background).sum(axis=-1) <= expected

    @cached_property
    def points(self) -> Array:
        return self.table.take(self.rows)


def normal_scores(shares: Array) -> tuple[Array, Array]:
    """The mean and variance of a standard normal within each level, and then for a missing cell."""
    ends = np.hstack([np.zeros((len(shares), 1)), shares.cumsum(axis=1)])
    cuts = ndtri(np.clip(ends, 1e-12, 1 - 1e-12))
    density = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    shares = np.maximum(shares, 1e-9)
    means = -np.diff(density) / shares
    variances = np.clip(1 - np.diff(cuts * density) / shares - means**2, 1e-6, 1)
    pad = ((0, 0), (0, 1))
    return np.pad(means, pad), np.pad(variances, pad, constant_values=1)
