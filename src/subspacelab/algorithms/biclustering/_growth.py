"""Growing one pattern: take the rows that it codes more briefly, then the columns, and repeat."""

from typing import NamedTuple

import numpy as np

from ...core.jit import Array
from ...core.threads import run_chunks
from ...engines.coding import parameter_bits, subset_bits
from ...engines.line_patterns import (
    GLIMPSE_ROWS,
    MIN_CELL_BITS,
    Lines,
    RowFits,
    fit_columns,
    fit_rows,
)
from ...engines.residue import observed_mean
from ._description import Description, Pattern

MIN_ROWS, MIN_COLUMNS = 3, 2
_MAX_STEPS = 12
_STEPS_ON_TRIAL = 3  # after which a pattern must save something
_SEED_VARIANCE = 0.12**2
_MAX_VARIANCE = 0.5
_GRAIN_CELLS = 100_000


class _Columns(NamedTuple):
    lines: Lines
    parameter_cost: float
    typical_variance: float


def lines_through(description: Description, rows: Array, columns: Array) -> Lines:
    """A first guess at the pattern of a submatrix: its principal axis."""
    columns = np.sort(columns)
    block = description.cells.values[np.ix_(rows, columns)]
    mean = observed_mean(block, 0)[0]
    block = np.nan_to_num(block - mean)
    slope = block[np.argmax(np.einsum("ij,ij->i", block, block))]
    for _ in range(3):
        factors = block @ slope
        slope = factors @ block / (np.sqrt(factors @ factors * len(rows)) + 1e-30)
    variance = np.maximum(description.cells.least_variance[columns], _SEED_VARIANCE)
    return Lines(columns, mean, slope, variance)


def place_rows(description: Description, lines: Lines) -> RowFits:
    n_rows, width = len(description.cells.values), len(lines.columns)
    placed = RowFits(
        np.empty(n_rows), np.empty(n_rows), np.empty(n_rows), np.empty((n_rows, width), bool)
    )
    description.budget -= n_rows * width
    run_chunks(fit_rows, n_rows, description.cells, lines, placed, grain=_GRAIN_CELLS // width)
    return placed


def grow(description: Description, lines: Lines) -> Pattern | None:
    """The pattern that `lines` settles into, if it shortens the description as it stands."""
    n_columns = description.cells.values.shape[1]
    groups = description.row_groups()
    placed = place_rows(description, lines)
    rows, typical = _paying_rows(placed.saved, groups), _middle(lines.variance)
    best = None
    for step in range(_MAX_STEPS):
        chosen = len(rows) >= MIN_ROWS and _paying_columns(
            description, lines, rows, placed, typical
        )
        if not chosen:
            break
        lines, parameter_cost, typical = chosen
        placed = place_rows(description, lines)
        rows = _paying_rows(placed.saved, groups)
        naming = _row_naming_bits(rows, groups) + subset_bits(len(lines.columns), n_columns)
        gain = float(placed.saved[rows].sum() - naming - parameter_cost)
        to_beat = best.gain if best else 0.0
        if gain > to_beat and len(rows) >= MIN_ROWS:
            best = Pattern(rows, placed.factor[rows], lines, gain, placed.fits[rows])
        if gain < 1.005 * to_beat and (best or step + 1 >= _STEPS_ON_TRIAL):
            break
    return best


def _middle(values: Array) -> float:
    return float(np.sort(values)[len(values) // 2])


def _row_naming_bits(rows: Array, groups: Array) -> float:
    """Naming the rows among all, or group by group if that is shorter."""
    sizes = np.bincount(groups)
    taken = np.bincount(groups[rows], minlength=len(sizes))
    used = taken > 0
    by_group = subset_bits(used.sum(), len(sizes)) + subset_bits(taken[used], sizes[used]).sum()
    return 1 + min(subset_bits(len(rows), len(groups)), by_group)


def _paying_rows(saved: Array, groups: Array) -> Array:
    """The rows that are more likely in than out.

    The odds are learnt for each group, since a pattern may favour or avoid the rows of another.
    """
    near = np.flatnonzero(saved > -8)
    sizes, group, ratio = np.bincount(groups), groups[near], np.exp2(np.minimum(saved[near], 60))
    chance = ratio / (ratio + 8)
    for _ in range(4):
        overall = (chance.sum() + 1) / (len(saved) + 2)
        rate = ((np.bincount(group, chance, len(sizes)) + 4 * overall) / (sizes + 4))[group]
        chance = rate * ratio / (rate * ratio + 1 - rate)
    return near[(chance > 0.5) & (ratio > 1)]


def _paying_columns(
    description: Description, lines: Lines, rows: Array, placed: RowFits, typical: float
) -> _Columns | None:
    """The columns that save more, over these rows, than their parameters and their names cost."""
    n_columns, width = description.cells.values.shape[1], len(lines.columns)
    slots, out = np.full(n_columns, -1), np.empty((7, n_columns))
    slots[lines.columns] = np.arange(width)
    arguments = (description.cells, lines, slots, rows, placed, typical, out)
    work = len(rows) * width + min(len(rows), GLIMPSE_ROWS) * n_columns
    description.budget -= work
    run_chunks(fit_columns, n_columns, *arguments, grain=_GRAIN_CELLS * n_columns // work)
    mean, slope, variance, own_variance, saved, n_present, n_own = out

    # To state a free parameter is to spend one cell, and then to refine it.
    free_cost = np.maximum(saved, 0) / np.maximum(n_present, 1) + parameter_bits(n_present)
    surprises = _slope_surprises(description, mean, slope, lines.columns) * n_present / variance
    slope_cost = 1 + np.minimum(free_cost, np.log2(1 + surprises))
    cost = free_cost + slope_cost + parameter_bits(1 + n_present / 6)
    pays = saved - cost > np.log2(max(n_columns - width, width) / width)
    pays &= saved > MIN_CELL_BITS * np.maximum(n_own, n_present / 4)
    columns = np.flatnonzero(pays & (variance < _MAX_VARIANCE) & (2 * n_present >= len(rows)))
    if len(columns) < MIN_COLUMNS:
        return None
    return _Columns(
        Lines(columns, mean[columns], slope[columns], variance[columns]),
        cost[columns].sum() + free_cost[columns].mean(),
        _middle(own_variance[columns]),
    )


def _slope_surprises(description: Description, mean: Array, slope: Array, known: Array) -> Array:
    """Each slope's squared distance from that of a pure shift or a pure scale, whichever fits."""
    misses = []
    for shape in (1 / description.spread, mean + description.centre / description.spread):
        shape = shape / (np.abs(shape[known]).max() + 1e-300)
        ratio = slope[known] @ shape[known] / (shape[known] @ shape[known] + 1e-300)
        misses.append((slope - ratio * shape) ** 2)
    return min(misses, key=lambda miss: miss[known].sum())
