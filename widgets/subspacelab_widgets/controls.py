"""Controls made from an estimator's declared parameters."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets

from subspacelab.core.estimator import Estimator
from subspacelab.core.parameters import Parameter, is_auto

OnChange = Callable[[str, Any], None]
_FULL_WIDTH = {"width": "auto", "margin": "0"}


class _Control(widgets.VBox):
    """One parameter. `input` holds its value; changes made by `show` are not reported."""

    def __init__(self, parameter: Parameter, on_change: OnChange) -> None:
        super().__init__(layout={"flex": "none"})
        self.parameter, self._on_change = parameter, on_change
        self._quiet_thread: int | None = None  # the user may move a slider while a fit sets it
        self.input = _input_for(parameter)
        self.input.tooltip = parameter.help
        self.input.observe(lambda change: self._report(change.new), "value")
        self.add_class(f"sl-parameter-{parameter.name}")

        # A number can also be left to the data, or left unset.
        self._blank = "auto" if parameter.auto else None
        self.is_blank = widgets.Checkbox(
            description=self._blank or "none", indent=False, layout={"width": "auto", "margin": "0"}
        )
        self.is_blank.observe(
            lambda change: self._report(self._blank if change.new else self.input.value), "value"
        )
        symbol = f' <span class="sl-faint">{parameter.symbol}</span>' if parameter.symbol else ""
        name = widgets.HTML(parameter.name + symbol, tooltip=parameter.help, layout={"margin": "0"})
        if isinstance(self.input, widgets.Checkbox):
            self.children = [self.input]
        else:
            has_blank = parameter.kind != "choice" and (parameter.auto or parameter.default is None)
            heading = widgets.HBox([name, self.is_blank] if has_blank else [name])
            heading.add_class("sl-heading")
            self.children = [heading, self.input]

    def _report(self, value: Any) -> None:
        if self._quiet_thread != threading.get_ident():
            self._on_change(self.parameter.name, value)

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        self._quiet_thread = threading.get_ident()
        try:
            yield
        finally:
            self._quiet_thread = None

    def show(self, setting: Any, used: Any, span: tuple[float, float] | None) -> None:
        with self._quietly():
            if self.parameter.kind == "choice":
                self.input.value = setting
                return
            self.is_blank.value = setting is None or is_auto(setting)
            value = None if is_auto(used) else used
            if span:
                self.input.disabled = False
                _set_range(self.input, *span)
            if value is not None and not self.input.disabled:
                low, high = _range_of(self.input)
                if not low * (1 - 1e-9) <= value <= high * (1 + 1e-9):
                    _set_range(self.input, min(low, value), max(high, value))
                self.input.value = value


def _input_for(parameter: Parameter) -> Any:
    if parameter.options == (False, True):
        return widgets.Checkbox(description=parameter.name, indent=False, layout=_FULL_WIDTH)
    if parameter.kind == "choice":
        options = [(str(option), option) for option in parameter.options]
        return widgets.Dropdown(options=options, layout=_FULL_WIDTH)
    if parameter.kind == "integer":
        return widgets.IntSlider(disabled=True, layout=_FULL_WIDTH)
    slider = widgets.FloatLogSlider if parameter.log else widgets.FloatSlider
    return slider(disabled=True, readout_format=".3~g", layout=_FULL_WIDTH)


def _range_of(slider: Any) -> tuple[float, float]:
    if isinstance(slider, widgets.FloatLogSlider):
        return 10**slider.min, 10**slider.max
    return slider.min, slider.max


def _set_range(slider: Any, low: float, high: float) -> None:
    if isinstance(slider, widgets.FloatLogSlider):
        low, high = math.log10(low or _range_of(slider)[0]), math.log10(high or 1)
    with slider.hold_sync():
        slider.max = max(slider.max, high)
        slider.min, slider.max = low, high
        if not isinstance(slider, widgets.IntSlider):
            slider.step = (high - low) / 100 or 1


class Controls(widgets.VBox):
    """The controls of one algorithm: those that shape the result first, the rest folded away."""

    def __init__(self, kind: type[Estimator], on_change: OnChange) -> None:
        super().__init__()
        self._controls = {
            parameter.name: _Control(parameter, on_change)
            for parameter in kind.parameters
            if parameter.kind != "other"
        }
        main = [control for control in self._controls.values() if control.parameter.tunable]
        rest = [control for control in self._controls.values() if control not in main]
        more = [widgets.Accordion([widgets.VBox(rest)], titles=["More"])] if rest else []
        self.children = [*main, *more]

    def __getitem__(self, name: str) -> Any:
        """A parameter's slider, dropdown or checkbox."""
        return self._controls[name].input

    def show(self, model: Estimator, spans: Mapping[str, tuple[float, float]]) -> None:
        """Display the model's settings, with the values that "auto" came to."""
        for name, control in self._controls.items():
            control.show(getattr(model, name), model.value_of(name), spans.get(name))
