"""The rows that the search works on."""

from functools import cached_property

import numpy as np

from ...core.jit import Array
from ...core.table import Table
from ...engines.levels import count_levels, levels_of
from ...engines.profiles import Profiles

_MAX_ROWS, _MIN_ROWS, _MAX_CELLS = 20_000, 4_000, 2_000_000


class Sample:
    """Some rows of a table, as levels and as `points`."""

    def __init__(self, table: Table, rows: Array) -> None:
        self.levels = levels = levels_of(table)
        self.table, self.rows, self.codes = table, rows, levels.codes[rows]
        self.scale, self.edges, self.n_levels = levels.scale, levels.edges, levels.n_levels
        self.n_rows, self.n_columns = self.codes.shape
        self.dims = np.arange(self.n_columns)
        self.counts = self.count(np.arange(self.n_rows))
        self.shares = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        # The level of a value that fills most of its column, as zero does in counts.
        self.is_background = (levels.shares > 0.5) & (self.scale.n_values == 1)

    @classmethod
    def of(cls, table: Table, rng: np.random.Generator) -> "Sample":
        """The table's distinct rows, or as many as a search needs."""
        size = int(np.clip(_MAX_CELLS // table.n_columns, _MIN_ROWS, _MAX_ROWS))
        rows = np.flatnonzero(levels_of(table).distinct)
        return cls(table, rows[some_of(len(rows), size, rng)])

    def part(self, rows: Array) -> "Sample":
        return self if len(rows) == self.n_rows else Sample(self.table, self.rows[rows])

    def at_most(self, size: int, rng: np.random.Generator) -> "Sample":
        return self.part(some_of(self.n_rows, size, rng))

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.shares, pure=True)

    @cached_property
    def valleys(self) -> Array:
        return self.levels.valleys(self.counts)

    def count(self, rows: Array, dims: Array | None = None) -> Array:
        return count_levels(self.codes, rows, self.dims if dims is None else dims, self.n_levels)

    def spreads(self, counts: Array, dims: Array) -> Array:
        """Each histogram's mean distance from its median, as a share of the column's range."""
        centres = self.levels.centres[dims]
        sizes = counts.sum(axis=-1, keepdims=True)
        middle = np.minimum((2 * counts.cumsum(axis=-1) < sizes).sum(axis=-1), self.n_levels - 1)
        medians = centres[np.arange(len(dims)), middle]
        return (counts * np.abs(centres - medians[..., None])).sum(axis=-1) / np.maximum(
            sizes[..., 0], 1
        )

    def breadths(self, rows: Array, dims: Array) -> Array:
        """The rows' spread in each column over that of all rows, up to 1."""
        own, whole = self.spreads(np.array([self.count(rows, dims), self.counts[dims]]), dims)
        return np.minimum(own / (whole + 1e-12), 1)

    def avoids_background(self, counts: Array, dims: Array) -> Array:
        """Whether each histogram has no more of its column's background value than the column."""
        is_background = self.is_background[dims]
        expected = counts.sum(axis=-1) * (self.shares[dims] * is_background).sum(axis=-1)
        return (counts * is_background).sum(axis=-1) <= expected

    @cached_property
    def points(self) -> Array:
        """The values, as shares of their columns' ranges."""
        return self.scale.relative(self.table.take(self.rows))


def some_of(n_items: int, size: int, rng: np.random.Generator) -> Array:
    """Up to `size` sorted positions."""
    if n_items <= size:
        return np.arange(n_items)
    return np.sort(rng.choice(n_items, size, replace=False))
