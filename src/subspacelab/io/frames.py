"""Tables that are already in memory, treated as a file's would be."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ..core.dataset import Dataset
from ..core.table import Table
from .reader import _several
from .roles import to_dataset
from .source import Options, Source, check_shape, matrix_frame


def as_dataset(
    data: Any,
    *,
    label: str | int | bool | None = None,
    missing: Any = None,
    transpose: bool = False,
    keep: Any = None,
) -> Dataset:
    """A DataFrame or an array with its class, identifiers and text kept apart from its numbers.

    The options are those of `read_table`. With none of them, a `Dataset` is returned as it is.
    """
    options = Options(label, _several(missing), transpose, _several(keep))
    if isinstance(data, Dataset):
        return data if options == Options() else _rearranged(data, options)
    if isinstance(data, pd.DataFrame):
        check_shape(*data.shape, n_stored=0)
        return to_dataset(Source(data, decimal="."), options)
    table = Table(data, allow_missing=True)
    frame = matrix_frame(table.stored, None, table.column_names)
    return to_dataset(Source(frame, is_matrix=True, has_header=False), options)


def _rearranged(data: Dataset, options: Options) -> Dataset:
    about = (
        data.annotations.set_axis(data.X.index) if data.annotations.shape[1] else data.X.iloc[:, :0]
    )
    name = None if data.labels is None else data.labels.name or "label"
    if data.labels is not None:
        about = about.assign(**{str(name): data.labels.to_numpy()})
    kept = [column for column in options.keep if column in about]
    frame = pd.concat([data.X, about[kept]], axis=1) if kept else data.X
    source = Source(frame, about_rows=about.drop(columns=kept), is_matrix=True, label=name)
    result = to_dataset(source, options)
    return replace(result, notes=tuple(dict.fromkeys([*data.notes, *result.notes])))
