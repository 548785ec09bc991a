"""FLOC's actions, each of which takes one row or column into a bicluster or out of it.

Rows and columns are alike here: they are *lines*, numbered rows first, and each lists its observed
cells. So a missing cell costs nothing.
"""

from typing import NamedTuple

import numpy as np

from ...core.jit import Array, halted, inline, kernel


class Grid(NamedTuple):
    """Line k has the `values` from `starts[k]` to `starts[k + 1]`, where it meets `crossing`."""

    starts: Array
    crossing: Array
    values: Array
    n_rows: int

    @classmethod
    def of(cls, cells: Array) -> "Grid":
        n_rows, observed = len(cells), ~np.isnan(cells)
        lines = np.arange(sum(cells.shape), dtype=np.uint32)
        sides = [(cells, observed, lines[n_rows:]), (cells.T, observed.T, lines[:n_rows])]
        return cls(
            np.concatenate([[0], observed.sum(axis=1), observed.sum(axis=0)]).cumsum(),
            np.concatenate([np.broadcast_to(met, seen.shape)[seen] for _, seen, met in sides]),
            np.concatenate([values[seen] for values, seen, _ in sides]),
            n_rows,
        )


class Limits(NamedTuple):
    max_residue: float
    occupancy: float
    min_rows: int
    min_columns: int


class State(NamedTuple):
    """A bicluster. Every line has a total, a count and a misfit where it crosses the members.

    `summary` holds the numbers of rows, columns and cells, their sum, and the squared residues.
    """

    member: Array
    totals: Array
    counts: Array
    misfits: Array
    summary: Array

    @property
    def residue(self) -> float:
        return float(self.summary[_SQUARES] / max(self.summary[_VOLUME], 1))

    @property
    def volume(self) -> int:
        return int(self.summary[_VOLUME])


_VOLUME, _SUM, _SQUARES = 2, 3, 4


def state_of(grid: Grid, member: Array) -> State:
    totals, counts, misfits = np.zeros((3, len(member)))
    state = State(np.zeros(len(member), bool), totals, counts, misfits, np.zeros(5))
    _fill(grid, state, np.flatnonzero(member))
    return state


@kernel
def _toggle(grid: Grid, state: State, line: int) -> None:
    sign = -1.0 if state.member[line] else 1.0
    state.member[line] = not state.member[line]
    state.summary[int(line >= grid.n_rows)] += sign
    state.summary[_VOLUME] += sign * state.counts[line]
    state.summary[_SUM] += sign * state.totals[line]
    for at in range(grid.starts[line], grid.starts[line + 1]):
        state.totals[grid.crossing[at]] += sign * grid.values[at]
        state.counts[grid.crossing[at]] += sign


@inline
def _effect(state: State, line: int) -> float:
    """A line's mean less half the bicluster's: a cell less its two effects is its residue."""
    overall = state.summary[_SUM] / max(state.summary[_VOLUME], 1.0)
    return state.totals[line] / max(state.counts[line], 1.0) - overall / 2


@kernel
def _fill(grid: Grid, state: State, members: Array) -> None:
    for line in members:
        _toggle(grid, state, line)
    effects = np.empty(len(state.member))
    for line in range(len(effects)):
        effects[line] = _effect(state, line)
    for line in members:
        for at in range(grid.starts[line], grid.starts[line + 1]):
            other = grid.crossing[at]
            state.misfits[other] += (grid.values[at] - effects[line] - effects[other]) ** 2
    for line in members:
        state.summary[_SQUARES] += state.misfits[line] / 2


@inline
def _outcome(
    grid: Grid, state: State, limits: Limits, line: int, misfit: float
) -> tuple[float, float]:
    """An action's gain, minus infinity if the line itself may not move, and the squares after it.

    The squares are exact for complete cells. With missing ones they are an estimate.
    """
    side, sign = int(line >= grid.n_rows), -1.0 if state.member[line] else 1.0
    size, volume = state.summary[side], state.summary[_VOLUME]
    if state.member[line]:
        is_blocked = size <= (limits.min_columns if side else limits.min_rows)
    else:
        is_blocked = state.counts[line] < limits.occupancy * state.summary[1 - side]
    if is_blocked:
        return -np.inf, 0.0
    squares = max(state.summary[_SQUARES] + sign * misfit * size / (size + sign), 0.0)
    before, after = state.summary[_SQUARES] / volume, squares / (volume + sign * state.counts[line])
    gain = (before - after) / limits.max_residue * before / limits.max_residue
    if before <= limits.max_residue:
        gain += sign * state.counts[line] / volume
    return gain, squares


@kernel
def action_gains(grid: Grid, state: State, limits: Limits) -> Array:
    gains = np.empty(len(state.member))
    for line in range(len(gains)):
        gains[line] = _outcome(grid, state, limits, line, state.misfits[line])[0]
    return gains


@inline
def _is_occupied(grid: Grid, state: State, limits: Limits, moved: int) -> bool:
    """Whether the members that cross a line which has just moved still have enough cells."""
    is_column = moved >= grid.n_rows
    needed = limits.occupancy * state.summary[int(is_column)]
    for line in range(
        0 if is_column else grid.n_rows, grid.n_rows if is_column else len(state.member)
    ):
        if state.member[line] and state.counts[line] < needed:
            return False
    return True


@inline
def merit(residue: float, volume: float, max_residue: float) -> float:
    """Within the ceiling, larger is better; above it, a lower residue is."""
    return volume if residue <= max_residue else -residue


@kernel
def perform(
    halt: Array, grid: Grid, state: State, limits: Limits, lines: Array, is_forced: bool
) -> None:
    """Act on the lines in turn. Only `state.member` is of use afterwards.

    If forced, every allowed action is made and the best state on the way is kept. If not, an action
    must gain at its turn, keep the residue within the ceiling, and add no line that is far off.
    """
    summary, ceiling = state.summary, limits.max_residue
    made, n_made, n_kept = np.empty(len(lines), np.intp), 0, 0
    best = merit(summary[_SQUARES] / summary[_VOLUME], summary[_VOLUME], ceiling)
    for line in lines:
        if halted(halt):
            return
        misfit, own = 0.0, _effect(state, line)
        for at in range(grid.starts[line], grid.starts[line + 1]):
            if state.member[grid.crossing[at]]:
                misfit += (grid.values[at] - own - _effect(state, grid.crossing[at])) ** 2
        gain, squares = _outcome(grid, state, limits, line, misfit)
        volume = summary[_VOLUME] + (-1 if state.member[line] else 1) * state.counts[line]
        breaks_ceiling = summary[_SQUARES] / summary[_VOLUME] <= ceiling < squares / volume
        is_stranger = not state.member[line] and misfit > 2 * ceiling * state.counts[line]
        if gain == -np.inf or (not is_forced and (gain <= 0 or breaks_ceiling or is_stranger)):
            continue
        _toggle(grid, state, line)
        if not _is_occupied(grid, state, limits, line):
            _toggle(grid, state, line)
            continue
        summary[_SQUARES], made[n_made] = squares, line
        n_made += 1
        if not is_forced or merit(squares / volume, volume, ceiling) > best:
            best, n_kept = merit(squares / volume, volume, ceiling), n_made
    for at in range(n_kept, n_made):
        state.member[made[at]] = not state.member[made[at]]


@kernel
def swap_towards_gain(lines: Array, gains: Array, draws: Array) -> None:
    """The weighted order: in random pairs, the action with more gain tends to move ahead.

    `gains` are shares of their range, and `draws` holds three uniform numbers for each pair.
    """
    for at in range(len(draws)):
        first, second = int(draws[at, 0] * len(lines)), int(draws[at, 1] * len(lines))
        early, late = min(first, second), max(first, second)
        if draws[at, 2] < 0.5 + (gains[late] - gains[early]) / 2:
            lines[early], lines[late] = lines[late], lines[early]
            gains[early], gains[late] = gains[late], gains[early]
