"""Deciding which columns are features, row names, the class, or annotations."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.dataset import Dataset
from ..core.jit import Array
from ..core.table import default_column_names, has_sparse_columns
from . import cells, names
from .gaps import describe_gaps, without_markers
from .source import (
    DENSE_UP_TO,
    Options,
    Source,
    check_shape,
    distinct,
    listed,
    matrix_frame,
    quoted,
)

SET_ASIDE = "Kept as annotations, not features"
_JUDGED_ROWS = 100_000  # enough to tell what a column is
_MAX_CLASS_CODES = 20
_COUNTS_BESIDE = 5
_MIN_COUNTED_ROWS = 8  # fewer can run 1, 2, 3 by chance
_NUMBER_OBJECTS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean")
_SPREADSHEET_DAYS = (20_000, 60_000)  # 1954 to 2064


def to_dataset(source: Source, options: Options) -> Dataset:
    if options.transpose:
        # `annotate` may name columns of the file, or of the transposed table.
        before = tuple(name for name in options.annotate if name in source.frame)
        source = _transposed(source, Options(missing=options.missing, annotate=before))
        options = replace(options, annotate=tuple(n for n in options.annotate if n not in before))
    columns = _Columns(source, options)
    columns.settle_types()
    columns.set_aside_numbers()
    labels = columns.take_labels()
    columns.take_row_names()
    X = columns.features()
    annotations = columns.annotations()
    if annotations.shape[1]:
        columns.notes.append(f"{SET_ASIDE}: {listed(annotations.columns)}.")
    if has_sparse_columns(X):
        columns.notes.append("The matrix is large, so its columns stay sparse.")
    markers = cells.split_markers(options.missing, source.decimal or ".")[0]
    X = without_markers(X, markers)
    labels = None if labels is None else labels.set_axis(X.index)
    return Dataset(X, labels, annotations, (*columns.notes, *describe_gaps(X)))


def _transposed(source: Source, options: Options) -> Source:
    """Row names become column names, and what was known of the columns becomes annotations."""
    columns = _Columns(source, options)
    columns.settle_types()
    columns.set_aside_numbers()
    columns.take_row_names(allow_repeats=True)
    X = columns.features()
    if dropped := [*columns.aside, *columns.extra]:
        columns.notes.append(f"Left out on transposing: {listed(dropped)}.")
    new_names = default_column_names(len(X)) if isinstance(X.index, pd.RangeIndex) else X.index
    rows = X.columns if source.has_header else None
    frame = matrix_frame(
        X.sparse.to_coo().T if has_sparse_columns(X) else X.to_numpy().T, rows, new_names
    )
    about = source.about_columns
    if about is not None:
        about = about if len(about) == len(frame) else about.loc[X.columns]
    return Source(frame, columns.notes, about_rows=about, is_matrix=source.is_matrix)


class _Columns:
    """Columns start as features in `frame`, and move to `aside`."""

    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options, self.notes = source, options, list(source.notes)
        self.frame = source.frame
        if not self.frame.columns.is_unique:
            self.frame = self.frame.set_axis(distinct(self.frame.columns), axis=1)
            self.notes.append("Repeated column names were numbered: name, name.1, ...")
        self.order: list[Any] = self.frame.columns.tolist()
        self.index = self.frame.index
        self.aside: dict[Any, pd.Series] = {}
        self.identifiers: list[Any] = []
        self.converted: dict[Any, pd.Series] = {}
        self.dropped: list[Any] = []
        self.markers = cells.split_markers(options.missing)[1]
        about = source.about_rows
        self.extra = {} if about is None else dict(about.set_axis(self.index).items())
        self.keep = {self._resolve(name) for name in options.keep}
        self.annotate = {self._resolve(name) for name in options.annotate}
        is_named = options.label is not None and options.label is not False
        self.label = self._resolve(options.label) if is_named else None

    def _resolve(self, wanted: Any) -> Any:
        """A column by its name, in any letter case, or by its position."""
        known = [*self.extra, *self.order]
        if wanted in known:
            return wanted
        if isinstance(wanted, int | np.integer) and -len(self.order) <= wanted < len(self.order):
            return self.order[wanted]
        alike = [name for name in known if str(name).casefold() == str(wanted).strip().casefold()]
        if len(alike) != 1:
            raise ValueError(f"There is no column {wanted!r}. The columns are {listed(known)}.")
        return alike[0]

    def _column(self, name: Any) -> pd.Series:
        return self.converted[name] if name in self.converted else self.frame[name]

    def _feature_names(self) -> list[Any]:
        gone = {*self.aside, *self.dropped}
        return [name for name in self.order if name not in gone]

    def settle_types(self) -> None:
        """Text becomes numbers where it spells them, and is set aside where it does not."""
        others = [name for name, kind in self.frame.dtypes.items() if kind.kind not in "fiub"]
        chosen = (self.annotate | {self.label}) & {*self.order} - {*self.extra}
        for name in dict.fromkeys([*others, *chosen]):
            column = self.frame[name]
            content = pd.api.types.infer_dtype(column)
            if content == "string":
                column = cells.tidy_text(column)
            if name in chosen:
                self.aside[name] = column
            elif _is_blank(column.iloc[:100], content) and _is_blank(column, content):
                self._drop_if_unnamed(name)
            elif (numbers := self._as_numbers(column, content)) is not None:
                self.converted[name] = numbers
            else:
                self.aside[name] = column

    def _drop_if_unnamed(self, name: Any) -> None:
        """An empty column is the trace of a separator at the end of each row, unless named."""
        if re.fullmatch(r"(x\d+)?", str(name)) and not self.source.is_matrix:
            self.dropped.append(name)
        elif self.source.is_matrix and self.frame[name].dtype != "category":
            self.converted[name] = pd.Series(np.nan, self.index)
        else:
            self.aside[name] = self.frame[name]
            self.notes.append(f"Column {quoted(name)} has no values.")

    def _as_numbers(self, column: pd.Series, content: str) -> pd.Series | None:
        if column.dtype.kind == "O" and content in _NUMBER_OBJECTS:
            return column.astype(object).where(column.notna(), np.nan).astype(float)
        if content in ("mixed", "mixed-integer"):  # as from a sheet with a word among its numbers
            column, content = column.map(str).where(column.notna()), "string"
        insist = column.name in self.keep or (self.source.is_matrix and content == "string")
        if column.name in self.keep and content != "string":
            column = column.astype("string")
        elif content != "string" or not (self.source.decimal or column.name in self.keep):
            return None
        name = names.words(column.name)
        is_first = column.name == self.order[0]
        is_name = names.is_identifier(name) or (is_first and names.may_be_identifier(name))
        if not insist and (is_name or names.class_rank(name) is not None):
            return None
        first = self.aside.get(self.order[0])
        named = column if first is None else column.set_axis(first)
        numbers = cells.as_numbers(named, self.source.decimal or ".", self.markers, insist=insist)
        return None if numbers is None else numbers.set_axis(self.index)

    def set_aside_numbers(self) -> None:
        """Identifiers, dates and class codes are numbers, but measure nothing."""
        features = self._feature_names()
        if not features:
            return
        ends = dict.fromkeys([features[0], features[-1]])
        if self.source.is_matrix:
            for name in ends if not self.source.has_header else ():
                self._warn_of(name)
            return
        counting = self._counting_columns(features)
        words = []
        for position, name in enumerate(features):
            if name not in self.keep and (reason := self._reason(name, name in counting)):
                if self._is_a_word(position, features):
                    words.append(name)
                    continue
                self.aside[name] = self._column(name)
                if reason == "an identifier":
                    self.identifiers.append(name)
                subject = "The unnamed column" if name == "" else f"Column {quoted(name)}"
                self.notes.append(
                    f"{subject} looks like {reason}, so it is not a feature; "
                    f"keep={quoted(name)} makes it one."
                )
        if words:
            self.notes.append(
                f"Columns {listed(words)} look like counts among counts, so they are features; "
                "label= or annotate= sets one aside."
            )
        for name in ends:
            if name not in self.aside and name not in self.keep:
                self._warn_of(name)

    def _is_a_word(self, position: int, features: list[Any]) -> bool:
        """In the midst of sparse counts, `class` and `date` are words like the others."""
        if not _COUNTS_BESIDE <= position < len(features) - _COUNTS_BESIDE:
            return False
        around = features[position - _COUNTS_BESIDE : position + _COUNTS_BESIDE + 1]
        zeros = [np.mean(_values(self._column(name).iloc[:_JUDGED_ROWS]) == 0) for name in around]
        return bool(min(zeros[_COUNTS_BESIDE], np.median(zeros)) > 2 / 3)

    def _counting_columns(self, features: list[Any]) -> set[Any]:
        """Those that number the rows: in order, or in any order if it is the first column."""
        if len(self.index) < _MIN_COUNTED_ROWS or len(features) < 2:
            return set()
        plain = [name for name in features if name not in self.converted]
        top = self.frame.iloc[:3][plain].to_numpy(dtype=float, na_value=np.nan)
        rising = [plain[dim] for dim in np.flatnonzero((np.diff(top, axis=0) == 1).all(axis=0))]
        counting = {name for name in rising if _counts_up(_values(self.frame[name]))}
        first = _values(self._column(features[0]))
        if first.min() in (0, 1) and np.ptp(first) == len(first) - 1 and _counts_up(np.sort(first)):
            counting.add(features[0])
        return counting if len(counting) < len(features) else set()

    def _reason(self, name: Any, is_counting: bool) -> str | None:
        words = names.words(name)
        if names.class_rank(words) is not None:
            if _is_whole(_values(self._column(name))):
                return "a class"
            self.notes.append(f"Column {quoted(name)} holds fractions, so it stays a feature.")
        if is_counting or names.is_identifier(words):
            return "an identifier"
        if names.may_be_identifier(words):
            column = self._column(name)
            is_key = column.is_unique or words in ("subject", "patient", "participant", "")
            return "an identifier" if is_key and _is_whole(_values(column)) else None
        if words in ("day", "time"):
            return (
                "a date" if self._column(name).dropna().between(*_SPREADSHEET_DAYS).all() else None
            )
        if name == self.order[-1] and (not self.source.has_header or words == "y"):
            return "a class" if self._has_class_codes(name) and self._others_vary(name) else None
        return "a date" if names.is_date(words) else None

    def _has_class_codes(self, name: Any) -> bool:
        values = _values(self._column(name).iloc[:_JUDGED_ROWS])
        codes = np.unique(values)
        return _is_whole(codes) and 2 <= len(codes) <= min(_MAX_CLASS_CODES, len(values) // 3)

    def _others_vary(self, name: Any) -> bool:
        """Whether the codes stand out: in a table of counts or ratings, they do not."""
        others = [other for other in self._feature_names() if other != name][:20]
        return bool(others) and 4 * sum(map(self._has_class_codes, others)) <= len(others)

    def _warn_of(self, name: Any) -> None:
        """Note a feature that could be a class or an identifier, where the evidence is weak."""
        values = _values(self._column(name).iloc[:_JUDGED_ROWS])
        if self._has_class_codes(name) and self._others_vary(name):
            hint = f"has only a few whole values. If it is a class, pass label={quoted(name)}"
        elif len(values) >= _MIN_COUNTED_ROWS and _is_whole(values) and (np.diff(values) > 0).all():
            hint = f"rises from row to row. If it is an identifier, pass annotate={quoted(name)}"
        else:
            return
        self.notes.append(f"Column {quoted(name)} is a feature, but {hint}.")

    def take_labels(self) -> pd.Series | None:
        name = self.label
        if self.options.label is None and (name := self._likely_label()) is not None:
            self.notes.append(f"Column {quoted(name)} gives the labels; label= chooses another.")
        if name is None:
            return None
        if name not in self.extra:
            self.dropped.append(name)
        labels = self._with_gaps((self.extra if name in self.extra else self.aside).pop(name))
        if pd.api.types.infer_dtype(labels) == "string":
            spellings = pd.Series(labels.dropna().unique())
            plain = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".")
            if alike := spellings[plain.duplicated(keep=False)].tolist():
                self.notes.append(f"These labels look alike, but were kept apart: {listed(alike)}.")
        return labels

    def _likely_label(self) -> Any:
        offered = {**self.aside, **self.extra}
        offered = {name: offered[name] for name in offered if name not in self.annotate}
        ranks = {name: names.class_rank(names.words(name)) for name in offered}
        if ranked := {name: rank for name, rank in ranks.items() if rank is not None}:
            best = min(ranked, key=ranked.__getitem__)
            return best if self._with_gaps(offered[best]).notna().any() else None
        if self.source.label in offered:
            return self.source.label
        if self.source.is_matrix:
            return None
        nominal = [name for name, column in offered.items() if _is_nominal(column)]
        last = self.order[-1]
        is_coded = last in offered and offered[last].dtype.kind in "fiu"
        if is_coded and last not in self.identifiers and self._has_class_codes(last):
            return last
        return nominal[0] if len(nominal) == 1 else None

    def take_row_names(self, *, allow_repeats: bool = False) -> None:
        """The first identifier, or else the first column if it is text that does not repeat."""
        if not isinstance(self.index, pd.RangeIndex) or self.source.is_matrix:
            return
        in_order = [name for name in self.order if name in self.aside and name not in self.annotate]
        texts = [n for n in in_order if pd.api.types.infer_dtype(self.aside[n]) == "string"]
        named = [name for name in texts if names.may_be_identifier(names.words(name))]
        keys = [name for name in in_order if name in named or name in self.identifiers]
        for name in [*keys, *(n for n in texts if allow_repeats or n == self.order[0])]:
            column = self.aside[name]
            if allow_repeats or (column.iloc[:_JUDGED_ROWS].is_unique and column.notna().all()):
                self.index = pd.Index(self.aside.pop(name)).rename(name or None)
                self.dropped.append(name)
                what = f"Column {quoted(name)}" if name else "The first column"
                self.notes.append(f"{what} gives the {'column' if allow_repeats else 'row'} names.")
                return

    def features(self) -> pd.DataFrame:
        features = self._feature_names()
        if not features:
            raise ValueError(
                f"The table has no numeric column to cluster. It has {listed(self.order)}; "
                "keep= makes a column of numbers a feature."
            )
        frame = self.frame
        if self.converted:
            plain = frame.drop(columns=list(self.converted))
            frame = pd.concat([plain, pd.DataFrame(self.converted)], axis=1)
        first = self.order.index(features[0])
        if not self.converted and self.order[first : first + len(features)] == features:
            frame = frame.iloc[:, first : first + len(features)]  # a slice copies nothing
        else:
            frame = frame[features]
        if self.source.is_matrix and self.source.decimal is None:
            return frame
        if frame.size > DENSE_UP_TO and has_sparse_columns(frame):
            return frame.set_axis(self.index)
        check_shape(*frame.shape)
        values = frame.to_numpy(dtype=np.float64, na_value=np.nan)
        return pd.DataFrame(values, self.index, frame.columns, copy=False)

    def annotations(self) -> pd.DataFrame:
        in_order = [(name, self.aside[name]) for name in self.order if name in self.aside]
        columns = [*in_order, *self.extra.items()]
        unique = distinct(name for name, _ in columns)
        arrays = (self._with_gaps(column).array for _, column in columns)
        return pd.DataFrame(dict(zip(unique, arrays, strict=True)), self.index)

    def _with_gaps(self, column: pd.Series) -> pd.Series:
        if isinstance(column.dtype, pd.SparseDtype):
            column = column.sparse.to_dense()
        if column.dtype.kind in "fiu":
            return column.mask(column.isin(cells.split_markers(self.options.missing)[0]))
        if pd.api.types.infer_dtype(column) != "string":
            return column
        return column.mask(column.isin([*cells.MISSING_TEXT, *self.markers]))


def _values(column: pd.Series) -> Array:
    return column.to_numpy(dtype=float, na_value=np.nan)


def _is_blank(column: pd.Series, content: str) -> bool:
    return column.isna().all() or (content == "string" and column.eq("").all())


def _is_whole(values: Array) -> bool:
    values = values[~np.isnan(values)]
    return bool(len(values) and (values == np.round(values)).all())


def _counts_up(values: Array) -> bool:
    return _is_whole(values) and bool((np.diff(values) == 1).all())


def _is_nominal(column: pd.Series) -> bool:
    """Words that repeat; times and dates start with a digit."""
    if pd.api.types.infer_dtype(column) not in ("string", "categorical"):
        return False
    column = column.iloc[:: 1 + len(column) // _JUDGED_ROWS]
    values = column.dropna().unique()
    is_few = 2 <= len(values) <= 2 * len(column) / 3
    return is_few and any(not str(value)[:1].isdigit() for value in values if value != "")
