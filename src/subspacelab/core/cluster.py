"""One cluster: its rows, and the subspace in which they belong together."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from . import bitsets
from .bitsets import PackedRows
from .jit import Array, read_only
from .rules import Definition


def _positions(values: Any, what: str) -> Array:
    array = np.asarray(sorted(values) if isinstance(values, set | frozenset) else values)
    if array.dtype == bool:
        array = np.flatnonzero(array)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"A cluster's {what} must be a list of positions or a Boolean mask.")
    array = array.astype(np.intp)
    if not (array[1:] > array[:-1]).all():
        array = np.unique(array)
    if array.size and array[0] < 0:
        raise ValueError(f"A cluster's {what} cannot be negative: got {array[0]}.")
    return read_only(array)


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Cluster:
    """A set of rows with its subspace. `rows` and `dims` take positions or Boolean masks.

    Attributes
    ----------
    dims : the columns in which it is tight; None for an oriented cluster.
    origin, basis : for an oriented cluster, a point on its flat and a d x q orthonormal basis.
    weights : a weight for every column, from soft methods.
    definition : the boxes, equations or column order that `rule` renders.
    parents : positions of the clusters that contain it.
    spanned_dims : those of `dims` that it covers from end to end, and so says nothing about.
    inverted_rows : those of a bicluster's `rows` that mirror its pattern.
    scores : the method's own figures for it, by name.
    """

    members: Array | PackedRows
    dims: Array | None = None
    origin: Array | None = None
    basis: Array | None = None
    weights: Array | None = None
    definition: Definition | None = None
    parents: tuple[int, ...] = ()
    spanned_dims: tuple[int, ...] = ()
    inverted_rows: Array | None = None
    scores: Mapping[str, float] = field(default_factory=dict)
    column_names: tuple[str, ...] = ()  # of the whole table; set by the Clustering

    def __init__(self, rows: Any, dims: Any = None, **attributes: Any) -> None:
        members = rows if isinstance(rows, PackedRows) else _positions(rows, "rows")
        dims = None if dims is None else _positions(dims, "dims")
        self._set({"members": members, "dims": dims, "scores": {}, **attributes})

    def _set(self, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            if name not in self.__dataclass_fields__:
                raise TypeError(f"A cluster has no attribute '{name}'.")
            vars(self)[name] = read_only(value) if isinstance(value, np.ndarray) else value

    def replace(self, **attributes: Any) -> Self:
        """A copy with some attributes changed; its rows stay."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        copy._set(attributes)
        return copy

    @cached_property
    def rows(self) -> Array:
        """Sorted row positions."""
        if isinstance(self.members, PackedRows):
            return read_only(bitsets.unpack(self.members.words))
        return self.members

    @property
    def size(self) -> int:
        return int(self.members.size)

    def __len__(self) -> int:
        return self.size

    @property
    def dim_names(self) -> tuple[str, ...] | None:
        return None if self.dims is None else tuple(self._names[dim] for dim in self.dims)

    @property
    def n_dims(self) -> int:
        """The number of directions in which it is tight."""
        if self.basis is not None:
            return self.basis.shape[0] - self.basis.shape[1]
        return 0 if self.dims is None else len(self.dims) - len(self.spanned_dims)

    @property
    def rule(self) -> str:
        """The definition as text, such as `30 <= age < 32 and 4.9 <= dose < 5.1`."""
        text = self.definition.render(self._names) if self.definition else ""
        spanned = ", ".join(self._names[dim] for dim in self.spanned_dims)
        return f"{text} (spans all of {spanned})" if spanned else text

    @property
    def _names(self) -> tuple[str, ...]:
        if not self.column_names:
            raise ValueError("A cluster has column names only as part of a Clustering.")
        return self.column_names

    def __repr__(self) -> str:
        if self.basis is not None:
            return f"Cluster({self.size} rows on a {self.basis.shape[1]}-dimensional flat)"
        dims = [] if self.dims is None else self.dims.tolist()
        shown = [self.column_names[dim] if self.column_names else str(dim) for dim in dims[:8]]
        return f"Cluster({self.size} rows in {', '.join(shown)}{', ...' if len(dims) > 8 else ''})"
