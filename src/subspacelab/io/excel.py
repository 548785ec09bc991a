"""Excel and OpenDocument workbooks. A sheet is read as the text that it would be saved as."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from . import cells
from .delimited import read_delimited, written
from .source import Options, Source, check_bytes, listed, quoted

Grid = list[list[Any]]


def read_excel(path: Path, options: Options) -> Source:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()))
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        name, grid = _chosen_sheet(book, options.sheet)
    except CalamineError as error:
        raise ValueError(
            f"It is not a workbook that can be read ({error}). If it is an archive, unpack it."
        ) from error
    decimal = options.decimal or _decimal_mark(grid)
    rows = ([_as_text(cell, decimal) for cell in row] for row in grid)
    source = read_delimited(written(rows, "\t"), replace(options, decimal=decimal), "\t")
    if others := [other for other in book.sheet_names if other != name]:
        source.notes.insert(0, f"Read sheet {quoted(name)}; sheet= chooses {listed(others)}.")
    return source


def _chosen_sheet(book: CalamineWorkbook, wanted: str | int | None) -> tuple[str, Grid]:
    """By default the first visible sheet with a block of numbers, or else the one with most."""
    names = book.sheet_names
    if wanted is not None:
        name = dict(enumerate(names)).get(wanted) if isinstance(wanted, int) else wanted
        if name is None or name not in names:
            raise ValueError(f"There is no sheet {wanted!r}. Choose from {listed(names)}.")
        return name, book.get_sheet_by_name(name, load_merged_cells=False).to_python()
    best: tuple[int, str, Grid] = (-1, "", [])
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet:
            grid = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
            counts = [sum(cells.kind(str(c)) == "number" for c in row[:100]) for row in grid[:100]]
            if sum(count > 1 for count in counts) > 1:
                return sheet.name, grid
            best = max(best, (sum(counts), sheet.name, grid), key=lambda entry: entry[0])
    return best[1:]


def _decimal_mark(grid: Grid) -> str:
    """That of the numbers stored as text. True numbers are written to match."""
    mark, doubtful = cells.decimal_mark(c for row in grid for c in row if isinstance(c, str))
    if mark is None and doubtful:
        raise cells.doubtful_comma(doubtful)
    return mark or "."


def _as_text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)
