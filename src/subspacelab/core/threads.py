"""The one thread pool, and the ways of running work on it.

The calling thread only waits, so Ctrl-C and a cancel take effect at once. Kernels receive a `halt`
flag and return early once `halted(halt)`; whatever they leave behind is then thrown away.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import count, pairwise
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from .jit import Array, Kernel
from .progress import Cancelled, checkpoint, report

Item = TypeVar("Item")
Result = TypeVar("Result")

_POLL_SECONDS = 0.05
_MAX_CHUNKS = 64
_MAX_THREADS = 256  # started on demand; ample, so that one fit never queues behind another

_n_threads: ContextVar[int | None] = ContextVar("n_threads", default=None)
_halt: ContextVar[Array | None] = ContextVar("halt", default=None)  # set in pool threads only
_usable_cores = cache(joblib.cpu_count)
_native_pools = cache(ThreadpoolController)  # finding them takes longer than a small fit
_IMPORTING_PROCESS = os.getpid()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="subspacelab")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def n_threads() -> int:
    return _n_threads.get() or _usable_cores()


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Use `n_jobs` threads: -1 is all cores, -2 all but one, and None keeps the current limit."""
    if n_jobs is not None and n_jobs < 0:
        n_jobs = max(1, _usable_cores() + 1 + n_jobs)
    token = _n_threads.set(n_jobs or _n_threads.get())
    try:
        yield
    finally:
        _n_threads.reset(token)


def openmp_limit(n_wanted: int) -> Any:
    """A context that sets scikit-learn's threads. After a fork, more than one would hang."""
    is_forked = os.getpid() != _IMPORTING_PROCESS
    return _native_pools().limit(limits=1 if is_forked else n_wanted, user_api="openmp")


def run_each(
    function: Callable[[Item], Result], items: Sequence[Item], stage: str | None = None
) -> list[Result]:
    """`[function(item) for item in items]` on the pool. Calls nested in these run serially."""
    results: list[Any] = [None] * len(items)
    tickets = count()
    finished: list[int] = []
    outer_halt = _halt.get()
    halt = np.zeros(1, np.uint8) if outer_halt is None else outer_halt

    def work() -> None:
        _halt.set(halt)
        while not halt[0] and (position := next(tickets)) < len(items):
            results[position] = function(items[position])
            finished.append(position)

    if outer_halt is not None:
        work()
        if halt[0]:
            raise Cancelled("The fit was cancelled.")
        return results

    n_workers = min(n_threads(), len(items))
    try:
        pending = {_pool().submit(copy_context().run, work) for _ in range(n_workers)}
        while pending:
            done, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
            if stage and finished:
                report(stage, len(finished) / len(items))
            checkpoint()
    finally:
        halt[0] = 1
    return results


def run_chunks(
    kernel: Kernel, n_items: int, *args: Any, grain: int = 1, stage: str | None = None
) -> list[Any]:
    """Call `kernel(start, stop, halt, *args)` on ranges that cover `n_items`; list the results.

    A range holds at least `grain` items, which should be about 0.2 ms of work. The ranges do not
    depend on the thread count, so neither does a sum over the results.
    """
    n_chunks = max(1, min(_MAX_CHUNKS, n_items // max(1, grain)))
    ranges = list(pairwise(n_items * i // n_chunks for i in range(n_chunks + 1)))
    return run_each(lambda bounds: kernel(*bounds, _halt.get(), *args), ranges, stage)


def run_kernel(kernel: Kernel, *args: Any) -> Any:
    """Call `kernel(halt, *args)` so that it can be interrupted."""
    return run_each(lambda _: kernel(_halt.get(), *args), [None])[0]
