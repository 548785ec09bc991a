"""Clusters, their columns and the noise, with no parameter to guess."""

from typing import Any

import numpy as np

from ..core.clustering import Clustering
from ..core.common_parameters import make_rng, random_state_parameter
from ..core.estimator import Estimator, Found
from ..core.jit import Array
from ..core.parameters import Parameter
from ..core.progress import Monitor, progress_bar, report
from ..core.table import Table
from ..engines.levels import levels_of
from .stages.model import fit_model

_N_RESAMPLES = 20
_RESAMPLED_SHARE = 0.8
_STABILITY = Parameter(
    name="stability", kind="integer", default=0, help="", at_least=0, at_most=1000
)


class Discover(Estimator):
    """Finds the clusters, their columns and the noise, with nothing to tune.

    It looks for thin oriented flats, for axis-parallel clusters, which may overlap or nest, and
    for the loose clusters of correlated columns, and keeps what shortens a description of the
    table (Rissanen 1978, Automatica 14:465). The columns' units do not matter, and missing cells
    are passed over. The method is this project's own; `docs/discover.md` sets it out.

    The search sees a sample of up to 20,000 rows, of which a cluster needs about 20; the result
    then places all rows.
    """

    family = "Automatic"
    allows_missing = True

    random_state: Any = random_state_parameter()

    def _find(self, table: Table) -> Found:
        self._model = fit_model(table, make_rng(self.random_state))
        report("Placing the rows")
        groups = self._model.assign(table, levels_of(table).codes)
        # Overlap decides a group's label, so `predict` looks it up from one of its rows.
        self._examples = np.full(len(self._model.within) + 1, -1)
        self._examples[groups] = np.arange(table.n_rows)
        return Found(self._model.clusters(groups))

    def _hint(self, clusters: Any, table: Table) -> str:
        return "" if clusters else "No group of rows stands out from the rest in any columns."

    def predict(self, X: Any) -> Array:
        """The label of each new row, or -1 for noise."""
        table = self._new_rows(X)
        examples = self._examples[self._model.assign(table, self._model.scale.codes(table))]
        return np.where(examples < 0, -1, self.clustering_.labels[examples])


def discover(
    X: Any, *, stability: bool | int = False, random_state: Any = 0, n_jobs: int | None = None
) -> Clustering:
    """The clusters of a table, with their columns and the noise. See `Discover`.

    With `stability`, the search is repeated on 20 (or that many) random 80% of the rows. Each
    cluster's "stability" score is then its mean Jaccard index with its best match in those runs
    (Hennig 2007, Comput Stat Data Anal 52:258): above 0.85 it is firm, and below 0.6 doubtful.
    """
    n_resamples = (
        _N_RESAMPLES * int(stability) if isinstance(stability, bool | np.bool_) else stability
    )
    _STABILITY.check(n_resamples)
    table = Table.of(X, allow_missing=True)
    found = Discover(random_state=random_state, n_jobs=n_jobs).fit(table).clustering_
    if not n_resamples or not len(found):
        return found
    rng, matches = make_rng(random_state), np.empty((n_resamples, len(found)))
    with progress_bar("Discover"):
        for resample in range(n_resamples):
            report("Resampling", resample / n_resamples)
            rows = np.sort(rng.permutation(table.n_rows)[: round(_RESAMPLED_SHARE * table.n_rows)])
            with Monitor():  # keeps the stages of each run off the bar
                again = Discover(random_state=rng, n_jobs=n_jobs).fit(table.stored[rows])
            matches[resample] = _best_jaccard(found, rows, again.clustering_)
    scored = [
        cluster.replace(scores={**cluster.scores, "stability": float(score)})
        for cluster, score in zip(found, matches.mean(axis=0), strict=True)
    ]
    return Clustering(scored, found.row_names, found.column_names)


def _best_jaccard(found: Clustering, rows: Array, again: Clustering) -> Array:
    """For each cluster, its best match among the clusters found `again` in these rows."""
    best = np.zeros(len(found))
    for position, cluster in enumerate(found):
        is_member = np.isin(rows, cluster.rows, kind="table")
        for other in again:
            n_shared = np.count_nonzero(is_member[other.rows])
            best[position] = max(
                best[position], n_shared / (is_member.sum() + other.size - n_shared)
            )
    return best
