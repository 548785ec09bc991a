"""The score over one or two parameters. A click goes to those values."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import ipywidgets as widgets
import numpy as np
from bokeh import events
from bokeh.models import LinearColorMapper
from bokeh.palettes import Cividis256
from sklearn.base import clone

import subspacelab as sl
from subspacelab.auto.trials import OK, Judge, Trial, run_trials
from subspacelab.core.progress import report

from .bridge import BokehPane
from .views import colours
from .views.base import Canvas

_STEPS = {1: 16, 2: 7}  # along each axis, by the number of axes
_SECONDS_PER_FIT = 5
_LEFT, _BOTTOM, _TOP = 0.12, 0.2, 0.97

Axes = dict[str, list[Any]]


def grid_for(model: sl.Estimator, table: sl.Table, names: Sequence[str]) -> Axes:
    spans = clone(model).spans(table)
    declared = {parameter.name: parameter for parameter in model.parameters}
    shares = np.linspace(0, 1, _STEPS[len(names)])
    return {
        name: list(
            dict.fromkeys(
                declared[name].value_at(share, spans.get(name, (0, 1))) for share in shares
            )
        )
        for name in names
    }


def survey(
    model: sl.Estimator, table: sl.Table, axes: Axes
) -> Iterator[tuple[dict[str, Any], Trial]]:
    """The trial at each point of the grid, with the model's other parameters as they are."""
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    models = [clone(model).set_params(**point) for point in points]
    trials = run_trials(models, Judge(table, None, {"bits": "bits"}), _SECONDS_PER_FIT, None)
    for done, (trial, point) in enumerate(zip(trials, points, strict=True), start=1):
        report("mapping the landscape", done / len(points))
        yield point, trial


class LandscapePlot(Canvas):
    """Bars over one parameter, or tiles over two. Each is marked with its number of clusters."""

    def __init__(self) -> None:
        super().__init__(height=210)
        self._shades = LinearColorMapper(Cividis256, nan_color="#88888830")
        fill = {"field": "bits", "transform": self._shades}
        box = "left right bottom top"
        self.tiles = self.layer("quad", box, "bits tip", fill_color=fill, line_color="#88888860")
        mark = colours.PALETTE[colours.SELECTED]
        self.best = self.layer("quad", box, fill_color=None, line_color=mark, line_width=3)
        self.counts = self.layer(
            "text",
            "x y text text_color",
            text_align="center",
            text_baseline="middle",
            text_font_size="10px",
        )
        self.captions, self.side_captions = self.text_layer(), self.text_layer("right")
        self.hover(self.tiles)
        self.axes: Axes = {}

    def show(self, axes: Axes, outcomes: Sequence[tuple[dict[str, Any], float, str, str]]) -> None:
        """`outcomes` holds each point so far, with its bits, a short mark and a description."""
        self.axes = axes
        bits = np.array([outcome[1] for outcome in outcomes], float)
        top = np.fmax.reduce(bits, initial=1)
        self._shades.update(low=0, high=top)
        (x_name, across), *others = axes.items()
        up = others[0][1] if others else [None]
        width, height = (0.99 - _LEFT) / len(across), (_TOP - _BOTTOM) / len(up)
        for point, score, mark, tip in outcomes:
            left = _LEFT + width * across.index(point[x_name])
            bottom = _BOTTOM + height * (up.index(point[others[0][0]]) if others else 0)
            share = np.clip(np.nan_to_num(score / top), 0, 1)
            tall = height if others else height * max(0.12, share)
            sides = {"left": left, "right": left + width, "bottom": bottom, "top": bottom + tall}
            self.tiles.add(**sides, bits=score, tip=tip)
            if score == top:
                self.best.add(**sides)
            ink = colours.TEXT if np.isnan(score) else "black" if share > 0.5 else "white"
            self.counts.add(
                x=left + width / 2, y=bottom + min(tall, 0.11) / 2, text=mark, text_color=ink
            )
        self.captions.add(
            x=_LEFT + width * (np.arange(len(across)) + 0.5), y=_BOTTOM - 0.05, text=_texts(across)
        )
        key = f"{x_name}. Yellow saves most bits; the numbers count clusters. Click to go there."
        self.captions.add(x=0.55, y=0.05, text=key)
        if others:
            self.side_captions.add(
                x=_LEFT - 0.01, y=_BOTTOM + height * (np.arange(len(up)) + 0.5), text=_texts(up)
            )
            self.side_captions.add(x=_LEFT - 0.01, y=_BOTTOM - 0.05, text=f"↑ {others[0][0]}")
        self.flush()

    def point_at(self, x: float, y: float) -> dict[str, Any]:
        shares = (x - _LEFT) / (0.99 - _LEFT), (y - _BOTTOM) / (_TOP - _BOTTOM)
        if not all(0 <= share < 1 for share in shares):
            return {}
        return {
            name: values[int(share * len(values))]
            for (name, values), share in zip(self.axes.items(), shares, strict=False)
        }


def _texts(values: Sequence[Any]) -> list[str]:
    return [f"{value:.3g}" if isinstance(value, float) else str(value) for value in values]


class Landscape(widgets.VBox):
    """Hidden until it is asked for. `on_axes` is told which parameters to map."""

    def __init__(
        self, on_axes: Callable[[list[str]], None], on_point: Callable[[dict[str, Any]], None]
    ) -> None:
        self.plot = LandscapePlot()

        def tapped(event: Any) -> None:
            if point := self.plot.point_at(event.x, event.y):
                on_point(point)

        self.plot.figure.on_event(events.Tap, tapped)
        self._pane = BokehPane(self.plot.figure)
        self._choices = [
            widgets.Dropdown(description=name, layout={"width": "240px"})
            for name in ("across", "up")
        ]
        button = widgets.Button(description="Map", tooltip="Fit and score a grid of values.")
        button.on_click(lambda _: on_axes(self.names))
        bar = widgets.HBox([*self._choices, button], layout={"align_items": "center"})
        super().__init__([bar.add_class("sl-buttons"), self._pane], layout={"display": "none"})

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(choice.value for choice in self._choices if choice.value))

    def offer(self, model: sl.Estimator) -> None:
        """Hide, and list another algorithm's parameters."""
        names = [parameter.name for parameter in model.parameters if parameter.tunable]
        self.layout.display = "none"
        self._choices[0].options = names
        self._choices[1].options = [("nothing", None), *((name, name) for name in names)]
        self.choose(names[:2])

    def choose(self, names: Sequence[str]) -> None:
        for choice, name in zip(self._choices, [*names, None, None], strict=False):
            choice.value = name

    def map(self, model: sl.Estimator, table: sl.Table, names: Sequence[str]) -> None:
        """Fill the plot as the fits come in. This is slow, so it is for the worker's thread."""
        axes, outcomes = grid_for(model, table, names), []
        for point, trial in survey(model, table, axes):
            where = ", ".join(map("=".join, zip(point, _texts(list(point.values())), strict=True)))
            if trial.status == OK:
                bits, count = trial.scores["bits"], len(trial.model.clustering_)
                outcomes.append(
                    (point, bits, str(count), f"{where}: {bits:,.0f} bits, {count} clusters")
                )
            else:
                outcomes.append((point, np.nan, "-", f"{where}: {trial.status}"))
            with self._pane.updating():
                self.plot.show(axes, outcomes)
