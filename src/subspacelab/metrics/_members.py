"""Work on clusters' rows that leaves bitsets packed, since thousands would not fit unpacked."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import sparse

from ..core import bitsets
from ..core.bitsets import PackedRows
from ..core.cluster import Cluster
from ..core.jit import Array, halted, kernel, lowest_bit, popcount, read_only
from ..core.threads import run_chunks

# Visiting one membership in a sparse product costs about as much as this many words of a bitset.
_WORDS_PER_MEMBERSHIP = 20
# Below this much work, loading a compiled kernel would take longer than the job.
_SMALL_JOB = 5_000_000


def sizes_of(clusters: Sequence[Cluster]) -> Array:
    return np.array([cluster.size for cluster in clusters], dtype=np.int64)


def rows_of(cluster: Cluster) -> Array:
    """`cluster.rows`, without keeping them."""
    members = cluster.members
    return bitsets.unpack(members.words) if isinstance(members, PackedRows) else members


def incidence(members: Sequence[Array], n_items: int) -> sparse.csr_array:
    """A matrix with one row of ones for each list of positions."""
    starts = np.cumsum([0, *map(len, members)])
    positions = np.concatenate([np.empty(0, np.intp), *members])
    ones = np.ones(len(positions), np.int64)
    return sparse.csr_array((ones, positions, starts), shape=(len(members), n_items))


def shared_rows(
    first: Sequence[Cluster], second: Sequence[Cluster], n_rows: int
) -> sparse.coo_array:
    """How many rows each cluster of `first` has in common with each of `second`."""
    n_first, n_second = (float(sizes_of(side).sum()) for side in (first, second))
    by_lists = _WORDS_PER_MEMBERSHIP * (n_first + n_second) + n_first * n_second / max(n_rows, 1)
    by_words = (len(first) + 10) * (len(second) + 10) * bitsets.n_words(n_rows)
    if by_lists <= max(by_words, _SMALL_JOB):
        left, right = (incidence([*map(rows_of, side)], n_rows) for side in (first, second))
        return (left @ right.T).sorted_indices().tocoo()
    if len(first) < len(second):
        return shared_rows(second, first, n_rows).T
    held = _words(second, n_rows)

    def of_clusters(start: int, stop: int, halt: Array) -> Array:
        return _count_shared(halt, _words(first[start:stop], n_rows), held)

    return sparse.coo_array(np.concatenate(run_chunks(of_clusters, len(first))))


def union(clusters: Sequence[Cluster], n_rows: int) -> Cluster:
    """The rows that are in any of the clusters."""
    if len(clusters) == 1:
        return clusters[0]
    if sizes_of(clusters).sum() < bitsets.n_words(n_rows) * len(clusters):
        return Cluster(np.concatenate([*map(rows_of, clusters)]))
    words = reduce(np.bitwise_or, (_words([cluster], n_rows)[0] for cluster in clusters))
    return Cluster(PackedRows(words, int(bitsets.count(words))))


def _words(clusters: Sequence[Cluster], n_rows: int) -> Array:
    words = np.empty((len(clusters), bitsets.n_words(n_rows)), np.uint64)
    for position, cluster in enumerate(clusters):
        if isinstance(cluster.members, PackedRows):
            words[position] = cluster.members.words
        else:
            mask = np.zeros(n_rows, bool)
            mask[cluster.members] = True
            words[position] = bitsets.pack(mask)
    return words


@kernel
def _count_shared(halt: Array, first: Array, second: Array) -> Array:
    counts = np.zeros((len(first), len(second)), np.int64)
    for j in range(len(second)):
        if halted(halt):
            break
        for i in range(len(first)):
            total = 0
            for word in range(first.shape[1]):
                total += popcount(first[i, word] & second[j, word])
            counts[i, j] = total
    return counts


def add_to_rows(totals: Array, cluster: Cluster, value: int) -> None:
    """`totals[cluster.rows] += value`, for int64 totals."""
    if isinstance(cluster.members, PackedRows):
        _add_to_bits(totals, read_only(cluster.members.words), value)
    else:
        totals[cluster.members] += value


@kernel
def _add_to_bits(totals: Array, words: Array, value: int) -> None:
    for position in range(len(words)):
        word = words[position]
        while word:
            totals[64 * position + lowest_bit(word)] += value
            word &= word - np.uint64(1)
