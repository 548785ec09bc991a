"""k-means, DBSCAN, CLIQUE, MAFIA, PROCLUS and Cheng-Church."""

from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl

from ..elki import K_D_TREE, elki
from ..harness import Case, Peer, agreement, fitting, labelling, timed
from ..workloads import axis


def _pypi_dbscan(points):
    from dbscan import DBSCAN  # the `bench` extra

    return DBSCAN(points, eps=2.5, min_samples=10)[0]


def _scikit_learn_dbscan(eps, target):
    run = labelling(cluster.DBSCAN(eps, min_samples=10, n_jobs=-1).fit_predict)
    return Peer("scikit-learn", run, target)


def _subspaces_named(data, found):
    true = {cluster.dim_names for cluster in data.truth}
    named = true & {cluster.dim_names for cluster in found}
    return f"{agreement(data, found)}, {len(named)} of {len(true)} subspaces exact"


def _on_planted_rows(data, found):
    planted = data.truth.labels >= 0
    ari = adjusted_rand_score(data.truth.labels[planted], found.labels[planted])
    return f"{agreement(data, found)} ({ari:.2f} on planted rows)"


def _bicluster_rows(data, found):
    return f"{agreement(data, found)}, {sum(cluster.size for cluster in found):,} rows"


CASES = [
    Case(
        "KMeans",
        *axis(100_000, 20),
        fitting(sl.KMeans(5, random_state=0)),
        [Peer("scikit-learn", labelling(cluster.KMeans(5, n_init=4, random_state=0).fit_predict))],
    ),
    Case(
        "DBSCAN",
        *axis(50_000, 5),
        fitting(sl.DBSCAN(eps=2.5, min_samples=10)),
        [
            elki("DBSCAN -dbscan.epsilon 2.5 -dbscan.minpts 10", 50, K_D_TREE),
            _scikit_learn_dbscan(2.5, target=4),
            Peer("PyPI dbscan", labelling(_pypi_dbscan), 1),
        ],
    ),
    Case(
        "DBSCAN",
        *axis(20_000, 20),
        fitting(sl.DBSCAN(eps=90, min_samples=10)),
        [_scikit_learn_dbscan(90, target=2)],
    ),
    Case(
        "CLIQUE",
        *axis(50_000, 20),
        fitting(sl.CLIQUE(n_bins=10, min_density=0.03, keep="all")),
        [elki("subspace.CLIQUE -clique.xsi 10 -clique.tau 0.03", 100)],
        _subspaces_named,
    ),
    Case(
        "MAFIA",
        *axis(1_000_000, 20, shape="box", spread=5),
        fitting(sl.MAFIA()),
        [Peer("one `X.sum()`", timed(lambda data: data.X.to_numpy().sum() and None), 0.1)],
        _subspaces_named,
    ),
    Case(
        "PROCLUS",
        *axis(250_000, 20),
        fitting(sl.PROCLUS(n_clusters=5, n_dims=5, random_state=0)),
        [elki("subspace.PROCLUS -projectedclustering.k 5 -projectedclustering.l 5", 50)],
        _on_planted_rows,
    ),
    Case(
        "ChengChurch",
        *axis(5_000, 20),
        fitting(sl.ChengChurch(n_clusters=5, max_residue=5, random_state=0)),
        [
            elki(
                "biclustering.ChengAndChurch -chengandchurch.delta 5 -chengandchurch.n 5 "
                "-chengandchurch.alpha 1.2 -distribution.min 0 -distribution.max 100",
                50,
            )
        ],
        _bicluster_rows,
    ),
]
