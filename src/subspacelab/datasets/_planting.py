"""What the generators share: dealing rows to clusters, and wrapping up the result."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.clustering import Clustering
from ..core.dataset import Dataset
from ..core.jit import Array


def check_shares(**shares: float) -> None:
    for name, share in shares.items():
        if not 0 <= share < 1:
            raise ValueError(f"{name}={share} is a share: it must be at least 0 and below 1.")


def check_lengths(**lengths: float) -> None:
    for name, length in lengths.items():
        if not 0 <= length < np.inf:
            raise ValueError(f"{name}={length} must be finite and at least 0.")


def deal_rows(
    rng: np.random.Generator,
    n_rows: int,
    n_clusters: int,
    noise: float,
    sizes: Sequence[float] | None = None,
) -> Array:
    """Shuffled labels: a share `noise` of -1, and the rest equal or in proportion to `sizes`."""
    check_shares(noise=noise)
    n_planted = round(n_rows * (1 - noise))
    if not 0 < n_clusters <= n_planted:
        raise ValueError(f"{n_rows} rows with noise={noise} cannot hold {n_clusters} clusters.")
    labels = np.full(n_rows, -1)
    if sizes is None:
        labels[:n_planted] = np.arange(n_planted) % n_clusters
    else:
        labels[:n_planted] = np.repeat(np.arange(n_clusters), _counts(sizes, n_clusters, n_planted))
    rng.shuffle(labels)
    return labels


def _counts(sizes: Sequence[float], n_clusters: int, n_planted: int) -> Array:
    if len(sizes) != n_clusters or not all(0 < size < np.inf for size in sizes):
        raise ValueError(f"sizes needs one positive number for each of the {n_clusters} clusters.")
    ends = np.round(np.cumsum(sizes) / np.sum(sizes) * n_planted).astype(np.intp)
    counts = np.diff(ends, prepend=0)
    if not counts.all():
        raise ValueError(f"These sizes leave cluster {counts.argmin()} none of {n_planted} rows.")
    return counts


def planted(
    values: Array,
    truth: Clustering,
    *notes: str,
    class_names: Sequence[str] | None = None,
) -> Dataset:
    """A data set that takes its names and labels from its truth. `values` is not copied."""
    X = pd.DataFrame(values, columns=truth.column_names, copy=False)
    labels = truth.owners if class_names is None else np.array(class_names)[truth.owners]
    series = pd.Series(labels, name="label", copy=True)
    return Dataset(X, series, pd.DataFrame(index=X.index), notes, truth)
