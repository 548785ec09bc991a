"""A widget that shows a Bokeh figure and keeps the page in step with it.

Unlike jupyter_bokeh, it needs no network, saves no JavaScript in the notebook, shows the current
state after a reload, and sends all changes of one update as one patch.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import anywidget
from bokeh.document import Document
from bokeh.document.events import DocumentPatchedEvent
from bokeh.protocol import Protocol


def static_text(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def bokeh_library() -> bytes:
    return (files("bokeh") / "server" / "static" / "js" / "bokeh.min.js").read_bytes()


def styled(box: Any) -> None:
    """Give a box the workbench's look."""
    box.add_class("sl-bench")
    box.children = [*box.children, _StyleSheet()]


class _StyleSheet(anywidget.AnyWidget):
    _esm = "export default {};"
    _css = static_text("workbench.css")


class BokehPane(anywidget.AnyWidget):
    """Change the figure inside `with pane.updating():`, from any thread.

    Callbacks of the figure's events run under the same `lock`.
    """

    _esm = static_text("bridge.js")

    def __init__(self, figure: Any, lock: Any = None, **options: Any) -> None:
        super().__init__(**options)
        self._lock = lock or threading.RLock()
        self._changes: list[DocumentPatchedEvent] = []
        self._has_viewer = False
        self._document = Document()
        self._document.add_root(figure)
        self._document.on_change(self._record)
        self.on_msg(self._answer)

    @contextmanager
    def updating(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            finally:
                changes, self._changes = self._changes, []
                if changes:
                    patch = Protocol().create("PATCH-DOC", changes)
                    self._send_models(patch.content, patch.buffers, kind="patch")

    def snapshot(self) -> dict[str, Any]:
        """The figure as it stands, for BokehJS's `embed_item`."""
        with self._lock:
            state = self._document.to_json(deferred=False)
            return {"doc": state, "root_id": self._document.roots[0].id}

    def _record(self, event: Any) -> None:
        if self._has_viewer and isinstance(event, DocumentPatchedEvent):
            self._changes.append(event)

    def _answer(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        if message.get("kind") == "library":
            self.send({"reply_to": message["id"]}, [bokeh_library()])
        elif message.get("kind") == "document":
            with self._lock:
                self._has_viewer = True
                state = self._document.to_json(deferred=True)
                self._send_models(state.content, state.buffers or [], reply_to=message["id"])
        elif message.get("kind") == "event":
            with self.updating():
                self._document.apply_json_patch(json.loads(message["patch"]))

    def _send_models(self, content: Any, buffers: list[Any], **header: str) -> None:
        # Bokeh's content refers to its buffers by objects that only its own encoder knows.
        plain = json.loads(json.dumps(content, default=lambda buffer: buffer.ref))
        message = {"content": plain, "buffer_ids": [buffer.id for buffer in buffers], **header}
        self.send(message, [buffer.to_bytes() for buffer in buffers])
