"""Telling a control's change that the user made from one that our own code made."""

import threading


class Quiet(threading.local):
    """True inside its `with` block, on that thread only: the user may act while a fit reports."""

    _depth = 0

    def __enter__(self) -> None:
        self._depth += 1

    def __exit__(self, *_error: object) -> None:
        self._depth -= 1

    def __bool__(self) -> bool:
        return self._depth > 0
