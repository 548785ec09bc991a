"""The line that says what is running, what came of it, or what went wrong."""

import html
import time

import ipywidgets as widgets

from subspacelab.core.progress import Cancelled, Progress

_REFRESH_SECONDS = 0.2


class Status(widgets.HTML):
    """`text` is what it shows, without markup."""

    def __init__(self) -> None:
        super().__init__(layout={"flex": "none"})
        self.add_class("sl-status")
        self.text = ""
        self._quiet_until = 0.0

    def say(self, text: str, warning: str = "", *, kind: str = "warning") -> None:
        self.text = f"{text} {warning}".strip()
        self.value = f'{html.escape(text)} <span class="sl-{kind}">{html.escape(warning)}</span>'

    def begin(self) -> None:
        """A job that ends soon shows no progress, so that the line does not flicker."""
        self._quiet_until = time.monotonic() + _REFRESH_SECONDS

    def progress(self, progress: Progress) -> None:
        if time.monotonic() >= self._quiet_until:
            self.begin()
            share = "" if progress.share is None else f" {progress.share:.0%}"
            self.say(f"{progress.stage[:1].upper()}{progress.stage[1:]}…{share}")

    def fail(self, error: Exception) -> None:
        if isinstance(error, Cancelled):
            self.say("", "Cancelled. What is shown is from before.")
        elif isinstance(error, ValueError | OSError):
            self.say("", str(error), kind="error")
        else:
            self.say("", f"{type(error).__name__}: {error}", kind="error")
