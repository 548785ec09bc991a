"""Describing a connected set of grid cells by a few boxes: CLIQUE's greedy cover."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from ..core.progress import checkpoint

Cell = tuple[int, ...]
Corners = tuple[Cell, Cell]  # a box's lowest and highest cell


def minimal_cover(cells: list[Cell]) -> list[Corners]:
    """Maximal boxes whose union is `cells`, none of which can be left out."""
    if len(cells) == 1:
        return [(cells[0], cells[0])]
    region = set(cells)
    boxes: dict[Corners, list[Cell]] = {}
    times_covered: Counter[Cell] = Counter()
    for cell in cells:
        if cell not in times_covered:
            checkpoint()
            box = _grow(cell, region)
            boxes[box] = list(_cells_between(*box))
            times_covered.update(boxes[box])
    for box, inside in sorted(boxes.items(), key=lambda entry: len(entry[1])):
        if all(times_covered[cell] > 1 for cell in inside):
            times_covered.subtract(inside)
            del boxes[box]
    return list(boxes)


def _grow(seed: Cell, region: set[Cell]) -> Corners:
    sides = [range(position, position + 1) for position in seed]
    for axis, position in enumerate(seed):
        ends = []
        for step in (-1, 1):
            end = position
            while region.issuperset(product(*sides[:axis], [end + step], *sides[axis + 1 :])):
                end += step
            ends.append(end)
        sides[axis] = range(ends[0], ends[1] + 1)
    return tuple(side[0] for side in sides), tuple(side[-1] for side in sides)


def _cells_between(low: Cell, high: Cell) -> Iterator[Cell]:
    return product(*(range(first, last + 1) for first, last in zip(low, high, strict=True)))
