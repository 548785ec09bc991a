"""The biclusterers, on four small patterns in a tall matrix."""

from functools import partial

from sklearn.cluster import SpectralBiclustering

import subspacelab as sl

from ..harness import Case, Outcome, Peer, fitting, timed


def _planted(pattern, noise=0.1):
    make = partial(sl.datasets.make_biclusters, pattern=pattern, noise=noise, random_state=0)
    return f"3,000 x 20, four {pattern} patterns of 200 x 6", partial(make, 3000, 20, 4, (200, 6))


def _spectral(data):
    seconds, model = timed(SpectralBiclustering(4, random_state=0).fit)(data.X.to_numpy())
    pairs = zip(*model.biclusters_, strict=True)
    return Outcome(seconds, sl.Clustering.from_pairs(pairs, data.X.index, data.X.columns))


def _consensus(data, found):
    return f"{len(found)} found, consensus {sl.metrics.consensus(data.truth, found):.2f}"


_SPECTRAL = "scikit-learn SpectralBiclustering"

CASES = [
    Case(
        "discover_biclusters",
        *_planted("additive"),
        timed(lambda data: sl.discover_biclusters(data.X)),
        [Peer(_SPECTRAL, _spectral, 1)],
        _consensus,
    ),
    Case(
        "FLOC",
        *_planted("additive"),
        fitting(sl.FLOC(4, max_residue=20, random_state=0)),
        [Peer(_SPECTRAL, _spectral)],
        _consensus,
    ),
    Case(
        "BlockClustering",
        *_planted("constant"),
        fitting(sl.BlockClustering()),
        [Peer(_SPECTRAL, _spectral)],
        _consensus,
    ),
    Case("OPSM", *_planted("order", noise=0), fitting(sl.OPSM()), quality=_consensus),
    Case("OPCluster", *_planted("order", noise=0), fitting(sl.OPCluster()), quality=_consensus),
]
