"""HiCO."""

from typing import NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.estimator import Found
from ...core.jit import Array, implements, inline
from ...core.parameters import Auto, fitted, integer
from ...core.progress import checkpoint
from ...core.table import Table
from ...engines.flats import fit_flat
from ...engines.local_pca import LocalFlats, cosine_between
from ...engines.ordering import (
    Pair,
    Valley,
    min_cluster_size_parameter,
    order_rows,
    separation,
    valleys,
)
from ...engines.radius import by_centrality
from ._local_model import LocalPCAEstimator
from ._local_parameters import tilt_parameter

_N_REFITS = 3
_WORK_PER_PAIR = 8000  # comparing two flats takes their dimensions times the columns


def _auto_max_flat_dims(_model: "HiCO", table: Table) -> int:
    return min(table.n_columns - 1, max(3, int(np.sqrt(_WORK_PER_PAIR / table.n_columns))))


class HiCO(LocalPCAEstimator):
    """Orders the rows so that lines of any direction show as valleys inside their planes.

    Achtert, Böhm, Kröger, Zimek, "Mining Hierarchies of Correlation Clusters", SSDBM 2006. Two rows
    are as far apart as the dimension that their local flats span together, and then by Euclidean
    distance. Offsets play no part in that dimension, so parallel flats share a valley, and any two
    lines share one of level 2; `ERiC` parts them. `local_dims_` has each row's own dimension. Time
    is quadratic in the rows.

    The paper ends with the `Ordering`. Here its valleys are also clusters, at each level where one
    has `min_cluster_size` rows of that level. A parent holds its children's rows too, but its flat
    is fitted to the rows of its own level if it has that many, without the outlying ones. A step is
    never shorter than the whole pair to the `min_samples`-th nearest row.

    Departure: levels above `max_flat_dims` are not told apart, which keeps wide tables quick. Set
    it to the number of columns for the paper's ordering.
    """

    min_samples: int | Auto = common.min_samples_parameter(default="auto")
    max_tilt: float | Auto = tilt_parameter(least=0.1, default="auto")
    min_cluster_size: int | Auto = min_cluster_size_parameter(default="auto")
    max_flat_dims: int | Auto = integer(
        default="auto",
        auto=_auto_max_flat_dims,
        at_least=0,
        span=lambda _model, table: (1, table.n_columns - 1),
        loosen="raise",
        tunable=False,
        help='Higher levels count as the whole space; "auto" sets no limit up to 20 columns, and '
        "falls to 3 at 500.",
    )

    min_samples_: int = fitted()
    max_tilt_: float = fitted()
    min_cluster_size_: int = fitted()
    max_flat_dims_: int = fitted()

    def _find(self, table: Table) -> Found:
        rows = by_centrality(table)
        flats = self._local_flats(table).take(rows)
        top = min(self.max_flat_dims_, table.n_columns - 1)
        stride = int(min(top, flats.n_dims.max()))
        space = _HiCOSpace(flats, self.max_tilt_**2, top, stride)
        ordering = order_rows(space, rows, self.min_samples_, scratch_size=2 * stride**2)

        found = valleys(ordering, self.local_dims_, table.n_columns, self.min_cluster_size_)
        return Found([self._cluster(table, valley) for valley in found], [ordering])

    def _cluster(self, table: Table, valley: Valley) -> Cluster:
        checkpoint()
        native = valley.rows[self.local_dims_[valley.rows] == valley.level]
        points = table.points[native if len(native) >= self.min_cluster_size_ else valley.rows]
        flat = fit_flat(points, valley.level)
        for _ in range(_N_REFITS):  # a valley also holds strays that merely run the same way
            distances = flat.distances(points)
            flat = fit_flat(points[distances <= 2 * np.median(distances)], valley.level)
        return flat.cluster(valley.rows, parents=valley.parents)


class _HiCOSpace(NamedTuple):
    flats: LocalFlats
    max_outside: float  # the squared tilt
    top: int  # the highest level that is told apart
    stride: int  # of the two square matrices in the scratch array


@implements(separation, _HiCOSpace)
def _separation(space: _HiCOSpace, first: int, second: int, bound: Pair, scratch: Array) -> Pair:
    flats, n_columns = space.flats, space.flats.points.shape[1]
    n_first, n_second = flats.n_dims[first], flats.n_dims[second]
    level = max(n_first, n_second)
    if level > bound[0]:
        return level, 0.0
    cost = 0.0
    for dim in range(n_columns):
        cost += (flats.points[first, dim] - flats.points[second, dim]) ** 2
    useful = min(space.top, bound[0] if cost < bound[1] else bound[0] - 1)
    if level <= useful:
        level = _joint_dims(space, first, second, useful, scratch)
    if level <= useful:
        level = max(level, _joint_dims(space, second, first, useful, scratch))
    return (level if level <= space.top else n_columns), cost


@inline
def _joint_dims(space: _HiCOSpace, host: int, guest: int, limit: int, scratch: Array) -> int:
    """The host's dimension plus the guest's directions that stick out, counted until past `limit`.

    This is Gram-Schmidt on coordinates: a direction's row in `scratch` holds its cosines with the
    basis so far, and is kept if the direction is added.
    """
    flats, width = space.flats, 2 * space.stride
    n_own = n_joint = flats.n_dims[host]
    for direction in range(flats.first[guest], flats.first[guest] + flats.n_dims[guest]):
        row, outside = scratch[(n_joint - n_own) * width :], 1.0
        for axis in range(n_own):
            row[axis] = cosine_between(flats, direction, flats.first[host] + axis)
            outside -= row[axis] ** 2
        for axis in range(n_own, n_joint):
            added, overlap = scratch[(axis - n_own) * width :], 0.0
            for earlier in range(axis):
                overlap += row[earlier] * added[earlier]
            # The guest's directions are at right angles, so what is left of them overlaps by this.
            row[axis] = -overlap / added[axis]
            outside -= row[axis] ** 2
        if outside > space.max_outside:
            row[n_joint] = np.sqrt(outside)
            n_joint += 1
            if n_joint > limit:
                break
    return n_joint
