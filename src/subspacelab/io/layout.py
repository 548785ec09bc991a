"""Finding the table in the first rows of a file: its separator, its header and what lies above."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, pairwise
from typing import Any

from . import cells, names
from .source import Options, listed, quoted

Row = list[str]
SEPARATORS = ("\t", ";", ",", "|", " ")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # not a spreadsheet's error value
_YEAR = re.compile(r"(19|20)\d\d")
_PROBED_CELLS = 50  # of each row, to choose a separator


def records(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def filled_width(row: Row) -> int:
    """The row's length without the empty cells at its end."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def is_remark(line: str) -> bool:
    """A comment for sure, unlike `#7,1.5,2.5`."""
    return line.startswith(("# ", "##", "```")) or line.strip() == "#"


def single_spaced(lines: Iterable[str]) -> Iterator[str]:
    return (" ".join(line.split()) for line in lines)


def choose_separator(lines: Sequence[str]) -> str:
    """The separator that gives numbers, in rows of one length."""
    lines = [line for line in lines if line.strip() and not is_remark(line)]
    lines = [line for line in lines if not line.startswith("#")] or lines
    present = [s for s in SEPARATORS if any(s in line for line in lines)]
    if all(cells.kind(line) == "number" for line in lines if "," in line):
        present.append(";")  # stands in for a single column, in which commas are decimal marks
    return max(present, key=lambda separator: _merit(lines, separator))


def _merit(lines: Sequence[str], separator: str) -> tuple[Any, ...]:
    try:
        rows = list(records(single_spaced(lines) if separator == " " else lines, separator))
    except csv.Error:  # a long line is one huge cell under the wrong separator
        return ()
    width = _usual_length(rows)
    kinds = [
        [cells.kind(cell) for cell in (*row[:-1][:_PROBED_CELLS], *row[-1:])]
        if len(row) == width
        else []
        for row in rows
    ]
    first = next((position for position, row in enumerate(kinds) if "number" in row), None)
    if first is None:
        return (False, width > 1 and separator != " ")
    body = [kind for row in kinds[first:] if "number" in row for kind in row]
    share = 1 - body.count("word") / len(body)
    lengths = [len(row) for row in rows[first:]]
    header_fits = first == 0 or max(width - 1, min(width, 2)) <= len(rows[first - 1]) <= width
    evenness = (lengths.count(width) + header_fits) / (len(lengths) + 1)
    return (
        True,
        evenness > 0.5,
        share == evenness == 1,
        evenness,
        width > 1,
        separator != " ",
        share,
    )


def _usual_length(rows: Sequence[Row]) -> int:
    """Rows with a number have the say, and of equally common lengths the later one."""
    numeric = [row for row in rows if any(cells.kind(cell) == "number" for cell in row[-50:])]
    lengths = Counter(len(row) for row in reversed(numeric or rows))
    return max(lengths, key=lengths.__getitem__, default=0)


@dataclass
class Layout:
    """`start` is the position of the first row of data; `numeric` marks columns of numbers."""

    header: Row | None
    start: int
    width: int
    numeric: list[bool]
    notes: list[str] = field(default_factory=list)

    def is_comment(self, row: Row) -> bool:
        """A row that starts with `#`, unless that is just how its name starts."""
        if not _COMMENT.match(row[0]):
            return is_remark(row[0])
        is_data = len(row) == self.width and any(cells.kind(cell) == "number" for cell in row)
        return is_remark(row[0]) or self.numeric[0] or not is_data


class _Head:
    """The first rows, with the kind of each cell."""

    def __init__(self, rows: Sequence[Row], separator: str, options: Options) -> None:
        self.rows = [[cell.strip() for cell in row] for row in rows]
        self.separator = separator
        self.used = [
            position
            for position, row in enumerate(self.rows)
            if any(row) and not is_remark(separator.join(row))
        ]
        if not self.used:
            raise ValueError("The table is empty: it has no rows.")
        markers = cells.split_markers(options.missing)[1]
        self.kinds = [[cells.kind(cell, markers) for cell in row] for row in self.rows]
        plain = [position for position in self.used if not self.rows[position][0].startswith("#")]
        plain = plain if len(plain) > 1 else self.used
        self.width = _usual_length([self.rows[position] for position in plain])
        full = [position for position in plain if len(self.rows[position]) == self.width]
        counted = [position for position in full if "number" in self.kinds[position]] or full
        self.lower = counted[len(counted) // 3 :]
        columns = list(zip(*(self.kinds[position] for position in self.lower), strict=True))
        self.numeric = [kinds.count("number") >= max(1, kinds.count("word")) for kinds in columns]
        self.textual = [kinds.count("word") > kinds.count("number") for kinds in columns]

    def count(self, position: int, kind: cells.Kind) -> int:
        """Cells of a kind that a row has in the numeric columns."""
        return list(compress(self.kinds[position], self.numeric)).count(kind)

    def column(self, dim: int) -> list[str]:
        return [self.rows[position][dim] for position in self.lower]

    def is_data(self, position: int) -> bool:
        row = self.rows[position]
        is_commented = _COMMENT.match(row[0]) and self.numeric[0]
        is_long = len(row) >= self.width - 1 or len(row) == self.kinds[position].count("number")
        has_numbers = self.count(position, "number") > self.count(position, "word")
        return has_numbers and is_long and not is_commented

    def n_names(self, position: int) -> int:
        """How many distinct names a row would give, or 0 if it cannot be the header."""
        row = self.rows[position]
        n_filled = sum(map(bool, row))
        n_needed = sum(self.numeric) + sum(self.textual)
        if self.separator == " " and len(row) != self.width and not self.is_short_header(row):
            return 0
        is_title = n_filled == 1 and row[0] and self.width > 1 and not self.is_short_header(row)
        if is_title or 2 * n_filled < n_needed or self.is_data(position):
            return 0
        if self._has_stray_word(position):
            return 0
        return len({*row} - {""}) if "word" in self.kinds[position] else 0

    def _has_stray_word(self, position: int) -> bool:
        """Whether a row with words among its numbers is data: it has numbers like those below."""
        row, kinds = self.rows[position], self.kinds[position]
        if len(row) != self.width or self.count(position, "number") < self.count(position, "word"):
            return False
        return any(
            kind == "number" and not cell.isdigit() for cell, kind in zip(row, kinds, strict=True)
        )

    def is_short_header(self, row: Row) -> bool:
        """R leaves out the cell above the row names."""
        if len(row) != self.width - 1:
            return False
        first = self.column(0)
        is_counter = all(map(str.isdigit, first)) and len({*first}) == len(first)
        return (self.textual[0] or is_counter) and any(self.column(-1))

    def names_columns(self, position: int) -> bool:
        """Whether a row of numbers is a header, such as years, doses or 0, 1, 2."""
        row = self.rows[position]
        below = [other for other in self.lower if other > position]
        if not below or len(row) != self.width:
            return bool(below) and self.is_short_header(row) and self.textual[0]
        for dim, cell in enumerate(row):
            is_word = self.kinds[position][dim] == "word"
            is_own = is_word and all(self.rows[other][dim] != cell for other in below)
            if is_own and names.is_telling(names.words(cell)):
                return True
        is_corner_empty = not row[0] and all(row[1:]) and self.textual[0]
        return is_corner_empty or self._is_series(position, below)

    def _is_series(self, position: int, below: list[int]) -> bool:
        """Rising numbers, of a kind that the rows below do not hold."""
        numerals = self._numerals(position)
        steps = self._steps(position)
        is_even = len(steps) == 1
        if not steps or min(steps) <= 0:
            return False
        if all(_YEAR.fullmatch(cell) for cell in numerals):
            return not any(_YEAR.fullmatch(cell) for cell in self._numerals(below[-1]))
        if numerals[:2] == ["0", "1"] and not self.rows[position][0]:
            return is_even
        if len(numerals) < 3 or any(len(self._steps(other)) == 1 for other in below):
            return False
        has_fractions = any("." in cell or "," in cell for cell in self._numerals(below[0]))
        if all(map(str.isdigit, numerals)) and has_fractions:
            return is_even or len(numerals) > 3
        return is_even and (numerals[:2] == ["0", "1"] or len(numerals) > 9)

    def _numerals(self, position: int) -> Row:
        pairs = zip(self.rows[position], self.kinds[position], strict=True)
        return [cell for cell, kind in pairs if kind == "number"]

    def _steps(self, position: int) -> set[float]:
        values = [cells.number(cell, ".") or 0 for cell in self._numerals(position)[:50]]
        return {round(after - before, 6) for before, after in pairwise(values)}

    def is_units(self, position: int) -> bool:
        """Words under the numeric columns' names, and no name of its own."""
        row = self.rows[position]
        own = [cell for cell, is_text in zip(row, self.textual, strict=False) if is_text]
        is_nameless = all(re.fullmatch(r"|-+|[(\[].*|units?|text", cell, re.I) for cell in own)
        n_words = self.count(position, "word")
        are_units = n_words > 1 or row.count("-") > 1 or any(c.startswith(("(", "[")) for c in row)
        return is_nameless and are_units and not self.count(position, "number")


def find_layout(rows: Sequence[Row], separator: str, options: Options) -> Layout:
    head = _Head(rows, separator, options)
    header, start = _header_and_start(head, options.header)
    layout = Layout(None if header is None else head.rows[header], start, head.width, head.numeric)
    above = [p for p in head.used if p < (start if header is None else header)]
    if titles := [" ".join(filter(None, head.rows[p])) for p in above]:
        layout.notes.append(f"Skipped above the table: {listed(titles)}.")
    if header is None:
        layout.header = None if options.header is False else _commented_header(head, start)
    elif head.is_data(header) and options.header is None:
        layout.notes.append("The first row was taken as column names; header=False makes it data.")
    elif start in head.used and head.is_units(start) and not options.transpose:
        units = quoted(" ".join(filter(None, head.rows[start])))
        layout.notes.append(f"Skipped the row of units below the header: {units}.")
        layout.start += 1
    if layout.header is None:
        layout.notes.append("No header was found, so the columns are named x0, x1, ...")
        return layout
    layout.header[0] = layout.header[0].lstrip("# ")
    if head.is_short_header(layout.header):
        layout.header = ["", *layout.header]
    layout.width = max(head.width, filled_width(layout.header))
    layout.header = (layout.header + [""] * layout.width)[: layout.width]
    layout.numeric += [False] * (layout.width - head.width)
    return layout


def _header_and_start(head: _Head, wanted: bool | None) -> tuple[int | None, int]:
    data = [position for position in head.used if head.is_data(position)]
    named = [position for position in head.used if head.n_names(position)]
    # Export details such as `Rows,120` look like data, but are shorter or stand apart.
    if named and data and data[0] < named[0] < data[-1]:
        is_apart = not any(head.rows[named[0] - 1])
        early = [head.rows[position] for position in data if position < named[0]]
        if is_apart or all(filled_width(row) <= 2 < head.width for row in early):
            data = [position for position in data if position > named[0]]
    first = data[0] if data else len(head.rows)
    named = [position for position in named if position < first]
    if wanted is False:
        return None, min([*named, first])
    if (
        data
        and head.names_columns(first)
        and not any(head.n_names(position) >= head.width - 1 for position in named)
    ):
        return first, first + 1
    if named:
        last_gap = max((p for p in range(named[-1]) if not any(head.rows[p])), default=-1)
        header = max((p for p in named if p > last_gap), key=head.n_names)
        return header, header + 1
    if wanted or not data:
        header = first if data else head.used[0]
        return header, header + 1
    # Rows with nothing but gaps or a stray word are data too.
    while first - 1 in head.used and len(row := head.rows[first - 1]) == head.width:
        if not any(row[1:]) or _COMMENT.match(row[0]):
            break
        first -= 1
    return None, first


def _commented_header(head: _Head, start: int) -> Row | None:
    """Names in a comment just above the data, as `numpy.savetxt` writes them."""
    line = head.separator.join(head.rows[start - 1]) if start else ""
    row = [cell.strip() for cell in next(records([line.lstrip("# ")], head.separator), [])]
    return row if _COMMENT.match(line) and len(row) == head.width else None
