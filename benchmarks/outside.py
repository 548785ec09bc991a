"""Public data that the project may not ship, read from a folder that the user names."""

import json
from pathlib import Path

import pandas as pd

import subspacelab as sl


def opensubspace(folder: Path, name: str) -> sl.Dataset:
    """One of Müller, Günnemann, Assent & Seidl's (2009) sets, with its overlapping truth."""
    X = pd.read_csv(folder / "opensubspace" / f"{name}.csv.gz").drop(columns="label")
    clusters = json.loads((folder / "opensubspace" / f"{name}.true.json").read_text())
    truth = sl.Clustering.from_pairs(((c["rows"], c["dims"]) for c in clusters), X.index, X.columns)
    return sl.Dataset(X, pd.Series(truth.labels), truth=truth)


def labelled(folder: Path, name: str) -> sl.Dataset:
    """A table of numbers whose classes are in the column "label"."""
    frame = pd.read_csv(folder / f"{name}.csv.gz")
    labels = frame.pop("label")
    return sl.Dataset(frame.select_dtypes("number"), labels)
