"""The flat that each row's neighbourhood lies along, from the neighbourhood's covariance.

Its *strong* directions are the leading eigenvectors. Only those are kept: the distance from the
flat is what they leave of an offset.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..core.estimator import BudgetError
from ..core.jit import Array, inline, summing_inline, summing_kernel
from ..core.progress import checkpoint
from .eigen import decompose
from .neighbourhoods import Batch, Neighbourhoods

MAX_DIRECTION_CELLS = 200_000_000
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
            counts.append(count_strong(_falling(variances)))
            centres, ranks = np.nonzero(np.arange(axes.shape[1]) < counts[-1][:, None])
            directions.append(axes[centres, np.argsort(-variances)[centres, ranks]])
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
    """Each neighbourhood's falling eigenvalues, padded with zeros to one length."""
    blocks = [_falling(block) for part in around.map(_variances, "local PCA") for block in part]
    width = max(block.shape[1] for block in blocks)
    return np.concatenate([np.pad(b, ((0, 0), (0, width - b.shape[1]))) for b in blocks])


def variances_across(variances: Array, n_dims: Array) -> Array:
    """What each row of falling variances holds beyond its first `n_dims`."""
    return variances.sum(axis=1, where=np.arange(variances.shape[1]) >= n_dims[:, None])


def _falling(variances: Array) -> Array:
    return np.sort(variances)[:, ::-1]


def _variances(batch: Batch) -> list[Array]:
    if batch.points.shape[1] <= _MAX_BATCHED_COLUMNS:
        return [decompose(_covariances(batch))[0]]
    return [
        np.maximum(np.linalg.eigvalsh(products), 0)[None] / len(offsets)
        for offsets, products in _scatters(batch)
    ]


def _decompositions(batch: Batch) -> Iterator[tuple[Array, Array]]:
    """Stacks of variances, in no special order, and of their directions as rows."""
    if batch.points.shape[1] <= _MAX_BATCHED_COLUMNS:
        yield decompose(_covariances(batch))
        return
    for offsets, products in _scatters(batch):
        values, vectors = np.linalg.eigh(products)
        values, axes = np.maximum(values, 0), vectors.T
        if len(products) < offsets.shape[1]:
            axes = (axes / np.sqrt(np.where(values > 0, values, 1))[:, None]) @ offsets
        yield values[None] / len(offsets), axes[None]


def _scatters(batch: Batch) -> Iterator[tuple[Array, Array]]:
    """Each neighbourhood's centred rows, and the smaller of their two matrices of products."""
    neighbourhoods = np.split(batch.members, batch.starts[1:-1])
    for centre, members in zip(batch.centres, neighbourhoods, strict=True):
        checkpoint()
        offsets = batch.points[members]
        offsets -= batch.points[centre]  # so that copies give exactly zero
        offsets -= offsets.mean(axis=0)
        is_wide = len(offsets) < offsets.shape[1]
        yield offsets, offsets @ offsets.T if is_wide else offsets.T @ offsets


@summing_kernel
def _covariances(batch: Batch) -> Array:
    """As (row, column, centre)."""
    n_columns = batch.points.shape[1]
    matrices = np.empty((n_columns, n_columns, len(batch.centres)))
    offsets = np.empty((n_columns + 2, _BLOCK + 8))
    moments = np.empty((n_columns + 2, n_columns + 2))
    for lane in range(_BLOCK):
        offsets[n_columns, lane], offsets[n_columns + 1, lane] = 1.0, 0.0  # ones yield plain sums
    for index, centre in enumerate(batch.centres):
        start, stop = batch.starts[index], batch.starts[index + 1]
        for first in range(start, stop, _BLOCK):
            members = batch.members[first : min(first + _BLOCK, stop)]
            n_lanes = _lay_out(batch.points, centre, members, offsets)
            _add_products(offsets, n_lanes, first > start, moments)
        sums, share = moments[n_columns], 1 / (stop - start)
        for row in range(n_columns):
            for column in range(row + 1):
                moment = moments[row, column] - sums[row] * sums[column] * share
                matrices[row, column, index] = matrices[column, row, index] = moment * share
    return matrices


@inline
def _lay_out(points: Array, centre: int, members: Array, offsets: Array) -> int:
    """Write the members' offsets, a column to a row, padded with zeros to whole vectors."""
    n_lanes = (len(members) + 31) // 32 * 32
    for first in range(0, n_lanes, 4):  # four rows at a time, to spread the loop's overhead
        one, two = _member(members, first, centre), _member(members, first + 1, centre)
        three, four = _member(members, first + 2, centre), _member(members, first + 3, centre)
        lane = np.uint64(first)
        for dim in range(points.shape[1]):
            origin, cells = points[np.uint64(centre), dim], offsets[dim, lane:]
            cells[0], cells[1] = points[one, dim] - origin, points[two, dim] - origin
            cells[2], cells[3] = points[three, dim] - origin, points[four, dim] - origin
    return n_lanes


@inline
def _member(members: Array, position: int, centre: int) -> np.uint32:
    return members[position] if position < len(members) else np.uint32(centre)


@inline
def _add_products(offsets: Array, n_lanes: int, is_adding: bool, products: Array) -> None:
    """The lower triangle, in squares of four, which halves the loads."""
    for row in range(0, len(offsets) - 1, 2):
        upper, lower = offsets[row], offsets[row + 1]
        for column in range(0, row + 1, 2):
            left, right = offsets[column], offsets[column + 1]
            upper_left = upper_right = lower_left = lower_right = 0.0
            for lane in range(n_lanes):
                upper_left += upper[lane] * left[lane]
                upper_right += upper[lane] * right[lane]
                lower_left += lower[lane] * left[lane]
                lower_right += lower[lane] * right[lane]
            square = (upper_left, upper_right, lower_left, lower_right)
            for corner in range(4):
                cell = (row + corner // 2, column + corner % 2)
                products[cell] = square[corner] + (products[cell] if is_adding else 0.0)


@summing_inline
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


@summing_inline
def cosine_between(flats: LocalFlats, one: int, other: int) -> float:
    """Of two rows of `directions`."""
    total = 0.0
    for dim in range(flats.directions.shape[1]):
        total += flats.directions[one, dim] * flats.directions[other, dim]
    return total


@inline
def runs_along(flats: LocalFlats, point: int, host: int, max_tilt: float) -> bool:
    """Whether none of a point's strong directions leaves the host's flat by a sine over this."""
    for rank in range(flats.n_dims[point] - 1, -1, -1):  # the weakest is the likeliest to fail
        own = flats.first[point] + rank
        outside = 1.0
        for other in range(flats.first[host], flats.first[host] + flats.n_dims[host]):
            outside -= cosine_between(flats, own, other) ** 2
        if outside > max_tilt * max_tilt:
            return False
    return True
