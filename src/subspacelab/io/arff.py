"""Weka's ARFF, dense and sparse."""

import re
from typing import Any

import arff
import numpy as np
import pandas as pd
from scipy import sparse

from .source import Source, check_shape, matrix_frame, parsing

_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+('.*?'|".*?"|[^\s{]+)[ \t]*(.*)""", re.I | re.M)
_DATA = re.compile(r"^[ \t]*@data\b(?:\s|%.*)*(\{)?", re.I | re.M)


def read_arff(text: str) -> Source:
    data = _DATA.search(text)
    if data is None:
        raise ValueError("This ARFF file has no @data line.")
    header = _ATTRIBUTE.sub(_declaration, text[: data.start()])
    header = re.sub(r"(?im)^[ \t]*@relation\b.*", "@relation table", header)
    is_sparse = bool(data[1])
    with parsing("ARFF"):
        content = arff.loads(
            header + text[data.start() :],
            encode_nominal=True,
            return_type=arff.LOD if is_sparse else arff.DENSE,
        )
    kinds, rows = dict(content["attributes"]), content["data"]
    if any(isinstance(kind, list) and None in kind for kind in kinds.values()):
        raise ValueError("A nominal attribute lists an empty value.")
    check_shape(len(rows), len(kinds), sum(map(len, rows)))
    frame = _sparse_frame(rows, kinds) if is_sparse else pd.DataFrame(rows, columns=list(kinds))
    for name, kind in kinds.items():
        if isinstance(kind, list):
            codes = np.nan_to_num(np.asarray(frame[name], dtype=float), nan=-1).astype(int)
            frame[name] = pd.Categorical.from_codes(codes, kind)
        elif kind == "NUMERIC" and not is_sparse:
            frame[name] = frame[name].astype(float)
    last = frame.columns[-1]
    return Source(frame, is_matrix=is_sparse, label=last if isinstance(kinds[last], list) else None)


def _declaration(match: re.Match[str]) -> str:
    """In terms that the parser keeps whole: it would truncate an `integer` and refuse a `date`."""
    kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", match[2])
    return f"@attribute {match[1]} {re.sub(r'(?i)^date.*', 'string', kind)}"


def _sparse_frame(rows: list[dict[int, Any]], kinds: dict[str, Any]) -> pd.DataFrame:
    """An omitted value is 0, which for a nominal attribute is its first value."""
    names = list(kinds)
    strings = {
        dim: [row.pop(dim, None) for row in rows]
        for dim, kind in enumerate(kinds.values())
        if kind == "STRING"
    }
    values = np.array([value for row in rows for value in row.values()], dtype=float)
    dims = np.array([dim for row in rows for dim in row], dtype=np.intp)
    starts = np.cumsum([0, *map(len, rows)])
    matrix = sparse.csr_array((values, dims, starts), shape=(len(rows), len(names)))
    frame = matrix_frame(matrix, columns=names)
    for dim, column in strings.items():
        frame[names[dim]] = column
    return frame
