"""PreDeCon."""

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.details import Radius
from ...core.estimator import Estimator, Found
from ...core.jit import Array, implements
from ...core.parameters import Auto, fitted, integer
from ...core.table import Table
from ...engines import preferences as preferred
from ...engines import weighted_ball
from ...engines.metric import tiles_for
from ...engines.neighbourhoods import slots_of_rows, within_radius
from ...engines.preferences import Preferences, cost_inside
from ...engines.radius import probe_rows


def _probe_deviations(model: "PreDeCon", table: Table) -> Array:
    """Local variances of some rows that have neighbours."""
    around = within_radius(tiles_for(table), model.eps_, probe_rows(table))
    deviations = preferred.deviations(table, around, model.ignore_background)
    return deviations[(deviations > 0).any(axis=1)]


def _probe_costs(model: "PreDeCon", table: Table) -> Array:
    deviations = _probe_deviations(model, table)
    prefers = deviations <= model.max_variance_
    return deviations.sum(axis=1, where=prefers)[prefers.any(axis=1)]


class PreDeCon(Estimator):
    """DBSCAN in which each row weighs the columns where its neighbourhood is tight more heavily.

    Böhm, Kailing, Kriegel, Kröger, "Density Connected Clustering with Local Subspace Preferences",
    ICDM 2004. Neighbourhoods are balls in all columns, so a cluster must already be connected
    there: with more than about six irrelevant columns, use `DiSH` or a bottom-up method.
    Clusters that cross or pass close by may be joined. `preferences_` has a flag for each row and
    column.

    The limit `max_tight_dims` holds for border rows too, as in the paper.

    Departures: a border row joins its nearest core row. The paper gives a cluster no columns; here
    it has those that most of its rows prefer, or all if there are none. A row does not prefer a
    column in which it has the background value, unless `ignore_background=False`.
    """

    family = "Density-based"

    eps: float | Auto = weighted_ball.eps_parameter(default="auto")
    min_samples: int | Auto = weighted_ball.min_samples_parameter(default="auto")
    max_variance: float | Auto = preferred.max_variance_parameter(
        _probe_deviations, symbol="δ", default="auto"
    )
    kappa: float | Auto = weighted_ball.kappa_parameter(_probe_costs, at_most=100, default="auto")
    max_tight_dims: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: table.n_columns,
        at_least=0,
        span=lambda _model, table: (1, table.n_columns),
        loosen="raise",
        symbol="λ",
        help='Rows that prefer more columns than this are noise; "auto" sets no limit.',
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)

    eps_: float = fitted()
    min_samples_: int = fitted()
    kappa_: float = fitted()
    max_variance_: float = fitted()
    max_tight_dims_: int = fitted()
    preferences_: Array = fitted()

    def _find(self, table: Table) -> Found:
        tiles = tiles_for(table)
        around = within_radius(tiles, self.eps_)
        prefers = preferred.deviations(table, around, self.ignore_background) <= self.max_variance_
        self.preferences_ = prefers[slots_of_rows(tiles)]

        subspaces = preferred.preferences(tiles.points, prefers)
        may_join = prefers.sum(axis=1) <= self.max_tight_dims_
        labels = weighted_ball.connect_weighted(
            tiles, self.eps_, subspaces, self.kappa_, self.min_samples_, may_join
        )
        clusters = []
        for rows in rows_by_label(labels):
            dims = preferred.majority_dims(self.preferences_[rows])
            clusters.append(Cluster(rows, dims if len(dims) else None))
        return Found(clusters, [Radius(self.eps_, "euclidean")])


@implements(weighted_ball.cost_across, Preferences)
def _cost_in_preferred_columns(subspaces: Preferences, centre: int, other: int) -> float:
    return cost_inside(subspaces, centre, other, centre)
