"""ORCLUS, CASH, LMCLUS, RANSACFlats, fractal and dimension induced clustering."""

import subspacelab as sl

from ..elki import elki
from ..harness import Case, fitting
from ..workloads import flats


def _tenfold(model, n_rows, *shape):
    name = type(model).__name__
    return [Case(name, *flats(size, *shape), fitting(model)) for size in (n_rows, 10 * n_rows)]


CASES = [
    Case(
        "ORCLUS",
        *flats(50_000, 20, (15,) * 5, thickness=1.0),
        fitting(sl.ORCLUS(n_clusters=5, n_dims=5, seeds_per_cluster=10, n_init=1, random_state=0)),
        [
            elki(
                "correlation.ORCLUS -projectedclustering.k 5 -projectedclustering.l 5 "
                "-projectedclustering.k_i 10",
                30,
            )
        ],
    ),
    Case(
        "CASH",
        *flats(10_000, 3),
        fitting(sl.CASH(min_samples=1000, max_level=8, jitter=1, min_flat_dims=2)),
        [
            elki(
                "correlation.CASH -cash.minpts 1000 -cash.maxlevel 8 -cash.jitter 1 -cash.mindim 2",
                50,
            )
        ],
    ),
    Case(
        "LMCLUS",
        *flats(10_000, 10),
        fitting(
            sl.LMCLUS(
                max_flat_dims=2,
                min_flat_dims=1,
                min_samples=500,
                failure_chance=0.2,
                random_state=0,
            )
        ),
        [
            elki(
                "correlation.LMCLUS -lmclus.maxdim 2 -lmclus.minsize 500 "
                "-lmclus.sampling-level 10 -lmclus.threshold 1",
                10,
            )
        ],
    ),
    *_tenfold(sl.RANSACFlats(random_state=0), 20_000, 10),
    *_tenfold(sl.FractalClustering(random_state=0), 20_000, 10),
    *_tenfold(sl.DimensionInduced(), 5_000, 10, (1, 2, 4)),
]
