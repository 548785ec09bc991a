"""4C."""

from functools import partial
from typing import ClassVar

import numpy as np

from ...core.clustering import rows_by_label
from ...core.details import Radius
from ...core.estimator import Estimator, Found
from ...core.jit import Array, implements
from ...core.parameters import Auto, fitted, integer, real
from ...core.table import Table
from ...engines import weighted_ball
from ...engines.flats import flat_cluster
from ...engines.local_pca import (
    LocalFlats,
    by_ratio,
    local_flats,
    local_variances,
    split_offset,
    variances_across,
)
from ...engines.metric import tiles_for
from ...engines.neighbourhoods import slots_of_rows, within_radius
from ...engines.radius import probe_rows
from ._local_model import NO_BLOBS


def _probe_costs(model: "FourC", table: Table) -> Array:
    """Two rows differ across their flat by twice its variance there."""
    around = within_radius(tiles_for(table), model.eps_, probe_rows(table, 100))
    variances = local_variances(around)
    n_dims = by_ratio(variances, model.weak_ratio)
    return 2 * variances_across(variances, n_dims)[(n_dims > 0) & (n_dims < table.n_columns)]


class FourC(Estimator):
    """DBSCAN in which each row's ball is flattened onto the flat that its neighbours lie along.

    Böhm, Kailing, Kröger, Zimek, "Computing Clusters of Correlation Connected Objects", SIGMOD
    2004. Clusters may curve gently, and a gap wider than `eps` splits one. Flats that cross or
    pass close by may be joined. `local_dims_` has the dimension of each row's neighbourhood.

    The limit `max_flat_dims` holds for border rows too, as in the paper.

    Departures: a border row joins its nearest core row. The paper gives a cluster no flat; here it
    has the least-squares one of its rows' most common dimension.
    """

    family = "Correlation"
    title = "4C"
    expected_failed_checks: ClassVar[dict[str, str]] = NO_BLOBS

    eps: float | Auto = weighted_ball.eps_parameter(default="auto")
    min_samples: int | Auto = weighted_ball.min_samples_parameter(default="auto")
    weak_ratio: float = real(
        default=0.1,
        above=0,
        below=1,
        span=(0.005, 0.5),
        log=True,
        symbol="δ",
        help="A direction is tight if its variance is at most this share of the greatest.",
    )
    kappa: float | Auto = weighted_ball.kappa_parameter(_probe_costs, at_most=50, default="auto")
    max_flat_dims: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: table.n_columns - 1,
        at_least=0,
        span=lambda _model, table: (1, table.n_columns - 1),
        loosen="raise",
        symbol="λ",
        help='Rows on flats of more dimensions are noise; "auto" is one fewer than the columns.',
    )

    eps_: float = fitted()
    min_samples_: int = fitted()
    kappa_: float = fitted()
    max_flat_dims_: int = fitted()
    local_dims_: Array = fitted()

    def _find(self, table: Table) -> Found:
        tiles = tiles_for(table)
        count_strong = partial(by_ratio, ratio=self.weak_ratio)
        flats = local_flats(tiles.points, within_radius(tiles, self.eps_), count_strong)
        self.local_dims_ = flats.n_dims[slots_of_rows(tiles)]

        may_join = flats.n_dims <= self.max_flat_dims_
        labels = weighted_ball.connect_weighted(
            tiles, self.eps_, flats, self.kappa_, self.min_samples_, may_join
        )
        clusters = [
            flat_cluster(table.points, rows, int(np.bincount(self.local_dims_[rows]).argmax()))
            for rows in rows_by_label(labels)
        ]
        return Found(clusters, [Radius(self.eps_, "euclidean")])


@implements(weighted_ball.cost_across, LocalFlats)
def _cost_off_flat(flats: LocalFlats, centre: int, other: int) -> float:
    return split_offset(flats, centre, flats.points[other])[1]
