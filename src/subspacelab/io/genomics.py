"""Expression matrices: GCT, GEO series matrix and AnnData."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from .delimited import read_delimited
from .layout import records
from .source import Options, Source, check_shape, distinct, matrix_frame, parsing

_TRANSPOSE_NOTE = "Columns are samples; transpose=True makes them the rows."


def read_gct(text: str, options: Options) -> Source:
    """Version 1.2, and 1.3, which describes rows in more columns and samples in extra rows."""
    top = text.split("\n", 3)
    sizes = [int(size) for size in re.findall(r"\d{1,15}", "".join(top[1:2]))]
    if len(sizes) not in (2, 4):
        raise ValueError("The second line of a GCT file must give the numbers of rows and columns.")
    n_rows, n_columns, n_row_fields, n_sample_fields = [*sizes, 1, 0][:4]
    check_shape(n_rows, n_columns)
    *top, rest = text.split("\n", 3 + n_sample_fields)
    table = "\n\n" + "".join(top[2:3]) + "\n" * (1 + n_sample_fields) + rest
    source = _expression_table(table, options, n_row_fields)
    found = len(source.frame), source.frame.shape[1] - n_row_fields
    if found != (n_rows, n_columns):
        raise ValueError(
            f"Its second line promises {n_rows:,} rows x {n_columns:,} samples, "
            f"but it holds {found[0]:,} x {found[1]:,}."
        )
    fields = [[row[0], *row[1 + n_row_fields :]] for row in records(top[3:], "\t") if row]
    source.about_columns = _about_samples(fields, source.frame.columns[n_row_fields:])
    return source


def read_geo(text: str, options: Options) -> Source:
    begin = re.search(r"(?m)^\"?!series_matrix_table_begin.*", text)
    end = text.rfind("!series_matrix_table_end")
    if begin is None or end < 0:
        raise ValueError("This GEO series matrix lacks the start or the end of its table.")
    above = text[: begin.end()]
    table = "\n" * above.count("\n") + text[begin.end() : text.rfind("\n", 0, end) + 1]
    source = _expression_table(table, options, 0)
    rows = records((line for line in above.split("\n") if line.startswith("!Sample_")), "\t")
    fields = [_sample_field(row[0].removeprefix("!Sample_"), row[1:]) for row in rows]
    source.about_columns = _about_samples(fields, source.frame.columns)
    return source


def _sample_field(name: str, values: list[str]) -> list[str]:
    """A line of characteristics such as `tissue: liver` becomes the field `tissue`."""
    keys = {value.partition(": ")[0] for value in values if value}
    if name.startswith("characteristics") and len(keys) == 1 and ": " in "".join(values):
        return [keys.pop(), *(value.partition(": ")[2] for value in values)]
    return [name, *values]


def _expression_table(text: str, options: Options, n_row_fields: int) -> Source:
    """Row names, then some columns that describe the rows, then the samples."""
    source = read_delimited(text.encode(), replace(options, header=True, transpose=False), "\t")
    frame = source.frame.set_index(source.frame.columns[0])
    frame = frame.drop(
        columns=[n for n in frame if re.fullmatch(r"x\d+", n) and frame[n].isna().all()]
    )
    frame = frame.astype(dict.fromkeys(frame.columns[:n_row_fields], "category"))
    notes = source.notes if options.transpose else [*source.notes, _TRANSPOSE_NOTE]
    return replace(source, frame=frame, notes=notes, is_matrix=True)


def _about_samples(fields: list[list[str]], samples: pd.Index) -> pd.DataFrame:
    fields = [row for row in fields if len(row) > len(samples)]
    names = distinct(row[0] for row in fields)
    columns = (row[1 : len(samples) + 1] for row in fields)
    return pd.DataFrame(dict(zip(names, columns, strict=True)), samples)


def read_h5ad(path: Path) -> Source:
    """`X` with `obs` and `var`; layers, embeddings and `raw` stay on disk."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError as error:
        raise ImportError("Reading .h5ad needs the h5ad extra: pip install anndata h5py") from error
    with parsing("AnnData"), h5py.File(path, "r") as file:
        if not {"X", "obs", "var"} <= set(file):
            raise ValueError("This HDF5 file is not AnnData with a matrix X.")
        stored = file["X"]
        if isinstance(stored, h5py.Group):
            n_rows, n_columns = map(
                int, stored.attrs.get("shape", stored.attrs.get("h5sparse_shape"))
            )
            check_shape(n_rows, n_columns, len(stored["data"]))
        else:
            check_shape(*stored.shape)
        matrix, cells, genes = (read_elem(file[key]) for key in ("X", "obs", "var"))
    cells, genes = (
        table if isinstance(table, pd.DataFrame) else pd.DataFrame(table).set_index("index")
        for table in (cells, genes)
    )
    frame = matrix_frame(matrix, cells.index, genes.index)
    return Source(frame, about_rows=cells, about_columns=genes, is_matrix=True)
