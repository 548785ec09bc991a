"""Exact nearest neighbours, the methods that rest on them, and the tools for a first look."""

import numpy as np
from sklearn import cluster
from sklearn.neighbors import NearestNeighbors

import subspacelab as sl

from ..harness import Case, Peer, fitting, labelling, timed
from ..workloads import axis


def _brute_force(data):
    search = NearestNeighbors(n_neighbors=10, algorithm="brute", n_jobs=-1).fit(data.X.to_numpy())
    return np.bincount(search.kneighbors(return_distance=False).ravel(), minlength=len(data.X))


def _counts(_data, counts):
    return f"top hub in {counts.max()} lists, {np.count_nonzero(counts == 0):,} antihubs"


def _selecting(selector):
    return timed(lambda data: selector.fit(data.X).get_support(indices=True))


def _planted_columns(data, dims):
    planted = np.concatenate([cluster.dims for cluster in data.truth])
    return f"{len(dims)} columns kept, {np.isin(dims, planted).sum()} of them planted"


_K_MEANS = Peer(
    "scikit-learn k-means", labelling(cluster.KMeans(5, n_init=4, random_state=0).fit_predict)
)

CASES = [
    *(
        Case(
            "k_occurrence",
            *axis(n_rows, n_columns),
            timed(lambda data: sl.diagnostics.k_occurrence(data.X, 10)),
            [Peer("scikit-learn brute force", timed(_brute_force), target)],
            _counts,
        )
        for n_rows, n_columns, target in [(20_000, 20, 2), (10_000, 500, 1)]
    ),
    *(
        Case(kind.__name__, *axis(20_000, 20), fitting(kind(5, random_state=0)), [_K_MEANS])
        for kind in (sl.KHubs, sl.HPC, sl.HPKM, sl.KCentres)
    ),
    Case(
        "diagnose",
        *axis(100_000, 100),
        timed(lambda data: sl.diagnose(data.X)),
        quality=lambda _data, found: f"{found.structure} structure, distances {found.distances}",
    ),
    *(
        Case(type(selector).__name__, *axis(20_000, 50), _selecting(selector), [], _planted_columns)
        for selector in (
            sl.features.EntropyRanking(),
            sl.features.FeatureSimilarity(),
            sl.features.ForwardSelection(max_features=5, random_state=0),
        )
    ),
]
