"""What DOC, FastDOC and MineClus share: taking the best box around a pivot, again and again."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.details import Centres
from ...core.estimator import Estimator, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, flag, integer, real
from ...core.progress import report
from ...core.table import Table
from ...core.threads import run_chunks
from ...engines.box_width import PILOT_ROWS, USUAL_WIDTH, telling_width
from ...engines.chance import fair_trade_off
from ...engines.margins import Margins
from ...engines.pivots import Pool, columns_of
from ...engines.windows import Window, assign_boxes, stacked

# From (halt, pivot's row, its words, the score to beat) to (a score, a mask of columns).
PivotSearch = Callable[[Array, int, Array, float], tuple[float, Array]]

_MIN_SAMPLE = 4096
_SAMPLED_PER_CLUSTER = 100
_PIVOTS_PER_GROUP = 10
_BOXES_TRIED = 3
_PILOT_WIDTHS = np.geomspace(0.0021, 0.33, 20)  # as shares of a typical column's range


def _auto_width(model: "BoxModel", table: Table) -> float:
    """The half-width at which boxes grown around random pivots are the least likely by chance."""
    rows = common.make_rng(model.random_state).choice(
        table.n_rows, min(table.n_rows, PILOT_ROWS), replace=False
    )
    columns = columns_of(table, rows, table.skipped_values(model.ignore_background))
    margins = Margins.of(table)
    columns[margins.is_copy] = np.nan
    extents = np.fmax.reduce(columns, axis=1) - np.fmin.reduce(columns, axis=1)
    extents = np.minimum(extents, margins.ranges)
    if not (extents > 0).any():
        return float((table.high - table.low).max()) / 10 or 1.0
    extent = float(np.median(extents[extents > 0]))
    return telling_width(columns, _PILOT_WIDTHS * extent) or USUAL_WIDTH * extent


def _auto_trade_off(model: "BoxModel", table: Table) -> float:
    ranges = Margins.of(table).ranges
    ranges = ranges[ranges > 2 * model.width_]
    return fair_trade_off(2 * model.width_ / np.median(ranges) if len(ranges) else 0)


class BoxModel(Estimator):
    """A subclass says how a pivot's best columns are sought."""

    family = "Projected"

    width: float | Auto = real(
        default="auto",
        auto=_auto_width,
        above=0,
        span=lambda model, _table: (model.width_ / 3, model.width_ * 3),
        log=True,
        loosen="raise",
        symbol="w",
        help='Half the side of a box; "auto" tries widths around random pivots and takes the one '
        "whose boxes are the least likely by chance.",
    )
    min_density: float | Auto = real(
        default="auto",
        auto=lambda _model, table: min(0.25, max(0.02, 10 / table.n_rows)),
        above=0,
        at_most=1,
        span=(0.01, 0.3),
        log=True,
        loosen="lower",
        symbol="α",
        help='The least share of all rows in a box; "auto" is 2% or 10 rows, but at most 25%.',
    )
    trade_off: float | Auto = real(
        default="auto",
        auto=_auto_trade_off,
        above=0,
        below=1,
        span=(0.1, 0.9),
        symbol="β",
        help='A box takes another column if it keeps more than this share of its rows; "auto" is '
        "0.25, or more for boxes so wide that chance would come close to that.",
    )
    n_clusters: int | None = integer(
        default=None,
        at_least=1,
        span=(1, 20),
        tunable=False,
        symbol="k",
        help="The most clusters to report; None sets no limit.",
    )
    overlap: bool = flag(
        default=False, help="Whether a box also holds the rows that an earlier box took."
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    width_: float = fitted()
    min_density_: float = fitted()
    trade_off_: float = fitted()
    box_centres_: Array = fitted()
    box_reaches_: Array = fitted()
    box_clusters_: Array = fitted()
    skipped_: Array = fitted()

    def _pivot_search(self, pool: Pool, rng: np.random.Generator) -> PivotSearch:
        raise NotImplementedError

    def _finished(self, pool: Pool, window: Window) -> Window:
        return window

    def _enough(self, windows: list[Window]) -> bool:
        return len(windows) == self.n_clusters

    def _groups(self, windows: list[Window], sizes: list[int]) -> list[list[int]]:
        """The boxes that make up each cluster."""
        return [[box] for box in range(len(windows))]

    def _carve(self, table: Table) -> tuple[list[Window], list[int]]:
        """Boxes in the order found, and the rows that each took."""
        rng = common.make_rng(self.random_state)
        min_size = max(1, math.ceil(self.min_density_ * table.n_rows - 1e-9))
        remaining = np.arange(table.n_rows)
        windows: list[Window] = []
        sizes: list[int] = []
        whole = None
        while len(remaining) >= min_size and not self._enough(windows):
            report(f"box {len(windows) + 1}", 1 - len(remaining) / table.n_rows)
            n_sampled = max(_MIN_SAMPLE, _SAMPLED_PER_CLUSTER * len(remaining) // min_size)
            rows = remaining
            if not self.as_published and n_sampled < len(rows):
                rows = np.sort(rng.choice(rows, n_sampled, replace=False))
            pool = self._pool(table, rows, whole, math.ceil(min_size * len(rows) / len(remaining)))
            whole = pool.whole
            window = self._best_window(pool, rng)
            if window and self._holds(table, window)[remaining].sum() < min_size:
                # The sample flattered it.
                window = self._pool(table, remaining, whole, min_size).settled(window)
            if window is None:
                break
            inside = self._holds(table, window)[remaining]
            windows.append(window)
            sizes.append(int(inside.sum()))
            remaining = remaining[~inside]
        return windows, sizes

    @property
    def _is_spanned(self) -> Array:
        return self._margins.ranges <= 2 * self.width_

    def _pool(self, table: Table, rows: Array, whole: Array | None, min_size: int) -> Pool:
        columns = columns_of(table, rows, self.skipped_)
        if self._is_refined:
            columns[self._is_spanned | self._margins.is_copy] = np.nan
        width, gain = self.width_ * (1 + 1e-12), -math.log(self.trade_off_)
        return Pool(
            columns, columns if whole is None else whole, self._margins, width, min_size, gain
        )

    def _best_window(self, pool: Pool, rng: np.random.Generator) -> Window | None:
        pivots = rng.permutation(pool.n_rows)[: math.ceil(2 * pool.n_rows / pool.min_size)]
        search = self._pivot_search(pool, rng)

        def best_of_group(start: int, stop: int, halt: Array) -> tuple[float, Window]:
            best = (-np.inf, pivots[start], np.zeros(len(pool.columns), bool))
            for pivot in pivots[start:stop]:
                score, dims = search(halt, pivot, pool.words(pool.columns[:, pivot]), best[0])
                best = (score, pivot, dims) if score > best[0] else best
                if halt[0]:
                    break
            return best[0], Window.around(pool.columns[:, best[1]].copy(), best[2], pool.width)

        leaders = run_chunks(best_of_group, len(pivots), grain=_PIVOTS_PER_GROUP)
        windows = [window for _, window in sorted(leaders, key=lambda leader: -leader[0])]
        if not self._is_refined:
            best = windows[0]
            return best if best.dims.any() and pool.holds(best).sum() >= pool.min_size else None
        settled = next(filter(None, map(pool.settled, windows[:_BOXES_TRIED])), None)
        return settled and self._finished(pool, settled)

    def _holds(self, table: Table, window: Window) -> Array:
        return assign_boxes(table.values, *stacked([window], table.n_columns), self.skipped_) == 0

    def _assign(self, table: Table, order: Array) -> Array:
        """For each row, the cluster of the first box in `order` that holds it, or -1."""
        centres, reaches = self.box_centres_[order], self.box_reaches_[order]
        boxes = assign_boxes(table.values, centres, reaches, self.skipped_)
        return np.append(self.box_clusters_[order], -1)[boxes]

    def _found(self, table: Table) -> Found:
        self.skipped_ = table.skipped_values(self.ignore_background)
        self._margins = Margins.of(table)
        # A box that spans every column is left to take all rows, so that the hint names the cure.
        self._is_refined = not (self.as_published or self._is_spanned.all())
        windows, sizes = self._carve(table)
        groups = self._groups(windows, sizes)
        cluster_of = {box: cluster for cluster, boxes in enumerate(groups) for box in boxes}
        kept = sorted(cluster_of)
        self.box_clusters_ = np.array([cluster_of[box] for box in kept], np.intp)
        sides = stacked([windows[box] for box in kept], table.n_columns)
        self.box_centres_, self.box_reaches_ = (part[:, self._margins.originals] for part in sides)
        own_boxes = rows_by_label(self.box_clusters_)
        if self.overlap:
            members = [self._assign(table, boxes) >= 0 for boxes in own_boxes]
        else:
            members = rows_by_label(self._assign(table, np.arange(len(kept))))
        clusters = [
            Cluster(rows, np.isfinite(self.box_reaches_[boxes]).all(axis=0))
            for rows, boxes in zip(members, own_boxes, strict=True)
        ]
        centres = self.box_centres_[[boxes[0] for boxes in own_boxes]]
        usual = np.where(np.isnan(self.skipped_), (table.low + table.high) / 2, self.skipped_)
        return Found(clusters, [Centres(np.where(np.isnan(centres), usual, centres))])

    def predict(self, X: Any) -> Array:
        """The label of the box that holds each row, or -1."""
        table, found = self._new_rows(X), self.clustering_
        order = list(range(len(self.box_clusters_)))
        if self.overlap:
            order.sort(key=lambda box: found.precedence(int(self.box_clusters_[box])))
        label_of = np.full(len(found) + 1, -1)
        label_of[found.label_clusters] = np.arange(len(found.label_clusters))
        return label_of[self._assign(table, np.array(order, np.intp))]
