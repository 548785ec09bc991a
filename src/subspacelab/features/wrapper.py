"""Adding columns one at a time, for as long as they improve a clusterer's result."""

import warnings
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from ..core import common_parameters as common
from ..core.cluster import Cluster
from ..core.clustering import Clustering, label_codes, rows_by_label
from ..core.describe import with_definition
from ..core.estimator import BudgetError
from ..core.jit import Array
from ..core.parameters import choice, fitted, integer, other, real
from ..core.progress import Monitor, checkpoint, report
from ..core.table import Table
from ..diagnostics.evidence import telling_columns
from ._selector import Selector, unit_columns

_MAX_ROWS = 1000
_MAX_COLUMNS = 500
_MAX_COMPONENTS = 10
_RIDGE = 1e-3  # of a column's variance; keeps a cluster of equal values from scoring infinity


class _Step(NamedTuple):
    dims: list[int]
    model: Any
    memberships: Array  # (row, cluster)
    gain: float


class ForwardSelection(Selector):
    """Keeps the few columns in which a clusterer finds the best clusters.

    Dy, Brodley, "Feature Selection for Unsupervised Learning", JMLR 5, 2004.

    Columns are standardised. Each round clusters the chosen columns with each other column in turn,
    and adds the best. Two clusterings in different columns are compared by cross-projection: each
    is scored in both sets of columns, and its two scores are multiplied. So a column that only
    repeats what the chosen ones show is left out, and columns that help only together are missed.

    The search runs on up to 1,000 rows. A clusterer's noise counts as one more cluster. If the
    clusterer splits no single column, all are kept, and the hint on `clustering_` says so.

    Two departures from the paper. A column must gain `min_gain`, since chance alone gains a little.
    And both criteria take flat or skewed noise for clusters, so a column with one peak that depends
    on no other column is passed over, unless all are like that or `as_published` is set.

    Attributes
    ----------
    steps_ : the chosen columns in order, with each one's gain and the number of clusters after it.
    clustering_, labels_ : the clusters of all rows in the chosen columns.
    """

    clusterer: Any = other(
        default=None,
        kw_only=False,
        accepts=lambda model: (
            model is None or (hasattr(model, "fit_predict") and not isinstance(model, type))
        ),
        help="An estimator with fit_predict, or None for a Gaussian mixture sized by BIC.",
    )
    criterion: str = choice(
        "likelihood",
        "scatter",
        default="likelihood",
        help="A Gaussian mixture's likelihood, or the scatter between clusters over that within.",
    )
    min_gain: float = real(
        default=0.05,
        at_least=0,
        help="The least rise in the logarithm of the score; for the likelihood, of a row's.",
    )
    max_features: int | None = integer(default=None, at_least=1, help="The most columns to keep.")
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    steps_: pd.DataFrame = fitted()
    clustering_: Clustering = fitted()
    labels_: Array = fitted()

    def _select(self, table: Table, varying: Array) -> Array:
        if len(varying) > _MAX_COLUMNS:
            raise BudgetError(
                f"Each round clusters once for each column, so the limit is {_MAX_COLUMNS:,} "
                f"columns, and the table has {len(varying):,}. Put EntropyRanking before it."
            )
        rng = common.make_rng(self.random_state)
        seed = int(rng.integers(2**31))
        points = _standardised(table, table.representative_rows(_MAX_ROWS), varying)
        offered = np.arange(len(varying))
        if not self.as_published and (is_telling := telling_columns(points, rng)).any():
            offered = offered[is_telling]
        steps = self._search(points, offered, seed)
        dims = varying[steps[-1].dims] if steps else varying
        self.steps_ = pd.DataFrame(
            [(step.gain, step.memberships.shape[1]) for step in steps],
            table.column_names[dims[: len(steps)]],
            ["gain", "n_clusters"],
        )
        clusters = self._clusters(table, dims, steps[-1].model) if steps else []
        hint = "" if steps else "The clusterer splits no single column, so all were kept."
        self.clustering_ = Clustering(clusters, table.row_names, table.column_names, hint=hint)
        self.labels_ = self.clustering_.labels.copy()
        return dims

    def _search(self, points: Array, offered: Array, seed: int) -> list[_Step]:
        steps = [_Step([], None, np.ones((len(points), 1)), 0.0)]
        for count in range(min(self.max_features or len(offered), len(offered))):
            tried: list[_Step] = []
            left = np.setdiff1d(offered, steps[-1].dims)
            for dim in left:
                report(f"choosing column {count + 1}", len(tried) / len(left))
                tried.append(self._step(points, steps[-1], dim, seed))
            best = max(tried, key=lambda step: step.gain)
            if best.gain <= (self.min_gain if count else -np.inf):
                break
            steps.append(best)
        return steps[1:]

    def _step(self, points: Array, last: _Step, dim: int, seed: int) -> _Step:
        dims = [*last.dims, dim]
        model, memberships = self._cluster(points[:, dims], last.memberships.shape[1], seed)
        if memberships.shape[1] < 2:
            return _Step(dims, model, memberships, -np.inf)
        score = log_likelihood if self.criterion == "likelihood" else log_scatter
        if not last.dims:
            return _Step(dims, model, memberships, score(points[:, dims], memberships))
        gain = sum(
            score(points[:, subset], memberships) - score(points[:, subset], last.memberships)
            for subset in (last.dims, dims)
        )
        return _Step(dims, model, memberships, round(gain, 10))  # rounding breaks no tie

    def _cluster(self, points: Array, count: int, seed: int) -> tuple[Any, Array]:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), Monitor():
            if self.clusterer is None:
                model = _best_mixture(points, count, seed)
                memberships = model.predict_proba(points)
            else:
                model = clone(self.clusterer)
                if not isinstance(model.get_params().get("random_state", 0), Integral):
                    model.set_params(random_state=seed)
                labels = label_codes(model.fit_predict(points)).to_numpy()
                memberships = (labels[:, None] == np.unique(labels)).astype(float)
        return model, memberships[:, memberships.sum(axis=0) > 0.5]

    def _clusters(self, table: Table, dims: Array, model: Any) -> list[Cluster]:
        report("clustering all rows")
        points = _standardised(table, slice(None), dims)
        labels = model.predict(points) if self.clusterer is None else model.fit_predict(points)
        members = rows_by_label(label_codes(labels).to_numpy())
        return [with_definition(Cluster(rows, dims), table) for rows in members]


def _standardised(table: Table, rows: Array | slice, dims: Array) -> Array:
    columns = unit_columns(table, rows, dims)
    return ((columns.T - columns.mean(axis=1)) / np.maximum(columns.std(axis=1), 1e-12)).copy()


def _best_mixture(points: Array, count: int, seed: int) -> GaussianMixture:
    """Adds components, from `count` on, until two in a row fail to lower the BIC."""
    best, least, last_try = None, np.inf, count
    for size in range(count, min(_MAX_COMPONENTS, len(points)) + 1):
        checkpoint()
        model = GaussianMixture(size, reg_covar=_RIDGE, random_state=seed).fit(points)
        if (bic := model.bic(points)) < least:
            best, least, last_try = model, bic, size + 2
        if size == last_try:
            break
    return best


def _moments(points: Array, memberships: Array) -> tuple[Array, Array, Array]:
    """Each cluster's share of the rows, mean and covariance."""
    sizes = memberships.sum(axis=0)
    means = memberships.T @ points / sizes[:, None]
    covariances = [
        (weights * (points - mean).T) @ (points - mean)
        for weights, mean in zip((memberships / sizes).T, means, strict=True)
    ]
    return sizes / sizes.sum(), means, np.array(covariances) + _RIDGE * np.eye(points.shape[1])


def log_scatter(points: Array, memberships: Array) -> float:
    """The logarithm of trace(within⁻¹ between)."""
    shares, means, covariances = _moments(points, memberships)
    offsets = means - shares @ means
    within, between = np.tensordot(shares, covariances, 1), (shares * offsets.T) @ offsets
    return float(np.log(max(np.trace(np.linalg.solve(within, between)), 1e-12)))


def log_likelihood(points: Array, memberships: Array) -> float:
    """A row's mean log-likelihood under a Gaussian for each cluster; 0 for standardised noise."""
    shares, means, covariances = _moments(points, memberships)
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    densities = [
        np.log(share) + np.log(np.diag(w)).sum() - (((points - mean) @ w.T) ** 2).sum(axis=1) / 2
        for share, mean, w in zip(shares, means, whiteners, strict=True)
    ]
    return float(special.logsumexp(densities, axis=0).mean()) + points.shape[1] / 2
