"""Tables for spreadsheets, in which a name such as `=1+1` stays text."""

import csv
import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from .atomic import FilePath, replacing

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_SHEET_ROWS = 1_048_575  # below the header
_CELL_CHARACTERS = 32_767
_EXACT_INTEGERS = 10**15  # a spreadsheet keeps 15 digits


def write_csv(path: FilePath, table: pd.DataFrame) -> None:
    """UTF-8 with the byte-order mark by which Excel knows it."""
    safe = table.set_axis(range(table.shape[1]), axis=1)
    for position, column in safe.items():
        if column.dtype.kind not in "fiub":
            safe[position] = column.astype(object).map(_inert)
    with replacing(path) as file:
        safe.to_csv(
            file,
            header=[_inert(str(name)) for name in table.columns],
            index=False,
            encoding="utf-8-sig",
            quoting=csv.QUOTE_NONNUMERIC,
        )


def _inert(value: Any) -> Any:
    """CSV has no types, so an apostrophe goes before text that would be run as a formula."""
    if isinstance(value, int | float) or value is None or value is pd.NA:
        return value
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def write_excel(path: FilePath, tables: Mapping[str, pd.DataFrame]) -> None:
    """A sheet for each table. What outgrows a sheet or a cell goes on in the next."""
    from xlsxwriter import Workbook

    with replacing(path) as file:
        book = Workbook(file)
        bold = book.add_format({"bold": True})
        for title, table in tables.items():
            columns = [part for name, column in table.items() for part in _parts(name, column)]
            for page, start in enumerate(range(0, max(len(table), 1), _SHEET_ROWS), start=1):
                sheet = book.add_worksheet(title if page == 1 else f"{title} {page}")
                sheet.freeze_panes(1, 0)
                sheet.set_row(0, None, bold)
                for dim, (name, values) in enumerate(columns):
                    shown = [name, *values[start : start + _SHEET_ROWS]]
                    width = max(len(str(value)) for value in shown[:100])
                    sheet.set_column(dim, dim, min(width, 60) + 2)
                    for row, value in enumerate(shown):
                        _write_cell(sheet, row, dim, value)
        book.close()


def _parts(name: Any, column: pd.Series) -> list[tuple[str, list[Any]]]:
    values = column.tolist()
    longest = max((len(value) for value in values if isinstance(value, str)), default=0)
    if longest <= _CELL_CHARACTERS:
        return [(str(name), values)]
    return [
        (
            f"{name} (continued)" if start else str(name),
            [str(value)[start : start + _CELL_CHARACTERS] for value in values],
        )
        for start in range(0, longest, _CELL_CHARACTERS)
    ]


def _write_cell(sheet: Any, row: int, dim: int, value: Any) -> None:
    if pd.isna(value) is True or value == "":
        return
    is_integer = type(value) is int and abs(value) < _EXACT_INTEGERS
    if is_integer or (isinstance(value, float) and math.isfinite(value)):
        sheet.write_number(row, dim, value)
    elif (text := str(value)).startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, dim, "<", "r", text[2:])  # whole, it would pass as markup
    else:
        sheet.write_string(row, dim, text)
