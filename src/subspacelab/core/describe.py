"""Working out a cluster's definition from the values of its rows."""

import numpy as np
from scipy import linalg

from . import bitsets
from .cluster import Cluster
from .jit import Array, kernel, read_only
from .rules import Box, Boxes, ColumnOrder, Equations
from .table import Table


def with_definition(cluster: Cluster, table: Table) -> Cluster:
    """The cluster with its own definition, or else with its flat's equations or bounding box."""
    if cluster.definition is not None:
        return cluster
    if cluster.basis is not None and cluster.origin is not None:
        return cluster.replace(definition=_equations(cluster, table))
    dims = np.arange(table.n_columns) if cluster.dims is None else cluster.dims
    return cluster.replace(definition=Boxes((bounding_box(table, cluster.rows, dims),)))


def restated(cluster: Cluster, table: Table) -> Cluster:
    """The cluster, described by the values that its rows have in another version of the table."""
    definition = cluster.definition
    if isinstance(definition, ColumnOrder):
        return cluster
    if isinstance(definition, Boxes):
        boxes = [
            bounding_box(
                table, cluster.rows if box.words is None else bitsets.unpack(box.words), box.dims
            )._replace(words=box.words)
            for box in definition.boxes
        ]
        return cluster.replace(definition=Boxes(tuple(boxes)))
    if cluster.basis is not None:
        origin, basis = _refit_flat(table, cluster.rows, cluster.basis.shape[1])
        cluster = cluster.replace(origin=origin, basis=basis, definition=None)
        if "thickness" in cluster.scores:
            cluster = with_thickness(cluster, table.take(cluster.rows))
    return with_definition(cluster, table)


def with_thickness(cluster: Cluster, members: Array) -> Cluster:
    """The cluster with a score for its rows' deviation in one direction across its flat."""
    assert cluster.basis is not None and cluster.origin is not None
    offsets = members - cluster.origin
    offsets[np.isnan(offsets)] = 0
    offsets -= (offsets @ cluster.basis) @ cluster.basis.T
    variance = np.einsum("ij,ij->", offsets, offsets) / (len(members) * cluster.n_dims)
    return cluster.replace(scores={**cluster.scores, "thickness": float(np.sqrt(variance))})


def bounding_box(table: Table, rows: Array, dims: Array) -> Box:
    if table.is_sparse:
        cells = table.stored[rows][:, dims]
        low, high = cells.min(axis=0).toarray().ravel(), cells.max(axis=0).toarray().ravel()
    else:
        low, high = _bounds_of_rows(table.values, read_only(rows), read_only(dims))
        unobserved = low > high
        low[unobserved] = high[unobserved] = np.nan
    return Box(dims, low, high, np.ones(len(dims), bool))


@kernel
def _bounds_of_rows(values: Array, rows: Array, dims: Array) -> tuple[Array, Array]:
    low, high = np.empty(len(dims)), np.empty(len(dims))
    for slot in range(len(dims)):
        low[slot], high[slot] = np.inf, -np.inf
    for start in range(0, len(rows), 64):  # in blocks, to suit either memory layout
        for slot in range(len(dims)):
            least, greatest = low[slot], high[slot]
            for position in range(start, min(start + 64, len(rows))):
                value = values[rows[position], dims[slot]]
                least = value if value < least else least
                greatest = value if value > greatest else greatest
            low[slot], high[slot] = least, greatest
    return low, high


def _column_scales(table: Table) -> Array:
    return np.where(table.high > table.low, table.high - table.low, 1.0)


def _refit_flat(table: Table, rows: Array, n_flat_dims: int) -> tuple[Array, Array]:
    """PCA relative to each column's range, so that the new units do not tilt the flat."""
    scales = _column_scales(table)
    points = table.take(rows)
    observed = ~np.isnan(points)
    origin = np.where(observed, points, 0).sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
    complete = observed.all(axis=1)
    if complete.sum() > n_flat_dims:
        points = points[complete]
        origin = points.mean(axis=0)
    offsets = np.nan_to_num((points - origin) / scales)
    along = np.linalg.svd(offsets, full_matrices=len(offsets) < n_flat_dims)[2][:n_flat_dims]
    return origin, np.linalg.qr(along.T * scales[:, None])[0]


def _equations(cluster: Cluster, table: Table) -> Equations:
    """Solve the flat for the columns that pivoting finds best determined by the others."""
    assert cluster.basis is not None and cluster.origin is not None
    scales = _column_scales(table)
    basis = np.linalg.qr(cluster.basis / scales[:, None])[0]
    n_free = basis.shape[1]
    # The slight bias breaks ties towards earlier columns, so that y is given in terms of x.
    bias = np.linspace(1.05, 1, table.n_columns)
    pivots = linalg.qr(basis.T * bias, pivoting=True, mode="r")[1] if n_free else np.argsort(-bias)
    free, solved = np.sort(pivots[:n_free]), np.sort(pivots[n_free:])
    relative = np.linalg.solve(basis[free].T, basis[solved].T).T
    relative[np.abs(relative) < 1e-9] = 0
    coefficients = relative * scales[solved, None] / scales[free]
    intercepts = cluster.origin[solved] - coefficients @ cluster.origin[free]
    intercepts[np.abs(intercepts) < 1e-12 * scales[solved]] = 0
    return Equations(solved, free, coefficients, intercepts)
