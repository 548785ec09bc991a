"""Everything that views draw from: a result, its table, and what the user has picked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from subspacelab import Clustering, Table
from subspacelab.core.jit import Array

from . import colours
from .colours import cluster_colours

Value = TypeVar("Value")

_PROFILE_CELLS = 150_000


def evenly(items: Array, count: int) -> Array:
    """At most `count` of the items, spread from first to last."""
    if len(items) <= count:
        return items
    return items[np.linspace(0, len(items) - 1, count).astype(np.intp)]


class Columns:
    """A table's values and statistics. It outlives refits, so each is worked out once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.names = list(map(str, table.column_names))
        self._remembered: dict[Any, Any] = {}

    def remember(self, key: Any, compute: Callable[[], Value]) -> Value:
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]

    def sample(self, count: int) -> Array:
        """The same sorted rows every time, so that a plot's background holds still."""
        n_rows = self.table.n_rows
        if count >= n_rows:
            return self.remember("all rows", lambda: np.arange(n_rows))
        return self.remember(
            ("sample", count),
            lambda: np.sort(np.random.default_rng(0).choice(n_rows, count, replace=False)),
        )

    def cells(self, rows: Array | slice, dims: Any) -> Array:
        dims = np.asarray(dims, np.intp)
        if self.table.is_sparse:
            return self.table.stored[rows][:, dims].toarray()
        if isinstance(rows, slice):
            return self.table.values[rows, dims]
        return self.table.values[rows[:, None], dims].astype(np.float64, copy=False)

    def position(self, column: Any) -> int:
        """A column's position, from its name or else from a position."""
        if str(column) in self.names:
            return self.names.index(str(column))
        if isinstance(column, int | np.integer) and 0 <= column < len(self.names):
            return int(column)
        raise ValueError(f"There is no column {column!r}.")

    def row_names(self, rows: Array) -> list[str]:
        return list(map(str, self.table.row_names[rows].tolist()))

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Each column's mean and deviation; a deviation of zero is given as one."""
        count = int(np.clip(2_000_000 // self.table.n_columns, 100, 20_000))
        mean, deviation = _moments(self.table.take(self.sample(count)))
        return mean, np.where(deviation > 0, deviation, 1.0)

    def contrast(self, rows: Array, dims: Array) -> pd.DataFrame:
        """How some rows differ from all, by column, the most telling column first.

        `spread` is their deviation and `shift` their mean's offset, both in overall deviations.
        `score` is the divergence of the two Gaussians, with tightness capped so that a column in
        which the rows are merely all zero does not outrank one in which they stand apart.
        """
        rows = evenly(rows, int(np.clip(_PROFILE_CELLS // max(1, len(dims)), 50, 2000)))
        cells = self.cells(rows, dims)
        mean, deviation = _moments(cells)
        spread = deviation / self.moments[1][dims]
        shift = (mean - self.moments[0][dims]) / self.moments[1][dims]
        capped = np.clip(spread, 0.25, 1)
        score = (capped**2 + shift**2 - 1) / 2 - np.log(capped) + 1e-3 * (1 - spread)
        score[~(self.table.low[dims] < self.table.high[dims])] = -1  # constant, or all missing
        # Rows piled on a column's floor, such as zero in counts, would be drawn as one dot.
        is_piled = np.mean(cells == self.table.low[dims], axis=0) > 0.5
        order = np.argsort(-np.where(is_piled & (score > 0), score / 4, score), kind="stable")
        values = np.column_stack([spread, shift, score])[order]
        return pd.DataFrame(values, dims[order], ["spread", "shift", "score"])


def _moments(cells: Array) -> tuple[Array, Array]:
    observed = ~np.isnan(cells)
    counts = np.maximum(observed.sum(axis=0), 1)
    mean = np.where(observed, cells, 0).sum(axis=0) / counts
    return mean, np.sqrt((np.where(observed, cells - mean, 0) ** 2).sum(axis=0) / counts)


@dataclass(frozen=True, eq=False)
class Scene:
    """`picked` is a cluster's position. `classes` holds the rows' known labels, if any."""

    clustering: Clustering
    columns: Columns
    colours: Array
    picked: int | None = None
    selection: Array = field(default_factory=lambda: np.empty(0, np.intp))
    classes: pd.Series | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # the parameters' values as used
    _contrasts: dict[int, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(
        cls, found: Clustering, X: Any, cluster: int | None = None, labels: Any = None
    ) -> "Scene":
        table = Table.of(X, allow_missing=True)
        if (table.n_rows, table.n_columns) != (found.n_rows, found.n_columns):
            raise ValueError(
                f"The clusters are of {found.n_rows} rows x {found.n_columns} columns, "
                f"but the table has {table.n_rows} x {table.n_columns}."
            )
        if cluster is not None and not 0 <= cluster < len(found):
            raise ValueError(f"There is no cluster {cluster}; there are {len(found)}, from 0.")
        columns = Columns(table)
        columns.names = list(map(str, (table if table.is_named else found).column_names))
        if labels is None and not isinstance(X, pd.DataFrame):
            labels = getattr(X, "labels", None)
        classes = None if labels is None else pd.Series(labels)
        return cls(found, columns, cluster_colours(found), cluster, classes=classes)

    @property
    def focus(self) -> int:
        """The cluster that single-cluster views show."""
        return self.picked or 0

    def page(self, size: int) -> range:
        """The run of at most `size` clusters that holds the focus."""
        first = self.focus // size * size
        return range(first, min(first + size, len(self.clustering)))

    def contrast(self, position: int) -> pd.DataFrame:
        """`Columns.contrast` over a cluster's own columns; all of them for an oriented one."""
        if position not in self._contrasts:
            cluster = self.clustering[position]
            dims = np.arange(self.clustering.n_columns) if cluster.dims is None else cluster.dims
            self._contrasts[position] = self.columns.contrast(cluster.rows, dims)
        return self._contrasts[position]

    def telling_dims(self, position: int, count: int, *, at_least: int = 0) -> list[int]:
        """A cluster's most telling columns, made up to `at_least` from outside its subspace."""
        dims = self.contrast(position).index[:count].tolist()
        if len(dims) < at_least:
            others = np.setdiff1d(np.arange(self.clustering.n_columns), dims)
            extra = self.columns.contrast(self.clustering[position].rows, others)
            dims += extra.index[: at_least - len(dims)].tolist()
        return dims

    @cached_property
    def row_colours(self) -> Array:
        """Each row's place in the palette. A picked cluster stands out with all of its rows."""
        fading = 0 if self.picked is None else colours.FADED
        by_row = np.append(self.colours + fading, np.uint8(colours.NOISE)).take(
            self.clustering.owners
        )
        if self.picked is not None:
            by_row[self.clustering[self.picked].rows] = self.colours[self.picked]
        by_row[self.selection] = colours.SELECTED
        return by_row

    def against_the_rest(self, position: int, count: int) -> tuple[Array, Array]:
        """Samples of a cluster and of the table, as rows and their colours, the cluster last."""
        members = self.clustering[position].rows
        others = self.columns.sample(count)
        places = np.minimum(np.searchsorted(members, others), len(members) - 1)
        others = others[members[places] != others]
        share = len(members) / self.clustering.n_rows
        members = evenly(members, max(round(count * share), count // 10))
        rows = np.concatenate([others, members])
        shades = np.repeat([colours.NOISE, self.colours[position]], [len(others), len(members)])
        if len(self.selection):
            shades[self.row_colours[rows] == colours.SELECTED] = colours.SELECTED
        return rows, shades.astype(np.uint8)
