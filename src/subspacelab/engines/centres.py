"""Centres in all columns: seeding them, assigning rows to them, and taking means.

`points` is a row-major float64 array or a CSR array, as from `points_of`; centres are always
dense. A *cost* is the sum of `|difference| ** power` over the columns: by default a squared
Euclidean distance. At an infinite power it is the largest difference.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..core.jit import Array, halted, implements, kernel, read_only, summing_kernel
from ..core.table import Table
from ..core.threads import run_chunks
from .assignment import Assigned
from .powers import raised

_CELLS_PER_CHUNK = 500_000
_ROUNDING = 1e-13  # what subtracting two sums of the same terms can leave, as a share of them


def points_of(table: Table) -> Any:
    """The table's rows, left sparse if they are."""
    return table.stored if table.is_sparse else table.points


def dense_rows(points: Any, rows: Any) -> Array:
    return points[rows].toarray() if sparse.issparse(points) else points[rows]


def plus_plus(points: Any, count: int, rng: np.random.Generator, power: float = 2.0) -> Array:
    """Up to `count` distinct rows by k-means++, each the best of a few draws."""

    def costs_of(rows: Any) -> Array:
        return costs_from(points, dense_rows(points, rows), power)

    return plus_plus_by(costs_of, points.shape[0], count, rng)


def plus_plus_by(
    costs_of: Callable[[Any], Array], n_rows: int, count: int, rng: np.random.Generator
) -> Array:
    """`plus_plus` for any cost: `costs_of(rows)` makes a new array, shaped (those rows, all)."""
    chosen = [int(rng.integers(n_rows))]
    costs = costs_of(chosen)[0]
    n_draws = 2 + int(np.log(count))
    while len(chosen) < count and costs.any():
        running = np.cumsum(costs)
        draws = np.searchsorted(running, (1 - rng.random(n_draws)) * running[-1])
        trials = costs_of(draws)
        totals = np.minimum(trials, costs, out=trials).sum(axis=1)
        best = (totals <= totals.min() * (1 + 1e-9)).argmax()  # rounding settles no tie
        chosen.append(int(draws[best]))
        costs = trials[best]
    return np.array(chosen)


def assign_nearest(points: Any, centres: Array, power: float = 2.0) -> Assigned:
    """Each row's nearest centre, the first of equals, with its cost as `distances`."""
    n_rows = points.shape[0]
    result = Assigned(np.empty(n_rows, np.intp), np.empty(n_rows))
    pairs = _pairs(points, centres, power)
    run_chunks(_assign, n_rows, pairs, *result, grain=_grain(points, centres))
    return result


def costs_from(points: Any, centres: Array, power: float = 2.0) -> Array:
    """The cost of every row from every centre, shaped (centre, row)."""
    costs = np.empty((len(centres), points.shape[0]))
    pairs = _pairs(points, centres, power)
    run_chunks(_fill, points.shape[0], pairs, costs, grain=_grain(points, centres))
    return costs


def cluster_means(points: Any, labels: Array, centres: Array) -> Array:
    """The mean of each cluster's rows. An empty cluster keeps its centre."""
    if sparse.issparse(points):
        rows, shape = np.arange(len(labels) + 1), (len(centres), len(labels))
        sums = (sparse.csc_array((np.ones(len(labels)), labels, rows), shape) @ points).toarray()
    else:
        sums = np.zeros((len(centres), points.shape[1]))
        _add_rows(read_only(points), labels, sums)
    sizes = np.bincount(labels, minlength=len(centres))[:, None]
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)


@kernel
def _add_rows(points: Array, labels: Array, sums: Array) -> None:
    for row in range(len(labels)):
        for dim in range(points.shape[1]):
            sums[labels[row], dim] += points[row, dim]


class _DensePairs(NamedTuple):
    points: Array
    centres: Array
    power: float


class _SparsePairs(NamedTuple):
    values: Array
    dims: Array
    starts: Array
    centres: Array
    power: float
    terms: Array  # (centre, column): what a zero adds to the cost
    empty_costs: Array  # of a row of zeros


def _pairs(points: Any, centres: Array, power: float) -> _DensePairs | _SparsePairs:
    centres = read_only(np.ascontiguousarray(centres, dtype=np.float64))
    if not sparse.issparse(points):
        return _DensePairs(read_only(np.ascontiguousarray(points)), centres, float(power))
    if np.isinf(power):
        raise ValueError("The largest difference needs a dense table.")
    terms = np.abs(centres) ** power
    stored = (points.data, points.indices, points.indptr)
    return _SparsePairs(*stored, centres, float(power), terms, terms.sum(axis=1))


def _grain(points: Any, centres: Array) -> int:
    return _CELLS_PER_CHUNK // (len(centres) * (4 + points.size // max(1, points.shape[0])))


def _cost(pairs: Any, row: int, centre: int) -> float:
    raise NotImplementedError("Only kernels can call this.")


@implements(_cost, _DensePairs)
def _dense_cost(pairs: _DensePairs, row: int, centre: int) -> float:
    point, other, total = pairs.points[row], pairs.centres[centre], 0.0
    # One loop for each common power, so that it vectorises.
    if pairs.power == 2:
        for dim in range(len(point)):
            total += (point[dim] - other[dim]) * (point[dim] - other[dim])
    elif pairs.power == 1:
        for dim in range(len(point)):
            total += abs(point[dim] - other[dim])
    elif pairs.power == 0.5:
        for dim in range(len(point)):
            total += np.sqrt(abs(point[dim] - other[dim]))
    elif pairs.power == np.inf:
        for dim in range(len(point)):
            total = max(total, abs(point[dim] - other[dim]))
    else:
        for dim in range(len(point)):
            total += raised(abs(point[dim] - other[dim]), pairs.power)
    return total


@implements(_cost, _SparsePairs)
def _sparse_cost(pairs: _SparsePairs, row: int, centre: int) -> float:
    total, zeros = 0.0, pairs.empty_costs[centre]
    for entry in range(pairs.starts[row], pairs.starts[row + 1]):
        dim = pairs.dims[entry]
        gap = abs(pairs.values[entry] - pairs.centres[centre, dim])
        total += gap * gap if pairs.power == 2 else gap if pairs.power == 1 else gap**pairs.power
        zeros -= pairs.terms[centre, dim]
    return total + zeros if zeros > _ROUNDING * pairs.empty_costs[centre] else total


@summing_kernel
def _assign(start: int, stop: int, halt: Array, pairs: Any, labels: Array, costs: Array) -> None:
    for row in range(start, stop):
        if halted(halt):
            return
        best, least = 0, np.inf
        for centre in range(len(pairs.centres)):
            cost = _cost(pairs, row, centre)
            nearer = cost < least * (1 - _ROUNDING)  # rounding settles no tie
            best = centre if nearer else best
            least = cost if nearer else least
        labels[row], costs[row] = best, least


@summing_kernel
def _fill(start: int, stop: int, halt: Array, pairs: Any, costs: Array) -> None:
    for row in range(start, stop):
        if halted(halt):
            return
        for centre in range(len(costs)):
            costs[centre, row] = _cost(pairs, row, centre)
