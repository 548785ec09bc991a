"""What COPAC, ERiC and HiCO share: a flat for each row, from its nearest neighbours."""

from functools import partial
from typing import ClassVar

from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.jit import Array
from ...core.parameters import Auto, fitted
from ...core.progress import checkpoint
from ...core.quadratic import QuadraticEstimator
from ...core.table import Table
from ...engines.flat_relation import connect_on_flats
from ...engines.flats import flat_cluster
from ...engines.local_pca import LocalFlats, by_share, local_flats
from ...engines.metric import tiles_for
from ...engines.neighbourhoods import of_size, slots_of_rows
from ._local_parameters import neighbourhood_parameter, variance_share_parameter

NO_BLOBS = {"check_clustering": "Round blobs lie on no flat, so they are noise."}


class LocalPCAEstimator(QuadraticEstimator):
    """Base of the methods that read each row's flat from its nearest neighbours."""

    family = "Correlation"
    expected_failed_checks: ClassVar[dict[str, str]] = NO_BLOBS

    n_neighbors: int | Auto = neighbourhood_parameter(default="auto")
    variance_share: float | Auto = variance_share_parameter(default="auto")

    n_neighbors_: int = fitted()
    variance_share_: float = fitted()
    local_dims_: Array = fitted()

    def _local_flats(self, table: Table) -> LocalFlats:
        tiles = tiles_for(table)
        count_strong = partial(by_share, share=self.variance_share_)
        flats = local_flats(tiles.points, of_size(tiles, self.n_neighbors_), count_strong)
        flats = flats.take(slots_of_rows(tiles))
        self.local_dims_ = flats.n_dims
        return flats

    def _clusters_by_dimension(
        self, table: Table, min_samples: int, max_offset: float, max_tilt: float = 1.0
    ) -> list[Cluster]:
        """Connect the rows of each local dimension apart, lowest first; full ones are noise."""
        flats = self._local_flats(table)
        clusters = []
        for n_dims, rows in enumerate(rows_by_label(flats.n_dims)[: table.n_columns]):
            if len(rows) >= min_samples:
                labels = connect_on_flats(flats.take(rows), min_samples, max_offset, max_tilt)
                for members in rows_by_label(labels):
                    checkpoint()
                    clusters.append(flat_cluster(table.points, rows[members], n_dims))
        return clusters
