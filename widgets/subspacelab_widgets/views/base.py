"""A view is one Bokeh figure whose layers are refilled in place; its models never change."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from bokeh import events
from bokeh.models import (
    ColumnDataSource,
    HoverTool,
    Label,
    LinearColorMapper,
    Range1d,
)
from bokeh.plotting import figure

from . import colours
from .scene import Scene

HEIGHT = 380
FONT = {"text_font_size": "11px", "text_color": colours.TEXT}


def shorten(text: str, length: int = 16) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


class Layer:
    """A glyph and its data. Rows are added while a view draws, and sent when it has finished."""

    def __init__(self, plot: Any, glyph: str, fields: str, extra: str, style: dict[str, Any]):
        self._names = (*fields.split(), *extra.split())
        self.source = ColumnDataSource({name: [] for name in self._names})
        by_field = {name: name for name in fields.split()}
        self.renderer = getattr(plot, glyph)(source=self.source, **by_field, **style)
        self.renderer.nonselection_glyph = self.renderer.selection_glyph = None
        self._parts: list[dict[str, Any]] = []

    def add(self, **columns: Any) -> None:
        """Append rows. Lists and arrays are columns; a single value is repeated."""
        sized = [len(c) for c in columns.values() if isinstance(c, list | np.ndarray)]
        count = sized[0] if sized else 1
        self._parts.append(
            {
                name: column if isinstance(column, list | np.ndarray) else [column] * count
                for name, column in columns.items()
            }
        )

    def flush(self) -> None:
        parts, self._parts = self._parts, []
        data = {name: _joined([part[name] for part in parts]) for name in self._names}
        before = self.source.data
        if not all(_is_same(before[name], data[name]) for name in self._names):
            self.source.data = data


def _joined(columns: list[Any]) -> Any:
    """Numbers become one array, which travels as binary; text and nested arrays stay lists."""
    columns = [column for column in columns if len(column)]
    if not columns or isinstance(columns[0][0], str | np.ndarray):
        return [item for column in columns for item in column]
    return np.concatenate(columns)


def _is_same(first: Any, second: Any) -> bool:
    if len(first) != len(second):
        return False
    if len(first) and isinstance(first[0], np.ndarray):
        return all(map(np.array_equal, first, second))
    return (
        first == second
        if isinstance(first, list) and isinstance(second, list)
        else np.array_equal(first, second)
    )


class Canvas:
    """A figure that suits light and dark themes. Without axes, it spans 0 to 1 both ways."""

    has_axes: ClassVar[bool] = False
    tools: ClassVar[str] = ""

    def __init__(self, height: int = HEIGHT) -> None:
        self.figure = figure(
            height=height,
            sizing_mode="stretch_width",
            tools=self.tools,
            toolbar_location="right" if self.tools else None,
            x_range=Range1d(0, 1),
            y_range=Range1d(0, 1),
            background_fill_color=None,
            border_fill_color=None,
            outline_line_color=None,
            min_border=4,
        )
        self.figure.toolbar.logo = None
        self.figure.grid.visible = False
        for axis in self.figure.axis:
            axis.update(
                visible=self.has_axes,
                axis_line_color=colours.TEXT,
                major_tick_line_color=colours.TEXT,
                minor_tick_line_color=None,
                major_label_text_color=colours.TEXT,
                axis_label_text_color=colours.TEXT,
                axis_label_text_font_style="normal",
            )
        if self.has_axes:
            self.figure.min_border_left = 64
        count = len(colours.PALETTE)
        mapper = LinearColorMapper(colours.PALETTE, low=-0.5, high=count - 0.5)
        self.by_colour = {"field": "colour", "transform": mapper}
        self._layers: list[Layer] = []

    def layer(self, glyph: str, fields: str, extra: str = "", /, **style: Any) -> Layer:
        """`fields` are the glyph's properties that come from data; `extra`, further columns."""
        self._layers.append(Layer(self.figure, glyph, fields, extra, style))
        return self._layers[-1]

    def text_layer(self, align: str = "center", /, **style: Any) -> Layer:
        style = {**FONT, "text_align": align, "text_baseline": "middle", **style}
        return self.layer("text", "x y text", **style)

    def hover(self, *layers: Layer, tooltips: Any = "@tip", **options: Any) -> None:
        """Bokeh puts the fields' values into the page as text."""
        renderers = [layer.renderer for layer in layers]
        self.figure.add_tools(
            HoverTool(renderers=renderers, tooltips=tooltips, visible=False, **options)
        )

    def set_axes(self, x_name: str, y_name: str, x_span: Any, y_span: Any) -> None:
        self.figure.xaxis.axis_label, self.figure.yaxis.axis_label = map(_literal, (x_name, y_name))
        self.figure.x_range.update(**_ends(*x_span))
        self.figure.y_range.update(**_ends(*y_span))

    def flush(self) -> None:
        for layer in self._layers:
            layer.flush()


def _literal(text: str) -> str:
    """Bokeh takes labels within `$$`, `\\[` or `\\(` for TeX; an unseen space breaks those up."""
    return text.replace("$", "$\u200b").replace("\\", "\\\u200b")


def _ends(start: float, end: float) -> dict[str, float]:
    ends = {"start": float(start), "end": float(end)}
    return ends | {f"reset_{name}": value for name, value in ends.items()}


def padded(values: Any, share: float = 0.04) -> tuple[float, float]:
    """A range that holds the finite values, with a margin."""
    values = np.asarray(values, float)
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not (np.isfinite(low) and np.isfinite(high)):
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    margin = share * (high - low) if high > low else 0.5 * abs(low) or 0.5
    return low - margin, high + margin


class View(Canvas):
    """Draws a `Scene`. `on_action(name, value)` is called when the user does something in it."""

    title: ClassVar[str]
    needs_clusters: ClassVar[bool] = True

    def __init__(self) -> None:
        super().__init__()
        self.on_action: Callable[[str, Any], None] = lambda _name, _value: None
        self.scene: Scene | None = None
        self._targets: list[tuple[float, float, float, float, int]] = []
        screen = {"x_units": "screen", "y_units": "screen", "text_baseline": "middle"}
        self.message = Label(x=16, y=HEIGHT // 2, text="", **screen, **FONT)
        self.message.text_font_size = "13px"
        self.figure.add_layout(self.message)

    @classmethod
    def applies(cls, scene: Scene) -> bool:
        return True

    def draw(self, scene: Scene) -> str | None:
        """Fill the layers, or return a message that says why there is nothing to see."""
        raise NotImplementedError

    def show(self, scene: Scene) -> None:
        self.scene, self._targets = scene, []
        message = ""
        try:
            if self.needs_clusters and not scene.clustering:
                message = scene.clustering.hint or "There are no clusters to draw."
            elif not self.applies(scene):
                message = f"This result has nothing for the {self.title.lower()} view."
            else:
                message = self.draw(scene) or ""
        finally:
            self.flush()
        self.message.text = _literal(message.replace(". ", ".\n").replace(" or ", "\nor "))

    def connect(self, on_action: Callable[[str, Any], None]) -> None:
        """Make the view live. A figure that is saved to HTML must have no Python callbacks."""
        self.on_action = on_action
        self.figure.on_event(events.Tap, lambda event: self.tapped(event.x, event.y))

    def target(self, left: float, right: float, bottom: float, top: float, position: int) -> None:
        """A click within this rectangle picks that cluster."""
        self._targets.append((left, right, bottom, top, position))

    def tapped(self, x: float, y: float) -> None:
        for left, right, bottom, top, position in self._targets:
            if left <= x <= right and bottom <= y <= top:
                self.on_action("pick", position)
                return
