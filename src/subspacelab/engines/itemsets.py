"""The best set of columns around a pivot, mined as a frequent itemset. See `pivots` for terms."""

import numpy as np

from ..core.jit import Array, halted, kernel
from .lattice import count_common
from .pivots import MARGIN


@kernel
def best_itemset(
    halt: Array, words: Array, n_rows: int, min_size: int, gain: float, floor: float, budget: int
) -> tuple[Array, bool]:
    """The rows of the best box with a quality above `floor`, if any, by branch and bound.

    The flag says whether the search was whole. Past `budget` intersections, it ends the next time
    that it has to turn back.
    """
    n_levels = min(len(words), n_rows) + 2  # each level has more columns and fewer rows
    rows = np.empty((n_levels, words.shape[1]), np.uint64)
    items = np.empty((n_levels, len(words), 2), np.int32)  # open columns, with their supports
    n_open, n_taken = np.zeros(n_levels, np.int64), np.zeros(n_levels, np.int64)
    winners, to_beat = np.zeros(words.shape[1], np.uint64), floor + MARGIN
    for dim in range(len(words)):
        support = count_common(words[dim], words[dim])
        items[0, n_open[0], 0], items[0, n_open[0], 1] = dim, support
        n_open[0] += support >= min_size
    level, spent = 0, 0
    while level >= 0 and not halted(halt):
        dim, support = _pop_largest(items[level], n_open[level])
        if not support or np.log(support) + gain * (n_taken[level] + n_open[level]) <= to_beat:
            level -= 1
            if spent > budget:
                return winners, False
            continue
        n_open[level] -= 1
        below = rows[level + 1]
        for word in range(len(below)):
            below[word] = words[dim, word] & rows[level, word] if level else words[dim, word]
        spent += n_open[level]
        n_open[level + 1], n_free = _narrow(
            words, below, support, min_size, items[level, : n_open[level]], items[level + 1]
        )
        level += 1
        n_taken[level] = n_taken[level - 1] + 1 + n_free
        if np.log(support) + gain * n_taken[level] > to_beat:
            to_beat, winners = np.log(support) + gain * n_taken[level] + MARGIN, below.copy()
    return winners, True


@kernel
def _pop_largest(items: Array, count: int) -> tuple[int, int]:
    """Take the best-supported of the first `count` items out, and put the last in its place."""
    if not count:
        return 0, 0
    best = 0
    for slot in range(count):
        best = slot if items[slot, 1] > items[best, 1] else best
    dim, support = items[best, 0], items[best, 1]
    items[best, 0], items[best, 1] = items[count - 1, 0], items[count - 1, 1]
    return dim, support


@kernel
def _narrow(
    words: Array, rows: Array, support: int, min_size: int, items: Array, out: Array
) -> tuple[int, int]:
    """List the items that stay frequent among `rows`. Count apart those that cost no row."""
    n_open = n_free = 0
    for slot in range(len(items)):
        size = count_common(rows, words[items[slot, 0]])
        out[n_open, 0], out[n_open, 1] = items[slot, 0], size
        n_open += min_size <= size < support
        n_free += size == support
    return n_open, n_free
