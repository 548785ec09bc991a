"""Missing values: replacing the markers that the user names, and pointing out likely ones."""

import re

import numpy as np
import pandas as pd

from ..core.jit import Array
from ..core.table import has_sparse_columns
from .source import DENSE_UP_TO, counted, listed, matrix_frame

_USUAL_MARKER = re.compile(r"-1|-9|-?99+(\.9+)?|-[1-9]00+|-32768|-?(77|88)[78]+")


def without_markers(X: pd.DataFrame, markers: list[float]) -> pd.DataFrame:
    if not markers:
        return X
    if has_sparse_columns(X):
        if 0 in markers:
            raise ValueError("missing=0 would make this sparse matrix dense, and it is too large.")
        matrix = X.sparse.to_coo()
        matrix.data[np.isin(matrix.data, markers)] = np.nan
        return matrix_frame(matrix, X.index, X.columns)
    values = X.to_numpy()
    is_marker = np.isin(
        values, np.array(markers, values.dtype if values.dtype.kind == "f" else None)
    )
    if not is_marker.any():
        return X
    return pd.DataFrame(np.where(is_marker, np.nan, values), X.index, X.columns, copy=False)


def describe_gaps(X: pd.DataFrame) -> list[str]:
    """Notes on missing and infinite cells, and on numbers that probably stand for missing."""
    if has_sparse_columns(X):
        return []
    values = X.to_numpy()[: max(1, DENSE_UP_TO // X.shape[1])]  # a memory map may be huge
    scope = "" if len(values) == len(X) else f" of the first {len(values):,} rows"
    low, high = np.fmin.reduce(values).astype(float), np.fmax.reduce(values).astype(float)
    notes = []
    if (is_gap := np.isnan(values)).any():
        where = listed(X.columns[is_gap.any(axis=0)])
        notes.append(f"Missing: {counted(int(is_gap.sum()), 'cell')}{scope}, in {where}.")
    if (is_infinite := np.isinf(low) | np.isinf(high)).any():
        notes.append(f"Infinite values, which no method accepts: {listed(X.columns[is_infinite])}.")
    for marker in np.unique([*low[low < 0], *high[high >= 99]]):
        text = f"{marker:.7g}"
        if _USUAL_MARKER.fullmatch(text):
            dims = np.flatnonzero((low == marker) | (high == marker))[:50]
            if 2 * sum(_stands_apart(values[:, dim], marker) for dim in dims) >= len(dims):
                notes.append(
                    f"{text} fills {counted(int((values == marker).sum()), 'cell')}{scope} and may "
                    f"mark missing values. It was read as a number; missing={text} makes it a gap."
                )
    return notes


def _stands_apart(column: Array, marker: float) -> bool:
    """Whether it is the column's only negative value, or far from all the others."""
    rest = column[(column != marker) & ~np.isnan(column)].astype(float)
    if not len(rest):
        return False
    low, high = rest.min(), rest.max()
    if marker == -1:  # not where it is one of the codes -1, 0 and 1
        return bool(low >= 0 and high > 2)
    return bool(marker < 0 <= low or max(low - marker, marker - high) > high - low > 0)
