"""The search through the space of hyperplanes, each a set of angles and an offset."""

import heapq
from collections.abc import Iterator
from itertools import count

import numpy as np

from ...core.estimator import BudgetError
from ...core.jit import Array, inline, kernel
from ...core.progress import checkpoint

_AMPLE_ROOM = 20
_MAX_OFFSET_LEVELS = 52  # the bits of a float


class Budget:
    """The cells that the searches of one fit may examine: in all, and after the last find."""

    def __init__(self, max_cells: int, patience: float = np.inf) -> None:
        self.max_cells, self.patience = max_cells, patience
        self.spent, self.last_find, self.has_given_up = 0, np.inf, False

    def note_find(self) -> None:
        self.last_find = self.spent

    def allows_more(self, share: float) -> bool:
        is_late = self.spent > self.last_find + self.patience * share
        self.has_given_up |= is_late
        return not is_late

    def spend(self, n_cells: int) -> None:
        checkpoint()
        self.spent += n_cells
        if self.spent > self.max_cells:
            raise BudgetError(
                f"The search passed max_cells={self.max_cells:,}. Its cost grows exponentially "
                "with the dimension, so lower max_flat_dims if you can, or raise max_cells."
            )


def patience_share(n_free: int, least: int) -> float:
    """Among few rows a cluster of `least` stands out at once, so a search can give up sooner."""
    return min(n_free / (_AMPLE_ROOM * least), 1.0)


def normal_at(angles: Array) -> Array:
    return np.append(np.cos(angles), 1.0) * np.append(1.0, np.cumprod(np.sin(angles)))


def full_cells(
    points: Array, is_free: Array, least: int, max_level: int, jitter: float, budget: Budget
) -> Iterator[tuple[Array, Array]]:
    """The rows and the central normal of each cell that keeps `least` free rows at full depth.

    The caller clears `is_free` for the rows that it takes. Queued cells hold no rows: they are
    counted again when their turn comes.
    """
    n_columns = points.shape[1]
    radius = np.linalg.norm(points, axis=1).max()
    width = max(jitter, radius * 2.0**-_MAX_OFFSET_LEVELS)
    offset_levels = int(np.ceil(np.log2(max(2 * radius / width, 1) * (1 + 1e-9))))
    levels = np.append(np.full(n_columns - 1, max_level), offset_levels)
    splits = np.nonzero(np.arange(levels.max())[:, None] < levels)[1].copy()
    root = np.tile([0, np.pi], (n_columns, 1))
    root[-1] = np.array([-0.5, 0.5]) * width * 2.0**offset_levels
    tickets = count()
    queue = [(-len(points), next(tickets), 0, root)]
    while queue and len(free := np.flatnonzero(is_free)) >= least:
        columns, rows = np.ascontiguousarray(points[free].T), free[:0]
        while queue and not len(rows):
            if not budget.allows_more(patience_share(len(free), least)):
                return
            _, _, depth, cell = heapq.heappop(queue)
            rival = -queue[0][0] if queue else 0
            rows, cells, sizes, depths, spent = _descend(columns, cell, depth, splits, least, rival)
            budget.spend(spent)
            for size, depth, other in zip(sizes.tolist(), depths.tolist(), cells, strict=False):
                heapq.heappush(queue, (-size, next(tickets), depth, other.copy()))
        if len(rows):
            yield free[rows], normal_at(cell[:-1].mean(axis=1))


@kernel
def _descend(
    columns: Array, cell: Array, first: int, splits: Array, least: int, rival: int
) -> tuple[Array, Array, Array, Array, int]:
    """Narrow `cell` in place to its fuller half, again and again, while it keeps `least` rows.

    Returns its rows if it reached full depth; the cells to queue, with their sizes and depths; and
    the number of cells examined. A cell that has fallen behind its `rival` is only queued again.
    """
    room = len(splits) - first + 1
    cells = np.empty((room, len(cell), 2))
    sizes, depths = np.empty(room, np.int64), np.empty(room, np.int64)
    size, queued, spent = columns.shape[1], 0, 1
    kept, rows = np.empty(columns.shape), np.arange(size)
    ranges, inside = np.empty((2, size)), np.empty((2, size), np.bool_)
    mark_rows(columns, size, cell, ranges, inside[0])
    size = _retain(columns, kept, rows, inside[0], size)
    if least <= size < rival:
        _copy_cell(cell, cells[0])
        sizes[0], depths[0], queued, size = size, first, 1, 0
    for depth in range(first, len(splits)):
        if size < least:
            break
        axis, other = splits[depth], cells[queued]
        _copy_cell(cell, other)
        cell[axis, 1] = other[axis, 0] = (cell[axis, 0] + cell[axis, 1]) / 2
        lower = mark_rows(kept, size, cell, ranges, inside[0])
        upper = mark_rows(kept, size, other, ranges, inside[1])
        if upper > lower:
            for end in range(2):
                cell[axis, end], other[axis, end] = other[axis, end], cell[axis, end]
        sizes[queued], depths[queued] = min(lower, upper), depth + 1
        queued += min(lower, upper) >= least
        size = _retain(kept, kept, rows, inside[int(upper > lower)], size)
        spent += 2
    return rows[: size if size >= least else 0], cells, sizes[:queued], depths[:queued], spent


@inline
def _copy_cell(cell: Array, copy: Array) -> None:
    for axis in range(len(cell)):
        copy[axis, 0], copy[axis, 1] = cell[axis, 0], cell[axis, 1]


@inline
def _retain(source: Array, kept: Array, rows: Array, inside: Array, size: int) -> int:
    slot = 0
    for row in range(size):
        rows[slot] = rows[row]
        for dim in range(len(source)):
            kept[dim, slot] = source[dim, row]
        slot += inside[row]
    return slot


@kernel
def mark_rows(columns: Array, size: int, cell: Array, ranges: Array, inside: Array) -> int:
    """Mark and count the first `size` rows whose range of offsets over the cell meets its own.

    `ranges` receives the negated least offsets and the greatest. Sines are not negative, so the
    extremes pass exactly from the last angle to the first.
    """
    for side in range(2):
        sign, extremes = 2.0 * side - 1, ranges[side]
        for row in range(size):
            extremes[row] = sign * columns[-1, row]
        for dim in range(len(columns) - 2, -1, -1):
            cos_low, sin_low = np.cos(cell[dim, 0]), np.sin(cell[dim, 0])
            cos_high, sin_high = np.cos(cell[dim, 1]), np.sin(cell[dim, 1])
            for row in range(size):
                x, y = sign * columns[dim, row], extremes[row]
                at_ends = max(x * cos_low + y * sin_low, x * cos_high + y * sin_high)
                peaks_within = (y * cos_low > x * sin_low) & (y * cos_high < x * sin_high)
                extremes[row] = np.sqrt(x * x + y * y) if peaks_within else at_ends
    low, high, total = cell[-1, 0], cell[-1, 1], 0
    for row in range(size):
        inside[row] = (-ranges[0, row] <= high) & (ranges[1, row] >= low)
        total += inside[row]
    return total
