"""Extended BCubed and the full report, on overlapping clusterings."""

from functools import partial

import numpy as np

import subspacelab as sl

from ..harness import Case, Peer, timed


def _overlapping(n_rows):
    """Planted clusters that overlap, and a result with 5% of the memberships wrong."""
    truth = sl.datasets.make_subspace_clusters(n_rows, 10, overlap=0.2, random_state=0).truth
    rng = np.random.default_rng(0)
    pairs = [
        (np.isin(np.arange(n_rows), cluster.rows) ^ (rng.random(n_rows) < 0.05), cluster.dims)
        for cluster in truth
    ]
    return truth, sl.Clustering.from_pairs(pairs, n_rows, 10)


def _bcubed_package(clusterings):
    import bcubed  # the `dev` extra

    true, found = (
        side.to_frame()["cluster"].groupby(level=0).agg(set).to_dict() for side in clusterings
    )

    def score(_clusterings):
        return bcubed.fscore(bcubed.precision(found, true), bcubed.recall(found, true))

    return timed(score)(clusterings)


def _case(name, n_rows, score, peers=()):
    return Case(
        name,
        f"overlapping, {n_rows:,} rows",
        partial(_overlapping, n_rows),
        timed(lambda clusterings: score(*clusterings)),
        peers,
        lambda _clusterings, f: f"F {f:.6f}",
    )


def _extended_f(truth, found):
    return sl.metrics.extended_bcubed(truth, found).f


CASES = [
    _case("extended_bcubed", 2_000, _extended_f, [Peer("PyPI bcubed", _bcubed_package, 100)]),
    _case("extended_bcubed", 1_000_000, _extended_f),
    _case("report", 1_000_000, lambda *both: sl.metrics.report(*both)["extended_bcubed_f"]),
]
