"""Controls made from an estimator's declared parameters."""

import html
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as widgets
import numpy as np

from subspacelab.core.estimator import Estimator
from subspacelab.core.parameters import Parameter, is_auto

from .quiet import Quiet

OnChange = Callable[[str, Any], None]
Span = tuple[float, float]

_FULL_WIDTH = {"width": "auto", "margin": "0"}
_N_STOPS = 101


class _Control(widgets.VBox):
    """One parameter. `input` holds its value; changes made by `show` are not reported."""

    input: Any

    def __init__(self, parameter: Parameter, on_change: OnChange) -> None:
        super().__init__(layout={"flex": "none"})
        self.parameter, self._on_change, self._quiet = parameter, on_change, Quiet()
        self.add_class(f"sl-parameter-{parameter.name}")

    def _heading(self, *extras: Any) -> Any:
        symbol = f'<span class="sl-faint">{html.escape(self.parameter.symbol)}</span>'
        name = widgets.HTML(f"{self.parameter.name} {symbol}", layout={"margin": "0"})
        name.tooltip = self.parameter.help
        return widgets.HBox([name, *extras]).add_class("sl-heading")

    def _report(self, value: Any) -> None:
        if not self._quiet:
            self._on_change(self.parameter.name, value)

    def show(self, setting: Any, used: Any, span: Span | None) -> None:
        with self._quiet:
            self.input.value = setting


class _Choice(_Control):
    def __init__(self, parameter: Parameter, on_change: OnChange) -> None:
        super().__init__(parameter, on_change)
        if parameter.options == (False, True):
            self.input = widgets.Checkbox(
                description=parameter.name, tooltip=parameter.help, indent=False, layout=_FULL_WIDTH
            )
            self.children = [self.input]
        else:
            options = [(str(option), option) for option in parameter.options]
            self.input = widgets.Dropdown(options=options, layout=_FULL_WIDTH)
            self.children = [self._heading(), self.input]
        self.input.observe(lambda change: self._report(change.new), "value")


class _Number(_Control):
    """A slider over `stops`, and a box that takes any value.

    The slider holds a position, not the value: the page would round a value to the slider's step
    and send that back as if the user had chosen it.
    """

    def __init__(self, parameter: Parameter, on_change: OnChange) -> None:
        super().__init__(parameter, on_change)
        self.stops: list[Any] = []
        self.slider = widgets.IntSlider(readout=False, disabled=True, layout={"flex": "1"})
        box = widgets.IntText if parameter.kind == "integer" else widgets.FloatText
        self.input = box(layout={"width": "74px"})
        blank = "auto" if parameter.auto else None
        self.is_blank = widgets.Checkbox(
            description=blank or "none", indent=False, layout=_FULL_WIDTH
        )
        self.slider.observe(self._slid, "value")
        self.input.observe(lambda change: self._report(change.new), "value")
        self.is_blank.observe(
            lambda change: self._report(blank if change.new else self.input.value), "value"
        )
        extras = [self.is_blank] if parameter.auto or parameter.default is None else []
        self.children = [self._heading(*extras), widgets.HBox([self.slider, self.input])]

    def _slid(self, change: Any) -> None:
        if self.stops and not self._quiet:
            self.input.value = self.stops[min(change.new, len(self.stops) - 1)]

    def show(self, setting: Any, used: Any, span: Span | None) -> None:
        with self._quiet, self.slider.hold_sync():
            self.is_blank.value = setting is None or is_auto(setting)
            if span:
                shares = np.linspace(0, 1, _N_STOPS)
                self.stops = sorted({self.parameter.value_at(share, span) for share in shares})
                self.slider.max, self.slider.disabled = max(1, len(self.stops) - 1), False
            if used is not None and not is_auto(used):
                is_derived = self.is_blank.value and self.parameter.kind == "real"
                self.input.value = float(f"{used:.4g}") if is_derived else used
                if self.stops:
                    self.slider.value = int(np.abs(np.subtract(self.stops, used)).argmin())


class Controls(widgets.VBox):
    """The controls of one algorithm: those that shape the result first, the rest folded away."""

    def __init__(self, kind: type[Estimator], on_change: OnChange) -> None:
        super().__init__()
        self._controls = {
            p.name: (_Choice if p.kind == "choice" else _Number)(p, on_change)
            for p in kind.parameters
            if p.kind != "other"
        }
        main = [control for control in self._controls.values() if control.parameter.tunable]
        rest = [control for control in self._controls.values() if control not in main]
        more = [widgets.Accordion([widgets.VBox(rest)], titles=["More"])] if rest else []
        self.children = [*main, *more]

    def __getitem__(self, name: str) -> Any:
        return self._controls[name]

    def show(self, model: Estimator, spans: Mapping[str, Span]) -> None:
        """Display the model's settings, with the values that "auto" came to."""
        for name, control in self._controls.items():
            control.show(getattr(model, name), model.value_of(name), spans.get(name))
