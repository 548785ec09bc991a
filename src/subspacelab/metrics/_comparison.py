"""What two clusterings have in common: rows, columns and cells, each counted once."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from ..core.clustering import Clustering
from ..core.jit import Array
from ..core.threads import run_each
from ._inputs import clusterings
from ._members import add_to_rows, incidence, shared_rows, sizes_of

Side = Literal["true", "found"]

_MAX_DENSE_PAIRS = 25_000_000


class Shared:
    """The pairs of a true and a found set that meet, how much they share, and each set's size."""

    def __init__(self, counts: sparse.coo_array, true_sizes: Array, found_sizes: Array) -> None:
        kept = counts.data > 0
        self.true, self.found, self.counts = counts.row[kept], counts.col[kept], counts.data[kept]
        self.true_sizes, self.found_sizes = true_sizes, found_sizes
        self.shape = (len(true_sizes), len(found_sizes))
        self._summed_sizes = true_sizes[self.true] + found_sizes[self.found]

    @property
    def dice(self) -> Array:
        return 2 * self.counts / self._summed_sizes

    @property
    def jaccard(self) -> Array:
        return self.counts / (self._summed_sizes - self.counts)

    def best(self, scores: Array, side: Side) -> Array:
        """For each set on one side, the greatest score of its pairs, or 0."""
        best = np.zeros(self.shape[side == "found"])
        np.maximum.at(best, getattr(self, side), scores)
        return best

    def best_pairs(self, side: Side, scores: Array, tie_breaks: Array) -> Array:
        """For each set on one side, the position of its best pair, if that scores above 0."""
        owners = getattr(self, side)
        tied = np.flatnonzero((scores > 0) & (scores == self.best(scores, side)[owners]))
        ranked = tied[np.argsort(-tie_breaks[tied], kind="stable")]
        return ranked[np.unique(owners[ranked], return_index=True)[1]]

    def best_matching(self, scores: Array) -> float:
        """The greatest total score of any one-to-one matching."""
        if not len(scores):
            return 0.0
        table = sparse.csr_array((scores, (self.true, self.found)), shape=self.shape)
        if self.shape[0] * self.shape[1] <= _MAX_DENSE_PAIRS:
            return float(table[linear_sum_assignment(table.toarray(), maximize=True)].sum())
        # The sparse solver must match every row, so each gets a spare partner that is worth least.
        table = (table if self.shape[0] <= self.shape[1] else table.T.tocsr()).astype(float)
        table.data += 1
        padded = sparse.hstack([table, sparse.eye_array(min(self.shape))], format="csr")
        pairs = min_weight_full_bipartite_matching(padded, maximize=True)
        return float((padded[pairs] - 1).sum())


class Sets(NamedTuple):
    """A matrix of ones with a row for each distinct set, and which of them each original was."""

    distinct: sparse.csr_array
    kinds: Array

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Sets":
        keys = [items.tobytes() for items in np.split(matrix.indices, matrix.indptr[1:])[:-1]]
        kinds = pd.factorize(np.array(keys, dtype=object))[0]
        return cls(matrix[np.unique(kinds, return_index=True)[1]], kinds)


class Comparison:
    """Two clusterings of one table. A label array stands for clusters in all columns."""

    def __init__(self, truth: Any, found: Any) -> None:
        self.truth, self.found = clusterings(truth, found)
        self.n_rows = self.truth.n_rows

    def mean(self, scores: Array) -> float:
        """The mean score of one side's clusters: 1 if both sides are empty, and 0 if one is."""
        return float(scores.mean()) if len(scores) else float(not self.truth and not self.found)

    @cached_property
    def rows(self) -> Shared:
        counts = shared_rows(self.truth, self.found, self.n_rows)
        return Shared(counts, sizes_of(self.truth), sizes_of(self.found))

    @cached_property
    def dims(self) -> dict[Side, sparse.csr_array]:
        """Each side's clusters against the columns."""
        widths = self.truth.n_columns, self.found.n_columns
        if all(widths) and widths[0] != widths[1]:
            raise ValueError(f"truth has {widths[0]} columns, and found has {widths[1]}.")
        n_columns = max(*widths, 1)
        return {"true": _dims(self.truth, n_columns), "found": _dims(self.found, n_columns)}

    @cached_property
    def subspaces(self) -> dict[Side, Sets]:
        return {side: Sets.of(dims) for side, dims in self.dims.items()}

    @cached_property
    def columns(self) -> Shared:
        """Between distinct subspaces, of which there may be far fewer than clusters."""
        true, found = (sets.distinct for sets in self.subspaces.values())
        return Shared((true @ found.T).tocoo(), true.sum(axis=1), found.sum(axis=1))

    @cached_property
    def cells_of_row_pairs(self) -> Array:
        """The cells shared by each pair in `rows`."""
        rows, columns = self.rows, self.columns
        if not len(rows.counts):
            return rows.counts
        table = sparse.csr_array((columns.counts, (columns.true, columns.found)), columns.shape)
        true, found = (sets.kinds for sets in self.subspaces.values())
        return rows.counts * table[true[rows.true], found[rows.found]]

    @cached_property
    def cells(self) -> Shared:
        rows = self.rows
        return Shared(
            sparse.coo_array((self.cells_of_row_pairs, (rows.true, rows.found)), rows.shape),
            rows.true_sizes * self.dims["true"].sum(axis=1),
            rows.found_sizes * self.dims["found"].sum(axis=1),
        )

    @cached_property
    def areas(self) -> tuple[int, int]:
        """Sums of |t - f| and max(t, f) over cells that t true and f found clusters cover."""
        clusters, n_true = [*self.truth, *self.found], len(self.truth)
        sizes = sizes_of(clusters)
        users, kinds = Sets.of(sparse.vstack(list(self.dims.values())).T.tocsr())

        def differing_cells(kind: int) -> int:
            positions = users.indices[users.indptr[kind] : users.indptr[kind + 1]]
            is_true = positions < n_true
            if is_true.all() or not is_true.any():
                return int(sizes[positions].sum())
            balance = np.zeros(self.n_rows, np.int64)
            for position in positions.tolist():
                add_to_rows(balance, clusters[position], 1 if position < n_true else -1)
            return int(np.abs(balance).sum())

        n_alike = np.bincount(kinds)
        difference = int(n_alike @ run_each(differing_cells, range(len(n_alike))))
        return difference, (int(n_alike @ (users @ sizes)) + difference) // 2


def _dims(clustering: Clustering, n_columns: int) -> sparse.csr_array:
    listed = [cluster.dims for cluster in clustering if cluster.dims is not None]
    if len(listed) < len(clustering):
        raise ValueError(
            "This measure compares sets of columns, and an oriented cluster has none. "
            "Compare rows alone, with `subspace_f1` or `extended_bcubed`."
        )
    if not clustering.n_columns:
        listed = [np.arange(n_columns)] * len(clustering)
    return incidence(listed, n_columns)
