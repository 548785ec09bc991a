"""The choice of distance, for methods that can also work from a matrix of distances."""

from typing import Any

from scipy.linalg import issymmetric

from ...core.jit import Array
from ...core.parameters import choice
from ...core.table import Table


def metric_parameter(*, default: str) -> Any:
    return choice(
        *("euclidean", "manhattan", "cosine", "precomputed"),
        default=default,
        tunable=False,
        help='The distance; with "precomputed", the table is a symmetric matrix of distances.',
    )


def tagged_for(metric: str, tags: Any) -> Any:
    """scikit-learn's tags, which say whether the input is a matrix of distances."""
    tags.input_tags.pairwise = metric == "precomputed"
    tags.input_tags.sparse = not tags.input_tags.pairwise
    return tags


def distance_matrix(table: Table) -> Array:
    if table.is_sparse:
        fault = "is sparse, so its absent entries would be distances of 0"
    elif table.n_rows != table.n_columns:
        fault = f"is {table.n_rows} x {table.n_columns}"
    elif table.low.min() < 0:
        fault = "has negative values"
    elif table.points.diagonal().max() > 1e-6 * table.high.max():
        fault = "is not zero on its diagonal; it may hold similarities"
    elif not issymmetric(table.points, atol=1e-6 * table.high.max()):
        fault = "is not symmetric"
    else:
        return table.points
    raise ValueError(
        f'metric="precomputed" needs a square matrix of distances, but this one {fault}.'
    )
