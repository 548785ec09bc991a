"""The steps from a source to the table that is clustered, both carried out and written as code."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from IPython import get_ipython

import subspacelab as sl

from .views.scene import Columns

DROP_ROWS, DROP_COLUMNS = "drop rows", "drop columns"


def call_text(function: str, *arguments: str, **options: Any) -> str:
    """A call as Python. Options go through `repr`, so users' text stays text."""
    keywords = (f"{name}={_literal(value)}" for name, value in options.items())
    return f"{function}({', '.join([*arguments, *keywords])})"


def _literal(value: Any) -> str:
    return repr(value.item() if hasattr(value, "item") else value)


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a table comes from. `expression` is Python for what `fetch` returns."""

    title: str
    expression: str
    fetch: Callable[[], Any]
    is_file: bool = False

    @classmethod
    def of(cls, data: Any) -> "Origin":
        if isinstance(data, str) and data in sl.datasets.BUNDLED and not Path(data).exists():
            return cls(data, f"sl.datasets.load({data!r})", partial(sl.datasets.load, data))
        if isinstance(data, str | os.PathLike):
            return cls(Path(data).name, repr(os.fspath(data)), lambda: data, is_file=True)
        name = _variable_name(data)
        return cls(name or "table", name or "your_table", lambda: data)

    @classmethod
    def generated(cls, generator: str) -> "Origin":
        fetch = partial(getattr(sl.datasets, generator), random_state=0)
        return cls(generator, f"sl.datasets.{generator}(random_state=0)", fetch)


def _variable_name(value: Any) -> str | None:
    """What the notebook calls the value, if anything."""
    shell = get_ipython()
    named = {
        name: held for name, held in (shell.user_ns if shell else {}).items() if name[0] != "_"
    }
    named |= {f"{name}.X": held.X for name, held in named.items() if isinstance(held, sl.Dataset)}
    return next((name for name, held in named.items() if held is value), None)


class Prepared(NamedTuple):
    title: str
    dataset: sl.Dataset  # as read
    original: pd.DataFrame  # the chosen rows and columns, in their own units
    columns: Columns  # what is clustered
    classes: pd.Series | None
    is_rescaled: bool
    lines: list[str]  # Python that leaves the original in `X`, and what is clustered in `prepared`


@dataclass(frozen=True)
class Recipe:
    """`reading` holds options of `read_table`, and `steps` those of `features.preparation`."""

    origin: Origin
    reading: Mapping[str, Any] = field(default_factory=dict)
    only: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    drop_missing: str | None = None
    steps: Mapping[str, Any] = field(default_factory=dict)

    def read(self) -> sl.Dataset:
        reader = sl.read_table if self.origin.is_file else sl.as_dataset
        return reader(self.origin.fetch(), **self.reading)

    def prepare(self, dataset: sl.Dataset) -> Prepared:
        reader = "sl.read_table" if self.origin.is_file else "sl.as_dataset"
        lines = [f"dataset = {call_text(reader, self.origin.expression, **self.reading)}"]
        X, classes = dataset.X, dataset.labels
        X, choice = self._chosen_columns(X)
        lines.append(f"X = dataset.X{choice}")
        if self.drop_missing == DROP_ROWS:
            is_complete = X.notna().all(axis=1).to_numpy()
            X, classes = X[is_complete], None if classes is None else classes[is_complete]
            lines.append("X = X.dropna()")
        elif self.drop_missing == DROP_COLUMNS:
            X = X.dropna(axis=1)
            lines.append("X = X.dropna(axis=1)")
        if X.empty:
            raise ValueError("Nothing is left to cluster. Keep more columns, or fill the gaps.")
        prepared = sl.features.preparation(**self.steps).fit_transform(X) if self.steps else X
        steps = call_text("sl.features.preparation", **self.steps)
        lines += [f"prepared = {steps}.fit_transform(X)"] * bool(self.steps)
        columns = Columns(sl.Table(prepared, allow_missing=True))
        return Prepared(self.origin.title, dataset, X, columns, classes, bool(self.steps), lines)

    def _chosen_columns(self, X: pd.DataFrame) -> tuple[pd.DataFrame, str]:
        """Columns are chosen by their names as text; the code uses the names where it can."""
        places = {str(name): position for position, name in enumerate(X.columns)}
        if unknown := [name for name in (*self.only, *self.without) if name not in places]:
            raise ValueError(f"There is no numeric column {unknown[0]!r}.")
        if not (self.only or self.without):
            return X, ""
        positions = [places[name] for name in self.only or places if name not in self.without]
        if X.columns.inferred_type != "string" or not X.columns.is_unique:
            return X.iloc[:, positions], f".iloc[:, {positions}]"
        chosen = X.iloc[:, positions]
        return (
            chosen,
            f"[{chosen.columns.tolist()}]" if self.only else f".drop(columns={list(self.without)})",
        )
