"""Parameters, declared once as data.

Validation, automatic values, hints, the workbench's controls and the reference all read these.
"""

import dataclasses
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from .table import Table

Auto = Literal["auto"]
Rule = Callable[[Any, Table], Any]  # from the estimator, with earlier parameters settled, and data


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """One parameter of an estimator.

    Attributes
    ----------
    help : one line for users.
    symbol : the paper's name for it.
    auto : derives the value when it is "auto"; the fit keeps the value used as `<name>_`.
    settled_last : whether that rule needs the values of parameters declared after it.
    above, at_least, below, at_most : the valid range.
    span : the range worth exploring, or a rule that fits it to the data.
    log : whether it is explored by ratios.
    loosen : the direction that admits more rows, or more subspaces, to clusters.
    tunable : False for what does not shape the result, such as a budget.
    """

    name: str = ""
    kind: Literal["real", "integer", "choice", "other"]
    default: Any
    help: str
    symbol: str = ""
    auto: Rule | None = None
    settled_last: bool = False
    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None
    options: tuple[Any, ...] = ()
    accepts: Callable[[Any], bool] | None = None
    span: tuple[float, float] | Rule | None = None
    log: bool = False
    loosen: Literal["raise", "lower"] | None = None
    tunable: bool = True

    @property
    def allowed(self) -> str:
        """The valid values, in words."""
        if self.kind == "choice":
            return f"one of {', '.join(map(repr, self.options))}"
        limits = {
            name.replace("_", " "): getattr(self, name)
            for name in ("above", "at_least", "below", "at_most")
        }
        bounds = " and ".join(f"{word} {at:,}" for word, at in limits.items() if at is not None)
        text = f"{'a whole number' if self.kind == 'integer' else 'a number'} {bounds}".strip()
        return text + (', or "auto"' if self.auto else "") + (", or None" * (self.default is None))

    def check(self, value: Any) -> None:
        if not self._is_valid(value):
            expected = f"is not valid. {self.help}" if self.accepts else f"must be {self.allowed}."
            raise ValueError(f"{self.name}={value!r}: it {expected}")

    def _is_valid(self, value: Any) -> bool:
        if self.accepts:
            return self.accepts(value)
        if (self.auto and is_auto(value)) or (value is None and self.default is None):
            return True
        if self.kind == "choice":
            return np.isscalar(value) and value in self.options
        if isinstance(value, bool) or not isinstance(
            value, Integral if self.kind == "integer" else Real
        ):
            return False
        number = float(value)
        return (
            math.isfinite(number)
            and (self.above is None or number > self.above)
            and (self.at_least is None or number >= self.at_least)
            and (self.below is None or number < self.below)
            and (self.at_most is None or number <= self.at_most)
        )

    def span_on(self, estimator: Any, table: Table) -> tuple[float, float]:
        """The range worth exploring on this table, for an estimator that has been `settle`d.

        With no declared span, that is a tenth to ten times the value in use.
        """
        if self.span is None:
            value = estimator.value_of(self.name) or 1
            low, high = value / 10, value * 10
        else:
            low, high = self.span(estimator, table) if callable(self.span) else self.span
        low = low if self.at_least is None else max(low, self.at_least)
        high = high if self.at_most is None else min(high, self.at_most)
        if self.kind == "integer":
            low, high = math.ceil(low), math.floor(high)
        return low, max(low, high)

    def value_at(self, share: float, span: tuple[float, float]) -> Any:
        """The value that lies a share of the way along a span, or through the options."""
        if self.kind == "choice":
            return self.options[min(int(share * len(self.options)), len(self.options) - 1)]
        low, high = span
        value = (
            low * (high / low) ** share if self._is_by_ratio(span) else low + share * (high - low)
        )
        # Three digits of the span are enough, and read well.
        digits = (
            3 + max(0, round(math.log10(abs(value) / (high - low)))) if high > low and value else 3
        )
        value = round(value) if self.kind == "integer" else float(f"{value:.{digits}g}")
        return (int if self.kind == "integer" else float)(min(max(value, low), high))

    def share_of(self, value: Any, span: tuple[float, float]) -> float:
        """The inverse of `value_at`; the middle for a value that has no place."""
        if self.kind == "choice":
            return (self.options.index(value) + 0.5) / len(self.options)
        low, high = span
        if value is None or high <= low:
            return 0.5
        value = min(max(value, low), high)
        if self._is_by_ratio(span):
            return math.log(value / low) / math.log(high / low)
        return (value - low) / (high - low)

    def _is_by_ratio(self, span: tuple[float, float]) -> bool:
        return span[0] > 0 and (self.log or (self.kind == "integer" and span[1] >= 8 * span[0]))


def check_choice(name: str, value: Any, options: Iterable[Any]) -> None:
    """For an argument of a plain function, which has no declaration."""
    Parameter(name=name, kind="choice", default="", help="", options=tuple(options)).check(value)


def check_count(name: str, value: Any, at_least: int = 1, at_most: int | None = None) -> None:
    """For an argument of a plain function, which has no declaration."""
    count = Parameter(kind="integer", default=1, help="", at_least=at_least, at_most=at_most)
    dataclasses.replace(count, name=name).check(value)


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


class _Options(TypedDict, total=False):
    symbol: str
    auto: Rule
    settled_last: bool
    above: float
    at_least: float
    below: float
    at_most: float
    span: tuple[float, float] | Rule
    log: bool
    loosen: Literal["raise", "lower"]
    tunable: bool
    kw_only: bool


def _field(kw_only: bool = False, **declaration: Any) -> Any:
    parameter = Parameter(**declaration)
    return dataclasses.field(
        default=parameter.default, kw_only=kw_only, metadata={"parameter": parameter}
    )


def real(*, default: float | Auto | None, help: str, **options: Unpack[_Options]) -> Any:
    return _field(kind="real", default=default, help=help, **options)


def integer(*, default: int | Auto | None, help: str, **options: Unpack[_Options]) -> Any:
    return _field(kind="integer", default=default, help=help, **options)


def choice(*options: Any, default: Any, help: str, tunable: bool = True) -> Any:
    return _field(kind="choice", options=options, default=default, help=help, tunable=tunable)


def flag(*, default: bool, help: str, tunable: bool = True) -> Any:
    return choice(False, True, default=default, help=help, tunable=tunable)


def other(*, default: Any, help: str, accepts: Callable[[Any], bool], kw_only: bool = True) -> Any:
    """A parameter that has no control, such as a seed."""
    return _field(kw_only, kind="other", default=default, help=help, accepts=accepts, tunable=False)


def fitted(*, init: Literal[False] = False) -> Any:
    """Declares an attribute that `fit` sets."""
    return dataclasses.field(init=init)


def declared_parameters(estimator_class: Any) -> tuple[Parameter, ...]:
    """A class's parameters, in the order of its signature."""
    return tuple(
        dataclasses.replace(field.metadata["parameter"], name=field.name)
        for field in sorted(dataclasses.fields(estimator_class), key=lambda f: bool(f.kw_only))
        if field.init
    )
