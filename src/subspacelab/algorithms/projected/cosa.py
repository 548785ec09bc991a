"""COSA."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.estimator import Estimator, Found
from ...core.jit import Array, halted, inline, summing_kernel
from ...core.parameters import Auto, choice, fitted, integer, other, real
from ...core.progress import report
from ...core.table import Table
from ...core.threads import run_chunks, run_each
from ._weights import mostly_background, weights_from

_TILE = 16
_CUT_SHARE = 0.25  # of the way up a stretch: clusters are whole by then, and noise joins later
_MAX_EXPONENT = 300  # two such factors still multiply within float64
_TINY = 1e-250
_IMPORTANCE_OFFSET = 0.05
_CELLS_PER_BATCH = 200_000


class Scaled(NamedTuple):
    """Values in units of their column's spread; in a column with a target, distances to that."""

    values: Array
    is_targeted: Array

    def distances(self, rows: Array, others: Array) -> Array:
        """Per column, from each row to each of its others, shaped (row, column, other)."""
        mine, theirs = self.values[rows, :, None], self.values[others].swapaxes(1, 2)
        gaps = np.abs(np.subtract(mine, theirs, order="C"))
        aimed = self.is_targeted
        gaps[:, aimed] = np.maximum(mine[:, aimed], theirs[:, aimed])
        return gaps

    def mean_distances(self, rows: Array) -> Array:
        """Per column, over all pairs of these rows."""
        ranks, ordered = np.arange(len(rows)), np.sort(self.values[rows], axis=0)
        as_greater, as_lesser = ranks @ ordered, ranks[::-1] @ ordered
        return (as_greater - as_lesser * ~self.is_targeted) / max(1, ranks.sum())


def scale(points: Array, targets: Array) -> Scaled:
    first, middle, third = np.quantile(points, [0.25, 0.5, 0.75], axis=0)
    spreads = np.where(third > first, (third - first) / 1.35, (points - middle).std(axis=0))
    is_targeted = ~np.isnan(targets)
    offsets = np.where(is_targeted, np.abs(points - targets), points - middle)
    # Rounded, so that a change of units cannot turn a tie round.
    return Scaled((offsets / np.where(spreads > 0, spreads, np.inf)).round(9), is_targeted)


class _Terms(NamedTuple):
    """exp(-distance / eta) is min(up[i] * down[j], down[i] * up[j]): no pair needs an exp."""

    up: Array
    down: Array
    weights: Array
    exponents: Array  # the values over eta
    is_targeted: Array
    is_extreme: Array  # the rows whose factors would overflow
    eta: float
    by_column: bool


def dissimilarities(
    scaled: Scaled, weights: Array, eta: float, *, by_column: bool, out: Array
) -> None:
    """Fill `out` with the inverse exponential distance of every pair."""
    exponents = scaled.values / eta
    down = np.exp(-np.clip(exponents, -_MAX_EXPONENT, _MAX_EXPONENT))
    up = np.where(scaled.is_targeted, 1, 1 / down)
    is_extreme = np.abs(exponents).max(axis=1) > _MAX_EXPONENT
    terms = _Terms(up, down, weights, exponents, scaled.is_targeted, is_extreme, eta, by_column)
    grain = 500_000 // (_TILE * len(out) * (20 + weights.shape[1]))
    run_chunks(_fill, math.ceil(len(out) / _TILE), terms, out, grain=grain)


@summing_kernel
def _fill(start: int, stop: int, halt: Array, terms: _Terms, out: Array) -> None:
    for first in range(start * _TILE, stop * _TILE, _TILE):
        for two in range(first, len(out)):
            if halted(halt):
                return
            for one in range(first, min(first + _TILE, two)):
                total, mean = _mean_affinity(terms, one, two)
                if mean > _TINY and not (terms.is_extreme[one] or terms.is_extreme[two]):
                    logarithm = np.log(mean)
                else:
                    logarithm = _log_mean_affinity(terms, one, two)
                out[one, two] = out[two, one] = max(0.0, -terms.eta * total * logarithm)
            if two < first + _TILE:
                out[two, two] = 0


@inline
def _mean_affinity(terms: _Terms, one: int, two: int) -> tuple[float, float]:
    """A pair's total weight, and its weighted mean of exp(-distance / eta)."""
    up, down, weights = terms.up, terms.down, terms.weights
    first = second = 0.0
    if terms.by_column:
        for dim in range(up.shape[1]):
            weight = _greater(weights[one, dim], weights[two, dim])
            first += weight
            second += weight * _lesser(up[one, dim] * down[two, dim], down[one, dim] * up[two, dim])
        return first, second / first
    for dim in range(up.shape[1]):
        affinity = _lesser(up[one, dim] * down[two, dim], down[one, dim] * up[two, dim])
        first += weights[one, dim] * affinity
        second += weights[two, dim] * affinity
    return 1.0, min(first, second)


@inline
def _lesser(one: float, two: float) -> float:
    return one if one < two else two  # `min` minds NaN, and does not vectorise as well


@inline
def _greater(one: float, two: float) -> float:
    return one if one > two else two


@inline
def _log_mean_affinity(terms: _Terms, one: int, two: int) -> float:
    """The logarithm of that mean by log-sum-exp, for pairs beyond the range of float64."""
    least = np.inf
    for side in range(1 if terms.by_column else 2):
        nearest, total, shifted = np.inf, 0.0, 0.0
        for dim in range(terms.up.shape[1]):
            mine, theirs = terms.weights[one, dim], terms.weights[two, dim]
            weight = max(mine, theirs) if terms.by_column else theirs if side else mine
            first, second = terms.exponents[one, dim], terms.exponents[two, dim]
            gap = max(first, second) if terms.is_targeted[dim] else abs(first - second)
            total += weight
            if weight > 0 and gap < nearest:
                nearest, shifted = gap, shifted * np.exp(gap - nearest) + weight
            elif weight > 0:
                shifted += weight * np.exp(nearest - gap)
        least = min(least, np.log(shifted / total) - nearest)
    return least


def neighbour_spreads(scaled: Scaled, between: Array, n_neighbors: int) -> Array:
    """For each row and column, the median distance to the row's nearest others."""
    step = max(1, _CELLS_PER_BATCH // (len(between) + n_neighbors * scaled.values.shape[1]))

    def of_batch(start: int) -> Array:
        rows = np.arange(start, min(start + step, len(between)))
        lines = between[rows]
        lines[rows - start, rows] = np.inf
        gaps = scaled.distances(rows, np.argpartition(lines, n_neighbors - 1)[:, :n_neighbors])
        gaps.sort()
        return (gaps[..., (n_neighbors - 1) // 2] + gaps[..., n_neighbors // 2]) / 2

    return np.concatenate(run_each(of_batch, range(0, len(between), step)))


def cut(linkage: Array, min_size: int, n_clusters: int | None) -> Array:
    """Labels from the longest stretch of heights with that many large groups; the rest get -1."""
    n_rows = len(linkage) + 1
    is_large = np.append(np.ones(n_rows), linkage[:, 3]) >= min_size
    changes = is_large[n_rows:] - is_large[linkage[:, :2].astype(np.intp)].sum(axis=1)
    counts = np.cumsum([is_large[:n_rows].sum(), *changes])  # after 0, 1, ... merges
    heights = np.concatenate([linkage[:1, 2], linkage[:, 2], linkage[-1:, 2]])
    starts = np.flatnonzero(np.diff(counts, prepend=-1))
    stops = np.append(starts[1:], n_rows)
    most = counts.max()
    fits = counts[starts] == min(n_clusters, most) if n_clusters else counts[starts] >= min(2, most)
    best = np.where(fits, heights[stops] - heights[starts], -1).argmax()
    height = heights[starts[best]] + _CUT_SHARE * (heights[stops[best]] - heights[starts[best]])
    n_merges = np.clip(
        np.searchsorted(linkage[:, 2], height, "right"), starts[best], stops[best] - 1
    )
    roots = np.arange(n_rows + n_merges)
    for merge in reversed(range(n_merges)):
        roots[linkage[merge, :2].astype(np.intp)] = roots[n_rows + merge]
    return np.where(is_large[roots[:n_rows]], roots[:n_rows], -1)


def _are_targets(value: Any) -> bool:
    if value is None or isinstance(value, str):
        return value in (None, "low", "high")
    return np.ndim(value) == 1 and all(
        target is None or (isinstance(target, Real) and not math.isinf(target)) for target in value
    )


class COSA(Estimator):
    """Gives every row its own column weights, and clusters the dissimilarities that result.

    Friedman, Meulman, "Clustering Objects on Subsets of Attributes", JRSS B 66(4), 2004. As in the
    authors' rCOSA, a column's unit is its interquartile range over 1.35 (here its deviation if that
    is zero), and a row's weights come from the median distance to its neighbours. The targets
    "low" and "high" are the 5th and 95th percentiles. A row has no weight on a background value.

    Each round takes time in proportion to rows² x columns, and the fit takes 16 bytes for each of
    rows², so tables past `max_rows` are refused. rCOSA runs up to 100 rounds; the default here is
    10, which finds planted clusters about as well.

    The paper ends at the dissimilarities. Here they go on to average linkage, and the dendrogram is
    cut in the longest stretch of heights that has `n_clusters` branches of `min_cluster_size` rows,
    or as many as it ever has. Other rows are noise. A column's importance to a cluster is
    1 / (0.05 + the mean distance between its rows there); a cluster's `weights` are these, scaled
    to sum to 1. Its `dims` are the columns in which that distance is under half the table's, or all
    if there are none.

    Attributes
    ----------
    weights_ : (row, column), each row summing to 1.
    dissimilarities_ : (row, row). They are not a metric.
    linkage_ : the dendrogram, in SciPy's format.
    importances_ : (cluster, column).
    """

    family = "Projected"

    n_clusters: int | None = integer(
        default=None,
        at_least=1,
        span=lambda _model, table: (2, min(20, table.n_rows)),
        symbol="k",
        help="The number of clusters; None takes the number that lasts longest up the dendrogram.",
    )
    smoothing: float = real(
        default=0.2,
        at_least=1e-6,
        at_most=1_000_000,
        span=(0.05, 1),
        log=True,
        symbol="λ",
        help="How evenly a row's weight is spread; lower values favour clusters in few columns.",
    )
    n_neighbors: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: math.isqrt(table.n_rows),
        at_least=1,
        span=lambda _model, table: (math.sqrt(table.n_rows) / 3, 3 * math.sqrt(table.n_rows)),
        log=True,
        symbol="K",
        help='The nearest rows that set a row\'s weights; "auto" is the square root of n.',
    )
    min_cluster_size: int | Auto = integer(
        default="auto",
        auto=lambda model, _table: max(2, model.n_neighbors_ // 2),
        at_least=1,
        span=lambda _model, table: (2, table.n_rows // 10),
        log=True,
        loosen="lower",
        help='Smaller branches of the dendrogram are noise; "auto" is half of n_neighbors.',
    )
    combine: str = choice(
        "columns",
        "rows",
        default="columns",
        tunable=False,
        help="Whether a pair takes the greater weight in each column, or the greater of the two "
        "distances under each row's weights.",
    )
    targets: Any = other(
        default=None,
        accepts=_are_targets,
        help='Values that clusters should lie near: "low", "high", or a number or None for each '
        "column.",
    )
    homotopy_rate: float = real(
        default=0.1,
        at_least=0,
        at_most=1000,
        span=(0, 1),
        tunable=False,
        symbol="α",
        help="What each round adds to η, as a share of smoothing; a large η gives weighted sums.",
    )
    max_iter: int = integer(
        default=10, at_least=1, span=(1, 100), tunable=False, help="The most rounds."
    )
    tol: float = real(
        default=1e-5,
        at_least=0,
        span=(0, 0.1),
        tunable=False,
        help="The rounds end once a row's weights change by less than this in all, on average.",
    )
    max_rows: int = integer(
        default=5000,
        at_least=1,
        span=(1000, 20_000),
        tunable=False,
        help="Larger tables are refused, since time and memory grow with the square of the rows.",
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)

    n_neighbors_: int = fitted()
    min_cluster_size_: int = fitted()
    weights_: Array = fitted()
    dissimilarities_: Array = fitted()
    linkage_: Array = fitted()
    importances_: Array = fitted()
    n_iter_: int = fitted()

    def _find(self, table: Table) -> Found:
        self._check_size(table)
        order = np.lexsort(table.points.T)  # so that ties go by values, not by position
        points, places = table.points[order], np.argsort(order)
        scaled = scale(points, self._targets(table))
        weights, between = self._weigh(scaled, self._eligible(table, points))

        report("linkage")
        self.linkage_ = hierarchy.linkage(squareform(between, checks=False), "average")
        roots = cut(self.linkage_, self.min_cluster_size_, self.n_clusters)[places]
        members = [np.flatnonzero(roots == root) for root in np.unique(roots[roots >= 0])]
        is_leaf = self.linkage_[:, :2] < table.n_rows
        self.linkage_[:, :2][is_leaf] = order[self.linkage_[:, :2][is_leaf].astype(np.intp)]
        self.weights_, self.dissimilarities_ = weights[places], between[np.ix_(places, places)]

        overall = scaled.mean_distances(places)
        self.importances_ = np.zeros((len(members), table.n_columns))
        clusters = []
        for rows, importance in zip(members, self.importances_, strict=True):
            within = scaled.mean_distances(places[rows])
            is_eligible = ~(mostly_background(table, rows) & self.ignore_background)
            is_eligible |= ~is_eligible.any()
            importance[:] = is_eligible / (within + _IMPORTANCE_OFFSET)
            dims = is_eligible & (within < overall / 2)
            weights = importance / importance.sum()
            clusters.append(Cluster(rows, dims if dims.any() else is_eligible, weights=weights))
        return Found(clusters)

    def _check_size(self, table: Table) -> None:
        if table.n_rows > self.max_rows:
            raise ValueError(
                f"COSA compares every pair of rows, and {table.n_rows:,} rows are more than "
                f"max_rows={self.max_rows:,}. Use a sample, or raise max_rows: this table would "
                f"take about {round(16e-9 * table.n_rows**2, 1):,g} GB."
            )
        if table.n_rows < 2:
            raise ValueError("COSA compares rows, and the table has only one sample.")
        common.require_rows_for_clusters(self.n_clusters or 1, table)

    def _targets(self, table: Table) -> Array:
        if self.targets is None:
            return np.full(table.n_columns, np.nan)
        if isinstance(self.targets, str):
            return np.quantile(table.points, 0.05 if self.targets == "low" else 0.95, axis=0)
        if len(self.targets) != table.n_columns:
            raise ValueError(
                f"targets has {len(self.targets)} entries, for {table.n_columns} columns."
            )
        return np.array(self.targets, dtype=float)

    def _eligible(self, table: Table, points: Array) -> Array:
        """The cells that may have weight."""
        is_eligible = points != (table.background if self.ignore_background else np.nan)
        return is_eligible | ~is_eligible.any(axis=1, keepdims=True)

    def _weigh(self, scaled: Scaled, is_eligible: Array) -> tuple[Array, Array]:
        """The weights, and the dissimilarities under them."""
        n_rows = len(is_eligible)
        weights = is_eligible / is_eligible.sum(axis=1, keepdims=True)
        between, change = np.empty((n_rows, n_rows)), np.inf
        for done in range(self.max_iter + 1):
            report("weights", done / self.max_iter)
            eta = self.smoothing * (1 + self.homotopy_rate * done)
            dissimilarities(scaled, weights, eta, by_column=self.combine == "columns", out=between)
            if done == self.max_iter or change < self.tol:
                break
            spreads = neighbour_spreads(scaled, between, min(self.n_neighbors_, n_rows - 1))
            before, weights = weights, weights_from(spreads, self.smoothing, is_eligible)
            change = np.abs(weights - before).sum() / n_rows
        self.n_iter_ = done
        return weights, between
