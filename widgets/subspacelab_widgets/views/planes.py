"""The two-dimensional projections that scatter plots show."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from subspacelab import Cluster
from subspacelab.core.jit import Array

from .scene import Columns, Scene

_BLOCK_CELLS = 2_000_000


class Plane(NamedTuple):
    """`dims` are its two columns, if it is made of columns. `project` maps whole rows into it."""

    x_name: str
    y_name: str
    project: Callable[[Array], Array]
    dims: tuple[int, int] | None = None

    def locate(self, columns: Columns, rows: Array | None = None) -> tuple[Array, Array]:
        """The coordinates of some rows, or of all."""
        table = columns.table
        if self.dims:
            x, y = (
                columns.cells(slice(None) if rows is None else rows, [dim]).ravel()
                for dim in self.dims
            )
            return x, y
        rows = np.arange(table.n_rows) if rows is None else rows
        blocks = np.array_split(rows, 1 + len(rows) * table.n_columns // _BLOCK_CELLS)
        x, y = np.concatenate([self.project(table.take(block)) for block in blocks]).T
        return x, y


def column_plane(columns: Columns, first: int, second: int) -> Plane:
    names = columns.names
    return Plane(
        names[first], names[second], lambda rows: rows[:, [first, second]], (first, second)
    )


def own_plane(scene: Scene, position: int) -> Plane:
    """A cluster's two most telling columns or, if it is oriented, its own frame."""
    cluster = scene.clustering[position]
    if cluster.basis is not None:
        return flat_plane(cluster)
    dims = scene.telling_dims(position, 2, at_least=2)
    plane = column_plane(scene.columns, dims[0], dims[-1])
    is_own = cluster.dims is not None and dims[-1] in cluster.dims
    return plane if is_own else plane._replace(y_name=f"({plane.y_name})")


def flat_plane(cluster: Cluster) -> Plane:
    origin, basis = cluster.origin, cluster.basis
    assert origin is not None and basis is not None

    def project(rows: Array) -> Array:
        offsets = rows - origin
        along = offsets @ basis
        across = offsets - along @ basis.T
        first = along[:, 0] if basis.shape[1] else offsets[:, 0]
        return np.column_stack([first, np.sqrt(np.einsum("ij,ij->i", across, across))])

    return Plane("along the flat", "distance from it", project)


def principal_plane(columns: Columns) -> Plane:
    """The two leading principal components of a sample; missing cells count as the mean."""

    def fit() -> Plane:
        count = int(np.clip(_BLOCK_CELLS // columns.table.n_columns, 100, 20_000))
        mean = columns.moments[0]
        sample = np.nan_to_num(columns.table.take(columns.sample(count)) - mean)
        axes = np.zeros((2, len(mean)))
        found = randomized_svd(sample, min(2, *sample.shape), random_state=0)[2]
        axes[: len(found)] = found
        return Plane("component 1", "component 2", lambda rows: np.nan_to_num(rows - mean) @ axes.T)

    return columns.remember("principal plane", fit)
