"""Receiving a file from the browser. It is kept on disk, so that code can read it again."""

from collections.abc import Callable
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import anywidget

from subspacelab.io.source import MAX_TEXT_BYTES

from .bridge import static_text

FOLDER = Path("uploads")


def unused_path(path: Path) -> Path:
    """`path`, or the first of name-2.ext, name-3.ext, ... that does not exist."""
    stem, dot, suffixes = path.name.partition(".")
    numbered = (path.with_name(f"{stem}-{number}{dot}{suffixes}") for number in count(2))
    return path if not path.exists() else next(p for p in numbered if not p.exists())


class Upload(anywidget.AnyWidget):
    _esm = static_text("upload.js")

    def __init__(
        self, on_file: Callable[[Path], None], on_error: Callable[[Exception], None]
    ) -> None:
        super().__init__()
        self._on_file, self._on_error = on_file, on_error
        self._partial = FOLDER / f".{self.model_id}.part"
        self.on_msg(self._receive)

    def _receive(self, _widget: Any, message: dict[str, Any], buffers: list[Any]) -> None:
        try:
            self._store(message["name"], message["size"], message["offset"], buffers[0])
        except (OSError, ValueError) as error:
            self._on_error(error)
            self.send({"accepted": False})
        else:
            self.send({"accepted": True})

    def _store(self, name: str, size: int, offset: int, piece: Any) -> None:
        if size > MAX_TEXT_BYTES:
            raise ValueError(
                f"Uploads are limited to {MAX_TEXT_BYTES:,} bytes. Give a path instead."
            )
        FOLDER.mkdir(exist_ok=True)
        with self._partial.open("ab" if offset else "wb") as file:
            if file.tell() != offset:
                raise ValueError("A piece of the upload went missing. Try again.")
            file.write(piece)
            is_complete = file.tell() >= size
        if is_complete:
            # A Windows path takes both kinds of slash as separators.
            base_name = PureWindowsPath(name).name.lstrip(".") or "table"
            self._on_file(self._partial.rename(unused_path(FOLDER / base_name)))
