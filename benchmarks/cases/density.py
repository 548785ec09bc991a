"""PreDeCon, HiSC, DiSH, 4C, COPAC, ERiC and HiCO."""

import subspacelab as sl

from ..elki import K_D_TREE, elki
from ..harness import Case, fitting
from ..workloads import axis, flats

_COPAC = sl.COPAC(n_neighbors=30, variance_share=0.85, eps=1, min_samples=10)
_CHARTS = "control charts, 600 x 60", lambda: sl.datasets.make_control_charts(random_state=0)

CASES = [
    Case(
        "PreDeCon",
        *axis(50_000, 8),
        fitting(sl.PreDeCon(eps=25, min_samples=10, max_variance=15, kappa=10, max_tight_dims=8)),
        [
            elki(
                "subspace.PreDeCon -dbscan.epsilon 25 -dbscan.minpts 10 -predecon.delta 15 "
                "-predecon.kappa 10 -predecon.lambda 8",
                30,
            )
        ],
    ),
    Case(
        "DiSH",
        *axis(5_000, 20),
        fitting(sl.DiSH(eps=4, min_samples=125)),
        [elki("subspace.DiSH -dish.epsilon 4 -dish.mu 125", 50)],
    ),
    Case(
        "FourC",
        *flats(50_000, 10),
        fitting(sl.FourC(eps=6, min_samples=8, weak_ratio=0.1, kappa=50, max_flat_dims=2)),
        [
            elki(
                "correlation.FourC -dbscan.epsilon 6 -dbscan.minpts 8 -pca.filter.delta 0.1 "
                "-predecon.kappa 50 -predecon.lambda 2",
                30,
                K_D_TREE,
            )
        ],
    ),
    Case(
        "COPAC",
        *flats(10_000, 10),
        fitting(_COPAC),
        [elki("correlation.COPAC -copac.knn 30 -dbscan.epsilon 1 -dbscan.minpts 10", 50, K_D_TREE)],
    ),
    Case("COPAC", *flats(100_000, 10), fitting(_COPAC)),
    Case("COPAC", *_CHARTS, fitting(sl.COPAC())),
    Case(
        "ERiC",
        *flats(5_000, 10),
        fitting(
            sl.ERiC(n_neighbors=30, variance_share=0.85, max_tilt=0.2, max_offset=1, min_samples=10)
        ),
        [
            elki(
                "correlation.ERiC -eric.k 30 -ericdf.delta 0.2 -ericdf.tau 1 -dbscan.minpts 10",
                50,
                K_D_TREE,
            )
        ],
    ),
    Case("ERiC", *_CHARTS, fitting(sl.ERiC())),
    # ELKI 0.7.1 orders the rows backwards in these two, so they are timed against their own growth.
    *(Case("HiSC", *axis(n_rows, 8), fitting(sl.HiSC())) for n_rows in (1_000, 10_000)),
    *(Case("HiCO", *flats(n_rows, 10), fitting(sl.HiCO())) for n_rows in (1_000, 10_000)),
]
