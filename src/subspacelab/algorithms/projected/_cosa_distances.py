"""COSA's distances: within a column, and between rows that each weight the columns."""

import math
from typing import NamedTuple

import numpy as np

from ...core.jit import Array, halted, inline, summing_kernel
from ...core.threads import run_chunks, run_each

_TILE = 16
_MAX_EXPONENT = 300  # two such factors still multiply within float64
_TINY = 1e-250
_CELLS_PER_BATCH = 200_000


class Scaled(NamedTuple):
    """Values in units of their column's spread; in a column with a target, distances to that."""

    values: Array
    is_targeted: Array

    def distances(self, rows: Array, others: Array) -> Array:
        """Per column, from each row to each of its others, shaped (row, column, other)."""
        mine, theirs = self.values[rows, :, None], self.values[others].swapaxes(1, 2)
        gaps = np.abs(np.subtract(mine, theirs, order="C"))
        aimed = self.is_targeted
        gaps[:, aimed] = np.maximum(mine[:, aimed], theirs[:, aimed])
        return gaps

    def mean_distances(self, rows: Array) -> Array:
        """Per column, over all pairs of these rows."""
        ranks, ordered = np.arange(len(rows)), np.sort(self.values[rows], axis=0)
        as_greater, as_lesser = ranks @ ordered, ranks[::-1] @ ordered
        return (as_greater - as_lesser * ~self.is_targeted) / max(1, ranks.sum())


def scale(points: Array, targets: Array) -> Scaled:
    first, middle, third = np.quantile(points, [0.25, 0.5, 0.75], axis=0)
    spreads = np.where(third > first, (third - first) / 1.35, (points - middle).std(axis=0))
    is_targeted = ~np.isnan(targets)
    offsets = np.where(is_targeted, np.abs(points - targets), points - middle)
    # Rounded, so that a change of units cannot turn a tie round.
    return Scaled((offsets / np.where(spreads > 0, spreads, np.inf)).round(9), is_targeted)


class _Terms(NamedTuple):
    """exp(-distance / eta) is min(up[i] * down[j], down[i] * up[j]): no pair needs an exp."""

    up: Array
    down: Array
    weights: Array
    exponents: Array  # the values over eta
    is_targeted: Array
    is_extreme: Array  # the rows whose factors would overflow
    eta: float
    by_column: bool


def dissimilarities(
    scaled: Scaled, weights: Array, eta: float, *, by_column: bool, out: Array
) -> None:
    """Fill `out` with the inverse exponential distance of every pair."""
    exponents = scaled.values / eta
    down = np.exp(-np.clip(exponents, -_MAX_EXPONENT, _MAX_EXPONENT))
    up = np.where(scaled.is_targeted, 1, 1 / down)
    is_extreme = np.abs(exponents).max(axis=1) > _MAX_EXPONENT
    terms = _Terms(up, down, weights, exponents, scaled.is_targeted, is_extreme, eta, by_column)
    grain = 500_000 // (_TILE * len(out) * (20 + weights.shape[1]))
    run_chunks(_fill, math.ceil(len(out) / _TILE), terms, out, grain=grain)


@summing_kernel
def _fill(start: int, stop: int, halt: Array, terms: _Terms, out: Array) -> None:
    for first in range(start * _TILE, stop * _TILE, _TILE):
        for two in range(first, len(out)):
            if halted(halt):
                return
            for one in range(first, min(first + _TILE, two)):
                total, mean = _mean_affinity(terms, one, two)
                if mean > _TINY and not (terms.is_extreme[one] or terms.is_extreme[two]):
                    logarithm = np.log(mean)
                else:
                    logarithm = _log_mean_affinity(terms, one, two)
                out[one, two] = out[two, one] = max(0.0, -terms.eta * total * logarithm)
            if two < first + _TILE:
                out[two, two] = 0


@inline
def _mean_affinity(terms: _Terms, one: int, two: int) -> tuple[float, float]:
    """A pair's total weight, and its weighted mean of exp(-distance / eta)."""
    up, down, weights = terms.up, terms.down, terms.weights
    first = second = 0.0
    if terms.by_column:
        for dim in range(up.shape[1]):
            weight = _greater(weights[one, dim], weights[two, dim])
            first += weight
            second += weight * _lesser(up[one, dim] * down[two, dim], down[one, dim] * up[two, dim])
        return first, second / first
    for dim in range(up.shape[1]):
        affinity = _lesser(up[one, dim] * down[two, dim], down[one, dim] * up[two, dim])
        first += weights[one, dim] * affinity
        second += weights[two, dim] * affinity
    return 1.0, min(first, second)


@inline
def _lesser(one: float, two: float) -> float:
    return one if one < two else two  # `min` minds NaN, and does not vectorise as well


@inline
def _greater(one: float, two: float) -> float:
    return one if one > two else two


@inline
def _log_mean_affinity(terms: _Terms, one: int, two: int) -> float:
    """The logarithm of that mean by log-sum-exp, for pairs beyond the range of float64."""
    least = np.inf
    for side in range(1 if terms.by_column else 2):
        nearest, total, shifted = np.inf, 0.0, 0.0
        for dim in range(terms.up.shape[1]):
            mine, theirs = terms.weights[one, dim], terms.weights[two, dim]
            weight = max(mine, theirs) if terms.by_column else theirs if side else mine
            first, second = terms.exponents[one, dim], terms.exponents[two, dim]
            gap = max(first, second) if terms.is_targeted[dim] else abs(first - second)
            total += weight
            if weight > 0 and gap < nearest:
                nearest, shifted = gap, shifted * np.exp(gap - nearest) + weight
            elif weight > 0:
                shifted += weight * np.exp(nearest - gap)
        least = min(least, np.log(shifted / total) - nearest)
    return least


def neighbour_spreads(scaled: Scaled, between: Array, n_neighbors: int) -> Array:
    """For each row and column, the median distance to the row's nearest others."""
    step = max(1, _CELLS_PER_BATCH // (len(between) + n_neighbors * scaled.values.shape[1]))

    def of_batch(start: int) -> Array:
        rows = np.arange(start, min(start + step, len(between)))
        lines = between[rows]
        lines[rows - start, rows] = np.inf
        gaps = scaled.distances(rows, np.argpartition(lines, n_neighbors - 1)[:, :n_neighbors])
        gaps.sort()
        return (gaps[..., (n_neighbors - 1) // 2] + gaps[..., n_neighbors // 2]) / 2

    return np.concatenate(run_each(of_batch, range(0, len(between), step)))
