"""OPTICS orderings under a distance that is a pair: a level, then a cost.

The level is the dimension of the flat that two rows share, and the cost is a squared length. A
*space* is a named tuple with `points` that implements `separation`. Time is quadratic in the rows,
and memory linear.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..core.jit import Array, halted, inline, summing_kernel
from ..core.ordering import Ordering
from ..core.parameters import integer
from ..core.progress import report
from ..core.threads import run_chunks, run_kernel

Pair = tuple[int, float]

_UNREACHED = 1 << 40
_STEPS_PER_REPORT = 500


def separation(space: Any, first: int, second: int, bound: Pair, scratch: Array) -> Pair:
    """Two rows' pair. If it is not below `bound`, any pair that is not below it will do."""
    raise NotImplementedError("Only kernels can call this.")


@inline
def is_below(one: Pair, other: Pair) -> bool:
    return one[0] < other[0] or (one[0] == other[0] and one[1] < other[1])


class _Walk(NamedTuple):
    """By position: the visited points in order, then the rest with their best steps so far."""

    points: Array
    predecessors: Array
    levels: Array
    costs: Array


def order_rows(space: Any, rows: Array, min_samples: int = 1, scratch_size: int = 0) -> Ordering:
    """Always step to the nearest unvisited point. `rows` gives the table's row of each point.

    No step from a point is shorter than the pair to its `min_samples`-th nearest, itself included.
    The walk starts at the first point, and ties go to the earlier one.
    """
    n_rows = len(rows)
    cores = (np.zeros(n_rows, np.intp), np.zeros(n_rows))
    if min_samples > 1:
        arguments = (space, min(min_samples, n_rows), *cores, scratch_size)
        run_chunks(_core_pairs, n_rows, *arguments, grain=1 + 20_000 // n_rows, stage="core pairs")
    predecessors, levels = np.full((2, n_rows), _UNREACHED)
    walk = _Walk(np.arange(n_rows), predecessors, levels, np.full(n_rows, np.inf))
    for start, stop in pairwise([*range(0, n_rows - 1, _STEPS_PER_REPORT), n_rows - 1]):
        report("ordering", 1 - (1 - start / n_rows) ** 2)
        run_kernel(_advance, start, stop, space, *cores, walk, np.empty(scratch_size))
    walk.levels[0] = walk.levels[1:].max(initial=0)
    predecessors = np.append(-1, rows[walk.predecessors[1:]])
    return Ordering(rows[walk.points], predecessors, walk.levels, np.sqrt(walk.costs))


@summing_kernel
def _core_pairs(
    start: int,
    stop: int,
    halt: Array,
    space: Any,
    min_samples: int,
    core_levels: Array,
    core_costs: Array,
    scratch_size: int,
) -> None:
    """A max-heap holds the nearest pairs so far, and its top bounds the search."""
    levels, costs = np.empty(min_samples, np.intp), np.empty(min_samples)
    scratch, n_rows = np.empty(scratch_size), len(core_levels)
    for point in range(start, stop):
        if halted(halt):
            return
        for entry in range(min_samples):
            levels[entry], costs[entry] = _UNREACHED, np.inf
        top = (levels[0], costs[0])
        for shift in range(n_rows):  # from the point on, in case like points lie together
            other = point + shift - (n_rows if point + shift >= n_rows else 0)
            pair = separation(space, point, other, top, scratch)
            if is_below(pair, top):
                _replace_top(levels, costs, pair)
                top = (levels[0], costs[0])
        core_levels[point], core_costs[point] = top


@inline
def _replace_top(levels: Array, costs: Array, pair: Pair) -> None:
    hole = 0
    while 2 * hole + 1 < len(levels):
        left = 2 * hole + 1
        right = min(left + 1, len(levels) - 1)
        is_nearer = (levels[left] == levels[right]) & (costs[left] < costs[right])
        child = left + ((levels[left] < levels[right]) | is_nearer)
        if not is_below(pair, (levels[child], costs[child])):
            break
        levels[hole], costs[hole] = levels[child], costs[child]
        hole = child
    levels[hole], costs[hole] = pair


@summing_kernel
def _advance(
    halt: Array,
    start: int,
    stop: int,
    space: Any,
    core_levels: Array,
    core_costs: Array,
    walk: _Walk,
    scratch: Array,
) -> None:
    points, predecessors, levels, costs = walk
    for position in range(start, stop):
        if halted(halt):
            return
        current = points[position]
        core = (core_levels[current], core_costs[current])
        best, least = position + 1, (_UNREACHED, np.inf)
        for waiting in range(position + 1, len(points)):
            step = (levels[waiting], costs[waiting])
            if is_below(core, step):
                pair = separation(space, current, points[waiting], step, scratch)
                if is_below(pair, step):
                    step = core if is_below(pair, core) else pair
                    levels[waiting], costs[waiting] = step
                    predecessors[waiting] = current
            if not is_below(least, step) and (
                is_below(step, least) or points[waiting] < points[best]
            ):
                best, least = waiting, step
        _bring_forward(walk, best, position + 1)


@inline
def _bring_forward(walk: _Walk, source: int, target: int) -> None:
    points, predecessors, levels, costs = walk
    points[source], points[target] = points[target], points[source]
    predecessors[source], predecessors[target] = predecessors[target], predecessors[source]
    levels[source], levels[target] = levels[target], levels[source]
    costs[source], costs[target] = costs[target], costs[source]


class Valley(NamedTuple):
    level: int
    rows: Array
    parents: tuple[int, ...]


def min_cluster_size_parameter(*, default: Any = "auto") -> Any:
    return integer(
        default=default,
        auto=lambda _model, table: max(2, round(0.69 * np.sqrt(table.n_rows))),
        at_least=2,
        span=lambda _model, table: (max(2, table.n_rows // 200), max(5, table.n_rows // 8)),
        log=True,
        loosen="lower",
        help='The fewest rows in a valley of the ordering that is a cluster; "auto" is 0.69 √n.',
    )


def valleys(ordering: Ordering, own_levels: Array, n_columns: int, min_size: int) -> list[Valley]:
    """The nested runs of at least `min_size` rows whose steps stay within a level; lowest first.

    A level is cut only if one of its runs has `min_size` rows that belong there by `own_levels`.
    At other levels, runs are just lower ones joined together, or with a few strays added.
    """
    levels = ordering.levels
    is_native = levels == own_levels[ordering.order]
    runs = []
    for level in np.flatnonzero(np.bincount(levels[is_native])[:n_columns] >= min_size - 1):
        starts = np.flatnonzero(np.append(True, levels[1:] > level))
        stops = np.append(starts[1:], len(levels))
        is_step = np.append(False, levels[1:] == level)
        if np.add.reduceat(is_step & is_native, starts).max() >= min_size - 1:
            chosen = (stops - starts >= min_size) & np.logical_or.reduceat(is_step, starts)
            bounds = zip(starts[chosen], stops[chosen], strict=True)
            runs += [(int(level), *ends) for ends in sorted(bounds, key=lambda b: b[0] - b[1])]
    found: list[Valley] = []
    innermost = np.full(len(levels), -1)
    for position, (level, start, stop) in reversed(list(enumerate(runs))):
        parents = (int(innermost[start]),) if innermost[start] >= 0 else ()
        found.append(Valley(level, np.sort(ordering.order[start:stop]), parents))
        innermost[start:stop] = position
    return found[::-1]
