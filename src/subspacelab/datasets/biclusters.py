"""Biclusters of the six classic patterns, hidden in a random matrix."""

from itertools import pairwise
from typing import Any, Literal, get_args

import numpy as np

from ..core.cluster import Cluster
from ..core.clustering import Clustering
from ..core.common_parameters import make_rng
from ..core.dataset import Dataset
from ..core.jit import Array
from ..core.parameters import check_choice
from ..core.rules import ColumnOrder
from ._planting import check_lengths, check_shares, planted

Pattern = Literal["constant", "row", "column", "additive", "multiplicative", "order"]

_BACKGROUND_DEVIATION = 100 / np.sqrt(12)


def make_biclusters(
    n_rows: int = 300,
    n_columns: int = 40,
    n_clusters: int = 3,
    shape: tuple[int, int] = (40, 8),
    *,
    pattern: Pattern = "additive",
    noise: float = 0.0,
    overlap: float = 0.0,
    missing: float = 0.0,
    random_state: Any = None,
) -> Dataset:
    """Biclusters of `shape` (rows, columns), scattered in a matrix that is uniform on 0-100.

    Patterns stay within the background's range, so that magnitude does not give them away.

    Parameters
    ----------
    pattern : "constant"; constant along each "row" or each "column"; a row effect plus
        ("additive") or times ("multiplicative") a column effect; or one "order" of the columns
        along which every row rises, which the true cluster's `definition` holds.
    noise : the deviation of the Gaussian error in planted cells, relative to the background's
        deviation of 28.9.
    overlap : the share of its rows and of its columns that each bicluster has in common with the
        next. Shared cells fit both patterns. At 0 no row is shared, and no column either if the
        matrix is wide enough.
    missing : the chance that any cell is NaN.
    """
    rng = make_rng(random_state)
    check_choice("pattern", pattern, get_args(Pattern))
    check_shares(overlap=overlap, missing=missing)
    check_lengths(noise=noise)
    # The biclusters are windows that slide over a line of rows and a line of columns.
    height, width = shape
    tops = _window_starts(n_clusters, height, overlap)
    lefts = _window_starts(n_clusters, width, overlap)
    rows = _draw_positions(rng, n_rows, tops[-1] + height, "rows")
    if overlap or n_clusters * width <= n_columns:
        dims = _draw_positions(rng, n_columns, lefts[-1] + width, "columns")
    else:
        dims = np.concatenate([_draw_positions(rng, n_columns, width, "columns") for _ in lefts])
    effects = rng.random(len(dims))
    if pattern == "constant" and overlap:
        effects[:] = effects[0]

    values = rng.uniform(0, 100, (n_rows, n_columns))
    for top, bottom in pairwise(np.union1d(tops, tops + height)):
        covering = lefts[(tops <= top) & (top < tops + height)]
        span = slice(covering[0], covering[-1] + width)
        block = _block(rng, pattern, bottom - top, effects[span])
        errors = rng.normal(0, noise * _BACKGROUND_DEVIATION, block.shape)
        values[rows[top:bottom, None], dims[span]] = block + errors
    if missing:
        values[rng.random(values.shape) < missing] = np.nan

    clusters = []
    for top, left in zip(tops, lefts, strict=True):
        rising = dims[left + np.argsort(effects[left : left + width])]
        definition = ColumnOrder(rising) if pattern == "order" else None
        clusters.append(Cluster(rows[top : top + height], rising, definition=definition))
    return planted(values, Clustering(clusters, n_rows, n_columns))


def _window_starts(n_clusters: int, length: int, overlap: float) -> Array:
    if n_clusters < 1 or length < 1:
        raise ValueError("n_clusters and both sides of shape must be at least 1.")
    return np.arange(n_clusters) * max(1, length - round(overlap * length))


def _draw_positions(rng: np.random.Generator, n_offered: int, n_needed: int, what: str) -> Array:
    if n_needed > n_offered:
        raise ValueError(
            f"These biclusters need {n_needed} {what}, and there are {n_offered}. "
            "Ask for fewer, or for a smaller shape."
        )
    return rng.permutation(n_offered)[:n_needed]


def _block(rng: np.random.Generator, pattern: Pattern, height: int, by_column: Array) -> Array:
    """A pattern on 0-100, from column effects on 0-1."""
    by_row, size = rng.random((height, 1)), (height, len(by_column))
    match pattern:
        case "constant":
            return np.full(size, 100 * by_column[0])
        case "row":
            return np.broadcast_to(100 * by_row, size)
        case "column":
            return np.broadcast_to(100 * by_column, size)
        case "additive":
            return 50 * (by_row + by_column)
        case "multiplicative":
            return (1 + 9 * by_row) * (1 + 9 * by_column)
        case "order":
            return np.sort(rng.uniform(0, 100, size))[:, by_column.argsort().argsort()]
