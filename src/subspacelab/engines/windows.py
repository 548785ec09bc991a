"""Boxes given by a centre and a reach in each column, and the rows of a table that they hold."""

from typing import NamedTuple

import numpy as np

from ..core.jit import Array, halted, kernel, read_only
from ..core.threads import run_chunks


class Window(NamedTuple):
    """A box, as a centre and how far it reaches in each column: without limit outside its own."""

    centre: Array
    reaches: Array

    @classmethod
    def around(cls, centre: Array, dims: Array, width: float) -> "Window":
        return cls(centre, np.where(dims, width, np.inf))

    @property
    def dims(self) -> Array:
        return np.isfinite(self.reaches)


def stacked(windows: list[Window], n_columns: int) -> tuple[Array, Array]:
    """The centres and the reaches, a row for each window."""
    both = np.array(windows, dtype=float).reshape(-1, 2, n_columns)
    return both[:, 0], both[:, 1]


def assign_boxes(values: Array, centres: Array, reaches: Array, skipped: Array) -> Array:
    """For each row, the first box that holds it, or -1.

    A box reaches from its centre in each column, without limit where `reaches` is infinite. A
    column's `skipped` value is within no finite reach. `values` is not copied, whatever its layout.
    """
    owners, dims = np.nonzero(np.isfinite(reaches))
    starts = np.searchsorted(owners, np.arange(len(centres) + 1))
    limits = np.column_stack([centres[owners, dims], reaches[owners, dims], skipped[dims]])
    boxes = np.empty(len(values), np.int32)
    arguments = (read_only(values), limits, dims.astype(np.uint32), starts, boxes)
    run_chunks(_assign_boxes, len(values), *arguments, grain=200_000 // (1 + len(centres)))
    return boxes


@kernel
def _assign_boxes(
    start: int,
    stop: int,
    halt: Array,
    values: Array,
    limits: Array,
    dims: Array,
    starts: Array,
    boxes: Array,
) -> None:
    for row in range(start, stop):
        if halted(halt):
            return
        boxes[row] = -1
        for box in range(len(starts) - 1):
            inside = True
            for entry in range(np.uint64(starts[box]), np.uint64(starts[box + 1])):
                value = values[row, dims[entry]]
                inside = abs(value - limits[entry, 0]) <= limits[entry, 1]
                inside &= value != limits[entry, 2]
                if not inside:
                    break
            if inside:
                boxes[row] = box
                break
