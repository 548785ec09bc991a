"""Column weights, and the columns that deserve none however tight a cluster is in them."""

import numpy as np

from ...core.jit import Array
from ...core.table import Table

_FLOATS = np.finfo(float)


def weights_from(spreads: Array, scale: Array | float, is_eligible: Array) -> Array:
    """Lines that sum to 1, and fall by a factor e for each `scale` of spread."""
    excess = np.where(is_eligible, spreads, np.inf)
    excess -= excess.min(axis=1, keepdims=True)
    with np.errstate(over="ignore"):  # a tiny scale leaves all weight to the tightest column
        weights = np.exp(-excess / np.clip(scale, _FLOATS.tiny, _FLOATS.max))
    return weights / weights.sum(axis=1, keepdims=True)


def mostly_background(table: Table, rows: Array) -> Array:
    """A mask of the columns in which most of these rows hold the background value."""
    background, counts = table.background, np.zeros(table.n_columns)
    dims = np.flatnonzero(~np.isnan(background))
    if table.is_sparse:
        cells = table.stored[rows]
        matches = np.bincount(cells.indices, cells.data == background[cells.indices], len(counts))
        n_zeros = len(rows) - np.bincount(cells.indices, minlength=len(counts))
        counts = np.where(background == 0, n_zeros, matches)
    elif len(dims):
        counts[dims] = (table.values[np.ix_(rows, dims)] == background[dims]).sum(axis=0)
    return 2 * counts > len(rows)
