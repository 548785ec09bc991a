"""What defines a cluster, kept as data and rendered as text in the user's column names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .jit import Array

# A value this share of an interval short of an edge is on it: rounding left it there.
EDGE_TOLERANCE = 1e-9


class Box(NamedTuple):
    """An interval in each of some columns: closed below, and above where `closed` says so.

    `words` is the bitset of the rows inside. It is None where the box holds the whole cluster.
    """

    dims: Array
    low: Array
    high: Array
    closed: Array
    words: Array | None = None

    def holds(self, cells: Array) -> Array:
        """For values in the box's columns, which lie in their interval."""
        hair = EDGE_TOLERANCE * (self.high - self.low)
        below_top = np.where(self.closed, cells <= self.high, cells < self.high - hair)
        return (cells >= self.low - hair) & below_top

    def render(self, names: Sequence[str]) -> str:
        intervals = zip(self.dims, self.low, self.high, self.closed, strict=True)
        return " and ".join(_interval(names[dim], *ends) for dim, *ends in intervals) or "any row"


@dataclass(frozen=True, eq=False)
class Boxes:
    """A union of boxes: a rule in disjunctive normal form."""

    boxes: tuple[Box, ...]

    def render(self, names: Sequence[str]) -> str:
        texts = [box.render(names) for box in self.boxes]
        return texts[0] if len(texts) == 1 else " or ".join(f"({text})" for text in texts)


@dataclass(frozen=True, eq=False)
class Equations:
    """A flat, as `x[solved] = coefficients @ x[free] + intercepts`."""

    solved: Array
    free: Array
    coefficients: Array
    intercepts: Array

    def render(self, names: Sequence[str]) -> str:
        free_names = [names[dim] for dim in self.free]
        equations = zip(self.solved, self.coefficients, self.intercepts, strict=True)
        return " and ".join(
            f"{names[dim]} = {_sum_of_terms([*factors, intercept], [*free_names, ''])}"
            for dim, factors, intercept in equations
        )


@dataclass(frozen=True, eq=False)
class ColumnOrder:
    """Columns along which every row of the cluster rises."""

    dims: Array

    def render(self, names: Sequence[str]) -> str:
        return " < ".join(names[dim] for dim in self.dims)


Definition = Boxes | Equations | ColumnOrder


def _interval(name: str, low: float, high: float, closed: bool) -> str:
    if np.isnan(low):
        return f"{name} is missing"
    if low == high:
        return f"{name} = {low:.12g}"
    # Enough digits to resolve a hundredth of the width, however far the interval is from zero.
    magnitude = max(abs(low), abs(high))
    digits = int(np.clip(3 + np.ceil(np.log10(magnitude / (high - low))), 3, 17))
    low_text, high_text = (_number(end, digits) for end in (low, high))
    return f"{low_text} <= {name} {'<=' if closed else '<'} {high_text}"


def _number(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}') + 0.0:.{max(digits, 12)}g}"


def _sum_of_terms(factors: Sequence[float], names: Sequence[str]) -> str:
    terms = [
        f"{'-' if factor < 0 else '+'} {_number(abs(factor), 4)} {name}".rstrip()
        for factor, name in zip(factors, names, strict=True)
        if factor
    ]
    text = " ".join(terms) or "+ 0"
    return text[2:] if text[0] == "+" else f"-{text[2:]}"
