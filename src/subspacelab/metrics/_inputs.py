"""Turning what users pass into two labellings or clusterings of the same rows."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from ..core.cluster import Cluster
from ..core.clustering import Clustering, label_codes
from ..core.jit import Array
from ..core.parameters import check_choice
from ._members import rows_of

NoisePolicy = Literal["cluster", "singletons", "exclude"]


class Scores(NamedTuple):
    """Precision, recall, and their harmonic mean."""

    precision: float
    recall: float
    f: float

    @classmethod
    def of(cls, precision: float, recall: float) -> "Scores":
        return cls(float(precision), float(recall), harmonic_mean(precision, recall))


def harmonic_mean(first: float, second: float) -> float:
    return float(2 * first * second / (first + second)) if first + second else 0.0


def clusterings(truth: Any, found: Any) -> tuple[Clustering, Clustering]:
    """Both as `Clustering`s, with the truth's rows and columns in the order of the result's."""
    truth, found = _clustering(truth, "truth"), _clustering(found, "found")
    rows = _paired_rows(truth.row_names, found.row_names)
    dims = _new_positions(truth.column_names, found.column_names)
    if rows is None and dims is None:
        return truth, found
    moved = [
        Cluster(
            cluster.members if rows is None else rows[rows_of(cluster)],
            cluster.dims if dims is None or cluster.dims is None else dims[cluster.dims],
            basis=cluster.basis,
            spanned_dims=cluster.spanned_dims,  # only their number matters here
        )
        for cluster in truth
    ]
    columns = truth.column_names if dims is None else found.column_names
    return Clustering(moved, found.row_names, columns), found


def _clustering(labelling: Any, name: str) -> Clustering:
    if isinstance(labelling, Clustering):
        return labelling
    return Clustering.from_labels(_labels(labelling, name))


def _labels(labelling: Any, name: str) -> pd.Series:
    """Codes from 0, and -1 for noise. It makes no clusters, which is slow for very many labels."""
    if isinstance(labelling, Clustering):
        return pd.Series(labelling.labels, labelling.row_names)
    if np.ndim(labelling) != 1:
        raise ValueError(
            f"{name} must be a Clustering or one label for each row, such as `data.truth`, "
            "`data.labels` or `model.clustering_`."
        )
    return label_codes(labelling)


def _paired_rows(true_names: pd.Index, found_names: pd.Index) -> Array | None:
    if len(true_names) != len(found_names):
        raise ValueError(f"truth has {len(true_names)} rows, and found has {len(found_names)}.")
    if not len(true_names):
        raise ValueError("There are no rows to compare.")
    return _new_positions(true_names, found_names)


def _new_positions(names: pd.Index, wanted: pd.Index) -> Array | None:
    """Where each name is in `wanted`, if the two are the same names in another order."""
    if isinstance(names, pd.RangeIndex) or isinstance(wanted, pd.RangeIndex):
        return None
    if len(names) != len(wanted) or names.equals(wanted):
        return None
    if not (names.is_unique and wanted.is_unique):
        return None
    positions = wanted.get_indexer(names)
    return positions if (positions >= 0).all() else None


def labellings(truth: Any, found: Any, noise: NoisePolicy) -> tuple[Array, Array]:
    """One label a row from each, with the noise policy applied."""
    check_choice("noise", noise, get_args(NoisePolicy))
    truth, found = _labels(truth, "truth"), _labels(found, "found")
    true_labels, found_labels = truth.to_numpy(), found.to_numpy()
    if (rows := _paired_rows(truth.index, found.index)) is not None:
        found_labels = found_labels[rows]
    if noise == "exclude":
        kept = clustered_in_both(true_labels, found_labels)
        return true_labels[kept], found_labels[kept]
    if noise == "singletons":
        alone = -1 - np.arange(len(true_labels))
        return (
            np.where(true_labels < 0, alone, true_labels),
            np.where(found_labels < 0, alone, found_labels),
        )
    return true_labels, found_labels


def clustered_in_both(true_labels: Array, found_labels: Array) -> Array:
    kept = (true_labels >= 0) & (found_labels >= 0)
    if not kept.any():
        raise ValueError("There are no rows to compare: noise='exclude' leaves them all out.")
    return kept
