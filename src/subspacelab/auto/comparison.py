"""Several algorithms on one table, side by side."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ..core.estimator import Estimator, as_estimator, seeded
from ..core.progress import progress_bar, report
from ..core.table import Table
from .trials import TIME_LIMIT, Judge, run_trials, truth_of


def compare(
    X: Any,
    estimators: Iterable[Any] | Mapping[str, Any],
    labels: Any = None,
    *,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """One row for each estimator: its scores, cluster count, share of noise, time and status.

    `bits` is the description gain. With `labels` there are `ari` and `bcubed` too, and `e4sc` if
    they are a `Clustering` with columns. A fit that fails or runs out of time says so in `status`.

    Parameters
    ----------
    estimators : estimators, classes or names; a mapping gives the rows their names.
    time_limit : seconds for each fit, or None.
    n_jobs : fits at a time, each on one thread. Under `joblib.parallel_config(backend="dask")`
        they spread over the cluster.
    random_state : the seed of each estimator that has none.
    """
    TIME_LIMIT.check(time_limit)
    table = Table.of(X, allow_missing=True)
    truth = truth_of(labels, table)
    measures = ["bits"] if truth is None else ["bits", "ari", "bcubed"]
    if truth is not None and truth.n_columns and all(c.dims is not None for c in truth):
        measures.append("e4sc")
    named = _named(estimators)
    models = [seeded(model, random_state) for model in named.values()]
    judge = Judge(table, truth, dict(zip(measures, measures, strict=True)))
    rows: list[dict[str, Any]] = []
    with progress_bar("compare"):
        for trial in run_trials(models, judge, time_limit, n_jobs):
            rows.append(trial.row())
            report(f"{len(rows)} of {len(models)} fitted", len(rows) / len(models))
    columns = [*measures, "n_found", "noise", "seconds", "status"]
    frame = pd.DataFrame(rows, pd.Index(list(named), name="estimator"), columns)
    return frame.astype({"n_found": "Int64"})


def _named(estimators: Any) -> dict[str, Estimator]:
    if isinstance(estimators, Mapping):
        return {name: as_estimator(estimator) for name, estimator in estimators.items()}
    alone = isinstance(estimators, str) or not isinstance(estimators, Iterable)
    named, seen = {}, Counter[str]()
    for model in map(as_estimator, [estimators] if alone else estimators):
        name = type(model).__name__
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = model
    return named
