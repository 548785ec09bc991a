"""What chance would put in a box, and the width at which boxes hold the most beyond that.

Samples are shaped (column, row), and NaN is near nothing.
"""

from typing import NamedTuple

import numpy as np

from ..core.jit import Array, kernel, read_only
from ..core.progress import checkpoint
from ..core.table import Table
from ..core.threads import run_each
from .lattice import count_common

PILOT_ROWS = 1024
USUAL_WIDTH = 0.06  # as a share of a range, for when there is nothing to go by
_PILOT_PIVOTS = 48
_FENCE_IN_SPANS = 2
_MIN_ROWS_TO_TRIM = 20
_PILOT_DIMS = 12
_MIN_SURPRISE = 1.5  # times that of shuffled columns
_WIDTH_MARGIN = 1.2  # the least likely boxes clip a cluster's tails


class Margins(NamedTuple):
    """What each column is like by itself."""

    low: Array  # the ends, less far outliers
    high: Array
    n_values: Array  # distinct ones, in a sample
    originals: Array  # the first column that is equal to it

    @classmethod
    def of(cls, table: Table) -> "Margins":
        size = min(table.n_rows, PILOT_ROWS)
        sample = table.take(np.random.default_rng(0).choice(table.n_rows, size, replace=False)).T
        first_seen: dict[bytes, int] = {}
        originals = np.arange(table.n_columns)
        for dim, values in enumerate(sample):
            first = first_seen.setdefault(values.tobytes(), dim)
            if first != dim and np.array_equal(table.values[:, first], table.values[:, dim]):
                originals[dim] = first
        ordered = np.sort(sample.copy(), axis=1)
        n_values = 1 + np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1)
        return cls(*_usual_ends(table, ordered), n_values, originals)

    @property
    def ranges(self) -> Array:
        return self.high - self.low

    @property
    def is_copy(self) -> Array:
        return self.originals != np.arange(len(self.originals))

    def covered(self, centre: Array, reach: Array | float) -> Array:
        """The length of each side of a box, within its column's ends."""
        return np.maximum(
            np.minimum(centre + reach, self.high) - np.maximum(centre - reach, self.low), 0
        )

    def chances(self, centre: Array, reach: Array | float) -> Array:
        """The share of evenly spread values that each side of a box would hold."""
        shares = self.covered(centre, reach) / np.where(self.ranges > 0, self.ranges, 1)
        return np.maximum(shares, 1 / self.n_values)


def _usual_ends(table: Table, ordered: Array) -> tuple[Array, Array]:
    """An end that lies far beyond the middle 98% gives way to the last value that does not."""
    n_trimmed = max(ordered.shape[1] // 100, int(ordered.shape[1] >= _MIN_ROWS_TO_TRIM))
    first, last = ordered[:, n_trimmed], ordered[:, -1 - n_trimmed]
    margin = np.where(last > first, _FENCE_IN_SPANS * (last - first), np.inf)
    floor, ceiling = first - margin, last + margin
    low = ordered.min(axis=1, where=ordered >= floor[:, None], initial=np.inf)
    high = ordered.max(axis=1, where=ordered <= ceiling[:, None], initial=-np.inf)
    return np.where(table.low < floor, low, table.low), np.where(
        table.high > ceiling, high, table.high
    )


def clearly_above(chance: Array | float) -> Array:
    """A share of rows that is well above this one, and below 1."""
    return np.clip(np.minimum(2 * chance, np.sqrt(chance)), 1e-300, 0.9)


def fair_trade_off(coverage: float) -> float:
    """DOC's beta for sides that cover this share of a column."""
    return max(0.25, float(clearly_above(coverage)))


def telling_width(columns: Array, widths: Array) -> float:
    """The half-width at which boxes around the first rows are the least likely by chance.

    It is 0 if no columns go together: if shuffling each would give boxes about as unlikely.
    """

    def surprise(width: float, sample: Array = columns) -> float:
        checkpoint()
        pivots, n_rows = sample[:, :_PILOT_PIVOTS].T, sample.shape[1]
        return sum(_surprise(near_words(sample, pivot, width), n_rows) for pivot in pivots)

    surprises = np.array(run_each(surprise, list(widths)))
    width, shuffled = widths[surprises.argmax()], np.random.default_rng(0).permuted(columns, axis=1)
    is_telling = surprises.max() > _MIN_SURPRISE * surprise(width, shuffled)
    return _WIDTH_MARGIN * width if is_telling else 0


@kernel
def _surprise(words: Array, n_rows: int) -> float:
    """The greatest log-likelihood ratio, against independent columns, as a box gains columns."""
    sizes = np.empty(len(words))
    for dim in range(len(words)):
        sizes[dim] = count_common(words[dim], words[dim]) - 1  # the pivot is no evidence
    inside = ~np.zeros(words.shape[1], np.uint64)
    expected, greatest = n_rows - 1.0, 0.0
    for _ in range(_PILOT_DIMS):
        best, most, support = -1, -1.0, 0
        for dim in range(len(words)):
            size = count_common(inside, words[dim]) - 1
            if sizes[dim] > 0 and size > 0:
                chance = expected * sizes[dim] / (n_rows - 1)
                ratio = size * np.log(max(size / chance, 1)) - max(size - chance, 0)
                if ratio + 1e-6 * size > most:
                    best, most, support = dim, ratio + 1e-6 * size, size
        if best < 0:
            break
        expected *= sizes[best] / (n_rows - 1)
        sizes[best], greatest = 0, max(greatest, most - 1e-6 * support)
        for word in range(len(inside)):
            inside[word] &= words[best, word]
    return greatest


def near_words(columns: Array, centre: Array, width: float) -> Array:
    """For each column, the bitset of the rows within `width` of `centre`."""
    return _near_words(read_only(columns), np.array(centre), width)


@kernel
def _near_words(columns: Array, centre: Array, width: float) -> Array:
    words = np.empty((len(columns), (columns.shape[1] + 63) // 64), np.uint64)
    for dim in range(len(columns)):
        middle = centre[dim]
        for word in range(words.shape[1]):
            values, bits = columns[dim, 64 * word : 64 * word + 64], np.uint64(0)
            for position in range(len(values)):
                bits |= np.uint64(abs(values[position] - middle) <= width) << np.uint64(position)
            words[dim, word] = bits
    return words
