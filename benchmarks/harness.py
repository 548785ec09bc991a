"""A workload, its contenders, and how they are timed."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sklearn.metrics import adjusted_rand_score

import subspacelab as sl

_MAX_RUNS = 7
_SECONDS_PER_CONTENDER = 3


def print_table(headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """As Markdown, each row as soon as it is ready."""
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


class Outcome(NamedTuple):
    seconds: float
    result: Any


class Peer(NamedTuple):
    """`target` is the speed-up over this peer that the project aims for."""

    name: str
    run: Callable[[Any], Outcome]
    target: float | None = None


def timed(function: Callable[[Any], Any]) -> Callable[[Any], Outcome]:
    """The best wall time of a few runs, after one that warms kernels and caches."""

    def run(data: Any) -> Outcome:
        result = function(data)
        times: list[float] = []
        while len(times) < _MAX_RUNS and sum(times) < _SECONDS_PER_CONTENDER:
            started = time.perf_counter()
            function(data)
            times.append(time.perf_counter() - started)
        return Outcome(min(times), result)

    return run


def fitting(estimator: Any) -> Callable[[Any], Outcome]:
    """Times one of the project's estimators on a DataFrame, as users call it."""
    return timed(lambda data: estimator.fit(data.X).clustering_)


def labelling(function: Callable[[Any], Any]) -> Callable[[Any], Outcome]:
    """Times a peer that turns an array into labels."""

    def run(data: Any) -> Outcome:
        seconds, labels = timed(function)(data.X.to_numpy())
        return Outcome(seconds, sl.Clustering.from_labels(labels, data.X.columns))

    return run


def agreement(data: Any, found: sl.Clustering) -> str:
    """The cluster count, and agreement with the planted truth."""
    ari = adjusted_rand_score(data.truth.labels, found.labels)
    return f"{len(found)} found, ARI {ari:.2f}"


@dataclass(frozen=True)
class Case:
    name: str
    workload: str
    make_data: Callable[[], Any]
    ours: Callable[[Any], Outcome]
    peers: Sequence[Peer] = ()
    quality: Callable[[Any, Any], str] = agreement

    def rows(self, *, with_peers: bool = True) -> Iterator[tuple[str, ...]]:
        """One table row for each peer; one alone if there is none."""
        data = self.make_data()
        with sl.Monitor():
            ours = self.ours(data)
        own = (self.name, self.workload, f"{ours.seconds:.3g}", self.quality(data, ours.result))
        if not (self.peers and with_peers):
            yield (*own, "", "", "", "", "")
            return
        for peer in self.peers:
            theirs = peer.run(data)
            quality = "" if theirs.result is None else self.quality(data, theirs.result)
            ratio = theirs.seconds / ours.seconds
            missed = " (missed)" if peer.target and ratio < peer.target else ""
            target = f"{peer.target:g}x{missed}" if peer.target else ""
            speed_up = f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2g}x"
            yield (*own, peer.name, f"{theirs.seconds:.3g}", quality, speed_up, target)
