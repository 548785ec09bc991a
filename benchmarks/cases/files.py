"""Reading a 100 MB CSV file. The aim is at most 1.5 times the time of `pandas.read_csv`."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from subspacelab.io import read_table

from ..harness import Case, Peer, timed


class _File(NamedTuple):
    path: Path
    folder: tempfile.TemporaryDirectory  # removed when the case ends


def _csv(n_rows, n_columns, *, digits, missing=0.0):
    def make():
        rng = np.random.default_rng(0)
        values = rng.uniform(0, 100, (n_columns, n_rows)).round(digits)
        columns = {"sample": [f"s{row}" for row in range(n_rows)]}
        for dim, column in enumerate(values):
            columns[f"v{dim}"] = pa.array(column, mask=rng.random(n_rows) < missing)
        columns["class"] = rng.choice(["low", "mid", "high"], n_rows)
        folder = tempfile.TemporaryDirectory()
        path = Path(folder.name) / "table.csv"
        csv.write_csv(pa.table(columns), path)
        return _File(path, folder)

    return make


def _total(_file, frame):
    return f"sum {frame.select_dtypes('number').sum().sum():,.0f}"


CASES = [
    Case(
        "read_table",
        f"100 MB CSV, {workload}",
        make,
        timed(lambda file: read_table(file.path).X),
        [Peer("`pandas.read_csv`", timed(lambda file: pd.read_csv(file.path)), 0.67)],
        _total,
    )
    for workload, make in [
        ("260,000 x 20, full precision", _csv(260_000, 20, digits=15)),
        ("1,400,000 x 10, 2 decimals, 5% gaps", _csv(1_400_000, 10, digits=2, missing=0.05)),
        ("730 x 20,000, 3 decimals", _csv(730, 20_000, digits=3)),
    ]
]
