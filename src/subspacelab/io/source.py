"""What each format's reader is given and what it returns, and the limits on size."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..core.table import MAX_DENSE_CELLS, default_column_names

MAX_TEXT_BYTES = 2_000_000_000  # after decompression
MAX_COLUMNS = 2_000_000
MAX_ROWS = 200_000_000
DENSE_UP_TO = 50_000_000  # cells; a larger sparse matrix stays sparse


@dataclass(frozen=True)
class Options:
    """The arguments of `read_table`, with single values made into tuples."""

    label: str | int | bool | None = None
    missing: tuple[Any, ...] = ()
    transpose: bool = False
    keep: tuple[str, ...] = ()
    annotate: tuple[str, ...] = ()
    header: bool | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal={self.decimal!r}: it must be '.' or ','.")
        if self.label is True:
            raise ValueError("label=True: give the column's name, or None to look for one.")


def several(values: Any) -> tuple[Any, ...]:
    """None, one value or many, as a tuple."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return tuple(values)
    return () if values is None else (values,)


@dataclass
class Source:
    """A file's table, before its columns have roles.

    Attributes
    ----------
    frame : every column; those read as text may still turn out to be numbers.
    about_rows : annotations that the format keeps apart from the table.
    about_columns : what the file says of each column. Transposing makes it the annotations.
    is_matrix : the format says that the numeric columns are measurements.
    has_header : whether the column names are the file's own.
    label : the class column by the format's convention, if no name tells.
    decimal : the decimal mark of numbers held as text; None if the format types its columns.
    """

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    about_rows: pd.DataFrame | None = None
    about_columns: pd.DataFrame | None = None
    is_matrix: bool = False
    has_header: bool = True
    label: str | None = None
    decimal: str | None = None


@contextmanager
def parsing(format_name: str) -> Iterator[None]:
    """Around a library's reader, which may meet a damaged file with any kind of error."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"It cannot be read as {format_name}: {error}") from error


def check_bytes(n_bytes: int) -> None:
    if n_bytes > MAX_TEXT_BYTES:
        raise ValueError(
            f"It holds more than the limit of {MAX_TEXT_BYTES:,} bytes of text. "
            "Save it as Parquet or .npy, or split it."
        )


def check_shape(n_rows: int, n_columns: int, n_stored: int | None = None) -> None:
    """Refuse an empty table, or one past a limit. `n_stored` counts a sparse one's entries."""
    if not n_rows or not n_columns:
        raise ValueError(f"The table is empty: it has no {'columns' if n_rows else 'rows'}.")
    n_cells = n_rows * n_columns if n_stored is None else n_stored
    for count, limit, what in [
        (n_rows, MAX_ROWS, "rows"),
        (n_columns, MAX_COLUMNS, "columns"),
        (n_cells, MAX_DENSE_CELLS, "values"),
    ]:
        if count > limit:
            raise ValueError(f"The table has {count:,} {what}; the limit is {limit:,}.")


def matrix_frame(matrix: Any, rows: Any = None, columns: Any = None) -> pd.DataFrame:
    """An array or a sparse matrix as a DataFrame, with sparse columns only if it is large."""
    n_rows, n_columns = matrix.shape
    if matrix.dtype.kind not in "fiub":
        raise ValueError(f"The matrix holds {matrix.dtype} values, not real numbers.")
    check_shape(n_rows, n_columns, matrix.nnz if sparse.issparse(matrix) else 0)
    columns = default_column_names(n_columns) if columns is None else columns
    if not sparse.issparse(matrix):
        return pd.DataFrame(matrix, rows, columns, copy=False)
    matrix = sparse.csc_array(matrix, dtype=np.float64)
    if n_rows * n_columns <= DENSE_UP_TO:
        return pd.DataFrame(matrix.toarray(), rows, columns, copy=False)
    # Not `DataFrame.sparse.from_spmatrix`, which fills the gaps of a float matrix with NaN.
    matrix.sum_duplicates()
    column_arrays = (
        pd.arrays.SparseArray.from_spmatrix(matrix[:, dim : dim + 1]) for dim in range(n_columns)
    )
    frame = pd.DataFrame(dict(enumerate(column_arrays)), copy=False)
    frame.columns = columns
    if rows is not None:
        frame.index = rows
    return frame


def distinct(names: Iterable[Any]) -> list[Any]:
    """The names, with `.1`, `.2`, ... after those that repeat."""
    names = list(names)
    taken = set(names)
    repeats: dict[Any, int] = {}
    for position, name in enumerate(names):
        if name in repeats:
            while names[position] in taken:
                repeats[name] += 1
                names[position] = f"{name}.{repeats[name]}"
            taken.add(names[position])
        repeats.setdefault(name, 0)
    return names


def listed(names: Sequence[Any]) -> str:
    """The first few names in quotes, for a message."""
    shown = ", ".join(quoted(name) for name in names[:8])
    return shown if len(names) <= 8 else f"{shown} and {len(names) - 8:,} more"


def quoted(text: Any) -> str:
    text = str(text)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
