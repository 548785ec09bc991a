"""Progress reports and cancellation, passed through the calling context."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

from numba.core import event
from tqdm.auto import tqdm

COMPILING = "Compiling (first use only)"
_QUIET_SECONDS = 2.0


class Cancelled(Exception):
    """The work was stopped through its `Monitor`."""


class Progress(NamedTuple):
    """What is being done, and the share of that stage that is finished, if known."""

    stage: str
    share: float | None


class Monitor:
    """Watches, and can cancel, the fits that run inside a `with` block.

    `on_progress` is called from working threads. `cancel` may be called from any thread; the fit
    then raises `Cancelled`, as it does after `time_limit` seconds, compilation aside, or when
    an enclosing monitor is cancelled. A monitor replaces the default progress bar, so a bare
    `Monitor()` silences it.
    """

    def __init__(
        self, on_progress: Callable[[Progress], None] | None = None, time_limit: float | None = None
    ) -> None:
        self.on_progress = on_progress
        self.outer = _monitor.get()
        self._deadline = math.inf if time_limit is None else working_time() + time_limit

    def cancel(self) -> None:
        self._deadline = -math.inf

    @property
    def cancelled(self) -> bool:
        return working_time() > self._deadline or bool(self.outer and self.outer.cancelled)

    def __enter__(self) -> Self:
        self._token = _monitor.set(self)
        return self

    def __exit__(self, *_error: object) -> None:
        _monitor.reset(self._token)


_monitor: ContextVar[Monitor | None] = ContextVar("monitor", default=None)


def checkpoint() -> None:
    """Raise `Cancelled` if the current work has been cancelled."""
    monitor = _monitor.get()
    if monitor and monitor.cancelled:
        raise Cancelled("The fit was cancelled.")


def report(stage: str, share: float | None = None) -> None:
    """Tell whoever watches what is being done. This is also a `checkpoint`."""
    _announce(Progress(stage, share))
    checkpoint()


def _announce(progress: Progress) -> None:
    monitor = _monitor.get()
    if monitor and monitor.on_progress:
        monitor.on_progress(progress)


@contextmanager
def progress_bar(title: str) -> Iterator[None]:
    """Show a bar once the work proves slow, unless a monitor is already watching."""
    if _monitor.get():
        yield
        return
    started = working_time()
    bars: list[tqdm] = []

    def draw(progress: Progress) -> None:
        if working_time() - started < _QUIET_SECONDS:
            return
        if not bars:
            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
            bars.append(tqdm(total=1, leave=False, miniters=0, bar_format=layout))
        bars[0].set_description_str(f"{title}: {progress.stage}", refresh=False)
        bars[0].update((progress.share or 0) - bars[0].n)

    try:
        with Monitor(draw):
            yield
    finally:
        for bar in bars:
            bar.close()


class _CompileClock(event.Listener):
    """Announces compilation, and times it. numba compiles one function at a time, with nesting."""

    def __init__(self) -> None:
        self._depth = 0
        # Seconds spent, and when the present spell began: one value, so threads see both at once.
        self._state: tuple[float, float | None] = (0.0, None)

    def on_start(self, _event: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._state = self._state[0], time.monotonic()
        _announce(Progress(COMPILING, None))

    def on_end(self, _event: Any) -> None:
        self._depth -= 1
        spent, began = self._state
        if not self._depth and began is not None:
            self._state = spent + time.monotonic() - began, None

    def working_time(self) -> float:
        """A clock in seconds that stands still while anything is being compiled."""
        spent, began = self._state
        return (time.monotonic() if began is None else began) - spent


_clock = _CompileClock()
event.register("numba:compile", _clock)
working_time = _clock.working_time
