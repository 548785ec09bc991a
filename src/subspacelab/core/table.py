"""A user's input, checked once and offered in the forms that algorithms need."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from .jit import Array, read_only
from .threads import run_chunks

Result = TypeVar("Result")

MAX_DENSE_CELLS = 500_000_000
_BLOCK_CELLS = 1 << 17  # fits a core's cache
_MIN_BACKGROUND_ROWS = 20


def default_column_names(n_columns: int) -> pd.Index:
    return pd.Index([f"x{dim}" for dim in range(n_columns)])


def has_sparse_columns(frame: pd.DataFrame) -> bool:
    """Whether the frame is a sparse matrix: every column is sparse, and leaves out zeros."""
    return frame.shape[1] > 0 and all(
        isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in frame.dtypes
    )


def densify(matrix: Any) -> Array:
    """A sparse matrix as an array, or a refusal if that would take too much memory."""
    n_rows, n_columns = matrix.shape
    if n_rows * n_columns > MAX_DENSE_CELLS:
        raise ValueError(
            f"This needs a dense table, and the sparse {n_rows:,} x {n_columns:,} matrix has more "
            f"than the limit of {MAX_DENSE_CELLS:,} cells. Keep fewer rows or columns."
        )
    return matrix.toarray()


class Table:
    """A read-only numeric table with names. Floating-point input is not copied.

    `stored` is a float32 or float64 array in the input's layout, or a CSR array for sparse input.
    """

    def __init__(self, data: Any, *, allow_missing: bool = False) -> None:
        if not isinstance(data, pd.DataFrame):
            data = getattr(data, "X", data)
        self.is_named = isinstance(data, pd.DataFrame)
        self.stored = _as_numbers(data)
        self.n_rows: int = self.stored.shape[0]
        self.n_columns: int = self.stored.shape[1]
        self.row_names = data.index if self.is_named else pd.RangeIndex(self.n_rows)
        self.column_names = data.columns if self.is_named else default_column_names(self.n_columns)
        self.low, self.high = _bounds(self.stored, np.minimum, np.maximum)
        self.has_missing = bool(np.isnan(self.low).any())
        if self.has_missing:
            if not allow_missing:
                raise ValueError(
                    f"The value in {self._first_cell(np.isnan)} is missing (NaN), and this method "
                    "needs a complete table. Fill the missing cells, or drop their rows or columns."
                )
            self.low, self.high = _bounds(self.stored, np.fmin, np.fmax)
        if np.isinf(self.low).any() or np.isinf(self.high).any():
            raise ValueError(f"The value in {self._first_cell(np.isinf)} is infinite.")

    @classmethod
    def of(cls, data: Any, *, allow_missing: bool = False) -> "Table":
        """`data` as a table, without checking it again if it is one."""
        if not isinstance(data, Table):
            return cls(data, allow_missing=allow_missing)
        return cls(data.to_frame()) if data.has_missing and not allow_missing else data

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.stored)

    @cached_property
    def values(self) -> Array:
        """Dense, float32 or float64, in any layout: for passes that must not copy the input."""
        return read_only(densify(self.stored) if self.is_sparse else self.stored)

    @cached_property
    def points(self) -> Array:
        """Dense, float64 and row-major: a copy unless the input is that already."""
        return read_only(np.ascontiguousarray(self.values, dtype=np.float64))

    def take(self, rows: Array | slice) -> Array:
        """Some rows, in the form of `points`, without converting the rest."""
        chosen = densify(self.stored[rows]) if self.is_sparse else self.stored[rows]
        return read_only(np.ascontiguousarray(chosen, dtype=np.float64))

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, self.row_names, self.column_names, copy=False)

    @cached_property
    def background(self) -> Array:
        """For each column, the one value that fills most of it, or NaN if none does.

        In a handful of rows a repeated value is no evidence, so there only a constant counts.
        """
        background = np.where(self.low == self.high, self.low, np.nan)
        if self.is_sparse:
            n_zeros = self.n_rows - np.bincount(self.stored.indices, minlength=self.n_columns)
            background[self._is_most(n_zeros)] = 0.0
            unsettled = np.flatnonzero(np.isnan(background))
            if len(unsettled):
                background[unsettled] = Table(
                    densify(self.stored[:, unsettled]), allow_missing=True
                ).background
            return background
        # A majority value is under a quarter of such a sample less than once in 10**15 times.
        sample = self.take(np.random.default_rng(0).integers(self.n_rows, size=256))
        for candidates in np.sort(sample, axis=0)[[63, 127, 191, 255]]:
            frequent = (sample == candidates).sum(axis=0) >= 64
            for dim in np.flatnonzero(frequent & np.isnan(background)):
                if self._is_most(np.count_nonzero(self.values[:, dim] == candidates[dim])):
                    background[dim] = candidates[dim]
        return background

    def skipped_values(self, ignore_background: bool) -> Array:
        """For each column, the value that a method passes over, or NaN."""
        return self.background if ignore_background else np.full(self.n_columns, np.nan)

    def representative_rows(self, size: int) -> Array:
        """Up to `size` rows, chosen by their values, so that their order in the table is moot."""
        if self.n_rows <= size:
            return np.arange(self.n_rows)
        direction = np.random.default_rng(0).normal(size=self.n_columns)
        ranked = np.argsort(self.stored @ direction)
        return ranked[np.linspace(0, self.n_rows - 1, size).astype(np.intp)]

    def _is_most(self, count: Any) -> Any:
        return (2 * count > self.n_rows) & (count >= _MIN_BACKGROUND_ROWS)

    def _first_cell(self, is_faulty: np.ufunc) -> str:
        if self.is_sparse:
            cells = self.stored.tocoo()
            first = is_faulty(cells.data).argmax()
            row, dim = cells.row[first], cells.col[first]
        else:
            row, dim = divmod(is_faulty(self.stored).argmax(), self.n_columns)
        return f"row '{self.row_names[row]}', column '{self.column_names[dim]}'"


def once_per_table(function: Callable[..., Result]) -> Callable[..., Result]:
    """Keep `function(table, *args)` while the table lives. The result must not refer to it."""
    known: WeakKeyDictionary[Table, dict[Any, Result]] = WeakKeyDictionary()

    @wraps(function)
    def remembering(table: Table, *args: Any) -> Result:
        results = known.setdefault(table, {})
        if args not in results:
            results[args] = function(table, *args)
        return results[args]

    return remembering


def _as_numbers(data: Any) -> Any:
    if isinstance(data, pd.DataFrame):
        data = _frame_numbers(data)
    elif isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    numbers = check_array(
        data, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False
    )
    if sparse.issparse(numbers):
        numbers = sparse.csr_array(numbers, dtype=np.float64, copy=True)
        numbers.sum_duplicates()
        numbers.eliminate_zeros()
    return numbers


def _frame_numbers(frame: pd.DataFrame) -> Any:
    kinds = set(frame.dtypes)
    if any(kind.kind not in "fiub" for kind in kinds):
        name, kind = next(entry for entry in frame.dtypes.items() if entry[1].kind not in "fiub")
        raise ValueError(
            f"Column '{name}' holds {kind} values, not numbers. Leave it out, or convert it."
        )
    if has_sparse_columns(frame):
        return frame.sparse.to_coo()
    if kinds <= {np.dtype(np.float64), np.dtype(np.float32)}:
        return frame.to_numpy()
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _bounds(stored: Any, lesser: np.ufunc, greater: np.ufunc) -> tuple[Array, Array]:
    """Each column's least and greatest value under the given pair of ufuncs."""
    n_rows, n_columns = stored.shape
    if sparse.issparse(stored):
        has_zero = np.bincount(stored.indices, minlength=n_columns) < n_rows
        low, high = np.where(has_zero, 0.0, np.inf), np.where(has_zero, 0.0, -np.inf)
        with np.errstate(invalid="ignore"):
            lesser.at(low, stored.indices, stored.data)
            greater.at(high, stored.indices, stored.data)
        return low, high

    def of_rows(start: int, stop: int, _halt: Array) -> tuple[Array, Array]:
        rows = stored[start:stop]
        return _reduce_columns(lesser, rows), _reduce_columns(greater, rows)

    if stored.size <= _BLOCK_CELLS:
        parts = [of_rows(0, n_rows, np.empty(0))]
    else:
        parts = run_chunks(of_rows, n_rows, grain=4 * _BLOCK_CELLS // n_columns)
    lows, highs = np.array(parts, dtype=np.float64).swapaxes(0, 1)
    return lesser.reduce(lows), greater.reduce(highs)


def _reduce_columns(reducer: np.ufunc, rows: Array) -> Array:
    """`reducer.reduce(rows)`; short rows are laid side by side, since numpy is slow on them."""
    n_rows, n_columns = rows.shape
    fold = min(n_rows, 2048 // n_columns)
    if fold > 1 and rows.flags.c_contiguous:
        whole = n_rows - n_rows % fold
        folded = reducer.reduce(rows[:whole].reshape(-1, fold * n_columns))
        rows = np.concatenate([folded.reshape(fold, n_columns), rows[whole:]])
    return reducer.reduce(rows)
