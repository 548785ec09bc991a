"""The flat that each row's neighbourhood lies along, from the neighbourhood's covariance.

Its *strong* directions are the leading eigenvectors. Only those are kept: the distance from the
flat is what they leave of an offset.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..core.estimator import BudgetError
from ..core.jit import Array, inline, summing_kernel
from ..core.progress import checkpoint
from .eigen import decompose
from .neighbourhoods import Batch, Neighbourhoods

MAX_DIRECTION_CELLS = 400_000_000
_MAX_BATCHED_COLUMNS = 32  # beyond, LAPACK wins, and often on a matrix smaller than the covariance
_BLOCK = 256  # neighbours whose offsets stay in the fastest cache
_HAIR = 1e-9  # keeps rounding, as after a rotation, from deciding a tie

CountStrong = Callable[[Array], Array]  # from rows of falling variances


class LocalFlats(NamedTuple):
    """Point i's strong directions are the `n_dims[i]` rows of `directions` from `first[i]`."""

    points: Array
    n_dims: Array
    first: Array
    directions: Array

    def take(self, chosen: Array) -> "LocalFlats":
        return LocalFlats(
            self.points[chosen], self.n_dims[chosen], self.first[chosen], self.directions
        )


def by_share(variances: Array, share: float) -> Array:
    """The fewest directions that hold `share` of the variance; none if there is no variance."""
    held = variances.cumsum(axis=1)
    return (held - variances < share * (1 - _HAIR) * held[:, -1:]).sum(axis=1)


def by_ratio(variances: Array, ratio: float) -> Array:
    """The directions with more than `ratio` times the greatest variance."""
    return (variances > ratio * (1 + _HAIR) * variances[:, :1]).sum(axis=1)


def local_flats(points: Array, around: Neighbourhoods, count_strong: CountStrong) -> LocalFlats:
    """The flat at each of `points`, which are the centres of `around`."""

    def strong_directions(batch: Batch) -> tuple[Array, Array]:
        counts, directions = [], []
        for variances, axes in _decompositions(batch):
            counts.append(count_strong(variances))
            directions.append(axes[np.arange(axes.shape[1]) < counts[-1][:, None]])
        n_cells = sum(block.size for block in directions)
        if n_cells * len(points) > MAX_DIRECTION_CELLS * len(batch.centres):
            raise BudgetError(
                f"The rows' local directions would take more than {MAX_DIRECTION_CELLS:,} numbers. "
                "Keep fewer rows or columns, or use smaller neighbourhoods."
            )
        return np.concatenate(counts), np.concatenate(directions)

    parts = around.map(strong_directions, "local PCA")
    n_dims, directions = map(np.concatenate, zip(*parts, strict=True))
    return LocalFlats(points, n_dims, n_dims.cumsum() - n_dims, directions)


def local_variances(around: Neighbourhoods) -> Array:
    """Each neighbourhood's falling eigenvalues. The neighbourhoods must be of one size."""
    parts = around.map(lambda batch: [pair[0] for pair in _decompositions(batch)], "local PCA")
    return np.concatenate([block for part in parts for block in part])


def _decompositions(batch: Batch) -> Iterator[tuple[Array, Array]]:
    """Stacks of falling variances, and of their directions as rows."""
    if batch.points.shape[1] <= _MAX_BATCHED_COLUMNS:
        yield decompose(_covariances(batch))
        return
    for centre, members in zip(
        batch.centres, np.split(batch.members, batch.starts[1:-1]), strict=True
    ):
        checkpoint()
        offsets = batch.points[members] - batch.points[centre]  # so that copies give exactly zero
        offsets -= offsets.mean(axis=0)
        is_wide = len(offsets) < offsets.shape[1]
        values, vectors = np.linalg.eigh(offsets @ offsets.T if is_wide else offsets.T @ offsets)
        values, axes = np.maximum(values[::-1], 0), np.ascontiguousarray(vectors.T[::-1])
        if is_wide:
            axes = (axes / np.sqrt(np.where(values > 0, values, 1))[:, None]) @ offsets
        yield values[None] / len(offsets), axes[None]


@summing_kernel
def _covariances(batch: Batch) -> Array:
    n_columns = batch.points.shape[1]
    matrices = np.zeros((len(batch.centres), n_columns, n_columns))
    offsets, sums = np.empty((n_columns, _BLOCK + 8)), np.empty(n_columns)
    for index, centre in enumerate(batch.centres):
        members, matrix = batch.members[batch.starts[index] :], matrices[index]
        size = batch.starts[index + 1] - batch.starts[index]
        for dim in range(n_columns):
            sums[dim] = 0.0
        for start in range(0, size, _BLOCK):
            block = members[start : min(start + _BLOCK, size)]
            _add_moments(batch.points, centre, block, offsets, sums, matrix)
        for row in range(n_columns):
            for column in range(row + 1):
                moment = matrix[row, column] - sums[row] * sums[column] / size
                matrix[row, column] = matrix[column, row] = moment / size
    return matrices


@inline
def _add_moments(
    points: Array, centre: int, members: Array, offsets: Array, sums: Array, products: Array
) -> None:
    padded = (len(members) + 15) // 16 * 16  # whole vectors
    for dim in range(len(sums)):
        origin, total = points[centre, dim], 0.0
        for lane in range(len(members)):
            offsets[dim, lane] = points[members[lane], dim] - origin
        for lane in range(len(members), padded):
            offsets[dim, lane] = 0.0
        for lane in range(padded):
            total += offsets[dim, lane]
        sums[dim] += total
        for other in range(dim + 1):
            total = 0.0
            for lane in range(padded):
                total += offsets[dim, lane] * offsets[other, lane]
            products[dim, other] += total


@inline
def split_offset(flats: LocalFlats, point: int, target: Array) -> tuple[float, float]:
    """The squared distance from a point to `target`, and the part of it that is off its flat."""
    whole = 0.0
    for dim in range(len(target)):
        whole += (target[dim] - flats.points[point, dim]) ** 2
    across = whole
    for direction in range(flats.first[point], flats.first[point] + flats.n_dims[point]):
        along = 0.0
        for dim in range(len(target)):
            along += flats.directions[direction, dim] * (target[dim] - flats.points[point, dim])
        across -= along * along
    return whole, across


@inline
def cosine_between(flats: LocalFlats, one: int, other: int) -> float:
    """Of two rows of `directions`."""
    total = 0.0
    for dim in range(flats.directions.shape[1]):
        total += flats.directions[one, dim] * flats.directions[other, dim]
    return total


@inline
def runs_along(flats: LocalFlats, point: int, host: int, max_tilt: float) -> bool:
    """Whether none of a point's strong directions leaves the host's flat by a sine over this."""
    for own in range(flats.first[point], flats.first[point] + flats.n_dims[point]):
        outside = 1.0
        for other in range(flats.first[host], flats.first[host] + flats.n_dims[host]):
            outside -= cosine_between(flats, own, other) ** 2
        if outside > max_tilt * max_tilt:
            return False
    return True
