"""The columns in which each row's neighbourhood is tight, as bit masks of any width."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core import bitsets
from ..core.jit import Array, inline, kernel, lowest_bit, popcount
from ..core.parameters import real
from ..core.table import Table
from .neighbourhoods import Batch, Neighbourhoods
from .radius import by_centrality, least_length

_ROOM_FOR_TAILS = 1.25  # a row at the edge of its cluster deviates more from its neighbours


class Preferences(NamedTuple):
    points: Array
    masks: Array  # (point, word)


def preferences(points: Array, prefers: Array) -> Preferences:
    return Preferences(points, bitsets.pack(prefers))


def kind_numbers(prefers: Array) -> Array:
    """Numbers the rows by their flags: equal flags, equal number."""
    packed = np.ascontiguousarray(np.packbits(prefers, axis=1))
    return np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]


def walking_order(table: Table, prefers: Array) -> Array:
    """An order that the data alone settles. Like rows lie together, so branches are predictable."""
    rows = by_centrality(table)
    return rows[np.argsort(kind_numbers(prefers[rows]), kind="stable")]


def is_foreground(table: Table, points: Array, ignore_background: bool) -> Array:
    """The cells of some of the table's points whose columns they may prefer."""
    return points != (table.background if ignore_background else np.nan)


def deviations(table: Table, around: Neighbourhoods, ignore_background: bool) -> Array:
    """For each neighbourhood and column, the mean squared deviation from the centre.

    It is NaN where the centre may not prefer the column.
    """

    def of_batch(batch: Batch) -> Array:
        may_prefer = is_foreground(table, batch.points[batch.centres], ignore_background)
        return np.where(may_prefer, _deviations(batch), np.nan)

    return np.concatenate(around.map(of_batch, "local variances"))


@kernel
def _deviations(batch: Batch) -> Array:
    points = batch.points
    means = np.empty((len(batch.centres), points.shape[1]))
    for index, centre in enumerate(batch.centres):
        members = batch.members[batch.starts[index] : batch.starts[index + 1]]
        for dim in range(points.shape[1]):
            means[index, dim] = 0.0
        for member in members:
            for dim in range(points.shape[1]):
                means[index, dim] += (points[member, dim] - points[centre, dim]) ** 2
        for dim in range(points.shape[1]):
            means[index, dim] /= len(members)
    return means


def dividing_variance(variances: Array) -> float:
    """The value that best parts tight from free: Otsu's threshold on a log scale. 0 if all are 0.

    Zeros and a few wild values would decide it, so the scale is cut off at both ends.
    """
    if not variances.any():
        return 0.0
    capped = np.minimum(variances, 3 * np.quantile(variances[variances > 0], 0.97))
    logs = np.log(np.sort(np.maximum(capped, 1e-3 * capped.mean()), axis=None))
    if logs[-1] - logs[0] < 1e-6:
        return float(np.exp(logs[0]) / 2)
    below = np.arange(1, len(logs))
    between = (logs - logs.mean()).cumsum()[:-1] ** 2 / (below * (len(logs) - below))
    cut = np.round(between / between.max(), 9).argmax() + 1
    return float(np.exp((logs[:cut].mean() + logs[cut:].mean()) / 2))


@inline
def n_shared(chosen: Preferences, first: int, second: int) -> int:
    """How many columns both points prefer; pass one point twice for its own count."""
    total = 0
    for word in range(chosen.masks.shape[1]):
        total += popcount(chosen.masks[first, word] & chosen.masks[second, word])
    return total


@inline
def cost_inside(chosen: Preferences, first: int, second: int, partner: int) -> float:
    """The squared distance over the columns that `first` and `partner` both prefer."""
    total = 0.0
    for word in range(chosen.masks.shape[1]):
        dims = chosen.masks[first, word] & chosen.masks[partner, word]
        while dims:
            dim = np.uint64(64 * word + lowest_bit(dims))
            dims &= dims - np.uint64(1)
            total += (chosen.points[first, dim] - chosen.points[second, dim]) ** 2
    return total


@inline
def cost_outside(chosen: Preferences, first: int, second: int) -> float:
    """The squared distance over the columns that are not preferred by both."""
    total = 0.0
    for word in range(chosen.masks.shape[1]):
        shared = chosen.masks[first, word] & chosen.masks[second, word]
        one, other = chosen.points[first, 64 * word :], chosen.points[second, 64 * word :]
        for lane in range(min(64, len(one))):
            gap = one[lane] - other[lane]
            total += 0.0 if (shared >> np.uint64(lane)) & np.uint64(1) else gap * gap
    return total


def majority_dims(prefers: Array) -> Array:
    """The columns that most of these rows prefer."""
    return np.flatnonzero(2 * prefers.sum(axis=0) > len(prefers))


def max_variance_parameter(
    probe: Callable[[Any, Table], Array], *, symbol: str, default: Any = "auto", **options: Any
) -> Any:
    """`probe` gives the `deviations` of a sample of rows, with NaN where none may be preferred."""

    def auto(model: Any, table: Table) -> float:
        variances = probe(model, table)
        dividing = dividing_variance(variances[~np.isnan(variances)])
        return _ROOM_FOR_TAILS * dividing or least_length(table) ** 2

    def span(model: Any, table: Table) -> tuple[float, float]:
        middle = auto(model, table)
        return middle / 20, middle * 5

    return real(
        default=default,
        auto=auto,
        settled_last=True,
        above=0,
        span=span,
        log=True,
        symbol=symbol,
        help="A row prefers the columns in which its neighbours' mean squared deviation from it is "
        'at most this; "auto" lies between the small and the large ones.',
        **options,
    )
