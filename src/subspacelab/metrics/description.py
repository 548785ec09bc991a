"""A score that needs no labels: the bits that a clustering saves in describing its table."""

from typing import Any, NamedTuple, Self

import numpy as np

from ..core.cluster import Cluster
from ..core.clustering import Clustering
from ..core.jit import Array, read_only
from ..core.progress import checkpoint
from ..core.table import Table
from ..engines.coding import choice_bits, parameter_bits, subset_bits
from ..engines.ledger import Ledger
from ..engines.levels import count_levels, levels_of
from ..engines.profiles import Profiles
from ..engines.slab import Slab, constrained_columns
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
    `clustering` is a `Clustering`, or one label a row; bare labels get the columns that suit them.
    """
    table = Table.of(X, allow_missing=True)
    if not isinstance(clustering, Clustering):
        clustering = Clustering.from_labels(clustering)
    is_bare = not clustering.n_columns
    if is_bare:
        clusters = (Cluster(cluster.members) for cluster in clustering)
        clustering = Clustering(clusters, clustering.row_names, table.column_names)
    table = clustering.aligned(table)
    if not len(clustering):
        return Gain.of(np.zeros(0), np.zeros((0, table.n_columns)))
    return _Coder(table, clustering, chooses_columns=is_bare).gain()


class _Cells(NamedTuple):
    """A cluster's histograms in its columns, and the bits that its model saves in each."""

    dims: Array
    counts: Array
    bits: Array


class _Coder:
    """Codes clusters one after another, and keeps count of the rows and cells that they took."""

    def __init__(self, table: Table, clustering: Clustering, *, chooses_columns: bool) -> None:
        self.table, self.clustering, self.chooses_columns = table, clustering, chooses_columns
        self.levels = levels_of(table)
        self.codes, self.profiles = self.levels.codes, Profiles(self.levels.shares)
        self.spans = self.levels.bulk[1] - self.levels.bulk[0]
        self.is_covered, self.n_covered = np.zeros(table.n_rows, bool), 0

    def gain(self) -> Gain:
        clustering, n_columns = self.clustering, self.table.n_columns
        n_memberships = sum(cluster.size for cluster in clustering)
        overlaps = n_memberships > clustering.n_rows - len(clustering.noise)
        order = np.arange(len(clustering))
        if overlaps:  # a shared cell goes to the cluster that is worth more alone
            order = np.argsort([-self._worth_alone(c) for c in clustering], kind="stable")
            self.codes = self.codes.copy()
        ledger = Ledger(
            self.levels, self.levels.counts, self.profiles, self.levels.valleys(self.levels.counts)
        )
        columns = np.zeros((len(clustering), n_columns))
        subspace_bits, row_bits, alone = np.zeros((3, len(clustering)))
        for position in order.tolist():
            cluster = clustering[position]
            rows = self._rows(cluster)
            fresh = rows[~self.is_covered[rows]]
            cells = self._cells(cluster, fresh if cluster.dims is None else rows, take=overlaps)
            ledger.take(*cells)
            columns[position, cells.dims] = cells.bits
            subspace_bits[position] = subset_bits(len(cells.dims), n_columns)
            row_bits[position] = self._name(rows, fresh)
            alone[position] = subset_bits(len(rows), self.levels.n_rows)
        if not overlaps:  # the total is the same in any order, but the last cluster would pay least
            row_bits = row_bits.sum() * alone / alone.sum()
        claims = np.where(columns != 0, np.maximum(columns, 1e-9), 0)
        columns += ledger.shared_bits() * claims / np.maximum(claims.sum(axis=0), 1e-9)
        return Gain.of(columns.sum(axis=1) - subspace_bits - row_bits, columns)

    def _worth_alone(self, cluster: Cluster) -> float:
        rows = self._rows(cluster)
        bits = self._cells(cluster, rows, take=False).bits
        return bits.sum() - choice_bits(len(rows), self.levels.n_rows)

    def _name(self, rows: Array, fresh: Array) -> float:
        """The cost of naming the rows: some among those already covered, some among the rest."""
        n_rows, n_shared = self.levels.n_rows, len(rows) - len(fresh)
        bits = np.log2(n_rows + 1.0) + 2 * np.log2(n_shared + 1.0) + 1
        bits += choice_bits(n_shared, self.n_covered)
        bits += choice_bits(len(fresh), n_rows - self.n_covered)
        self.is_covered[fresh] = True
        self.n_covered += len(fresh)
        return bits

    def _rows(self, cluster: Cluster) -> Array:
        checkpoint()
        rows = rows_of(cluster)
        return rows if self.levels.n_rows == self.table.n_rows else rows[self.levels.distinct[rows]]

    def _cells(self, cluster: Cluster, rows: Array, *, take: bool) -> _Cells:
        if cluster.dims is None:
            assert cluster.basis is not None
            units = self.levels.scale.lengths * self.spans
            dims = constrained_columns(cluster.basis * (units.min() / units)[:, None])
        else:
            dims = np.setdiff1d(cluster.dims, cluster.spanned_dims, assume_unique=True)
        if len(rows) < 2:  # stating where a lone row lies saves nothing on stating the row
            return _Cells(dims, np.zeros((len(dims), self.levels.n_levels)), np.zeros(len(dims)))
        counts = count_levels(self.codes, rows, dims, self.levels.n_levels, take=take)
        if cluster.dims is None:
            return _Cells(dims, counts, self._flat_bits(rows, dims, counts, cluster.n_dims))
        bits = self.profiles.fit(counts, dims).bits
        if "residue" in cluster.scores and len(dims) > 1:  # a shift or scale pattern is a line
            bits = max(bits, self._flat_bits(rows, dims, counts, len(dims) - 1), key=np.sum)
        if not self.chooses_columns:
            return _Cells(dims, counts, bits)
        ranked = np.argsort(-bits, kind="stable")
        saved = bits[ranked].cumsum() - choice_bits(dims + 1, len(dims))
        chosen = ranked[: saved.argmax() + 1]
        return _Cells(chosen, counts[chosen], bits[chosen])

    def _flat_bits(self, rows: Array, dims: Array, counts: Array, n_tight: int) -> Array:
        """By column, what a normal density with one variance across the flat saves."""
        scale, sizes = self.levels.scale, counts.sum(axis=1)
        n_flat_dims = max(len(dims) - n_tight, 0)
        bits = np.full(len(dims), -max(parameter_bits(len(rows)), 1) * (n_flat_dims + 2))
        varies = (sizes > 0) & (scale.n_values[dims].sum(axis=1) > 1)
        dims, counts, sizes = dims[varies], counts[varies], sizes[varies]
        n_flat_dims = min(n_flat_dims, len(dims) - 1)
        if not len(dims) or len(rows) <= n_flat_dims + 2:
            return bits
        weights, spans = counts / sizes[:, None], self.spans[dims]
        plain = weights * (
            np.log2(self.levels.widths[dims] / spans[:, None]) - self.profiles.log_shares[dims]
        )
        # A value stands for an interval, or a flat through coarse values would seem exact.
        blur = ((weights * self.levels.blur[dims]).sum(axis=1) / spans**2).mean()
        step = max(1, len(rows) // max(_FLAT_CELLS // len(dims), 20 * (n_flat_dims + 2)))
        points = scale.relative(self.table.take(rows[::step]))[:, dims] / spans
        slab = Slab.through(points, blur, n_flat_dims)
        # A flat is wide along itself, so one with too many dimensions pays for them.
        slab = slab._replace(along=np.maximum(slab.along, 4 * slab.across))
        saved = plain.sum(axis=1) - slab.entropies()
        n_fixing = np.minimum(sizes, n_flat_dims + 2) * (saved.sum() > 0)  # these rows save nothing
        bits[varies] += (sizes - n_fixing) * saved
        return bits
