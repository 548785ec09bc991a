"""A matrix's description: the biclusters so far, and each column's own density for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.jit import Array, kernel
from ...core.progress import checkpoint
from ...core.threads import run_chunks
from ...engines.coding import gaussian_bits
from ...engines.line_patterns import Cells, Lines

_FINEST_STEP = 2.5e-4  # in spreads; a closer fit than this counts as exact
_TIE = 1e-9
_MIN_ATOM = 5  # equal values that are taken for more than a coincidence of rounding


@dataclass(frozen=True, eq=False)
class Pattern:
    """A fitted bicluster, in standardised units. `gain` is the bits that it saves, net.

    `fits` marks its cells that follow it; the others are missing or exceptions.
    """

    rows: Array
    factors: Array
    lines: Lines
    gain: float
    fits: Array

    @property
    def columns(self) -> Array:
        return self.lines.columns

    @property
    def volume(self) -> int:
        return len(self.rows) * len(self.columns)

    @property
    def noise(self) -> float:
        return float(np.median(self.lines.variance))


class Description:
    """Keeps `cells` in step with a list of patterns. Every column needs two distinct values.

    `budget` is the work that is left for the search, in cells read.
    """

    def __init__(self, points: Array, budget: float = np.inf) -> None:
        self.budget = budget
        columns = np.ascontiguousarray(points.T)
        self._order = np.concatenate(
            run_chunks(
                lambda start, stop, _halt: np.argsort(columns[start:stop], axis=1),
                len(columns),
                grain=50_000 // len(points),
            )
        )
        ordered = np.take_along_axis(columns, self._order, axis=1)
        checkpoint()
        last = (~np.isnan(ordered)).sum(axis=1) - 1
        least, low, self.centre, high, greatest = (
            ordered[np.arange(len(last)), np.rint(share * last).astype(int)]
            for share in (0, 0.025, 0.5, 0.975, 1)
        )
        self.spread = np.where(high > low, high - low, greatest - least) / 4
        self._ordered = np.ascontiguousarray(
            (ordered - self.centre[:, None]) / self.spread[:, None]
        )
        checkpoint()
        gaps = np.diff(self._ordered, axis=1)
        self._steps = np.maximum(np.where(gaps > _TIE, gaps, np.inf).min(axis=1), _FINEST_STEP)
        self.cells = Cells(
            np.ascontiguousarray((points - self.centre) / self.spread),
            np.zeros(points.shape),
            np.zeros(points.shape, bool),
            self._steps**2 / (2 * np.pi),
        )
        self.patterns: list[Pattern] = []
        self._recode(np.arange(points.shape[1]))

    @property
    def is_spent(self) -> bool:
        return self.budget <= 0

    def use(self, patterns: Sequence[Pattern]) -> None:
        """Describe the matrix with these patterns in place of the present ones."""
        changed = set(patterns) ^ set(self.patterns)
        self.patterns = list(patterns)
        if changed:
            self._recode(np.unique(np.concatenate([pattern.columns for pattern in changed])))

    def row_groups(self) -> Array:
        """For each row, the number, from 1, of the first pattern that holds it, or 0."""
        groups = np.zeros(len(self.cells.values), np.intp)
        for number in range(len(self.patterns), 0, -1):
            groups[self.patterns[number - 1].rows] = number
        return groups

    def _recode(self, columns: Array) -> None:
        values, bits, shared, _ = self.cells
        self.budget -= len(columns) * len(values)
        is_stale = np.zeros(values.shape[1], bool)
        is_stale[columns] = True
        touched = [p for p in self.patterns if is_stale[p.columns].any()]
        shared[:, columns] = False
        for pattern in touched:
            _mark(shared, pattern.rows, pattern.columns)
        for column in columns:
            checkpoint()
            order, step = self._order[column], self._steps[column]
            _code_column(self._ordered[column], order, step, column, shared, bits)
        for pattern in touched:
            _code_pattern(values, bits, pattern.rows, pattern.factors, pattern.lines, is_stale)


@kernel
def _mark(shared: Array, rows: Array, columns: Array) -> None:
    for row in rows:
        for column in columns:
            shared[row, column] = True


@kernel
def _code_pattern(
    values: Array, bits: Array, rows: Array, factors: Array, lines: Lines, is_stale: Array
) -> None:
    """Give each cell the pattern's code if that is shorter, with its share of the row's factor."""
    precision = 1.0
    for slot in range(len(lines.columns)):
        precision += lines.slope[slot] ** 2 / lines.variance[slot]
    factor_bits = np.log2(np.e * precision) / 2 / len(lines.columns)
    for slot, column in enumerate(lines.columns):
        if is_stale[column]:
            for at, row in enumerate(rows):
                miss = values[row, column] - lines.mean[slot] - lines.slope[slot] * factors[at]
                cost = factor_bits + gaussian_bits(miss**2, lines.variance[slot], 1)
                bits[row, column] = min(bits[row, column], cost)


@kernel
def _code_column(
    ordered: Array, order: Array, step: float, column: int, shared: Array, bits: Array
) -> None:
    """Cost each cell by the spacing of the unshared values around it, whatever their shape.

    The window narrows towards the ends, to follow long tails. A repeated value costs its share.
    """
    free, n_free = np.empty(len(order) + 1), 0
    for at in range(len(order)):
        free[n_free] = ordered[at]
        n_free += not (shared[order[at], column] or np.isnan(ordered[at]))
    widest = int(max(np.sqrt(n_free), min(n_free / 3, 20)))
    first = past = 0  # the free values that equal this one
    for at in range(len(order)):
        value = ordered[at]
        if np.isnan(value):
            break
        while first < n_free and free[first] < value - _TIE:
            first += 1
        while past < n_free and free[past] <= value + _TIE:
            past += 1
        reach = max(2, min(widest, first // 2, (n_free - past) // 2))
        low, high = max(first - reach, 0), min(past + reach, n_free) - 1
        density = 0.25
        if high > low:
            width = max(free[high], value) - min(free[low], value) + step
            density = (high - low) / (n_free * width)
        if past - first >= _MIN_ATOM:
            density = max(density, (past - first) / (n_free * step))
        bits[order[at], column] = -np.log2(density)
