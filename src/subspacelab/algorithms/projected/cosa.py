"""COSA."""

import math
from numbers import Real
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.estimator import Estimator, Found
from ...core.jit import Array
from ...core.parameters import Auto, choice, fitted, integer, other, real
from ...core.progress import checkpoint, report
from ...core.table import Table
from ._cosa_distances import Scaled, dissimilarities, neighbour_spreads, scale
from ._weights import mostly_background, weights_from

_CUT_SHARE = 0.25  # of the way up a stretch: clusters are whole by then, and noise joins later
_IMPORTANCE_OFFSET = 0.05


def cut(linkage: Array, min_size: int, n_clusters: int | None) -> Array:
    """Labels from the longest stretch of heights with that many large groups; the rest get -1."""
    n_rows = len(linkage) + 1
    if n_rows == 1:
        return np.array([0 if min_size == 1 else -1])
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
        default=10, at_least=1, at_most=1000, span=(1, 100), tunable=False, help="The most rounds."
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

        pairs = squareform(between, checks=False)
        report("linkage")
        self.linkage_ = hierarchy.linkage(pairs, "average") if len(pairs) else np.empty((0, 4))
        del pairs
        checkpoint()
        roots = cut(self.linkage_, self.min_cluster_size_, self.n_clusters)[places]
        members = [np.flatnonzero(roots == root) for root in np.unique(roots[roots >= 0])]
        is_leaf = self.linkage_[:, :2] < table.n_rows
        self.linkage_[:, :2][is_leaf] = order[self.linkage_[:, :2][is_leaf].astype(np.intp)]
        self.weights_, self.dissimilarities_ = weights[places], between[np.ix_(places, places)]
        checkpoint()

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
        is_eligible = points != table.skipped_values(self.ignore_background)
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
            if done == self.max_iter or change < self.tol or n_rows == 1:
                break
            spreads = neighbour_spreads(scaled, between, min(self.n_neighbors_, n_rows - 1))
            before, weights = weights, weights_from(spreads, self.smoothing, is_eligible)
            change = np.abs(weights - before).sum() / n_rows
        self.n_iter_ = done
        return weights, between
