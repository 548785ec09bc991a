"""ORCLUS's merging of clusters, and its pace."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.clustering import rows_by_label
from ...core.jit import Array
from ...core.progress import checkpoint


def schedule(
    n_seeds: int, n_clusters: int, n_columns: int, n_dims: int, reduction: float
) -> Iterator[tuple[int, float]]:
    """Each round's number of clusters and of tight directions, which reach their ends together."""
    n_rounds = math.log(n_seeds / n_clusters) / -math.log(reduction)
    shrink = (n_dims / n_columns) ** (1 / n_rounds) if n_rounds else 0.0
    count, dims = float(n_seeds), float(n_columns)
    while (count := count * reduction) >= n_clusters + 1:
        dims = max(dims * shrink, n_dims)
        yield int(count), dims
    yield n_clusters, n_dims


class Groups(NamedTuple):
    """Clusters as their sizes, means and scatter matrices, which is all that merging needs."""

    sizes: Array
    means: Array
    scatters: Array

    @classmethod
    def of(cls, points: Array, labels: Array) -> "Groups":
        members = [points[rows] for rows in rows_by_label(labels) if len(rows)]
        means = np.array([rows.mean(axis=0) for rows in members])
        offsets = [rows - mean for rows, mean in zip(members, means, strict=True)]
        scatters = np.array([rows.T @ rows for rows in offsets])
        return cls(np.array([len(rows) for rows in members]), means, scatters)

    def unions(self, one: int, others: Array) -> "Groups":
        sizes = self.sizes[one] + self.sizes[others]
        shares, gaps = self.sizes[others] / sizes, self.means[others] - self.means[one]
        between = (self.sizes[one] * shares)[:, None, None] * gaps[:, :, None] * gaps[:, None]
        scatters = self.scatters[one] + self.scatters[others] + between
        return Groups(sizes, self.means[one] + shares[:, None] * gaps, scatters)

    def energies(self, n_dims: int) -> Array:
        return np.linalg.eigvalsh(self.scatters)[:, :n_dims].sum(axis=1) / self.sizes


def merged(groups: Groups, count: int, n_dims: int, floor: float) -> Groups:
    """The groups after merging, pair by pair, those whose union has the least projected energy."""
    alive = np.ones(len(groups.sizes), bool)
    energies = np.full((len(alive), len(alive)), np.inf)

    def measure(one: int, others: Array) -> None:
        checkpoint()
        energy = np.maximum(groups.unions(one, others).energies(n_dims), floor**2)
        energies[one, others] = energies[others, one] = energy

    for one in range(1, len(alive) if len(alive) > count else 0):
        measure(one, np.arange(one))
    for left in range(len(alive) - 1, count - 1, -1):
        kept, gone = divmod(int(energies.argmin()), len(alive))
        for whole, union in zip(groups, groups.unions(kept, np.array([gone])), strict=True):
            whole[kept] = union[0]
        alive[gone], energies[gone], energies[:, gone] = False, np.inf, np.inf
        if left > count:
            measure(kept, np.flatnonzero(alive & (np.arange(len(alive)) != kept)))
    return Groups(*(whole[alive] for whole in groups))
