"""What the demos share: a few controls, one figure, and a line that explains it."""

import threading
from typing import Any

import ipywidgets as widgets
import numpy as np

from ..bridge import BokehPane, styled
from ..status import Status
from ..views import colours
from ..views.base import Canvas, padded
from ..worker import Worker


def slider(description: str, value: float, low: float, high: float, **options: Any) -> Any:
    kind = widgets.IntSlider if isinstance(value, int) else widgets.FloatSlider
    look = {"style": {"description_width": "initial"}, "layout": {"width": "320px"}}
    return kind(value, min=low, max=high, description=description, **look, **options)


class Chart(Canvas):
    """Lines, bars and dots on plain axes. A series is numbered to give it its colour."""

    has_axes = True

    def __init__(self) -> None:
        super().__init__(height=300)
        paint = {"fill_color": self.by_colour, "line_color": None}
        self.bars = self.layer(
            "quad", "left right top", "colour", bottom=0, fill_alpha=0.6, **paint
        )
        self.lines = self.layer(
            "multi_line", "xs ys", "colour", line_color=self.by_colour, line_width=2
        )
        self.dots = self.layer("scatter", "x y size", "colour", **paint)
        self.key = self.layer(
            "text",
            "x y text",
            "colour",
            text_color=self.by_colour,
            text_font_size="12px",
            text_align="right",
        )

    def histogram(self, series: int, heights: Any, edges: Any) -> None:
        self.bars.add(left=edges[:-1], right=edges[1:], top=heights, colour=colours.FIRST + series)

    def line(self, series: int, x: Any, y: Any) -> None:
        self.lines.add(
            xs=[np.asarray(x, float)], ys=[np.asarray(y, float)], colour=colours.FIRST + series
        )

    def finish(self, x_name: str, y_name: str, x: Any, y: Any, names: tuple[str, ...] = ()) -> None:
        """Fit the axes to some values, and name the series at the top right."""
        across, up = padded(x, 0.02), padded(y, 0.04)
        self.set_axes(x_name, y_name, across, up)
        for series, name in enumerate(names):
            height = up[1] - (up[1] - up[0]) * 0.07 * (series + 1)
            self.key.add(x=across[1], y=height, text=f"{name}  ", colour=colours.FIRST + series)
        self.flush()


class Demo(widgets.VBox):
    """Redraws in the background whenever a control moves. `readings` holds the figures on show."""

    def __init__(self, canvas: Any, **controls: Any) -> None:
        self.canvas, self.controls = canvas, controls
        self.readings: dict[str, Any] = {}
        self.status = Status()
        self.pane = BokehPane(canvas.figure, threading.RLock())
        self._worker = Worker(self.status.progress, self._ended)
        row = widgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([row, self.status, self.pane])
        styled(self)
        for control in controls.values():
            control.observe(lambda _change: self._redraw(), "value")
        self._redraw()

    def draw(self, **values: Any) -> str:
        """Fill the canvas and `readings` for the controls' values; return a caption."""
        raise NotImplementedError

    def set(self, **values: Any) -> dict[str, Any]:
        """Move controls, wait for the picture, and return the readings. Errors are raised here."""
        for name, value in values.items():
            self.controls[name].value = value
        self._worker.wait()
        return self.readings

    def _ended(self, error: Exception | None) -> None:
        if error:
            self.status.fail(error)

    def _redraw(self) -> None:
        values = {name: control.value for name, control in self.controls.items()}

        def job() -> None:
            with self.pane.updating():
                self.status.say(self.draw(**values))

        self.status.begin()
        self._worker.submit(job)
