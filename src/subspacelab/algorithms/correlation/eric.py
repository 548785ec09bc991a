"""ERiC."""

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.estimator import Found
from ...core.jit import Array, kernel
from ...core.parameters import Auto, fitted
from ...core.progress import checkpoint
from ...core.table import Table
from ...engines.hierarchy import direct_parents
from ...engines.local_pca import LocalFlats, runs_along, split_offset
from ._local_model import LocalPCAEstimator
from ._local_parameters import offset_parameter, tilt_parameter


class ERiC(LocalPCAEstimator):
    """Finds flats of every dimension, and which lie in which: a line may be in two planes.

    Achtert, Böhm, Kriegel, Kröger, Zimek, "On Exploring Complex Relationships of Correlation
    Clusters", SSDBM 2007. As in `COPAC`, rows are split by the dimension of their neighbourhoods,
    which `local_dims_` keeps; but neighbours' flats must also run the same way. A cluster's
    `parents` are the flats that directly contain it, and they do not hold its rows. The paper's
    root is the noise, so clusters under it have no parents. Time is quadratic in the rows, and
    memory linear.

    Departure: a border row joins the core row whose flat it fits best.
    """

    max_tilt: float | Auto = tilt_parameter(least=0.1, default="auto")
    max_offset: float | Auto = offset_parameter(symbol="δ", default="auto")
    min_samples: int | Auto = common.min_samples_parameter(default="auto")

    max_tilt_: float = fitted()
    max_offset_: float = fitted()
    min_samples_: int = fitted()

    def _find(self, table: Table) -> Found:
        tolerances = (self.max_offset_, self.max_tilt_)
        clusters = self._clusters_by_dimension(table, self.min_samples_, *tolerances)
        if not clusters:
            return Found([])
        flats = _flats_of(clusters)
        containers = []
        for child in range(len(clusters)):
            checkpoint()
            containers.append(np.flatnonzero(_contain(flats, child, *tolerances)))
        links = zip(clusters, direct_parents(containers), strict=True)
        return Found([cluster.replace(parents=parents) for cluster, parents in links])


def _flats_of(clusters: list[Cluster]) -> LocalFlats:
    bases = [np.asarray(cluster.basis).T for cluster in clusters]
    n_dims = np.array([len(basis) for basis in bases])
    origins = np.array([cluster.origin for cluster in clusters])
    directions = np.ascontiguousarray(np.concatenate(bases))
    return LocalFlats(origins, n_dims, n_dims.cumsum() - n_dims, directions)


@kernel
def _contain(flats: LocalFlats, child: int, max_offset: float, max_tilt: float) -> Array:
    """Which flats of more dimensions the child lies in."""
    contains = np.empty(len(flats.points), np.bool_)
    for host in range(len(contains)):
        contains[host] = (
            flats.n_dims[host] > flats.n_dims[child]
            and split_offset(flats, host, flats.points[child])[1] <= max_offset**2
            and runs_along(flats, child, host, max_tilt)
        )
    return contains
