"""Fitting and scoring many estimators through joblib, each with a time limit."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import joblib
from sklearn.base import clone

from .. import metrics
from ..core.clustering import Clustering
from ..core.estimator import BudgetError, Estimator
from ..core.parameters import Parameter
from ..core.progress import Cancelled, Monitor, working_time
from ..core.table import Table
from ..core.threads import n_threads, thread_limit

Measure = Callable[[Any, Clustering], float]  # of the truth, or the table, and a result

OK = "ok"
MEASURES: dict[str, Measure] = {
    "ari": lambda truth, found: metrics.pair_counting(truth, found).adjusted_rand,
    "bcubed": lambda truth, found: metrics.bcubed(truth, found).f,
    "e4sc": metrics.e4sc,
}
TIME_LIMIT = Parameter(name="time_limit", kind="real", default=None, help="", above=0)

# Lets a cancel reach trials on other threads. Other processes have only the wall clock to go by.
_batches: dict[str, Monitor] = {}


class Trial(NamedTuple):
    """`model` is fitted if `status` is "ok"; otherwise the status says what happened."""

    model: Estimator
    status: str
    seconds: float
    scores: Mapping[str, float]

    def row(self) -> dict[str, Any]:
        if self.status != OK:
            return {"seconds": self.seconds, "status": self.status}
        found = self.model.clustering_
        sizes = {"n_found": len(found), "noise": len(found.noise) / found.n_rows}
        return {**self.scores, **sizes, "seconds": self.seconds, "status": self.status}


class Judge(NamedTuple):
    """What trials are fitted on and scored by. A measure is a name, or a function."""

    table: Table
    truth: Clustering | None
    measures: Mapping[str, str | Measure]

    def scores(self, found: Clustering) -> dict[str, float]:
        return {name: float(self._score(measure, found)) for name, measure in self.measures.items()}

    def _score(self, measure: str | Measure, found: Clustering) -> float:
        if measure == "bits":
            return metrics.description_gain(self.table, found)
        if measure == "e4sc" and any(cluster.dims is None for cluster in found):
            return float("nan")  # oriented clusters have no columns to match
        return (MEASURES[measure] if isinstance(measure, str) else measure)(self.truth, found)


def truth_of(labels: Any, table: Table) -> Clustering | None:
    if labels is None:
        return None
    truth = labels if isinstance(labels, Clustering) else Clustering.from_labels(labels)
    if truth.n_rows != table.n_rows:
        raise ValueError(f"There are {truth.n_rows} labels for {table.n_rows} rows.")
    return truth


def run_trials(
    models: Sequence[Estimator],
    judge: Judge,
    time_limit: float | None,
    n_jobs: int | None,
    total_limit: float | None = None,
) -> Iterator[Trial]:
    """Each model's trial, in order. Threads are used unless joblib is configured otherwise.

    Once `total_limit` has passed, the remaining trials run out of time at once.
    """
    with thread_limit(n_jobs):
        n_workers = n_threads()
    backend = joblib.parallel.get_active_backend(prefer="threads")[0]
    is_local = getattr(backend, "uses_threads", False)
    if n_jobs is None and not is_local:
        n_workers = -1  # all that a cluster has
    batch = uuid.uuid4().hex
    _batches[batch] = Monitor(time_limit=total_limit)
    ends = None if total_limit is None else time.time() + total_limit
    parallel = joblib.Parallel(n_workers, prefer="threads", return_as="generator", batch_size=1)
    trials = parallel(
        joblib.delayed(_trial)(model, judge, time_limit, (batch, ends)) for model in models
    )
    try:
        yield from islice(trials, None)  # which, unlike the generator, is not closed from here
    finally:
        _batches.pop(batch).cancel()
        if is_local:
            deque(trials, 0)  # cancelled trials end at once; joblib warns of any left unread


def _trial(
    model: Estimator, judge: Judge, time_limit: float | None, batch: tuple[str, float | None]
) -> Trial:
    started, model = working_time(), clone(model)
    monitor = Monitor(time_limit=time_limit)
    name, ends = batch
    monitor.outer = _batches.get(name) or Monitor(time_limit=ends and ends - time.time())
    try:
        with thread_limit(1):
            with monitor:
                model.fit(judge.table)
            seconds = working_time() - started
            with Monitor() as scoring:
                scoring.outer = monitor.outer
                return Trial(model, OK, seconds, judge.scores(model.clustering_))
    except Cancelled:
        status = "ran out of time"
    except BudgetError as error:
        status = f"stopped at its budget: {error}"
    except Exception as error:  # noqa: BLE001 - one method's failure is a row, not the end
        status = f"failed: {error if isinstance(error, ValueError) else repr(error)}"
    return Trial(clone(model), status, working_time() - started, {})
