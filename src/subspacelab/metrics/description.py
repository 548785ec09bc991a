"""A score that needs no labels: the bits that a clustering saves in describing its table."""

from typing import Any, Self

import numpy as np

from ..core.cluster import Cluster
from ..core.clustering import Clustering
from ..core.jit import Array, read_only
from ..core.progress import checkpoint
from ..core.table import Table
from ..engines.coding import choice_bits, parameter_bits, subset_bits
from ..engines.flats import principal_axes
from ..engines.levels import Levels, count_levels, levels_of
from ..engines.profiles import Profiles
from ._members import rows_of

_FLAT_CELLS = 200_000  # a flat is fitted to a sample of about this size


class Gain(float):
    """Bits saved, with their sources.

    Attributes
    ----------
    clusters : each cluster's share, net of its model and its memberships; they sum to the whole.
    columns : clusters x columns, the bits that each column saves within each cluster, net of that
        column's model; zero outside the cluster's subspace.
    """

    clusters: Array
    columns: Array

    @classmethod
    def of(cls, clusters: Array, columns: Array) -> Self:
        gain = cls(clusters.sum())
        gain.clusters, gain.columns = read_only(clusters), read_only(columns)
        return gain


def description_gain(X: Any, clustering: Any) -> Gain:
    """The bits saved by describing `X` with these clusters, against independent columns.

    Each cluster codes its rows with its own model in its subspace, and pays for that model, for
    naming its columns and for naming its rows. A cell is coded once, so a redundant cluster only
    costs. More is better; zero is the score of no clusters, and a random labelling scores less.
    `clustering` is a `Clustering`, or one label a row for clusters in all columns.
    """
    table = Table.of(X, allow_missing=True)
    if not isinstance(clustering, Clustering):
        clustering = Clustering.from_labels(np.asarray(clustering), table.n_columns)
    elif not clustering.n_columns:
        clustering = Clustering(
            (Cluster(c.members) for c in clustering), clustering.n_rows, table.n_columns
        )
    table = clustering.aligned(table)
    columns, costs = np.zeros((len(clustering), table.n_columns)), np.zeros(len(clustering))
    if not len(clustering):
        return Gain.of(costs, columns)
    overlaps = sum(cluster.size for cluster in clustering) > table.n_rows - len(clustering.noise)
    coder = _Coder(table, levels_of(table))
    order = np.arange(len(clustering))
    if overlaps:  # a shared cell goes to the cluster that is worth more alone
        order = np.argsort([-coder.worth_alone(cluster) for cluster in clustering], kind="stable")
        coder.codes = coder.codes.copy()
    for position in order:
        columns[position], costs[position] = coder.add(clustering[position], take=overlaps)
    # What the other cells save goes to the clusters that narrowed them down.
    claims = np.where(columns != 0, np.maximum(columns, 1e-9), 0)
    columns += coder.remainder_bits() * claims / np.maximum(claims.sum(axis=0), 1e-9)
    return Gain.of(columns.sum(axis=1) - costs, columns)


class _Coder:
    """Codes clusters one after another, and keeps count of the rows and cells that they took."""

    def __init__(self, table: Table, levels: Levels) -> None:
        self.table, self.levels, self.codes = table, levels, levels.codes
        self.profiles = Profiles(levels.shares)
        self.taken = np.zeros_like(levels.counts)
        self.is_covered, self.n_covered = np.zeros(table.n_rows, bool), 0

    def worth_alone(self, cluster: Cluster) -> float:
        rows = self._rows(cluster)
        bits = self._cell_bits(cluster, rows, take=False)[1]
        return bits.sum() - choice_bits(len(rows), self.levels.n_rows)

    def add(self, cluster: Cluster, *, take: bool) -> tuple[Array, float]:
        """The bits that each column saves, and the cost of naming the rows and the columns."""
        rows, dims = self._rows(cluster), self._dims(cluster)
        fresh = rows[~self.is_covered[rows]]
        counts, bits = self._cell_bits(cluster, fresh if cluster.dims is None else rows, take=take)
        self.taken[dims] += counts
        n_rows, n_shared = self.levels.n_rows, len(rows) - len(fresh)
        cost = np.log2((n_rows + 1.0) * (min(len(rows), self.n_covered) + 1))
        cost += choice_bits(n_shared, self.n_covered)
        cost += choice_bits(len(fresh), n_rows - self.n_covered)
        self.is_covered[fresh] = True
        self.n_covered += len(fresh)
        columns = np.zeros(self.table.n_columns)
        columns[dims] = bits
        return columns, cost + subset_bits(len(dims), self.table.n_columns)

    def remainder_bits(self) -> Array:
        bits, dims = np.zeros(len(self.taken)), np.flatnonzero(self.taken.any(axis=1))
        bits[dims] = self.profiles.remainder_bits(self.levels.counts[dims], self.taken[dims], dims)
        return bits

    def _rows(self, cluster: Cluster) -> Array:
        checkpoint()
        rows = rows_of(cluster)
        return rows if self.levels.n_rows == self.table.n_rows else rows[self.levels.distinct[rows]]

    def _dims(self, cluster: Cluster) -> Array:
        if cluster.dims is None:
            return np.arange(self.table.n_columns)
        return (
            np.setdiff1d(cluster.dims, cluster.spanned_dims)
            if cluster.spanned_dims
            else cluster.dims
        )

    def _cell_bits(self, cluster: Cluster, rows: Array, *, take: bool) -> tuple[Array, Array]:
        dims = self._dims(cluster)
        if len(rows) < 2:  # stating where a lone row lies saves nothing on stating the row
            return np.zeros((len(dims), self.levels.n_levels)), np.zeros(len(dims))
        counts = count_levels(self.codes, rows, dims, self.levels.n_levels, take=take)
        if cluster.dims is None:
            return counts, self._flat_bits(rows, counts, len(dims) - cluster.n_dims)
        return counts, self.profiles.fit(counts, dims).bits

    def _flat_bits(self, rows: Array, counts: Array, n_flat_dims: int) -> Array:
        """By column, what a normal density with one variance across the flat saves."""
        edges, n_values = self.levels.scale
        sizes = counts.sum(axis=1)
        dims = np.flatnonzero((sizes > 0) & (n_values.sum(axis=1) > 1))
        n_flat_dims = min(n_flat_dims, len(dims) - 1)
        bits = np.full(len(sizes), -parameter_bits(len(rows)) * (n_flat_dims + 2))
        if not len(dims) or len(rows) <= n_flat_dims + 2:
            return np.minimum(bits, -1)
        widths = np.diff(edges[dims]) / (edges[dims, -1:] - edges[dims, :1])
        widths, weights = np.maximum(widths, 1e-15), counts[dims] / sizes[dims, None]
        plain = (weights * (np.log2(widths) - self.profiles.log_shares[dims])).sum(axis=1)
        # A value stands for an interval, or a flat through coarse values would seem exact.
        blur = (weights * (widths / np.maximum(n_values[dims], 1)) ** 2).sum(axis=1) / 12
        step = max(1, len(rows) // max(_FLAT_CELLS // len(dims), 20 * (n_flat_dims + 2)))
        points = self.table.take(rows[::step])[:, dims] - edges[dims, 0]
        own = _flat_entropies(points / (edges[dims, -1] - edges[dims, 0]), blur, n_flat_dims)
        saved = plain - own
        # The rows that fix the flat save nothing.
        n_fixing = np.minimum(sizes[dims], n_flat_dims + 2) * (saved.sum() > 0)
        bits[dims] += (sizes[dims] - n_fixing) * saved
        return bits


def _flat_entropies(points: Array, blur: Array, n_flat_dims: int) -> Array:
    """Bits a cell under probabilistic PCA, shared out by how well each column is determined."""
    missing = np.isnan(points)
    n_observed = np.maximum((~missing).sum(axis=0), 1)
    filled = np.where(missing, np.nansum(points, axis=0) / n_observed, points)
    for _ in range(12 if missing.any() else 1):
        origin = filled.mean(axis=0)
        offsets = filled - origin
        along, axes = principal_axes(offsets, n_flat_dims)
        fitted = offsets @ axes @ axes.T
        filled = np.where(missing, origin + fitted, points)
    n_rows, n_columns = points.shape
    freedom = (n_rows - n_flat_dims - 1) * (n_columns - n_flat_dims) - missing.sum()
    spread = offsets.var(axis=0) + blur
    across = ((offsets - fitted) ** 2).sum() / freedom if freedom > 0 else spread.mean()
    across += blur.mean()
    along = np.maximum(along, across)
    whole = np.log2(along).sum() + (n_columns - n_flat_dims) * np.log2(across)
    variances = across + axes**2 @ (along - across)
    precisions = (1 - axes**2 @ (1 - across / along)) / across
    determined = np.log2(np.maximum(variances * precisions, 1)) + 1e-12
    shared = (np.log2(variances).sum() - whole) * determined / determined.sum()
    return 0.5 * (np.log2(2 * np.pi * np.e * variances) - shared)
