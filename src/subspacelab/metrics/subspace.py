"""Measures that match clusters by their rows and columns. Noise is not a cluster in any of them.

A cluster covers the cells `rows` x `dims`. A label array stands for clusters in all columns. Two
empty clusterings agree perfectly, and one empty clustering gets the worst score.
"""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from ..core.clustering import Clustering
from ..core.jit import Array
from ..core.threads import run_each
from ._inputs import check_choice, clusterings, harmonic_mean
from ._members import add_to_rows, incidence, shared_rows, sizes_of

F1Form = Literal["recall", "precision", "merge"]
MatchOn = Literal["both", "rows", "columns", "cells"]

_MAX_DENSE_PAIRS = 25_000_000


class Shared:
    """How much each true cluster shares with each found one, and how large each is."""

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

    def mean_best(self, scores: Array, over: Literal["true", "found"]) -> float:
        """The mean, over one side's clusters, of each one's best score."""
        if 0 in self.shape:
            return float(self.shape == (0, 0))
        best = np.zeros(self.shape[over == "found"])
        np.maximum.at(best, self.found if over == "found" else self.true, scores)
        return float(best.mean())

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


class Comparison:
    """Two clusterings of one table. What they share is counted once, for all the measures."""

    def __init__(self, truth: Any, found: Any) -> None:
        self.truth, self.found = clusterings(truth, found)
        self.n_columns = max(self.truth.n_columns, self.found.n_columns, 1)

    @cached_property
    def rows(self) -> Shared:
        counts = shared_rows(self.truth, self.found, self.truth.n_rows)
        return Shared(counts, sizes_of(self.truth), sizes_of(self.found))

    @cached_property
    def _dims(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        widths = self.truth.n_columns, self.found.n_columns
        if all(widths) and widths[0] != widths[1]:
            raise ValueError(f"truth has {widths[0]} columns, and found has {widths[1]}.")
        return self._dims_of(self.truth), self._dims_of(self.found)

    def _dims_of(self, clustering: Clustering) -> sparse.csr_array:
        listed = [cluster.dims for cluster in clustering if cluster.dims is not None]
        if len(listed) < len(clustering):
            raise ValueError(
                "This measure compares sets of columns, and an oriented cluster has none. "
                "Compare rows alone, with `subspace_f1` or `extended_bcubed`."
            )
        if not clustering.n_columns:
            listed = [np.arange(self.n_columns)] * len(clustering)
        return incidence(listed, self.n_columns)

    @cached_property
    def columns(self) -> Shared:
        """For distinct subspaces, of which there may be far fewer than clusters."""
        true, found = (
            dims[first] for dims, (first, _) in zip(self._dims, self._subspaces, strict=True)
        )
        return Shared((true @ found.T).tocoo(), true.sum(axis=1), found.sum(axis=1))

    @cached_property
    def _subspaces(self) -> list[tuple[Array, Array]]:
        return [_distinct_rows(dims) for dims in self._dims]

    def shared_columns(self, true: Array, found: Array) -> Array:
        """The number of columns in common, for each of the listed pairs of clusters."""
        columns = self.columns
        if not len(true):
            return np.zeros(0, np.int64)
        table = sparse.csr_array((columns.counts, (columns.true, columns.found)), columns.shape)
        return table[self._subspaces[0][1][true], self._subspaces[1][1][found]]

    @cached_property
    def cells(self) -> Shared:
        rows, (true_dims, found_dims) = self.rows, self._dims
        counts = rows.counts * self.shared_columns(rows.true, rows.found)
        return Shared(
            sparse.coo_array((counts, (rows.true, rows.found)), rows.shape),
            rows.true_sizes * true_dims.sum(axis=1),
            rows.found_sizes * found_dims.sum(axis=1),
        )

    def e4sc(self) -> float:
        cells = self.cells
        return harmonic_mean(
            cells.mean_best(cells.dice, "true"), cells.mean_best(cells.dice, "found")
        )

    def consensus(self) -> float:
        cells = self.cells
        return cells.best_matching(cells.jaccard) / max(cells.shape) if max(cells.shape) else 1.0


def _distinct_rows(matrix: sparse.csr_array) -> tuple[Array, Array]:
    """The first of each kind of row in a matrix of ones, and each row's kind."""
    keys = [positions.tobytes() for positions in np.split(matrix.indices, matrix.indptr[1:])[:-1]]
    kinds = pd.factorize(np.array(keys, dtype=object))[0]
    return np.unique(kinds, return_index=True)[1], kinds


def e4sc(truth: Any, found: Any) -> float:
    """E4SC (Günnemann et al. 2011): how well each side's clusters are matched, cell for cell.

    Symmetric, from 0 to 1; every cluster weighs the same, and exact duplicates cost nothing.
    """
    return Comparison(truth, found).e4sc()


def consensus(truth: Any, found: Any) -> float:
    """The consensus score (Hochreiter et al. 2010): Jaccard on cells, matched one to one.

    Symmetric, from 0 to 1; duplicates and missed clusters both lower it.
    """
    return Comparison(truth, found).consensus()
