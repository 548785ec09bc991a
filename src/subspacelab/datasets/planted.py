"""Axis-parallel clusters planted in a uniform background."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..core.clustering import Clustering, rows_by_label
from ..core.common_parameters import make_rng
from ..core.dataset import Dataset
from ..core.table import default_column_names


def make_subspace_clusters(
    n_rows: int = 1000,
    n_columns: int = 20,
    n_clusters: int = 5,
    n_dims: int = 5,
    *,
    subspaces: Sequence[Sequence[int]] | None = None,
    noise: float = 0.1,
    spread: float = 1.5,
    shape: Literal["gaussian", "box"] = "gaussian",
    random_state: Any = None,
) -> Dataset:
    """Equal clusters, each tight in its own columns and uniform on 0-100 in the rest.

    Each has `n_dims` random columns, unless `subspaces` lists every cluster's. `spread` is a
    Gaussian's deviation or half a box's side, and `noise` is the share of rows in no cluster. The
    result's `truth` holds the planted rows and columns.
    """
    rng = make_rng(random_state)
    if shape not in ("gaussian", "box"):
        raise ValueError(f"shape={shape!r}: it must be 'gaussian' or 'box'.")
    if subspaces is None:
        if not 0 < n_dims <= n_columns:
            raise ValueError(f"n_dims={n_dims} must be between 1 and n_columns={n_columns}.")
        subspaces = [rng.permutation(n_columns)[:n_dims].tolist() for _ in range(n_clusters)]
    n_planted = round(n_rows * (1 - noise))
    if not 0 <= noise <= 1 or not 0 < len(subspaces) <= n_planted:
        raise ValueError(f"{n_rows} rows with noise={noise} cannot hold {len(subspaces)} clusters.")
    labels = np.full(n_rows, -1)
    labels[:n_planted] = np.arange(n_planted) % len(subspaces)
    rng.shuffle(labels)
    pairs = list(zip(rows_by_label(labels), subspaces, strict=True))
    truth = Clustering.from_pairs(pairs, n_rows, n_columns)

    values = rng.uniform(0, 100, (n_rows, n_columns))
    for rows, dims in pairs:
        size = (len(rows), len(dims))
        offsets = rng.normal(size=size) if shape == "gaussian" else rng.uniform(-1, 1, size)
        values[rows[:, None], np.array(dims)] = rng.uniform(10, 90, len(dims)) + spread * offsets
    X = pd.DataFrame(values, columns=default_column_names(n_columns), copy=False)
    return Dataset(X, pd.Series(labels, name="label"), pd.DataFrame(index=X.index), truth=truth)
