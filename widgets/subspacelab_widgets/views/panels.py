"""Small multiples within one figure, which repaints far faster than a grid of figures."""

from typing import Any, NamedTuple

import numpy as np

from subspacelab.core.rules import Boxes

from .base import HEIGHT, View, shorten
from .scene import Scene

LINE = 15 / HEIGHT  # of text


class Panel(NamedTuple):
    """A frame on the canvas, and the ranges of data that it spans."""

    left: float
    right: float
    bottom: float
    top: float
    x_span: tuple[float, float]
    y_span: tuple[float, float]

    def x(self, values: Any) -> Any:
        return _place(values, self.x_span, self.left, self.right)

    def y(self, values: Any) -> Any:
        return _place(values, self.y_span, self.bottom, self.top)


def _place(values: Any, span: tuple[float, float], start: float, end: float) -> Any:
    shares = (np.asarray(values, float) - span[0]) / (span[1] - span[0])
    return start + np.clip(shares, 0, 1) * (end - start)


def grid_shape(count: int) -> tuple[int, int]:
    """The rows and columns for up to eight panels."""
    n_rows = 1 if count <= 3 else 2
    return n_rows, max(2, -(-count // n_rows))


class PanelView(View):
    def __init__(self) -> None:
        super().__init__()
        outline: dict[str, Any] = {"fill_color": None, "line_color": "#88888866"}
        self.frames = self.layer("quad", "left right bottom top line_width", **outline)
        self.captions = self.text_layer()
        self.side_captions = self.text_layer(angle=np.pi / 2)

    def panel(
        self,
        place: tuple[int, int],
        shape: tuple[int, int],
        spans: tuple[Any, Any],
        *,
        names: tuple[str, str] = ("", ""),
        heading: str = "",
        is_picked: bool = False,
    ) -> Panel:
        """Frame the panel at (row, column) of a grid, with its captions."""
        width, height = 1 / shape[1], 1 / shape[0]
        left, top = place[1] * width, 1 - place[0] * height
        below = top - height + 1.3 * LINE
        panel = Panel(
            left + 0.03, left + width - 0.006, below, top - (1.2 if heading else 0.1) * LINE, *spans
        )
        self.frames.add(
            left=panel.left,
            right=panel.right,
            bottom=panel.bottom,
            top=panel.top,
            line_width=4 if is_picked else 1,
        )
        middle, room = (panel.left + panel.right) / 2, 96 // shape[1]
        self.captions.add(x=middle, y=below - 0.6 * LINE, text=shorten(names[0], room))
        self.captions.add(x=middle, y=top - 0.6 * LINE, text=shorten(heading, room + 4))
        side = shorten(names[1], 52 // shape[0])
        self.side_captions.add(x=left + 0.017, y=(panel.bottom + panel.top) / 2, text=side)
        return panel


def rule_rectangles(scene: Scene, position: int, dims: tuple[int, int]) -> np.ndarray:
    """Rows of (left, right, bottom, top): a cluster's boxes, as seen in two columns."""
    definition = scene.clustering[position].definition
    table = scene.columns.table
    boxes = definition.boxes[:40] if isinstance(definition, Boxes) else ()
    sides: list[float] = []
    for box in boxes:
        slots = [np.flatnonzero(box.dims == dim) for dim in dims]
        if any(map(len, slots)):
            for dim, slot in zip(dims, slots, strict=True):
                ends = (
                    (box.low[slot[0]], box.high[slot[0]])
                    if len(slot)
                    else (table.low[dim], table.high[dim])
                )
                sides.extend(ends)
    return np.reshape(sides, (-1, 4))
