"""`read_table`: from a path to the reader for its format. The content decides, not the name."""

import bz2
import codecs
import csv
import gzip
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..core.dataset import Dataset
from .roles import to_dataset
from .source import Options, Source, check_bytes, several

_OPENERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_ENCODING_SAMPLE = 8_000_000  # bytes
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, csv.Error)


def read_table(
    path: str | os.PathLike[str],
    *,
    label: str | int | bool | None = None,
    missing: Any = None,
    transpose: bool = False,
    keep: str | Iterable[str] | None = None,
    annotate: str | Iterable[str] | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a file as numbers to cluster, with its class, identifiers and text kept apart.

    It reads delimited text, Excel, Parquet, `.npy`, ARFF, Matrix Market, GCT, GEO series matrix
    and `.h5ad`. The result's `notes` say what was set aside or skipped. A file that cannot be read
    without guessing raises a ValueError that names the cause.

    Parameters
    ----------
    label : the class column, by name or position. None looks for one; False takes none.
    missing : one or more values that mark a gap, such as -200 or "n.d.".
    transpose : make the file's columns the rows. `label` then names a row or a sample field.
    keep : columns that are features although they look like identifiers or classes.
    annotate : columns that are not features.
    header : whether text or a sheet starts with column names. None decides from the cells.
    decimal : "." or ",". None decides from the numbers.
    sheet : a workbook's sheet, by name or position. None takes the first that holds a table.
    encoding : that of a text file, if it is not Unicode or Windows-1252.
    """
    options = Options(
        label, several(missing), transpose, several(keep), several(annotate),
        header, decimal, sheet, encoding and _codec(encoding),
    )  # fmt: skip
    path = Path(path).expanduser()
    with path.open("rb") as file:
        start = file.read(8)
    try:
        return to_dataset(_read(path, start, options), options)
    except UnicodeError as error:
        raise ValueError(
            f"{path.name}: Its text could not be decoded ({error}). Pass encoding=, such as "
            "'windows-1252'."
        ) from error
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from error
    except _DAMAGE as error:
        raise ValueError(f"{path.name}: It is damaged, or not a table ({error}).") from error


def _codec(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise ValueError(f"encoding={encoding!r}: there is no such encoding.") from None


def _read(path: Path, start: bytes, options: Options) -> Source:
    # The readers' libraries are imported only when a file is read.
    from . import arff, delimited, excel, genomics, matrices

    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return excel.read_excel(path, options)
    if start.startswith(b"PAR1\x15"):
        return matrices.read_parquet(path)
    if start.startswith(b"\x93NUMPY"):
        return matrices.read_npy(path)
    if start.startswith(b"\x89HDF"):
        return genomics.read_h5ad(path)
    content, notes = _as_utf8(_content(path, start), options.encoding)
    if re.match(rb"%%MatrixMarket", content):
        source = matrices.read_matrix_market(content, path)
    elif re.match(rb"#1\.[23][\t ]*[\r\n]", content):
        source = genomics.read_gct(delimited.text_of(content), options)
    elif re.match(rb'\s*"?!(Series|Sample|series)_', content):
        source = genomics.read_geo(delimited.text_of(content), options)
    elif re.match(rb"(?i)(?:\s|%[^\r\n]*)*+@relation", content):
        source = arff.read_arff(delimited.text_of(content))
    else:
        source = delimited.read_delimited(content, options)
    source.notes[:0] = notes
    return source


def _content(path: Path, start: bytes) -> memoryview:
    check_bytes(path.stat().st_size)
    opener = next((_OPENERS[magic] for magic in _OPENERS if re.match(magic, start)), None)
    if opener is None:
        return np.fromfile(path, np.uint8).data  # twice as fast as `read_bytes`
    chunks: list[bytes] = []
    with opener(path) as file:
        while chunk := file.read(1 << 24):
            chunks.append(chunk)
            check_bytes(sum(map(len, chunks)))
    return memoryview(b"".join(chunks))


def _as_utf8(content: memoryview, encoding: str | None) -> tuple[memoryview, list[str]]:
    """The parser takes UTF-8, so a file that is in it already is not copied."""
    from bs4.dammit import UnicodeDammit

    if not content:
        raise ValueError("The file is empty.")
    sample = content[:_ENCODING_SAMPLE].tobytes()
    whole_lines = sample if len(sample) == len(content) else sample[: sample.rfind(b"\n")]
    used = encoding or str(
        UnicodeDammit(whole_lines, user_encodings=["utf-8", "windows-1252"]).original_encoding
    )
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", sample[:2000])) > 10 and "utf-16" not in used:
        raise ValueError("It is not text, nor any format that can be read.")
    if used != "utf-8" or b"\0" in sample:  # fixed-width exports pad with NUL
        content = memoryview(str(content, used).replace("\0", "").encode())
    content = content[3:] if content[:3] == codecs.BOM_UTF8 else content
    if encoding or used.startswith("utf"):
        return content, []
    return content, [f"The text was read as {used}; if names look wrong, pass encoding=."]
