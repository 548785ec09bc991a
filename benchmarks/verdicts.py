"""How often `diagnose` names the planted kind of structure: `python -m benchmarks.verdicts`."""

from collections import Counter

import numpy as np
from sklearn.datasets import make_blobs

import subspacelab as sl

from .harness import print_table

SEEDS = range(1000, 1100)
VERDICTS = ("none", "full-space", "subspace", "correlation")


def _tables(seed):
    """One of each kind, with 200 to 2,000 rows, 10 to 200 columns and 2 to 6 clusters."""
    rng = np.random.default_rng(seed)
    shape = tuple(np.exp(rng.uniform(np.log([200, 10]), np.log([2000, 200]))).astype(int).tolist())
    count, n_dims = int(rng.integers(2, 7)), int(rng.integers(3, 7))
    law = rng.choice(["normal", "uniform", "lognormal", "poisson"])
    spread, background = rng.uniform(1, 5), rng.choice(["uniform", "gaussian", "skewed"])
    blobs = make_blobs(*shape, centers=count, cluster_std=spread, random_state=seed)[0]
    return {
        "Independent columns": getattr(rng, law)(size=shape),
        "Gaussian blobs": blobs,
        "Clusters in 3 to 6 columns": sl.datasets.make_subspace_clusters(
            *shape, count, n_dims, spread=spread, background=background, random_state=seed
        ),
        "Tilted flats": sl.datasets.make_flats(
            *shape, rng.integers(1, 5, count).tolist(), thickness=spread / 5, random_state=seed
        ),
    }


if __name__ == "__main__":
    counts = {}
    for seed in SEEDS:
        for name, X in _tables(seed).items():
            counts.setdefault(name, Counter())[sl.diagnose(X).structure] += 1
    rows = ([name, *(said[verdict] for verdict in VERDICTS)] for name, said in counts.items())
    print_table(["Planted", *VERDICTS], rows)
