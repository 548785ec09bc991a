"""DiSH's automatic parameters, from the values of each column alone."""

from typing import Any

import numpy as np

from ...core.jit import Array
from ...core.table import Table
from ...engines import preferences as preferred
from ...engines.radius import least_length, probe_rows

_MAX_PROBED_COLUMNS = 50
_TOLERANCES = np.geomspace(0.001, 0.08, 36)  # as shares of a column's range


def _probed_columns(model: Any, table: Table) -> list[Array]:
    """A sample's sorted values, in up to 50 columns that vary."""
    points = table.points[probe_rows(table, 1000)]
    counts = preferred.is_foreground(table, points, model.ignore_background)
    dims = np.flatnonzero(counts.any(axis=0) & (np.ptp(points, axis=0) > 0))
    step = 1 + len(dims) // (_MAX_PROBED_COLUMNS + 1)
    return [np.sort(points[counts[:, dim], dim]) for dim in dims[::step]]


def _without_far_values(values: Array) -> Array:
    """A few wild ones would set the column's range."""
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    is_near = (values >= 2 * low - high) & (values <= 2 * high - low)
    return values[is_near] if high > low else values


def _unrounded(values: Array) -> Array:
    """Sorted values with their ties spread over the usual gap, lest rounding pass for a peak."""
    distinct, first, counts = np.unique(values, return_index=True, return_counts=True)
    shares = (np.arange(len(values)) - first.repeat(counts)) / counts.repeat(counts)
    return np.sort(values + np.median(np.diff(distinct)) * shares)


def auto_eps(model: Any, table: Table) -> float:
    """Just past the least tolerance at which close pairs stand out most from chance."""
    columns = [_without_far_values(values) for values in _probed_columns(model, table)]
    columns = [_unrounded(values) for values in columns if np.ptp(values)]
    if not columns:
        return least_length(table)
    tolerances = np.median([np.ptp(values) for values in columns]) * _TOLERANCES * (1 + 1e-7)
    doubled = np.stack([tolerances, 2 * tolerances])
    surplus = np.zeros(doubled.shape)
    for values in columns:
        ends = np.searchsorted(values, values + doubled[..., None])
        n_pairs = len(values) * (len(values) - 1) / 2
        if_even = n_pairs * (1 - np.maximum(1 - doubled / np.ptp(values), 0) ** 2)
        surplus += (ends - np.arange(1, len(values) + 1)).sum(axis=2) - if_even
    # A broad hump adds as much to a second stretch of distances as to the first; a peak does not.
    scores = (2 * surplus[0] - surplus[1]) / np.sqrt(tolerances)
    return 1.1 * tolerances[np.argmax(scores >= scores.max() - 0.07 * abs(scores.max()))]


def auto_min_samples(model: Any, table: Table) -> int:
    """Clear of what a full neighbourhood and an ordinary one in another column share by chance."""
    shares = [
        (
            np.searchsorted(values, values + model.eps_)
            - np.searchsorted(values, values - model.eps_)
        )
        / min(table.n_rows, 1000)
        for values in _probed_columns(model, table)
    ]
    pooled = np.concatenate(shares) if shares else np.zeros(1)
    by_chance = table.n_rows * np.quantile(pooled, [0.25, 0.95]).prod()
    clear = 1.5 * by_chance + np.sqrt(2 * np.log(2 * table.n_columns) * by_chance)
    return max(2, round(min(max(clear, 0.7 * np.sqrt(table.n_rows)), table.n_rows / 18)))
