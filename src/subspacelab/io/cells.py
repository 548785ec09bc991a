"""Telling numbers from words in cells of text, however the numbers are spelled."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from .source import quoted

Kind = Literal["number", "gap", "word"]

MISSING_TEXT = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "#N/A", "<NA>")
# Among words these are values; among numbers they are gaps.
MISSING_NUMBER = (*MISSING_TEXT, "None", "-", "--", ".", "–", "—")
_GAPS = frozenset(marker.lower() for marker in MISSING_NUMBER)
_TRUTH = {"true": 1.0, "false": 0.0}
_UNIT_SIGNS = "$€£¥%"
_ORDINARY = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
_CODE = re.compile(r"0\d+")


def _spelling(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"[+-]?(?:{digits}(?:e[+-]?\d+)?|inf(?:inity)?)", re.I | re.A)


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_TO_PYTHON = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}


def _plain(cell: str) -> str:
    """With ASCII digits, the minus sign in front, and no currency or per cent sign."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    cell = cell.strip()
    if cell[:1] == "(" and cell[-1] == ")":
        cell = f"-{cell[1:-1]}"
    elif cell[-1:] == "-":
        cell = f"-{cell[:-1]}"
    sign = "-" if cell[:1] == "-" else ""
    return sign + cell.removeprefix("-").strip(f"{_UNIT_SIGNS} ")


def number(cell: str, decimal: str) -> float | None:
    plain = _plain(cell)
    fits = _SPELLINGS[decimal].fullmatch(plain)
    return float(plain.translate(_TO_PYTHON[decimal])) if fits else None


def kind(cell: str, markers: Iterable[str] = ()) -> Kind:
    """What a cell holds, under either decimal mark."""
    if _ORDINARY.fullmatch(cell):
        return "number"
    if cell.strip().lower() in _GAPS:
        return "gap"
    plain = _plain(cell)
    if _SPELLINGS["."].fullmatch(plain) or _SPELLINGS[","].fullmatch(plain):
        return "number"
    return "gap" if cell.strip() in markers else "word"


def is_code(cell: str) -> bool:
    """Digits with a leading zero, such as a postcode."""
    return _CODE.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark that most cells call for, if any does, and a cell such as 1,234 that fits both."""
    lead, doubtful = 0, None
    for cell in cells:
        if "," in cell or "." in cell:
            with_point, with_comma = (number(cell, mark) is not None for mark in ".,")
            lead += with_point - with_comma
            if with_point and with_comma and "," in cell:
                doubtful = doubtful or cell
    return ("." if lead > 0 else "," if lead < 0 else None), doubtful


def doubtful_comma(cell: str) -> ValueError:
    return ValueError(
        f"In {quoted(cell)} the comma could mark decimals or thousands, and no other number "
        "tells. Pass decimal=',' or decimal='.'."
    )


def split_markers(markers: Iterable[Any], decimal: str = ".") -> tuple[list[float], list[str]]:
    """The user's missing-value markers as numbers, where they are, and as text."""
    texts = [str(marker).strip() for marker in markers]
    numbers = [number(m, decimal) if isinstance(m, str) else float(m) for m in markers]
    return [value for value in numbers if value is not None], texts


def tidy_text(column: pd.Series) -> pd.Series:
    """Without outer spaces, and with one spelling for each accented letter."""
    import pyarrow as pa
    from pyarrow import compute

    # Asking Arrow whether there is anything to do is far quicker than pandas' doing it.
    text = pa.array(column, from_pandas=True)
    if not compute.all(compute.string_is_ascii(text)).as_py():
        return column.str.strip().str.normalize("NFC")
    return column if compute.ascii_trim_whitespace(text).equals(text) else column.str.strip()


def as_numbers(
    column: pd.Series, decimal: str, markers: Iterable[str], *, insist: bool = False
) -> pd.Series | None:
    """A column of text as numbers; None if it holds words or codes; an error if it holds both."""
    probe = {kind(cell) for cell in column.iloc[:: 1 + len(column) // 200].dropna()}
    is_words = "word" in probe and "number" not in probe
    if is_words and not insist and not column.iloc[:200].str.lower().isin(_TRUTH).any():
        return None
    codes, uniques = pd.factorize(column.fillna(""))
    counts = np.bincount(codes)
    cells = uniques.tolist()
    is_gap = np.array([cell.lower() in _GAPS or cell in markers for cell in cells])
    filled = [cell for cell, gap in zip(cells, is_gap, strict=True) if not gap]
    if all(cell.lower() in _TRUTH for cell in filled):
        values = np.array([_TRUTH.get(cell.lower(), np.nan) for cell in cells])
        return pd.Series(values[codes], column.index)
    if not insist and all(map(str.isdigit, filled)) and any(map(is_code, filled)):
        return None
    values = np.array([number(cell, decimal) for cell in cells], dtype=float)
    values[is_gap] = np.nan
    is_stray = np.isnan(values) & ~is_gap
    if not is_stray.any():
        is_stray = _odd_percentages(cells, counts, is_gap)
    if not is_stray.any():
        return pd.Series(values[codes], column.index)
    is_numeral = np.array([kind(cell) == "number" for cell in cells]) & ~is_gap
    is_word = ~is_numeral & ~is_gap
    mostly_numbers = counts[is_numeral].sum() >= counts[is_word].sum()
    if insist or mostly_numbers or is_numeral.sum() > 3 * is_word.sum():
        raise _stray_cell(column, int(is_stray[codes].argmax()), decimal)
    return None


def _odd_percentages(cells: list[str], counts: Any, is_gap: Any) -> Any:
    """50% beside 0.5 could be either, so the rarer spelling is a stray."""
    has_sign = np.array(["%" in cell for cell in cells])
    is_usual = 2 * counts[has_sign].sum() > counts[~is_gap].sum()
    return (has_sign != is_usual) & ~is_gap


def _stray_cell(column: pd.Series, row: int, decimal: str) -> ValueError:
    cell = column.iloc[row]
    name = "" if isinstance(column.index, pd.RangeIndex) else f" ({quoted(column.index[row])})"
    fault, remedy = "is not a number", f"pass missing={quoted(cell)} if it marks a gap"
    if kind(cell) == "number":
        fault = f"is not spelled like the other numbers (decimal mark {decimal!r})"
        remedy = "pass decimal= if the mark is wrong"
    return ValueError(
        f"{quoted(cell)} in data row {row + 1}{name}, column {quoted(column.name)}, {fault}. "
        f"Correct it, or {remedy}, or annotate={quoted(column.name)} to set the column aside."
    )
