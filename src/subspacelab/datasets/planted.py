"""Axis-parallel clusters planted in a background."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from ..core.clustering import Clustering, rows_by_label
from ..core.common_parameters import make_rng
from ..core.dataset import Dataset
from ..core.jit import Array
from ..core.parameters import check_choice
from ._planting import check_lengths, check_shares, deal_rows, planted

_OFFSETS: dict[str, Callable[[np.random.Generator, tuple[int, int]], Array]] = {
    "gaussian": lambda rng, size: rng.normal(size=size),
    "box": lambda rng, size: rng.uniform(-1, 1, size),
    "heavy_tailed": lambda rng, size: rng.standard_t(3, size),
}
_BACKGROUNDS: dict[str, Callable[[np.random.Generator, tuple[int, int]], Array]] = {
    "uniform": lambda rng, size: rng.uniform(0, 100, size),
    "gaussian": lambda rng, size: rng.normal(50, 20, size),
    "skewed": lambda rng, size: rng.exponential(25, size),
}


def make_subspace_clusters(
    n_rows: int = 1000,
    n_columns: int = 20,
    n_clusters: int = 5,
    n_dims: int = 5,
    *,
    subspaces: Sequence[Sequence[int]] | None = None,
    sizes: Sequence[float] | None = None,
    overlap: float = 0.0,
    noise: float = 0.1,
    spread: float = 1.5,
    shape: Literal["gaussian", "box", "heavy_tailed"] = "gaussian",
    background: Literal["uniform", "gaussian", "skewed"] = "uniform",
    random_state: Any = None,
) -> Dataset:
    """Clusters that are each tight in their own columns, and background in the rest.

    Parameters
    ----------
    subspaces : every cluster's columns, in place of `n_clusters` draws of `n_dims` columns.
    sizes : the clusters' relative sizes, before overlap; equal by default.
    overlap : the share of each cluster's own rows that also join the next cluster. The two then
        have the same centre in any column that both use.
    noise : the share of rows in no cluster.
    spread, shape : a Gaussian's deviation, half a box's side, or the scale of Student's t with 3
        degrees of freedom. Centres are uniform on 10-90.
    background : uniform on 0-100, Gaussian with mean 50 and deviation 20, or exponential with
        mean 25.
    """
    rng = make_rng(random_state)
    check_choice("shape", shape, _OFFSETS)
    check_choice("background", background, _BACKGROUNDS)
    check_shares(overlap=overlap)
    check_lengths(spread=spread)
    if subspaces is None:
        subspaces = draw_subspaces(rng, n_columns, n_clusters, n_dims, distinct=overlap > 0)
    if not all(0 < len(set(dims)) == len(dims) for dims in subspaces):
        raise ValueError("Each subspace must list one or more different columns.")
    members = rows_by_label(deal_rows(rng, n_rows, len(subspaces), noise, sizes))
    if overlap:
        _check_can_overlap(subspaces)
        members[1:] = [
            np.union1d(own, rng.choice(before, round(overlap * len(before)), replace=False))
            for before, own in pairwise(members)
        ]
    truth = Clustering.from_pairs(zip(members, subspaces, strict=True), n_rows, n_columns)

    values = _BACKGROUNDS[background](rng, (n_rows, n_columns))
    inherited: dict[int, float] = {}
    for rows, dims in zip(members, subspaces, strict=True):
        offsets = _OFFSETS[shape](rng, (len(rows), len(dims)))
        drawn = rng.uniform(10, 90, len(dims))
        centre = {dim: inherited.get(dim, value) for dim, value in zip(dims, drawn, strict=True)}
        values[rows[:, None], np.array(dims)] = np.array([*centre.values()]) + spread * offsets
        inherited = centre if overlap else {}
    return planted(values, truth)


def draw_subspaces(
    rng: np.random.Generator, n_columns: int, n_clusters: int, n_dims: int, *, distinct: bool
) -> list[list[int]]:
    if not 0 < n_dims <= n_columns:
        raise ValueError(f"n_dims={n_dims} must be between 1 and n_columns={n_columns}.")
    if distinct and math.comb(n_columns, n_dims) < n_clusters:
        raise ValueError(
            f"{n_columns} columns do not have {n_clusters} different subspaces of {n_dims}."
        )
    subspaces: list[list[int]] = []
    while len(subspaces) < n_clusters:
        dims = rng.permutation(n_columns)[:n_dims].tolist()
        if not (distinct and set(dims) in map(set, subspaces)):
            subspaces.append(dims)
    return subspaces


def _check_can_overlap(subspaces: Sequence[Sequence[int]]) -> None:
    for first, second in pairwise(map(set, subspaces)):
        if first <= second or second <= first:
            raise ValueError(
                f"Clusters in columns {sorted(first)} and {sorted(second)} cannot overlap in part: "
                "each needs a column that the other lacks."
            )
