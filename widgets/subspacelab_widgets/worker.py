"""One background thread on which the latest request wins."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from subspacelab.core.progress import Cancelled, Monitor, Progress, checkpoint

# A job this young may finish although it is superseded, so that plots follow a moving slider.
_GRACE_SECONDS = 0.15


class _Ticket(Monitor):
    def __init__(self, on_progress: Callable[[Progress], None] | None = None) -> None:
        super().__init__(on_progress)
        self.outer = None  # a job may submit the next one, which must not die with it
        self.started: float | None = None
        self.superseded = threading.Event()

    def supersede(self) -> None:
        self.superseded.set()
        if self.started is None:
            self.cancel()
        else:
            timer = threading.Timer(self.started + _GRACE_SECONDS - time.monotonic(), self.cancel)
            timer.daemon = True
            timer.start()


class Worker:
    """Runs jobs one at a time. A new job cancels the one that is running and any that wait.

    `on_end` is told how each job that was not superseded ended: None, or the exception.
    """

    def __init__(
        self,
        on_progress: Callable[[Progress], None],
        on_end: Callable[[Exception | None], None],
    ) -> None:
        self._on_progress, self._on_end = on_progress, on_end
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="workbench")
        self._lock = threading.Lock()
        self._newest = self._running = _Ticket()
        self._latest: Future[None] | None = None

    def submit(self, job: Callable[[], None]) -> None:
        with self._lock:
            self._newest.supersede()
            ticket = _Ticket(lambda progress: self._relay(ticket, progress))
            self._newest = ticket
            self._latest = self._thread.submit(self._run, job, ticket)

    @property
    def is_superseded(self) -> bool:
        """For a job to ask: whether a newer one waits."""
        return self._running is not self._newest

    def pause(self, seconds: float) -> None:
        """For a job to call: wait, unless a newer one does."""
        self._running.superseded.wait(seconds)

    def cancel(self) -> None:
        self._newest.cancel()

    def wait(self, timeout: float | None = None) -> None:
        """Block until the latest job has ended, and raise its error. A cancel is no error."""
        awaited = None
        while self._latest is not awaited:
            awaited = self._latest
            assert awaited is not None
            error = awaited.exception(timeout)
            if error and not isinstance(error, Cancelled) and self._latest is awaited:
                raise error

    def close(self) -> None:
        self.cancel()
        self._thread.shutdown(wait=False)

    def _relay(self, ticket: _Ticket, progress: Progress) -> None:
        # Threads of a cancelled job may still be winding down.
        if ticket is self._newest and not ticket.cancelled:
            self._on_progress(progress)

    def _run(self, job: Callable[[], None], ticket: _Ticket) -> None:
        self._running, ticket.started = ticket, time.monotonic()
        error = None
        try:
            with ticket:
                checkpoint()
                job()
        except Exception as caught:
            error = caught
            raise
        finally:
            ticket.started = None
            if ticket is self._newest:
                self._on_end(error)
