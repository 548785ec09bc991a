"""FINDIT."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.details import Centres
from ...core.estimator import Estimator, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import checkpoint
from ...core.table import Table
from ...core.threads import run_each
from ...engines.box_width import PILOT_ROWS, USUAL_WIDTH, telling_width
from ...engines.chance import fair_trade_off
from ...engines.margins import Margins
from ...engines.pivots import Pool, columns_of
from ...engines.voting import HAIR, Votes, merge_medoids, vote
from ...engines.windows import Window, assign_boxes, stacked

MAX_MEDOIDS = 5000
_SAMPLED_PER_CLUSTER = 30  # the paper's xi
_RISK = 0.01  # its delta
_STEP, _N_STEPS = 0.01, 25


def sample_size(n_rows: int, min_cluster_size: int, per_cluster: int) -> float:
    """The rows to draw so that the smallest cluster most likely has `per_cluster` of them."""
    log = math.log(1 / _RISK)
    margin = log + math.sqrt(log**2 + 2 * per_cluster * log)
    return n_rows / min_cluster_size * (per_cluster + margin)


class _Group(NamedTuple):
    medoids: Array  # as rows of values
    members: Array  # how many each medoid has
    dims: Array


class _Sample:
    """The sampling phase and the cluster-forming phase."""

    def __init__(self, model: "FINDIT", table: Table) -> None:
        self.model = model
        n_rows, n_medoids = (
            min(table.n_rows, math.ceil(sample_size(table.n_rows, model.min_cluster_size_, each)))
            for each in (_SAMPLED_PER_CLUSTER, 1)
        )
        if n_medoids > MAX_MEDOIDS:
            least = math.ceil(sample_size(table.n_rows, MAX_MEDOIDS, 1))
            raise ValueError(
                f"min_cluster_size={model.min_cluster_size_:,} needs {n_medoids:,} medoids, and "
                f"the limit is {MAX_MEDOIDS:,}. Raise it to {least:,} or more."
            )
        rows = common.make_rng(model.random_state).choice(table.n_rows, n_rows, replace=False)
        self.skipped = table.skipped_values(model.ignore_background)
        self.margins = Margins.of(table)
        low, high = (table.low, table.high) if model.as_published else self.margins[:2]
        self.low, self.ranges = low, np.where(high > low, high - low, 1.0)
        self.columns = (columns_of(table, rows, self.skipped) - low[:, None]) / self.ranges[:, None]
        if not model.as_published:
            self.columns[self.margins.is_copy] = np.nan
        self.points, self.n_medoids = self.columns.T, n_medoids
        self.min_members = (
            _SAMPLED_PER_CLUSTER if n_rows < table.n_rows else model.min_cluster_size_
        )

    def votes(self, step: float, n_steps: int) -> list[Votes]:
        return vote(self.columns, self.n_medoids, self.model.n_voters, step, n_steps)

    def groups(self, votes: Votes, tolerance: float, merge_distance: float) -> list[_Group]:
        """Merge the medoids that have members, then again by their groups' columns."""
        used = np.flatnonzero(votes.members)
        medoids, keys, members = self.points[used], votes.keys[used], votes.members[used]
        for _ in range(2):
            groups = merge_medoids(medoids, keys, members, tolerance, merge_distance)
            for own, dims in groups:
                keys[own] = dims
        return [_Group(medoids[own], members[own], dims) for own, dims in groups if dims.any()]

    def large(self, groups: list[_Group]) -> list[_Group]:
        return [group for group in groups if group.members.sum() >= self.min_members]

    def boxes(self, groups: list[_Group], tolerance: float) -> list[list[Window]]:
        """Each cluster's boxes."""
        if self.model.as_published:
            return [
                [Window.around(medoid, group.dims, tolerance * HAIR) for medoid in group.medoids]
                for group in self.large(groups)
            ]
        windows, sizes = self._refined(groups, tolerance)
        centres, reaches = stacked(windows, len(self.columns))
        spans = np.where(np.isfinite(reaches), reaches, tolerance)
        merged = merge_medoids(
            centres, np.isfinite(reaches), np.array(sizes), tolerance, self.model.merge_distance_
        )
        return [
            [Window(centres[box], np.where(dims, spans[box], np.inf)) for box in own]
            for own, dims in merged
            if dims.any()
        ]

    def _refined(self, groups: list[_Group], tolerance: float) -> tuple[list[Window], list[int]]:
        ends = self.margins._replace(low=np.zeros(len(self.low)), high=np.ones(len(self.low)))
        gain = -math.log(fair_trade_off(2 * tolerance))
        pool = Pool(self.columns, self.columns, ends, tolerance * HAIR, self.min_members, gain)
        windows, sizes = [], []
        for group in sorted(groups, key=lambda g: (-g.dims.sum(), -g.members.sum())):
            checkpoint()
            seed = Window.around(group.medoids[group.members.argmax()], group.dims, pool.width)
            if pool.holds(seed).any() and (window := pool.settled(seed)):
                window = pool.fitted(pool.fitted(window))
                inside = pool.holds(window)
                windows.append(window)
                sizes.append(int(inside.sum()))
                pool = pool.without(inside)
        return windows, sizes


def _auto_merge_distance(model: "FINDIT", table: Table) -> float:
    """As published, stray votes make the medoids of one cluster disagree in a few columns."""
    return min(3, 0.4 * table.n_columns) if model.as_published else 0.5


def _auto_tolerance(model: "FINDIT", table: Table) -> float:
    sample = _Sample(model, table)
    if not model.as_published:
        widths = np.geomspace(_STEP, _STEP * _N_STEPS, _N_STEPS // 2)
        width = telling_width(sample.columns[:, :PILOT_ROWS].copy(), widths)
        return round(min(width or USUAL_WIDTH, widths[-1]), 3)
    votes = sample.votes(_STEP, _N_STEPS)

    def soundness(level: int) -> int:
        groups = sample.groups(votes[level], _STEP * (level + 1), model.merge_distance_)
        return sum(group.members.sum() * group.dims.sum() for group in sample.large(groups))

    scores = run_each(soundness, range(_N_STEPS), "tolerances")
    return round(_STEP * (1 + int(np.argmax(scores))), 9)


class FINDIT(Estimator):
    """Finds each medoid's columns by a vote of its neighbours, and merges medoids that agree.

    Woo, Lee, Kim, Lee, "FINDIT: a Fast and Intelligent Subspace Clustering Algorithm Using
    Dimension Voting", Information and Software Technology 46(4), 2004. Each column is measured by
    its own range. Clusters are formed on a sample whose size follows from `min_cluster_size`; one
    pass then assigns all rows, without copying the table. A `min_cluster_size` under about a 450th
    of the rows needs more than 5,000 medoids, and is refused.

    Choices on uncertain details: a column is key to a medoid if its votes have a binomial tail of
    at most 0.0005, and to a group if it is key for 95% of the members. Medoids that agree in no
    column are as far apart as can be. Medoids are the first rows of the sample, and ties go to the
    earlier row. Clusters that end with fewer than `min_cluster_size` rows are dropped.

    Refinements, which `as_published` turns off: twenty voters among many columns give stray keys
    and miss true ones, so each group is checked against the whole sample. Groups with the most
    columns go first. The best medoid moves to its members' median, gains or loses columns by the
    share of members that they keep, and reaches in each as far as its rows go. Its rows then leave
    the sample, and a group that holds no more than chance would give it is dropped. The groups that
    remain merge by `merge_distance`. The paper's soundness favours tolerances so wide that a
    bell-shaped or skewed column agrees by chance, so the tolerance is chosen as `DOC`'s width is.
    Far outliers do not stretch a column's range, and a copy of a column has no vote of its own.
    """

    family = "Projected"

    min_cluster_size: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: max(table.n_rows // 40, min(20, table.n_rows // 5), 1),
        at_least=1,
        span=lambda _model, table: (max(2, table.n_rows // 100), table.n_rows // 5),
        log=True,
        loosen="lower",
        symbol="C_min",
        help='The fewest rows in a cluster; "auto" is 2.5% or 20 rows, but at most a fifth.',
    )
    merge_distance: float | Auto = real(
        default="auto",
        auto=_auto_merge_distance,
        at_least=0,
        span=lambda _model, table: (0, min(5, table.n_columns / 2)),
        symbol="D_min",
        help="Groups of medoids merge if on average they disagree in no more columns than this. "
        '"auto" is 0.5, or up to 3 as published, where stray votes are left in.',
    )
    tolerance: float | Auto = real(
        default="auto",
        auto=_auto_tolerance,
        settled_last=True,
        above=0,
        at_most=0.5,
        span=(0.01, 0.25),
        log=True,
        loosen="raise",
        symbol="ε",
        help="Two values agree if they are within this share of their column's range; "
        '"auto" seeks one from 0.01 to 0.25: as published, the soundest in steps of 0.01.',
    )
    n_voters: int = integer(
        default=20,
        at_least=1,
        at_most=1000,
        span=(10, 50),
        tunable=False,
        symbol="V",
        help="The neighbours that vote on a medoid's columns.",
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    min_cluster_size_: int = fitted()
    merge_distance_: float = fitted()
    tolerance_: float = fitted()
    medoids_: Array = fitted()
    medoid_reaches_: Array = fitted()
    medoid_clusters_: Array = fitted()
    skipped_: Array = fitted()

    def _find(self, table: Table) -> Found:
        sample = _Sample(self, table)
        (votes,) = sample.votes(self.tolerance_, 1)
        groups = sample.groups(votes, self.tolerance_, self.merge_distance_)
        boxes = sample.boxes(groups, self.tolerance_)
        boxes.sort(key=lambda windows: -windows[0].dims.sum())

        # The data assigning phase. A cluster that ends too small leaves its rows to the others.
        while True:
            self._keep(boxes, sample)
            members = rows_by_label(self._assign(table), len(boxes))
            is_large = [len(rows) >= self.min_cluster_size_ for rows in members]
            if all(is_large):
                break
            boxes = [windows for windows, keep in zip(boxes, is_large, strict=True) if keep]
            del members
        firsts = np.searchsorted(self.medoid_clusters_, np.arange(len(boxes)))
        clusters = list(map(Cluster, members, np.isfinite(self.medoid_reaches_[firsts])))
        return Found(clusters, [Centres(self.medoids_[firsts])])

    def _keep(self, boxes: list[list[Window]], sample: _Sample) -> None:
        centres, reaches = stacked([box for own in boxes for box in own], len(sample.ranges))
        originals = sample.margins.originals
        centres, reaches = sample.low + centres[:, originals] * sample.ranges, reaches[:, originals]
        self.medoids_ = np.where(np.isnan(centres), sample.skipped, centres)
        self.medoid_reaches_, self.skipped_ = reaches * sample.ranges, sample.skipped
        self.medoid_clusters_ = np.repeat(np.arange(len(boxes)), [len(own) for own in boxes])

    def _assign(self, table: Table) -> Array:
        boxes = assign_boxes(table.values, self.medoids_, self.medoid_reaches_, self.skipped_)
        return np.append(self.medoid_clusters_, -1)[boxes]

    def predict(self, X: Any) -> Array:
        """The label of the cluster with the most columns that reaches each row, or -1."""
        return self._assign(self._new_rows(X))
