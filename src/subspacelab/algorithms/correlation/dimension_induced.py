"""Dimension induced clustering."""

import warnings
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.details import SoftMemberships
from ...core.estimator import Estimator, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, flag, integer
from ...core.progress import report
from ...core.table import Table
from ...engines.neighbourhoods import nearest_in_parts, slots_of_rows
from ...engines.tiles import build_tiles
from ._rows import distinct_rows, thinned

_MAX_COMPONENTS = 8
_SHALLOW = 0.6  # a pass at this share of the lower peak is no valley
_BLUR = 0.06  # the least deviation of a component: a few percent of a dimension or a radius
_MIXTURE_ROWS = 1500
_LINKS = 20
_LEAST_DIMENSION = 0.1


def growth_lines(radii: Array, shares: Array) -> Array:
    """The slope and intercept of ln(share) on each row's ln(radius), and its mean ln(radius).

    Equal radii give a slope of 0.
    """
    x, y = np.log(np.maximum(radii, np.finfo(float).tiny)), np.log(shares)
    middles = x.mean(axis=1)
    x -= middles[:, None]
    spreads = np.einsum("ij,ij->i", x, x)
    slopes = x @ (y - y.mean()) / np.where(spreads > 1e-18, spreads, np.inf)
    return np.array([slopes, y.mean() - slopes * middles, middles])


def local_densities(slopes: Array, intercepts: Array) -> Array:
    """Each line's height at the one radius that makes heights uncorrelated with slopes."""
    offsets = slopes - slopes.mean()
    variance = np.mean(offsets**2)
    log_radius = -np.mean(offsets * intercepts) / variance if variance > 1e-18 else 0.0
    return slopes * log_radius + intercepts


class DimensionInduced(Estimator):
    """Groups rows by the dimension and the density of their surroundings, flat or curved.

    Gionis, Hinneburg, Papadimitriou, Tsaparas, "Dimension Induced Clustering", KDD 2005.

    **Only partly specified**: the ranks' defaults and the form of the mixture are our choices. It
    tells apart sets that differ in dimension or density, such as a curve, a surface and a solid.
    It discards position, so two like sets share a label unless `split_distant` is on, and noise is
    an ordinary cluster of high dimension. Clusters have no basis, only a median "dimension" score.
    `dimensions_` and `densities_` have each row's own two figures, and `SoftMemberships` its
    probability of each cluster, unless `split_distant` is on.

    The mixture has full covariances and starts from equal slices by dimension and density, so it
    needs no seed. Equal rows count once. Where all radii are equal, the dimension is 0.

    Refinement, which `as_published` turns off: the mixture sees the logarithm of the dimension and,
    for density, that of the row's mean radius. Noise beside a cluster has huge slopes, which would
    otherwise distort every density and take up the components.
    """

    family = "Correlation"
    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_clustering": "It discards position, so like blobs are one cluster.",
    }

    n_clusters: int | None = integer(
        default=None,
        at_least=1,
        at_most=500,
        span=lambda _model, table: (1, min(10, table.n_rows)),
        help="Components of the mixture; None fits eight, and joins those with no valley between.",
    )
    n_neighbors: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: np.clip(table.n_rows // 10, 5, 100),
        at_least=2,
        span=lambda _model, table: (5, max(5, min(500, table.n_rows // 3))),
        log=True,
        symbol="k_max",
        help='The last rank on a growth curve: under the smallest cluster\'s size. "auto" is a '
        "tenth of the rows, up to 100.",
    )
    min_neighbors: int | Auto = integer(
        default="auto",
        auto=lambda model, _table: max(1, model.n_neighbors_ // 10),
        at_least=1,
        span=lambda model, _table: (1, model.n_neighbors_ // 2),
        symbol="k_min",
        help='The first rank on a growth curve; "auto" is a tenth of the last.',
    )
    split_distant: bool = flag(
        default=False,
        help="Whether each cluster is cut into its connected parts, of which small ones are noise.",
    )
    as_published: bool = common.as_published_parameter(default=False)

    n_neighbors_: int = fitted()
    min_neighbors_: int = fitted()
    dimensions_: Array = fitted()
    densities_: Array = fitted()

    def _find(self, table: Table) -> Found:
        common.require_rows_for_clusters(self.n_clusters or 1, table)
        if self.min_neighbors_ >= self.n_neighbors_:
            raise ValueError(
                f"min_neighbors={self.min_neighbors_} must be below "
                f"n_neighbors={self.n_neighbors_}."
            )
        # No result depends on the unit, and in this one no square overflows or vanishes.
        exponent = np.frexp(np.max(table.high - table.low))[1]
        points, copies = distinct_rows(np.ldexp(table.points, -exponent))
        (slopes, intercepts, middles), links = self._growth(points)
        densities = local_densities(slopes, intercepts)
        self.dimensions_, self.densities_ = slopes[copies], densities[copies]
        features = np.column_stack([slopes, densities])
        if not self.as_published:
            features = np.column_stack([np.log(np.maximum(slopes, _LEAST_DIMENSION)), middles])
        chances = self._mixture(features)
        labels = chances.argmax(axis=1)
        details = []
        if self.split_distant:
            labels = _connected_parts(labels, links, self.n_neighbors_ // 2)
        else:
            chances = chances[:, np.unique(labels)]
            details.append(SoftMemberships((chances / chances.sum(axis=1, keepdims=True))[copies]))
        clusters = [
            Cluster(rows, scores={"dimension": float(np.median(self.dimensions_[rows]))})
            for rows in filter(len, rows_by_label(labels[copies]))
        ]
        return Found(clusters, details)

    def _growth(self, points: Array) -> tuple[Array, Array]:
        """Each distinct row's growth line, and its few nearest rows."""
        last = min(self.n_neighbors_, len(points) - 1)
        if last < 2:
            return np.zeros((3, len(points))), np.zeros((len(points), 1), int)
        ranks = np.arange(min(self.min_neighbors_, last - 1), last + 1)
        tiles = build_tiles(points)
        lines = np.empty((3, len(points)))
        links = np.empty((len(points), min(_LINKS, last)), np.intp)
        for rows, nearest in nearest_in_parts(tiles, last, slots_of_rows(tiles)):
            radii, links[rows] = nearest.distances[:, ranks[0] - 1 :], nearest.rows[:, :_LINKS]
            lines[:, rows] = growth_lines(radii, ranks / len(points))
        return lines, links

    def _mixture(self, features: Array) -> Array:
        """Each row's probability of each component."""
        if features.std(axis=0).max() < 1e-9:
            return np.ones((len(features), 1))
        features = (features - features.mean(axis=0)).round(7)
        sample = features[thinned(np.lexsort(features.T[::-1]), _MIXTURE_ROWS)]
        most = np.clip(len(features) // self.n_neighbors_, 1, _MAX_COMPONENTS)
        mixture = _fit_mixture(sample, min(self.n_clusters or most, len(sample)))
        chances = mixture.predict_proba(features)
        return chances if self.n_clusters else chances @ _hills(mixture)


def _hills(mixture: GaussianMixture) -> Array:
    """Which components share a hill of the density, as an array of components by hills.

    A set's edge has other slopes than its middle, so one set takes several components.
    """
    means, shares = mixture.means_, np.linspace(0, 1, 21)[:, None]
    paths = means[:, None, None] * (1 - shares) + means[None, :, None] * shares
    heights = np.exp(mixture.score_samples(paths.reshape(-1, 2))).reshape(paths.shape[:3])
    peaks, passes = heights[:, 0, 0], heights.min(axis=2)
    hills, by_height = np.arange(len(means)), np.argsort(-peaks)
    for rank, own in enumerate(by_height[1:], start=1):
        higher = by_height[passes[own, by_height[:rank]].argmax()]
        if passes[own, higher] >= _SHALLOW * peaks[own]:
            hills[own] = hills[higher]
    return hills[:, None] == np.unique(hills)


def _slices(features: Array, count: int, axis: int) -> list[Array]:
    """Equal parts, cut by dimension and by density in turn."""
    if count == 1:
        return [features]
    ranked = features[np.argsort(features[:, axis], kind="stable")]
    low, high = np.split(ranked, [len(ranked) * (count // 2) // count])
    return _slices(low, count // 2, 1 - axis) + _slices(high, count - count // 2, 1 - axis)


def _fit_mixture(sample: Array, n_components: int) -> GaussianMixture:
    report("fitting the mixture")
    slices = _slices(sample, n_components, axis=0)
    covariances = np.array([np.cov(part.T, bias=True) for part in slices]) + _BLUR**2 * np.eye(2)
    mixture = GaussianMixture(
        n_components,
        reg_covar=_BLUR**2,
        weights_init=np.full(n_components, 1 / n_components),
        means_init=[part.mean(axis=0) for part in slices],
        precisions_init=np.linalg.inv(covariances),
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(sample)


def _connected_parts(labels: Array, links: Array, min_size: int) -> Array:
    rows, slots = np.nonzero(labels[links] == labels[:, None])
    graph = sparse.coo_array((np.ones(len(rows)), (rows, links[rows, slots])), (len(labels),) * 2)
    parts = connected_components(graph, directed=False)[1]
    return np.where(np.bincount(parts)[parts] >= min_size, parts, -1)
