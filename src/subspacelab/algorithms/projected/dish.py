"""DiSH."""

from typing import NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.estimator import Estimator, Found
from ...core.jit import Array, halted, implements, inline, kernel, read_only
from ...core.ordering import Ordering
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import checkpoint
from ...core.table import Table
from ...core.threads import run_chunks, run_kernel
from ...engines import preferences as preferred
from ...engines.hierarchy import direct_parents
from ...engines.ordering import Pair, order_rows, separation
from ...engines.preferences import Preferences, cost_inside, cost_outside, n_shared
from ...engines.radius import least_length, probe_rows

_MAX_PROBED_COLUMNS = 50
_TOLERANCES = np.geomspace(0.001, 0.08, 36)  # as shares of a column's range


def _probed_columns(model: "DiSH", table: Table) -> list[Array]:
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


def _auto_eps(model: "DiSH", table: Table) -> float:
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


def _auto_min_samples(model: "DiSH", table: Table) -> int:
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


class DiSH(Estimator):
    """Finds axis-parallel clusters and their hierarchy, in which one may have several parents.

    Achtert, Böhm, Kriegel, Kröger, Müller-Gorman, Zimek, "Detection and Visualization of Subspace
    Cluster Hierarchies", DASFAA 2007. Neighbours are sought column by column, so irrelevant columns
    do little harm. `preferences_` has a flag for each row and column, and an `Ordering` records the
    walk. A parent does not hold its children's rows. Time is quadratic in the rows.

    Choices where the paper is open: preferences come from its best-first search. A step is never
    shorter than the whole pair to the `min_samples`-th nearest row. The row that opens a valley
    belongs to it. A cluster of fewer than `min_samples` rows is folded into the tightest larger
    one that contains it, or into the noise.

    Departure: a row does not prefer a column in which it has the background value, unless
    `ignore_background=False`.
    """

    family = "Density-based"

    eps: float | Auto = real(
        default="auto",
        auto=_auto_eps,
        above=0,
        span=lambda model, table: _auto_eps(model, table) * np.array([0.25, 3]),
        log=True,
        loosen="raise",
        symbol="ε",
        help='How far neighbours may differ in one column; "auto" fits the columns\' dense spots.',
    )
    min_samples: int | Auto = integer(
        default="auto",
        auto=_auto_min_samples,
        at_least=1,
        span=lambda _model, table: (max(2, table.n_rows // 200), max(3, table.n_rows // 6)),
        log=True,
        loosen="lower",
        symbol="μ",
        help="Neighbours that a row has in all its preferred columns at once, and the least size "
        'of a cluster; "auto" is just above chance.',
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)

    eps_: float = fitted()
    min_samples_: int = fitted()
    preferences_: Array = fitted()

    def _find(self, table: Table) -> Found:
        allowed = preferred.is_foreground(table, table.points, self.ignore_background)
        min_samples = min(self.min_samples_, table.n_rows + 1)
        prefers = _preferred_columns(table.points, allowed, self.eps_, min_samples)
        self.preferences_ = prefers

        rows = preferred.walking_order(table, prefers)
        max_cost = 4 * self.eps_ * self.eps_
        space = _DiSHSpace(preferred.preferences(table.points[rows], prefers[rows]), max_cost)
        ordering = order_rows(space, rows, min_samples)

        shared = _shared_columns(ordering, prefers)
        groups = _group(table.points[ordering.order], shared, max_cost)
        return Found(_hierarchy(groups, ordering.order, min_samples, max_cost), [ordering])


def _preferred_columns(points: Array, allowed: Array, eps: float, min_samples: int) -> Array:
    by_value = np.ascontiguousarray(points.argsort(axis=0).T)
    windows = np.empty((*points.shape, 2), np.int32)
    run_chunks(_find_windows, points.shape[1], points, by_value, eps, windows)
    sizes = np.ascontiguousarray(np.where(allowed, windows[..., 1] - windows[..., 0], 0))
    prefers = np.zeros(points.shape, bool)
    arguments = (points, by_value, windows, sizes, eps, min_samples, prefers)
    run_chunks(_search, len(points), *arguments, grain=32, stage="choosing columns")
    return prefers


@kernel
def _find_windows(
    start: int, stop: int, _halt: Array, points: Array, by_value: Array, eps: float, windows: Array
) -> None:
    """For each cell, the stretch of its column's sorted rows that is within `eps` of it."""
    for dim in range(start, stop):
        rows, low, high = by_value[dim], 0, 0
        for row in rows:
            while points[row, dim] - points[rows[low], dim] > eps:
                low += 1
            while high < len(rows) and points[rows[high], dim] - points[row, dim] <= eps:
                high += 1
            windows[row, dim, 0], windows[row, dim, 1] = low, high


@kernel
def _search(
    start: int,
    stop: int,
    halt: Array,
    points: Array,
    by_value: Array,
    windows: Array,
    sizes: Array,
    eps: float,
    min_samples: int,
    prefers: Array,
) -> None:
    """Keep adding the column that leaves the most neighbours; of equals, the first."""
    members, counts = np.empty(len(points), np.uint32), np.empty(points.shape[1], np.intp)
    for row in range(start, stop):
        dim = _fullest(sizes[row], sizes[row], prefers[row], min_samples)
        if dim < 0 or halted(halt):
            continue
        n_members = sizes[row, dim]
        for position in range(n_members):
            members[position] = by_value[dim, windows[row, dim, 0] + position]
        n_counted = 0  # `counts` describes this many members; the dropped ones follow the kept
        while dim >= 0:
            prefers[row, dim] = True
            if 2 * n_members > n_counted > 0:
                _tally(points, row, members[n_members:n_counted], eps, -1, counts)
            else:
                for other in range(len(counts)):
                    counts[other] = 0
                _tally(points, row, members[:n_members], eps, 1, counts)
            n_counted = n_members
            dim = _fullest(counts, sizes[row], prefers[row], min_samples)
            if dim >= 0:
                n_members = _keep_near(points, row, dim, members[:n_members], eps)


@inline
def _fullest(counts: Array, sizes: Array, taken: Array, min_samples: int) -> int:
    best, most = -1, min_samples - 1
    for dim in range(len(counts)):
        if counts[dim] > most and sizes[dim] > 0 and not taken[dim]:
            best, most = dim, counts[dim]
    return best


@inline
def _tally(points: Array, row: int, members: Array, eps: float, sign: int, counts: Array) -> None:
    for member in members:
        for dim in range(len(counts)):
            counts[dim] += sign if abs(points[member, dim] - points[row, dim]) <= eps else 0


@inline
def _keep_near(points: Array, row: int, dim: int, members: Array, eps: float) -> int:
    """Move the members that are near in this column to the front, and count them."""
    n_kept = 0
    for position in range(len(members)):
        member = members[position]
        members[position], members[n_kept] = members[n_kept], member
        n_kept += abs(points[member, dim] - points[row, dim]) <= eps
    return n_kept


class _DiSHSpace(NamedTuple):
    subspaces: Preferences
    max_cost: float


@implements(separation, _DiSHSpace)
def _separation(space: _DiSHSpace, first: int, second: int, bound: Pair, scratch: Array) -> Pair:
    """The columns that are not preferred by both, plus one if one flat runs beside the other."""
    subspaces = space.subspaces
    n_common = n_shared(subspaces, first, second)
    level = subspaces.points.shape[1] - n_common
    if level > bound[0]:
        return level, 0.0
    cost = cost_outside(subspaces, first, second)
    if level == bound[0] and cost >= bound[1]:
        return level, cost
    n_fewer = min(n_shared(subspaces, first, first), n_shared(subspaces, second, second))
    is_apart = (
        n_common == n_fewer and cost_inside(subspaces, first, second, second) > space.max_cost
    )
    return level + is_apart, cost


def _shared_columns(ordering: Ordering, prefers: Array) -> Array:
    """Along the ordering, the columns that each row shares with its predecessor."""
    order, predecessors, levels = ordering.order, ordering.predecessors, ordering.levels
    shared = prefers[order] & prefers[predecessors]
    shared[0] = False
    is_drop = np.append(True, levels[2:] < levels[1:-1])[: len(order) - 1]
    openers = np.flatnonzero((predecessors[1:] == order[:-1]) & is_drop)
    shared[openers] = shared[openers + 1]
    return shared


class _Groups(NamedTuple):
    labels: Array  # along the ordering
    dims: Array  # a mask for each group
    centroids: Array


def _group(points: Array, shared: Array, max_cost: float) -> _Groups:
    kinds = preferred.kind_numbers(shared)
    labels, centroids = run_kernel(_join_in_turn, read_only(points), shared, kinds, max_cost)
    founders, labels = np.unique(labels, return_inverse=True)
    return _Groups(labels, shared[founders], centroids[founders])


@kernel
def _join_in_turn(
    halt: Array, points: Array, shared: Array, kinds: Array, max_cost: float
) -> tuple[Array, Array]:
    """Each row joins the nearest group of its columns that is within reach, or founds one.

    A group is known by its founder, and the groups of one kind form a linked list.
    """
    labels, sizes = np.empty(len(points), np.intp), np.zeros(len(points))
    newest, older = np.full(len(points), -1), np.empty(len(points), np.intp)
    centroids = np.zeros(points.shape)
    for row in range(len(points)):
        home, least, group = row, max_cost, newest[kinds[row]]
        while group >= 0 and not halted(halt):
            cost = 0.0
            for dim in range(points.shape[1]):
                cost += shared[row, dim] * (points[row, dim] - centroids[group, dim]) ** 2
            if cost <= least:
                home, least = group, cost
            group = older[group]
        if home == row:
            older[row], newest[kinds[row]] = newest[kinds[row]], row
        labels[row] = home
        sizes[home] += 1
        for dim in range(points.shape[1]):
            centroids[home, dim] += (points[row, dim] - centroids[home, dim]) / sizes[home]
    return labels, centroids


def _hierarchy(groups: _Groups, order: Array, min_samples: int, max_cost: float) -> list[Cluster]:
    """The large groups, largest first, each with the small groups that fold into it."""
    sizes, n_dims = np.bincount(groups.labels), groups.dims.sum(axis=1)
    large = np.flatnonzero((sizes >= min_samples) & (n_dims > 0))
    large = large[np.argsort(-sizes[large], kind="stable")]
    homes = np.full(len(sizes), -1)
    containers: list[list[int]] = [[] for _ in large]
    for position in np.lexsort([sizes[large], n_dims[large]]):
        checkpoint()
        group = large[position]
        dims = groups.dims[group]
        costs = ((groups.centroids[:, dims] - groups.centroids[group, dims]) ** 2).sum(axis=1)
        inside = groups.dims[:, dims].all(axis=1) & (n_dims > n_dims[group]) & (costs <= max_cost)
        homes[inside] = position
        for child in np.flatnonzero(inside[large]):
            containers[child].append(position)
    homes[large] = np.arange(len(large))
    members = rows_by_label(homes[groups.labels], len(large))
    return [
        Cluster(order[positions], groups.dims[group], parents=parents)
        for group, positions, parents in zip(
            large, members, direct_parents(containers), strict=True
        )
    ]
