"""Dropping the columns that another column stands for."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.estimator import BudgetError
from ..core.jit import Array
from ..core.parameters import choice, fitted, integer
from ..core.progress import checkpoint, report
from ..core.table import Table
from ._selector import Selector, unit_columns

_NEAR_COPY = 0.9  # the least absolute correlation
_MAX_COLUMNS = 100_000
_MAX_LINKS = 50_000_000
_BLOCK_CELLS = 2_000_000
_BLOCK_PRODUCTS = 2_000_000_000


class FeatureSimilarity(Selector):
    """Keeps one column from each group of columns that are nearly linear functions of each other.

    Mitra, Murthy, Pal, "Unsupervised Feature Selection Using Feature Similarity", TPAMI 24(3),
    2002.

    The column whose k-th nearest column is nearest stays, and those k go. That first distance is
    the tolerance: later rounds lower k until a group fits within it, and stop when k is 0. This
    removes redundancy, not noise: independent columns are the last to go.

    The paper's dissimilarity, "compression", is the smaller eigenvalue of two columns' covariance
    matrix, by which a column in small units is close to all others. So the default is its value on
    standardised columns, "correlation": 1 - |ρ|. "regression" is the error in predicting the
    dropped column from the kept one. With no `n_neighbors`, which the paper requires, k has no
    limit and the tolerance is |ρ| ≥ 0.9. Ties go to the earlier column.

    Attributes
    ----------
    representatives_ : for each dropped column that varies, the name of the one that stands for it.
    """

    n_neighbors: int | None = integer(
        default=None,
        at_least=1,
        symbol="k",
        help="How many columns the first round drops; None drops only near copies.",
    )
    dissimilarity: str = choice(
        *("correlation", "compression", "regression"),
        default="correlation",
        help="How unlike two columns are. The last two depend on the columns' units.",
    )

    representatives_: pd.Series = fitted()

    def _select(self, table: Table, varying: Array) -> Array:
        size = self.n_neighbors or len(varying) - 1
        if size >= len(varying):
            raise ValueError(
                f"n_neighbors={size} needs more columns that vary than the {len(varying)} here."
            )
        if len(varying) > _MAX_COLUMNS:
            raise BudgetError(
                f"Comparing all pairs takes up to {_MAX_COLUMNS:,} columns, and the table has "
                f"{len(varying):,}. Keep those that vary most first."
            )
        columns = _Columns(table, varying, self.dissimilarity)
        tolerance = None if self.n_neighbors is None else columns.least_radius(size)
        owners = _owners(columns.links(tolerance), size)
        is_kept = owners == np.arange(len(owners))
        names = table.column_names[varying]
        self.representatives_ = pd.Series(names[owners].to_flat_index(), names)[~is_kept]
        return varying[is_kept]


class _Links(NamedTuple):
    """The columns within the tolerance of one column, nearest first."""

    dims: Array
    dissimilarities: Array


class _Columns:
    """Compares columns a block at a time, so that memory does not grow with their square."""

    def __init__(self, table: Table, dims: Array, measure: str) -> None:
        self.units = unit_columns(table, slice(None), dims)
        self.units -= self.units.mean(axis=1, keepdims=True)
        lengths = np.sqrt(np.einsum("ij,ij->i", self.units, self.units))
        self.units /= lengths[:, None]
        ranges = (table.high - table.low)[dims]
        self.variances = (lengths * (ranges / ranges.max())) ** 2  # up to a common factor
        self.measure = measure

    def _blocks(self, stage: str) -> Iterator[tuple[Array, Array]]:
        """|ρ| and the dissimilarities from some columns to all. None is close to itself."""
        count = len(self.units)
        step = max(1, min(_BLOCK_CELLS // count, _BLOCK_PRODUCTS // self.units.size))
        for start in range(0, count, step):
            report(stage, start / count)
            block = slice(start, start + step)
            # Rounded, so that exact copies tie at 1.
            alike = np.minimum(np.abs(self.units[block] @ self.units.T).round(12), 1)
            unlike = self._dissimilarities(alike, self.variances[block, None], self.variances)
            np.fill_diagonal(alike[:, start:], 0)
            np.fill_diagonal(unlike[:, start:], np.inf)
            yield alike, unlike

    def _dissimilarities(self, alike: Array, own: Array, other: Array) -> Array:
        if self.measure == "correlation":
            return 1 - alike
        if self.measure == "regression":
            return other * (1 - alike**2)
        # The determinant over the larger eigenvalue, which subtracts no nearly equal numbers.
        product = own * other
        larger = (own + other + np.sqrt((own - other) ** 2 + 4 * product * alike**2)) / 2
        return product * (1 - alike**2) / np.maximum(larger, 1e-300)

    def least_radius(self, size: int) -> float:
        blocks = self._blocks("finding the tolerance")
        return min(np.partition(unlike, size - 1)[:, size - 1].min() for _, unlike in blocks)

    def links(self, tolerance: float | None) -> list[_Links]:
        links, n_links = [], 0
        for alike, unlike in self._blocks("comparing columns"):
            is_near = alike >= _NEAR_COPY if tolerance is None else unlike <= tolerance
            n_links += int(np.count_nonzero(is_near))
            if n_links > _MAX_LINKS:
                raise BudgetError(
                    f"More than {_MAX_LINKS:,} pairs of columns are within the tolerance. "
                    "Use a lower n_neighbors, or fewer columns."
                )
            for line, dims in zip(unlike, map(np.flatnonzero, is_near), strict=True):
                nearest = dims[np.argsort(line[dims], kind="stable")]
                links.append(_Links(nearest, line[nearest]))
        return links


def _owners(links: list[_Links], size: int) -> Array:
    """For each column, the kept one that stands for it.

    Each round takes the largest group that is left, and of those the tightest. Groups only get
    worse, so one is looked at again only when it comes first.
    """
    owners, is_left = np.arange(len(links)), np.ones(len(links), bool)
    queue = [(-size, 0.0, dim) for dim in range(len(links))]
    while queue:
        checkpoint()
        dim = queue[0][2]
        places = np.flatnonzero(is_left[links[dim].dims])[:size]
        if not (is_left[dim] and len(places)):
            heapq.heappop(queue)
        elif (entry := (-len(places), links[dim].dissimilarities[places[-1]], dim)) > queue[0]:
            heapq.heapreplace(queue, entry)
        else:
            group = links[dim].dims[places]
            is_left[group], owners[group] = False, dim
    while not is_left[owners].all():  # a kept column can be dropped in a later round
        owners = owners[owners]
    return owners
