"""Searching an algorithm's declared parameters."""

from collections.abc import Iterable, Mapping
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import qmc
from sklearn.base import clone

from ..core.estimator import Estimator, as_estimator, seeded
from ..core.parameters import Parameter
from ..core.progress import progress_bar, report, working_time
from ..core.table import Table
from .trials import MEASURES, OK, TIME_LIMIT, Judge, Measure, Trial, run_trials, truth_of

_ROUND = 8  # trials proposed at a time; fixed, so that the number of workers changes nothing
_SWEEPING_SHARE = 0.6  # of the trials
_SLOWEST_SHARE = 0.25  # of the time limit, for any trial but those of the first round
_N_TRIALS = Parameter(name="n_trials", kind="integer", default=1, help="", at_least=1)

Settings = dict[str, Any]


class Tuned(NamedTuple):
    """The fitted winner, and every trial with the best first."""

    best: Estimator
    trials: pd.DataFrame


def tune(
    estimator: Any,
    X: Any,
    labels: Any = None,
    *,
    measure: str | Measure | None = None,
    parameters: Iterable[str] | Mapping[str, tuple[float, float]] | None = None,
    time_limit: float | None = 30,
    n_trials: int = 64,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Tuned:
    """Find the parameters that score best: by description gain, or against `labels` if given.

    The estimator as it stands is the first trial. Later ones sweep the declared ranges and then
    close in on the best so far. A search that ends within its time limit is repeatable.

    Parameters
    ----------
    estimator : an estimator, its class or its name. It is not changed.
    measure : with labels, "ari" (the default), "bcubed", "e4sc", or a function of the true and the
        found `Clustering` for which higher is better.
    parameters : the names to search, or a range for each; by default all that shape the result.
    time_limit : seconds for all the trials, or None.
    n_jobs : as in `compare`.
    random_state : seeds the search, and the estimator if it has no seed.
    """
    TIME_LIMIT.check(time_limit)
    _N_TRIALS.check(n_trials)
    start = seeded(as_estimator(estimator), random_state)
    table = Table.of(X, allow_missing=start.allows_missing)
    judge = Judge(table, truth_of(labels, table), {"score": _measure(measure, labels is not None)})
    with progress_bar(f"tune {start.title}"):
        search = _Search(start, table, parameters, np.random.default_rng(random_state))
        deadline = working_time() + (time_limit or np.inf)
        while len(search.rows) < n_trials and (left := deadline - working_time()) > 0:
            proposals = search.propose(min(_ROUND, n_trials - len(search.rows)), n_trials)
            if not proposals:
                break
            models = [clone(start).set_params(**settings) for settings in proposals]
            limit = time_limit and time_limit * (_SLOWEST_SHARE if search.best else 1)
            outcomes = run_trials(models, judge, limit, n_jobs, time_limit and left)
            for trial, settings in zip(outcomes, proposals, strict=True):
                search.record(settings, trial)
                report(f"trial {len(search.rows)} of {n_trials}", len(search.rows) / n_trials)
    if search.best is None:
        first = search.rows[0]["status"] if search.rows else "ran out of time"
        raise ValueError(f"No trial of {start.title} gave a score. The first one {first}")
    trials = pd.DataFrame(search.rows).rename_axis("trial").astype({"n_found": "Int64"})
    trials = trials[[*search.space, "score", "n_found", "noise", "seconds", "status"]]
    return Tuned(search.best.model, trials.sort_values("score", ascending=False, kind="stable"))


def _measure(measure: str | Measure | None, has_labels: bool) -> str | Measure:
    if measure is None:
        return "ari" if has_labels else "bits"
    if not has_labels:
        raise ValueError(
            "A measure needs labels. Without them, trials are scored by description gain."
        )
    if not callable(measure) and measure not in MEASURES:
        raise ValueError(
            f"measure={measure!r}: choose from {', '.join(MEASURES)}, or give a function."
        )
    return measure


class _Search:
    """Works in shares of each parameter's range. One that a trial leaves alone may stay "auto"."""

    def __init__(
        self, start: Estimator, table: Table, chosen: Any, rng: np.random.Generator
    ) -> None:
        self.rng, self._settled = rng, clone(start)
        spans = self._settled.spans(table)
        declared = {p.name: p for p in start.parameters if p.kind != "other"}
        names = [p.name for p in declared.values() if p.tunable] if chosen is None else chosen
        self.space: dict[str, tuple[Parameter, Any]] = {}
        for name in [names] if isinstance(names, str) else names:
            if name not in declared:
                raise ValueError(
                    f"{start.title} has no parameter {name!r}. It has {', '.join(declared)}."
                )
            span = chosen[name] if isinstance(chosen, Mapping) else spans.get(name)
            for end in span or ():
                declared[name].check(end)
            self.space[name] = declared[name], span and tuple(sorted(span))
        self._start = {name: getattr(start, name) for name in self.space}
        self._turns = cycle(self.space)
        self._defaults = {
            name: declared[name].default for name in self.space if not isinstance(chosen, Mapping)
        }
        self.rows: list[dict[str, Any]] = []
        self.best: Trial | None = None
        # Each score, with its settings as asked for and as used:
        self._scored: list[tuple[float, Settings, Settings]] = []
        self._seen: set[frozenset[Any]] = set()

    def record(self, settings: Settings, trial: Trial) -> None:
        used = {name: trial.model.value_of(name) for name in self.space}
        self.rows.append({**used, **trial.row()})
        score = trial.scores.get("score", np.nan)
        if trial.status == OK and not np.isnan(score):
            self._scored.append((score, settings, used))
            if self.best is None or score > self.best.scores["score"]:
                self.best = trial

    def propose(self, count: int, n_trials: int) -> list[Settings]:
        """Untried settings; none once a small space is used up."""
        progress = len(self.rows) / n_trials
        candidates = [] if self.rows else [{}, self._defaults]
        if not self._scored:
            spread = qmc.LatinHypercube(max(1, len(self.space)), rng=self.rng).random(count)
            candidates += [self._settings(dict(zip(self.space, s, strict=False))) for s in spread]
        elif progress < _SWEEPING_SHARE:
            candidates += self._sweep(count)
        candidates += [self._near_a_leader(0.25 - 0.2 * progress) for _ in range(20 * count)]
        fresh: list[Settings] = []
        for settings in candidates:
            key = frozenset((self._start | settings).items())
            if len(fresh) < count and key not in self._seen:
                self._seen.add(key)
                fresh.append(settings)
        return fresh

    def _leaders(self) -> list[tuple[float, Settings, Settings]]:
        start = {name: self._settled.value_of(name) for name in self.space}
        return sorted(self._scored, key=lambda entry: -entry[0])[:4] or [(0, {}, start)]

    def _sweep(self, count: int) -> list[Settings]:
        """The leader, with one parameter moved along all its range: a peak may be narrow."""
        leader = self._leaders()[0][1]
        names = list(islice(self._turns, 1 if len(self.space) <= 3 else 2))
        steps = count // max(1, len(names))
        return [
            leader | self._settings({name: share})
            for name in names
            for share in (np.arange(steps) + self.rng.random()) / steps
        ]

    def _near_a_leader(self, step: float) -> Settings:
        leaders = self._leaders()
        _, settings, used = leaders[min(self.rng.geometric(0.6), len(leaders)) - 1]
        moved = {}
        for name in self.rng.permutation(list(self.space))[: self.rng.integers(1, 3)].tolist():
            parameter, span = self.space[name]
            if parameter.kind == "choice" or self.rng.random() < 0.15:
                moved[name] = self.rng.random()
            else:
                share = parameter.share_of(used[name], span) + step * self.rng.normal()
                moved[name] = min(max(share, 0), 1)
        return settings | self._settings(moved)

    def _settings(self, shares: Mapping[str, float]) -> Settings:
        return {
            name: self.space[name][0].value_at(share, self.space[name][1])
            for name, share in shares.items()
        }
