"""Formats that state their own shape and types: .npy, Matrix Market and Parquet."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import parquet
from scipy.io import mminfo, mmread

from .source import Source, check_shape, matrix_frame, parsing, quoted

_REMARKS = re.compile(rb"(?:\s|%[^\n]*)*+")


def read_npy(path: Path) -> Source:
    with parsing(".npy"):
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.dtype.names and array.ndim == 1:
        check_shape(len(array), len(array.dtype.names))
        return Source(pd.DataFrame(np.array(array)))
    if array.ndim not in (1, 2):
        raise ValueError(f"The array has {array.ndim} dimensions, but a table has two.")
    matrix = array[:, None] if array.ndim == 1 else array
    return Source(matrix_frame(matrix), is_matrix=True, has_header=False)


def read_matrix_market(content: memoryview, path: Path) -> Source:
    text = _checked_matrix_market(content)
    with parsing("Matrix Market"):
        n_rows, n_columns, n_stored, *_, symmetry = mminfo(io.BytesIO(text))
    check_shape(n_rows, n_columns, n_stored)
    if n_stored > 2 * len(text):  # scipy would reserve the memory first
        raise ValueError(f"It is too short for the {n_stored:,} values that it promises.")
    if symmetry != "general" and n_rows != n_columns:
        raise ValueError(f"A {symmetry} matrix cannot be {n_rows:,} x {n_columns:,}.")
    notes: list[str] = []
    rows = _names_beside(path, ("features", "genes"), n_rows, notes)
    columns = _names_beside(path, ("barcodes",), n_columns, notes)
    with parsing("Matrix Market"):
        matrix = mmread(io.BytesIO(text))
    return Source(matrix_frame(matrix, rows, columns), notes, is_matrix=True)


def _checked_matrix_market(content: memoryview) -> bytes:
    """scipy reads `1,5` as 1, and an integer `1.5` too; a last line with no end can crash it."""
    head = next(_REMARKS.finditer(content))[0]
    body = bytes(content[len(head) :])
    if strays := body.translate(None, b"0123456789+-.eE \t\r\nnaifNAIF"):
        line = head.count(b"\n") + body.count(b"\n", 0, body.index(strays[:1])) + 1
        raise ValueError(f"Line {line} holds something other than numbers with decimal points.")
    return b"".join([re.sub(rb"(?i)\binteger\b", b"real", head, count=1), body, b"\n"])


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
    with parsing("Parquet"), parquet.ParquetFile(path) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read(use_pandas_metadata=True).to_pandas()
    if isinstance(frame.columns, pd.MultiIndex):
        frame.columns = [" ".join(map(str, name)) for name in frame.columns]
    return Source(frame, decimal=".")
