"""Delimited text. Arrow parses it; a file with irregular rows is first written out regularly."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from . import cells, names
from .layout import (
    Layout,
    Row,
    choose_separator,
    filled_width,
    find_layout,
    is_remark,
    records,
    single_spaced,
)
from .source import Options, Source, check_shape, counted, distinct, listed, quoted

Utf8 = bytes | memoryview

_TEXT = pd.StringDtype("pyarrow", na_value=np.nan)  # makes no Python object for each cell
_HEAD_LINES = 200
_HEAD_CHARACTERS = 12_000
_MIN_HEAD_LINES = 6  # of those as long as the table's
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|mean|average):?", re.I)
_SEPARATOR_LINE = re.compile(rb'"?sep=([\t -~])"?(?=[\r\n])')


def read_delimited(content: Utf8, options: Options, separator: str | None = None) -> Source:
    """`content` stays bytes, since each copy of it costs a quarter as much as parsing it."""
    if declared := _SEPARATOR_LINE.match(content):
        separator, content = declared[1].decode(), content[declared.end() :]
    separator = separator or choose_separator(_head(content))
    if separator == " ":
        content = "\n".join(single_spaced(_lines(content))).encode()
    lines = _head(content)
    reader = records(lines, separator)
    rows, line_ends = [], [0]
    for row in reader:
        rows.append(row)
        line_ends.append(reader.line_num)
    layout = find_layout(rows, separator, options)
    body = _Body(content, lines[: line_ends[layout.start]], separator, layout, options)
    return body.read(rows[layout.start :])


def _lines(content: Utf8, start: int = 0) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(memoryview(content)[start:]), "utf-8", newline="")


def text_of(content: Utf8) -> str:
    """With every kind of line end as a line feed."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8").read()


def written(rows: Iterable[Iterable[object]], separator: str) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(rows)
    return buffer.getvalue().encode()


def _head(content: Utf8) -> list[str]:
    """Enough lines to see past any preamble, and few if they are long."""
    lines: list[str] = []
    sizes: list[int] = []
    for line in _lines(content):
        lines.append(line)
        if line.strip() and not is_remark(line):
            sizes.append(len(line))
            n_long = sum(4 * size > sizes[-1] for size in sizes)
            is_plenty = sum(sizes) > _HEAD_CHARACTERS and n_long >= _MIN_HEAD_LINES
            if is_plenty or len(sizes) == _HEAD_LINES:
                break
    return lines


def _has_empty_row(table: pa.Table) -> bool:
    is_empty = pa.scalar(True)
    for column in sorted(table.columns, key=lambda column: pa.types.is_string(column.type)):
        if pa.types.is_string(column.type):
            gaps = compute.equal(compute.utf8_trim_whitespace(column), "")
        else:
            gaps = column.is_null()
        is_empty = compute.and_(is_empty, gaps)
        if not compute.any(is_empty).as_py():
            return False
    return True


class _Body:
    """The text below the header."""

    def __init__(
        self, content: Utf8, above: list[str], separator: str, layout: Layout, options: Options
    ) -> None:
        self.content, self.start, self.n_above = content, len("".join(above).encode()), len(above)
        self.separator, self.is_rewritten = separator, False
        self.layout, self.options = layout, options
        self.notes = list(layout.notes)
        self.word_rows: list[Row] = []
        header = layout.header or [""] * layout.width
        self.names = distinct(name or f"x{dim}" for dim, name in enumerate(header))
        if layout.header and not header[0] and "" not in self.names:
            self.names[0] = ""
        if len({*header} - {""}) < sum(map(bool, header)):
            self.notes.append("Repeated column names were numbered: name, name.1, ...")

    def read(self, sample: list[Row]) -> Source:
        sample = [row for row in sample if len(row) == self.layout.width]
        sample = [row for row in sample if not self.layout.is_comment(row)]
        # Arrow would drop the zeros of a code such as 007.
        as_text = {
            self.names[dim] for row in sample for dim, cell in enumerate(row) if cells.is_code(cell)
        }
        seen = cells.decimal_mark(cell for row in sample for cell in row[:200])[0]
        decimal = self.options.decimal or seen
        table = self._regular_table(decimal or ".", as_text)
        if decimal is None:
            decimal = self._late_decimal_mark(table)
            table = table if decimal == "." else self._parse(decimal, as_text)
        if decimal == ",":
            self.notes.append("Numbers were read with a decimal comma.")
        check_shape(*table.shape)
        frame = table.to_pandas(types_mapper={pa.string(): _TEXT}.get)
        source = Source(frame, self.notes, decimal=decimal)
        if self.word_rows:
            about = pd.DataFrame(self.word_rows, columns=self.names).T
            source.about_columns = about.set_axis(distinct(about.iloc[0]), axis=1)
        return replace(source, has_header=self.layout.header is not None)

    def _regular_table(self, decimal: str, as_text: set[str]) -> pa.Table:
        try:
            table = self._parse(decimal, as_text)
            if not self._looks_irregular(table):
                return table
        except pa.ArrowInvalid:
            pass  # rows of another length, which the slower pass drops or names
        self.content = written(self._data_rows(), self.separator)
        self.start, self.is_rewritten = 0, True
        check_shape(bool(self.content), self.layout.width)
        return self._parse(decimal, as_text)

    def _parse(self, decimal: str, as_text: set[str]) -> pa.Table:
        words = [m for m in self.options.missing if isinstance(m, str)]
        return arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(self.content)[self.start :]),
            # Each block costs time for each column, so wide tables get large ones.
            arrow_csv.ReadOptions(
                column_names=self.names, block_size=min(1 << 30, (1 << 20) + 2048 * len(self.names))
            ),
            arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=self.is_rewritten),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(as_text, pa.string()),
                null_values=[*cells.MISSING_TEXT, *words],
                true_values=[],
                false_values=[],
                decimal_point=decimal,
            ),
        )

    def _looks_irregular(self, table: pa.Table) -> bool:
        """Whether there may be empty rows, comments, a footer, bad bytes or tricky quotes."""
        if not len(table) or pa.binary() in table.schema.types:
            return True
        is_text = [pa.types.is_string(kind) for kind in table.schema.types]
        if any(
            text and numeric for text, numeric in zip(is_text, self.layout.numeric, strict=True)
        ):
            return True
        last = [column[-1].as_py() for column in table.columns[:20]]
        if self._is_footer(["" if cell is None else str(cell) for cell in last]):
            return True
        if is_text[0] and compute.any(compute.starts_with(table[0], "#")).as_py():
            return True
        for dim in np.flatnonzero(is_text):
            characters = b"".join(chunk.buffers()[2] or b"" for chunk in table[int(dim)].chunks)
            if b"\n" in characters or b"\r" in characters or b' "' in characters:
                return True
        return _has_empty_row(table)

    def _is_footer(self, row: Row) -> bool:
        """A row of totals, or a remark such as `Source: ...`."""
        filled = [cell.strip() for cell in row if cell.strip()]
        if not filled or cells.kind(filled[0]) != "word":
            return False
        is_name = len(row) == self.layout.width and not self.layout.numeric[0]
        is_prose = len(filled) == 1 < self.layout.width and (" " in filled[0] or not is_name)
        is_class = is_name and names.class_rank(names.words(self.names[0])) is not None
        is_value = is_class and filled[0].lower() in ("average", "mean")
        return is_prose or (_TOTAL.fullmatch(filled[0]) is not None and not is_value)

    def _data_rows(self) -> Iterator[Row]:
        """Rows of the table's width, without empty rows, comments and footers."""
        reader = records(_lines(self.content, self.start), self.separator)
        held: list[tuple[int, Row]] = []  # footers, unless data follows
        first_cells: set[str] = set()
        n_empty = n_comments = 0
        last_line = 0
        for row in reader:
            if reader.line_num > last_line + 1:
                self._check_quotes(row, last_line + 1)
            last_line = reader.line_num
            if not filled_width(row):
                n_empty += len(row) > 1
            elif self.layout.is_comment(row if self.separator != " " else [f"{row[0]} ", *row[1:]]):
                n_comments += 1
            elif self._is_footer(row) and row[0] not in first_cells:
                held.append((reader.line_num, row))
            else:
                for line, kept in [*held, (reader.line_num, row)]:
                    first_cells.add(kept[0] if _TOTAL.fullmatch(kept[0]) else "-")
                    yield from self._checked(kept, line)
                held.clear()
        for count, noun in [(n_empty, "empty row"), (n_comments, "comment line")]:
            if count:
                self.notes.append(f"Skipped {counted(count, noun)} among the data.")
        if held:
            footers = [" ".join(filter(None, row)) for _, row in held]
            self.notes.append(f"Skipped below the table: {listed(footers)}.")

    def _check_quotes(self, row: Row, line: int) -> None:
        """A cell may hold line breaks, but not whole rows of the table."""
        for text in (text for cell in row for text in cell.splitlines()[1:]):
            parts = text.split(self.separator)
            if len(parts) == self.layout.width and any(cells.kind(p) == "number" for p in parts):
                raise ValueError(f"A quote opened on line {self.n_above + line} is not closed.")

    def _checked(self, row: Row, line: int) -> Iterator[Row]:
        width = self.layout.width
        needed = width if self.layout.header is None else filled_width(self.layout.header)
        if filled_width(row) > width or len(row) < needed:
            raise ValueError(
                f"Line {self.n_above + line} has {counted(len(row), 'cell')}, but the table has "
                f"{counted(needed, 'column')}: {quoted(self.separator.join(row))}. Give every row "
                "a cell for each column, and put quotes around text that holds the separator."
            )
        row = (row + [""] * (width - len(row)))[:width]
        if self.options.transpose and self._is_words(row):
            self.word_rows.append([cell.strip() for cell in row])
        else:
            yield row

    def _is_words(self, row: Row) -> bool:
        """A row, such as the samples' classes, that becomes a text column on transposing."""
        if any(cells.kind(cell) == "number" for cell in row[1:]):
            return False
        pairs = zip(row, self.layout.numeric, strict=True)
        return any(numeric and cells.kind(cell) == "word" for cell, numeric in pairs)

    def _late_decimal_mark(self, table: pa.Table) -> str:
        """The first rows left the mark open, so ask the cells that Arrow took for text."""
        texts = (column for column in table.columns if pa.types.is_string(column.type))
        mark, doubtful = cells.decimal_mark(
            cell
            for column in texts
            for cell in column.filter(compute.match_substring(column, ","))[:5000].to_pylist()
        )
        if mark is None and doubtful and self.separator != ",":
            raise cells.doubtful_comma(doubtful)
        return mark or "."
