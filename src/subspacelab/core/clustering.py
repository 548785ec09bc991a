"""The one result type: clusters over named rows and columns."""

import html
import textwrap
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar, overload

import numpy as np
import pandas as pd

from . import bitsets, export, storage
from .atomic import FilePath
from .bitsets import PackedRows
from .cluster import Cluster
from .describe import restated
from .details import Detail
from .jit import Array, read_only
from .parameters import check_choice
from .table import Table, default_column_names

DetailType = TypeVar("DetailType", bound=Detail)

# A range takes no room in a file, so the limit on its size does not bound one.
_MAX_NUMBERED_ROWS, _MAX_NUMBERED_COLUMNS = 10**10, 10**7


def label_codes(labels: Any) -> pd.Series:
    """Labels of any type as 0, 1, ... in sorted order, by row name. -1 and missing give -1."""
    series = pd.Series(labels)
    return pd.Series(pd.factorize(series.mask(series.isin([-1])), sort=True)[0], series.index)


def rows_by_label(labels: Array, n_labels: int = 0) -> list[Array]:
    """The sorted rows of label 0, 1, ...; negative labels are left out."""
    sizes = np.bincount(np.maximum(labels, -1) + 1, minlength=n_labels + 1)
    if len(sizes) <= 8:
        return [np.flatnonzero(labels == label) for label in range(len(sizes) - 1)]
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])[1:]


class Clustering(Sequence[Cluster]):
    """An immutable sequence of clusters, which may overlap. Rows in none of them are noise.

    `rows` and `columns` are the table's names, or just how many it has. `hint` says which
    parameter to move when the result is all noise or one blob.
    """

    def __init__(
        self,
        clusters: Iterable[Cluster],
        rows: int | Iterable[Any],
        columns: int | Iterable[Any],
        *,
        details: Iterable[Detail] = (),
        hint: str = "",
    ) -> None:
        row_names = pd.RangeIndex(rows) if isinstance(rows, int | np.integer) else _index(rows)
        self.row_names: pd.Index = row_names
        self.column_names: pd.Index = (
            default_column_names(int(columns))
            if isinstance(columns, int | np.integer)
            else _index(columns)
        )
        self.n_rows, self.n_columns = len(self.row_names), len(self.column_names)
        self.details = tuple(details)
        self.hint = hint
        names = tuple(map(str, self.column_names.tolist()))
        self._clusters = tuple(self._bound(cluster, names) for cluster in clusters)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_clusters" in vars(self):
            raise AttributeError("A Clustering cannot be changed; make a new one.")
        super().__setattr__(name, value)

    def _bound(self, cluster: Cluster, names: tuple[str, ...]) -> Cluster:
        if not cluster.size:
            raise ValueError("A cluster needs at least one row.")
        if not isinstance(cluster.members, PackedRows) and cluster.rows[-1] >= self.n_rows:
            raise ValueError(f"Row {cluster.rows[-1]} is outside a table of {self.n_rows} rows.")
        if cluster.dims is None and cluster.basis is None:
            return cluster.replace(column_names=names, dims=np.arange(len(names)))
        if cluster.dims is not None and len(cluster.dims) and cluster.dims[-1] >= len(names):
            raise ValueError(f"Column {cluster.dims[-1]} is outside a table of {len(names)}.")
        return cluster.replace(column_names=names)

    @classmethod
    def from_labels(cls, labels: Any, columns: int | Iterable[Any] = 0) -> "Clustering":
        """One full-space cluster for each label, in sorted order. -1 and missing are noise."""
        codes = label_codes(labels)
        return cls(map(Cluster, rows_by_label(codes.to_numpy())), codes.index, columns)

    @classmethod
    def from_pairs(
        cls,
        pairs: Iterable[tuple[Any, Any]],
        rows: int | Iterable[Any],
        columns: int | Iterable[Any],
    ) -> "Clustering":
        """One cluster for each (row positions, column positions) pair."""
        return cls((Cluster(*pair) for pair in pairs), rows, columns)

    def __len__(self) -> int:
        return len(self._clusters)

    @overload
    def __getitem__(self, position: int) -> Cluster: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[Cluster]: ...
    def __getitem__(self, position: int | slice) -> Cluster | Sequence[Cluster]:
        return self._clusters[position]

    def detail(self, kind: type[DetailType]) -> DetailType | None:
        return next((detail for detail in self.details if isinstance(detail, kind)), None)

    def precedence(self, position: int) -> tuple[int, int, int]:
        """The rule for overlap, as a sort key.

        A row takes its label from the cluster that is tight in the most directions, then from the
        largest, then from the first.
        """
        return -self[position].n_dims, -self[position].size, position

    @cached_property
    def owners(self) -> Array:
        """For each row, the position of the cluster that gives it its label, or -1."""
        owners = np.full(self.n_rows, -1, np.intp)
        unclaimed = np.full(bitsets.n_words(self.n_rows), ~np.uint64(0))
        claims = []
        for position in sorted(range(len(self)), key=self.precedence):
            cluster = self[position]
            if not isinstance(cluster.members, PackedRows):
                claims.append((position, cluster.rows))
            elif (fresh := cluster.members.words & unclaimed).any():
                unclaimed ^= fresh
                claims.append((position, bitsets.unpack(fresh)))
        for position, rows in reversed(claims):
            owners[rows] = position
        return read_only(owners)

    @cached_property
    def label_clusters(self) -> Array:
        """For each label, its cluster's position. A cluster that owns no row has no label."""
        owns_rows = np.zeros(len(self) + 1, bool)
        owns_rows[self.owners] = True
        return read_only(np.flatnonzero(owns_rows[:-1]))

    @cached_property
    def labels(self) -> Array:
        """One label a row, from 0 without gaps, and -1 for noise. See `precedence`."""
        if len(self.label_clusters) == len(self):
            return self.owners
        label_of = np.full(len(self) + 1, -1, np.intp)
        label_of[self.label_clusters] = np.arange(len(self.label_clusters))
        return read_only(label_of[self.owners])

    @property
    def noise(self) -> Array:
        """Positions of the rows in no cluster."""
        return np.flatnonzero(self.owners < 0)

    def described_on(self, X: Any) -> "Clustering":
        """The same clusters, with rules restated on another version of the same table.

        Use it after clustering scaled data. Each box shrinks to the values of the rows in it, and
        each flat is fitted again. Details that are in the old units are left out.
        """
        table = self.aligned(X)
        return Clustering(
            [restated(cluster, table) for cluster in self],
            table.row_names if table.is_named else self.row_names,
            table.column_names if table.is_named else self.column_names,
            details=[detail for detail in self.details if not detail.has_units],
            hint=self.hint,
        )

    def aligned(self, X: Any) -> Table:
        """`X` with its rows and columns in this result's order, going by name where it can."""
        table = Table.of(X, allow_missing=True)
        if table.is_named:
            rows = _matching(self.row_names, table.row_names)
            columns = _matching(self.column_names, table.column_names)
            if not (isinstance(rows, slice) and isinstance(columns, slice)):
                table = Table(table.to_frame().iloc[rows, columns], allow_missing=True)
        if table.n_rows != self.n_rows or table.n_columns != self.n_columns:
            raise ValueError(
                f"These clusters were found in {self.n_rows} rows x {self.n_columns} columns, "
                f"but the table has {table.n_rows} x {table.n_columns}."
            )
        return table

    def summary(self) -> pd.DataFrame:
        """One row a cluster: its size, its columns by name, its rule, and any scores."""
        return _summary(self)

    def to_frame(self) -> pd.DataFrame:
        """One row for each membership, so overlaps survive; noise rows have cluster -1."""
        members = [*(cluster.rows for cluster in self), self.noise]
        sizes = [len(rows) for rows in members]
        rows = np.concatenate(members)
        in_row_order = np.argsort(rows, kind="stable")
        positions = np.repeat([*range(len(self)), -1], sizes)[in_row_order]
        columns = np.array([*map(_column_list, self), ""], dtype=object)
        return pd.DataFrame(
            {"cluster": positions, "columns": columns[positions]},
            index=self.row_names[rows[in_row_order]],
        )

    def _tables(self) -> dict[str, Callable[[], pd.DataFrame]]:
        return {
            "summary": lambda: self.summary().reset_index(),
            "memberships": lambda: _with_row_names(self.to_frame()),
            "subspaces": lambda: _subspaces(self),
        }

    def to_csv(self, path: FilePath, table: str = "memberships") -> None:
        """Write "memberships" (as `to_frame`), "summary" or "subspaces" (a row a column used).

        Text that a spreadsheet would run as a formula gets an apostrophe in front.
        """
        tables = self._tables()
        check_choice("table", table, tables)
        export.write_csv(path, tables[table]())

    def to_excel(self, path: FilePath) -> None:
        """Write an .xlsx workbook with the sheets Summary, Memberships and Subspaces."""
        export.write_excel(path, {name.title(): make() for name, make in self._tables().items()})

    def save(self, path: FilePath) -> None:
        """Write all but the trace to a file that `load` opens, in this release or a later one."""
        storage.write(
            path,
            self,
            rows=self.row_names,
            columns=self.column_names,
            details=[detail for detail in self.details if detail.is_saved],
            hint=self.hint,
        )

    @property
    def headline(self) -> str:
        clusters = "1 cluster" if len(self) == 1 else f"{len(self):,} clusters"
        return f"{clusters}; {len(self.noise):,} of {self.n_rows:,} rows are noise"

    def __repr__(self) -> str:
        return f"Clustering({self.headline}){' ' if self.hint else ''}{self.hint}"

    def _repr_html_(self) -> str:
        shown = _summary(self[:20])
        for name in ("columns", "rule"):
            shown[name] = [textwrap.shorten(text, 100, placeholder=" ...") for text in shown[name]]
        with pd.option_context("display.max_colwidth", None):
            table = shown.to_html(border=0) if len(self) else ""
        more = "<p>The first 20; <code>summary()</code> has all.</p>" if len(self) > 20 else ""
        heading = f"<p><b>{self.headline}.</b> {html.escape(self.hint)}</p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{table}{more}</div>'


def load(path: FilePath) -> Clustering:
    """Open a file written by `Clustering.save`. No code in it is run."""
    return storage.read(path, _restored)


def _restored(clusters: list[Cluster], rows: Any, columns: Any, **attributes: Any) -> Clustering:
    """A file may have been edited, so what fits guarantee is checked here."""
    for names, limit in [(rows, _MAX_NUMBERED_ROWS), (columns, _MAX_NUMBERED_COLUMNS)]:
        # `len` also refuses a bare count.
        if len(names) > limit and isinstance(names, pd.RangeIndex):
            raise ValueError(f"it claims {len(rows):,} rows and {len(columns):,} columns")
    if not isinstance(attributes.get("hint", ""), str):
        raise ValueError("its hint is not text")
    for cluster in clusters:
        if isinstance(cluster.members, PackedRows):
            bitsets.check(cluster.members, len(rows))
    clustering = Clustering(clusters, rows, columns, **attributes)
    clustering.summary()  # fails if a rule or a score does not fit the table
    return clustering


def _index(names: Iterable[Any]) -> pd.Index:
    return names if isinstance(names, pd.Index) else pd.Index(names)  # a MultiIndex stays one


def _matching(wanted: pd.Index, offered: pd.Index) -> Array | slice:
    """Where `offered` has each wanted name; all of it in order, if names cannot tell."""
    if wanted.equals(offered) or not offered.is_unique or isinstance(wanted, pd.RangeIndex):
        return slice(None)
    positions = offered.get_indexer(wanted)
    return positions if (positions >= 0).all() else slice(None)


def _column_list(cluster: Cluster) -> str:
    if cluster.basis is not None:
        return f"{cluster.basis.shape[1]}-dimensional flat"
    return ", ".join(cluster.dim_names or ())


def _with_row_names(frame: pd.DataFrame) -> pd.DataFrame:
    names = ["row" if name is None else name for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


def _subspaces(clustering: Clustering) -> pd.DataFrame:
    """One row for each column of each cluster that has `dims`, with its weight if any."""
    entries = [
        (position, name, np.nan if cluster.weights is None else cluster.weights[dim])
        for position, cluster in enumerate(clustering)
        if cluster.dims is not None
        for dim, name in zip(cluster.dims, cluster.dim_names or (), strict=True)
    ]
    frame = pd.DataFrame(entries, columns=["cluster", "column", "weight"])
    return frame if frame["weight"].notna().any() else frame.drop(columns="weight")


def _summary(clusters: Sequence[Cluster]) -> pd.DataFrame:
    frame = pd.DataFrame(
        [(c.size, c.n_dims, _column_list(c), c.rule) for c in clusters],
        columns=["size", "n_dims", "columns", "rule"],
    )
    if any(cluster.parents for cluster in clusters):
        frame["parents"] = [", ".join(map(str, cluster.parents)) for cluster in clusters]
    scores = pd.DataFrame([dict(cluster.scores) for cluster in clusters])
    scores.columns = [f"{name} score" if name in frame else name for name in scores.columns]
    return frame.join(scores).rename_axis("cluster")
