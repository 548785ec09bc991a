"""What each column is like by itself: its usual range, its number of values, its copies."""

from typing import Any, NamedTuple

import numpy as np

from ..core.jit import Array
from ..core.table import Table

_SAMPLE_ROWS = 1024
_FENCE_IN_SPANS = 2


def n_far(n_values: Any) -> Any:
    """How many values at each end may be far: one in a hundred, and one from twenty on."""
    return np.maximum(n_values // 100, n_values >= 20)


def usual_ends(values: Array, low: Any, high: Any, n_spans: float) -> tuple[Array, Array]:
    """The ends `low` and `high` of each line of values, less far outliers.

    An end that lies over `n_spans` spans beyond the middle 98% gives way to the last value that
    does not.
    """
    ranks = [n_far(values.shape[-1]), -1 - n_far(values.shape[-1])]
    first, last = np.partition(values, ranks)[..., ranks].astype(np.float64).T
    margin = np.where(last > first, n_spans * (last - first), np.inf)
    floor, ceiling = first - margin, last + margin
    least = values.min(axis=-1, where=values >= floor[..., None], initial=np.inf)
    greatest = values.max(axis=-1, where=values <= ceiling[..., None], initial=-np.inf)
    return np.where(low < floor, least, low), np.where(high > ceiling, greatest, high)


class Margins(NamedTuple):
    low: Array  # the ends, less far outliers
    high: Array
    n_values: Array  # distinct ones, in a sample
    originals: Array  # the first column that is equal to it

    @classmethod
    def of(cls, table: Table) -> "Margins":
        size = min(table.n_rows, _SAMPLE_ROWS)
        sample = table.take(np.random.default_rng(0).choice(table.n_rows, size, replace=False)).T
        first_seen: dict[bytes, int] = {}
        originals = np.arange(table.n_columns)
        for dim, values in enumerate(sample):
            first = first_seen.setdefault(values.tobytes(), dim)
            if first != dim and np.array_equal(table.values[:, first], table.values[:, dim]):
                originals[dim] = first
        ordered = np.sort(sample.copy(), axis=1)
        n_values = 1 + np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1)
        return cls(
            *usual_ends(ordered, table.low, table.high, _FENCE_IN_SPANS), n_values, originals
        )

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
