import numpy as np
import pytest

import subspacelab as sl
from subspacelab.core import bitsets


def _random_clusters(rng, n_rows, n_clusters):
    pairs, clusters = [], []
    for _ in range(n_clusters):
        rows = rng.permutation(n_rows)[: rng.integers(1, n_rows // 2)]
        dims = rng.permutation(5)[: rng.integers(1, 5)]
        packed = bitsets.PackedRows(bitsets.pack(np.isin(np.arange(n_rows), rows)), len(rows))
        pairs.append((set(rows.tolist()), set(dims.tolist())))
        clusters.append(sl.Cluster(packed if rng.random() < 0.5 else rows, dims))
    return pairs, sl.Clustering(clusters, n_rows, 5)


@pytest.fixture(scope="session")
def random_clusters():
    """Makes overlapping clusters, some of them packed: as sets, and as a `Clustering`."""
    return _random_clusters
