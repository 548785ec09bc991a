"""Tables that are already in memory, treated as a file's would be."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.dataset import Dataset
from ..core.table import Table, default_column_names
from .roles import SET_ASIDE, to_dataset
from .source import Options, Source, check_shape, matrix_frame, quoted, several


def as_dataset(
    data: Any,
    *,
    label: str | int | bool | None = None,
    missing: Any = None,
    transpose: bool = False,
    keep: Any = None,
    annotate: Any = None,
) -> Dataset:
    """A DataFrame or an array with its class, identifiers and text kept apart from its numbers.

    The options are those of `read_table`. With none of them, a `Dataset` is returned as it is.
    """
    options = Options(label, several(missing), transpose, several(keep), several(annotate))
    if isinstance(data, Dataset):
        return data if options == Options() else _rearranged(data, options)
    return to_dataset(_source(data), options)


def _source(data: Any) -> Source:
    if isinstance(data, pd.DataFrame | pd.Series | Mapping) or _has_fields(data):
        frame = pd.DataFrame(data)
        check_shape(len(frame), frame.shape[1], n_stored=0)
        return Source(frame, decimal=".", has_header=not isinstance(frame.columns, pd.RangeIndex))
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "OU":
        check_shape(*data.shape)
        frame = pd.DataFrame(data, columns=default_column_names(data.shape[1]))
        return Source(frame, decimal=".", has_header=False)
    table = Table.of(data, allow_missing=True)
    frame = matrix_frame(table.stored, table.row_names, table.column_names)
    return Source(frame, is_matrix=True, has_header=table.is_named)


def _has_fields(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.names is not None


def _rearranged(data: Dataset, options: Options) -> Dataset:
    rows = data.X.index
    about = data.annotations.set_axis(rows) if data.annotations.shape[1] else data.X.iloc[:, :0]
    name = None
    if data.labels is not None:
        name = str(data.labels.name or "label")
        about = about.assign(**{name: data.labels.array})
    wanted = {str(column).casefold() for column in options.keep}
    kept = [column for column in about if str(column).casefold() in wanted]
    frame = pd.concat([data.X, about[kept]], axis=1) if kept else data.X
    if options.label is None and not options.transpose:  # the labels stay as they are
        options = replace(options, label=False if name is None or name in kept else name)
    result = to_dataset(Source(frame, about_rows=about.drop(columns=kept), is_matrix=True), options)

    # Notes that suggest an option go once it is taken.
    outdated = [SET_ASIDE, *(f"keep={quoted(column)}" for column in kept)]
    outdated += ["label="] * (options.label != name) + ["missing="] * bool(options.missing)
    notes = [note for note in data.notes if not any(part in note for part in outdated)]
    is_same_table = result.X.shape == data.X.shape and result.X.columns.equals(data.X.columns)
    return replace(
        result,
        notes=tuple(dict.fromkeys([*notes, *result.notes])),
        truth=data.truth if is_same_table and not options.transpose else None,
    )
