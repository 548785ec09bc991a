"""Formats that state their own shape and types: .npy, Matrix Market and Parquet."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import parquet, types
from scipy.io import mminfo, mmread

from .source import Source, check_shape, matrix_frame, quoted


def read_npy(path: Path) -> Source:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.dtype.names and array.ndim == 1:
        check_shape(len(array), len(array.dtype.names))
        return Source(pd.DataFrame(np.array(array)))
    if array.ndim not in (1, 2):
        raise ValueError(f"The array has {array.ndim} dimensions, but a table has two.")
    matrix = array[:, None] if array.ndim == 1 else array
    return Source(matrix_frame(matrix), is_matrix=True, has_header=False)


def read_matrix_market(content: memoryview, path: Path) -> Source:
    n_rows, n_columns, n_stored, *_ = mminfo(io.BytesIO(content))
    check_shape(n_rows, n_columns, n_stored)
    notes: list[str] = []
    rows = _names_beside(path, ("features", "genes"), n_rows, notes)
    columns = _names_beside(path, ("barcodes",), n_columns, notes)
    frame = matrix_frame(mmread(io.BytesIO(content)), rows, columns)
    return Source(frame, notes, is_matrix=True)


def _names_beside(
    path: Path, stems: tuple[str, ...], count: int, notes: list[str]
) -> pd.Index | None:
    """10x Genomics keeps the names of `matrix.mtx` in files of their own."""
    prefix, found, _ = path.name.rpartition("matrix.mtx")
    for name in (f"{prefix}{stem}.tsv{end}" for stem in stems for end in ("", ".gz")):
        if found and path.with_name(name).is_file():
            table = pd.read_csv(
                path.with_name(name), sep="\t", header=None, dtype=str, na_filter=False
            )
            if len(table) == count:
                notes.append(f"Names were read from {quoted(name)}.")
                return pd.Index(table[min(1, table.shape[1] - 1)].tolist())  # symbols, if given
            notes.append(
                f"{quoted(name)} has {len(table):,} names, not {count:,}; it was not used."
            )
    return None


def read_parquet(path: Path) -> Source:
    with parquet.ParquetFile(path) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read(use_pandas_metadata=True)
    frame = table.to_pandas()
    for column in table.schema:
        is_numeric = types.is_decimal(column.type) or types.is_boolean(column.type)
        if is_numeric and column.name in frame and frame[column.name].dtype == object:
            frame[column.name] = frame[column.name].astype(float)
    if isinstance(frame.columns, pd.MultiIndex):
        frame.columns = [" ".join(map(str, name)) for name in frame.columns]
    return Source(frame, decimal=".")
