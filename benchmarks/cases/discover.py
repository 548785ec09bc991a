"""Discover against a sweep of Gaussian mixtures, and the label-free score."""

from functools import partial

import subspacelab as sl

from ..discover_study import mixture_by_bic
from ..harness import Case, Peer, fitting, labelling, timed
from ..workloads import axis

_DISCOVER = fitting(sl.Discover(random_state=0))
_MIXTURES = Peer("scikit-learn, diagonal mixtures with k = 1..10", labelling(mixture_by_bic), 10)


def _against_labels(data, found):
    ari = sl.metrics.pair_counting(data.labels, found).adjusted_rand
    return f"{len(found)} found, ARI {ari:.2f}"


def _score(n_rows, n_columns):
    return Case(
        "description_gain",
        *axis(n_rows, n_columns),
        timed(lambda data: sl.metrics.description_gain(data.X, data.truth)),
        quality=lambda _data, gain: f"{gain:,.0f} bits",
    )


CASES = [
    Case("Discover", *axis(100_000, 100), _DISCOVER, [_MIXTURES]),
    Case("Discover", *axis(1_000_000, 20), _DISCOVER),
    Case("Discover", *axis(1_000, 1_000), _DISCOVER),
    Case(
        "Discover",
        "pbmc, 700 x 765",
        partial(sl.datasets.load, "pbmc68k_reduced"),
        _DISCOVER,
        quality=_against_labels,
    ),
    _score(1_000_000, 20),
    _score(100, 5_000),
]
