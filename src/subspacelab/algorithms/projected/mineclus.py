"""MineClus."""

import math
from itertools import combinations

import numpy as np

from ...core import bitsets
from ...core.estimator import BudgetError, Found
from ...core.jit import Array
from ...core.parameters import fitted, integer
from ...core.table import Table
from ...engines.itemsets import best_itemset
from ...engines.pivots import Pool
from ...engines.windows import Window
from ._box_model import BoxModel, PivotSearch


class MineClus(BoxModel):
    """Finds DOC's boxes, with each pivot's best columns mined exactly as a frequent itemset.

    Yiu, Mamoulis, "Frequent-Pattern Based Iterative Projected Clustering", ICDM 2003. Columns
    should be on comparable scales. `DOC` describes a box's quality and the rounds. The branch and
    bound runs on bitsets, not on a frequent-pattern tree, and finds the same optimum. Its worst
    case is exponential, so a pivot has `max_steps`; `is_exact_` says whether that always sufficed.

    The paper's last phase is followed in outline only. Each box is recentred as in DOC, and absorbs
    nearby rows by growing to where they thin out. Weak boxes are dropped by DOC's test against
    chance, since a sharp fall in quality also marks a true cluster with fewer columns. Boxes that
    meet in at least half of the columns of each are merged down to `n_clusters`, best first; after
    that the weakest are dropped.

    `as_published` gives the bare iterative phase: all rows are searched, boxes stay on their
    pivots, the first `n_clusters` are kept, and a pivot past `max_steps` is an error.
    """

    max_steps: int = integer(
        default=20_000,
        at_least=1,
        at_most=10**12,
        span=(1000, 10_000_000),
        log=True,
        tunable=False,
        help="Sets of columns counted for one pivot, after which its best so far is taken.",
    )

    is_exact_: bool = fitted()

    def _find(self, table: Table) -> Found:
        self.is_exact_ = True
        return self._found(table)

    def _pivot_search(self, pool: Pool, rng: np.random.Generator) -> PivotSearch:
        def search(halt: Array, _pivot: int, words: Array, floor: float) -> tuple[float, Array]:
            rows, is_whole = best_itemset(
                halt, words, pool.n_rows, pool.min_size, pool.gain, floor, int(self.max_steps)
            )
            if not is_whole:
                if self.as_published:
                    raise BudgetError(f"A pivot's search passed max_steps={self.max_steps:,}.")
                self.is_exact_ = False
            if not rows.any():
                return floor, np.zeros(len(words), bool)
            dims = (words & rows == rows).all(axis=1)
            return math.log(bitsets.count(rows)) + pool.gain * dims.sum(), dims

        return search

    def _finished(self, pool: Pool, window: Window) -> Window:
        return Window(window.centre, np.maximum(window.reaches, pool.fitted(window).reaches))

    def _enough(self, windows: list[Window]) -> bool:
        return self.as_published and super()._enough(windows)

    def _groups(self, windows: list[Window], sizes: list[int]) -> list[list[int]]:
        groups = super()._groups(windows, sizes)

        def quality(boxes: list[int]) -> float:
            n_dims = np.logical_and.reduce([windows[box].dims for box in boxes]).sum()
            return math.log(sum(sizes[box] for box in boxes)) - n_dims * math.log(self.trade_off_)

        while self.n_clusters and len(groups) > self.n_clusters:
            pairs = [
                (one, other)
                for one, other in combinations(groups, 2)
                if _meet([windows[box] for box in one + other])
            ]
            if pairs:
                one, other = max(pairs, key=lambda pair: quality(pair[0] + pair[1]))
                one.extend(other)
                groups.remove(other)
            else:
                groups.remove(min(groups, key=quality))
        return groups


def _meet(windows: list[Window]) -> bool:
    """Whether the boxes share half of the columns of each, and leave no gap in any of those."""
    dims = np.logical_and.reduce([window.dims for window in windows])
    if 2 * dims.sum() < max(window.dims.sum() for window in windows):
        return False
    centres, reaches = np.array(windows)[:, :, dims].swapaxes(0, 1)
    starts, ends = np.sort(centres - reaches, axis=0), np.sort(centres + reaches, axis=0)
    return bool((starts[1:] <= ends[:-1]).all())
