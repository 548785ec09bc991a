"""The real data sets that come with the package."""

from importlib.resources import as_file, files
from typing import NamedTuple

import pandas as pd

from ..core.dataset import Dataset


class _Entry(NamedTuple):
    has_row_names: bool
    description: str
    credit: str


_ENTRIES = {
    "pbmc68k_reduced": _Entry(
        True,
        "Log expression of 765 genes in 700 blood cells of 10 types; two thirds of it is zeros.",
        "Zheng et al. 2017, Nat Commun 8:14049 (10x Genomics), by way of scanpy (BSD-3-Clause).",
    ),
    "khan_srbct": _Entry(
        True,
        "Log expression of 2,308 genes in 83 childhood tumours of 4 kinds.",
        "Khan et al. 2001, Nat Med 7:673, by way of ISLP (BSD-3-Clause).",
    ),
    "mfeat": _Entry(
        False,
        "649 features, in six blocks on different scales, of 2,000 handwritten digits.",
        "Duin 1998, UCI, doi 10.24432/C5HC70, by way of mvlearn (MIT).",
    ),
}
BUNDLED = tuple(_ENTRIES)


def load(name: str) -> Dataset:
    """A bundled data set by name; `BUNDLED` lists them. Its notes describe and credit it."""
    if name not in _ENTRIES:
        raise ValueError(f"There is no data set {name!r}. Choose from {', '.join(BUNDLED)}.")
    entry = _ENTRIES[name]
    with as_file(files("subspacelab_data") / f"{name}.csv.gz") as path:
        frame = pd.read_csv(path, index_col=0 if entry.has_row_names else None)
    labels = frame.pop("label")
    X = pd.DataFrame(frame.to_numpy(dtype=float), frame.index, frame.columns)
    notes = (entry.description, f"Source: {entry.credit}")
    return Dataset(X, labels, pd.DataFrame(index=X.index), notes)
