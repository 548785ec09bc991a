"""BCubed precision and recall."""

from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.metrics.cluster import contingency_matrix

from ..core.clustering import Clustering
from ..core.jit import Array

NoisePolicy = Literal["cluster", "singletons", "exclude"]


class Scores(NamedTuple):
    precision: float
    recall: float
    f: float


def bcubed(truth: Any, found: Any, *, noise: NoisePolicy = "cluster") -> Scores:
    """BCubed (Bagga & Baldwin 1998) of two label arrays or `Clustering`s.

    Noise, the label -1, is one more cluster, or singletons, or its rows are left out.
    """
    true_labels, found_labels = _labels(truth), _labels(found)
    if len(true_labels) != len(found_labels):
        raise ValueError(f"truth has {len(true_labels)} rows, and found has {len(found_labels)}.")
    if noise == "exclude":
        kept = (true_labels >= 0) & (found_labels >= 0)
        true_labels, found_labels = true_labels[kept], found_labels[kept]
    elif noise == "singletons":
        alone = -1 - np.arange(len(true_labels))
        true_labels, found_labels = (np.where(x < 0, alone, x) for x in (true_labels, found_labels))
    elif noise != "cluster":
        raise ValueError(f"noise={noise!r}: it must be 'cluster', 'singletons' or 'exclude'.")
    if not len(true_labels):
        raise ValueError("There are no rows to compare.")
    table = contingency_matrix(true_labels, found_labels, sparse=True).astype(float)
    squares = table.power(2)
    precision, recall = (
        float(np.sum(squares.sum(axis) / table.sum(axis))) / len(true_labels) for axis in (0, 1)
    )
    return Scores(precision, recall, 2 * precision * recall / (precision + recall))


def _labels(labelling: Any) -> Array:
    return (
        labelling if isinstance(labelling, Clustering) else Clustering.from_labels(labelling)
    ).labels
