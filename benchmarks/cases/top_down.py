"""DOC, FastDOC, MineClus, FINDIT, COSA, EWKM and LAC."""

import math
import tracemalloc
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

import subspacelab as sl
from subspacelab.algorithms.projected.cosa import cut
from subspacelab.algorithms.projected.findit import sample_size
from tests.twins import top_down as twin

from ..elki import elki
from ..harness import Case, Peer, agreement, fitting, labelling
from ..workloads import axis
from .classics import _on_planted_rows, _subspaces_named

_FINDIT = fitting(sl.FINDIT(random_state=0))
_ELKI_DOC = "subspace.DOC -doc.alpha 0.1 -doc.beta 0.6 -doc.w 6"


def _parsons(n_rows, n_columns):
    make = partial(sl.datasets.make_parsons_scalability, n_rows, n_columns, random_state=0)
    return f"Parsons, {n_rows:,} x {n_columns}", make


def _mineclus_twin(points):
    return twin.mineclus(points, 6, 0.1, 0.25, np.random.default_rng(0))


def _findit_twin(points):
    sizes = [math.ceil(sample_size(len(points), len(points) // 40, each)) for each in (30, 1)]
    return twin.findit(points, *sizes, 3, np.random.default_rng(0))


def _cosa_twin(points):
    n_neighbors = math.isqrt(len(points))
    between = squareform(twin.cosa(points, n_neighbors, 10)[1], checks=False)
    return cut(linkage(between, "average"), n_neighbors // 2, None)


def _soft_twin(method, points):
    """One start, where ours makes six."""
    bandwidth = points.var(axis=0).mean() / 4 * (len(points) / 5 if method == "EWKM" else 1)
    start = np.random.default_rng(0).choice(points, 5, replace=False)
    return twin.weighted_means(points, start, bandwidth, method)[0]


def _with_memory(data, found):
    tracemalloc.start()
    sl.FINDIT(random_state=0).fit(data.X)
    share = tracemalloc.get_traced_memory()[1] / data.X.memory_usage().sum()
    tracemalloc.stop()
    return f"{_subspaces_named(data, found)}, extra memory {share:.0%} of the input"


def _growth(model, numpy_twin, n_rows, n_columns, quality=agreement):
    """Against the twin; then with ten times the rows, and with ten times the columns."""
    name, ours = type(model).__name__, fitting(model)
    peers = [Peer("numpy twin", labelling(numpy_twin))]
    return [
        Case(name, *axis(n_rows, n_columns), ours, peers, quality),
        Case(name, *axis(10 * n_rows, n_columns), ours, quality=quality),
        Case(name, *axis(n_rows, 10 * n_columns), ours, quality=quality),
    ]


CASES = [
    Case(
        "DOC",
        *axis(500, 20),
        fitting(sl.DOC(width=6, min_density=0.1, trade_off=0.6, random_state=0)),
        [elki(_ELKI_DOC, 50)],
        _subspaces_named,
    ),
    Case(
        "FastDOC",
        *axis(20_000, 20),
        fitting(sl.FastDOC(width=6, min_density=0.1, trade_off=0.6, random_state=0)),
        [elki(f"{_ELKI_DOC} -doc.fastdoc")],
        _subspaces_named,
    ),
    *_growth(sl.MineClus(width=6, min_density=0.1, random_state=0), _mineclus_twin, 10_000, 20),
    *_growth(sl.FINDIT(random_state=0), _findit_twin, 100_000, 10),
    Case("FINDIT", *_parsons(100_000, 20), _FINDIT, (), _subspaces_named),
    Case("FINDIT", *_parsons(100_000, 100), _FINDIT, (), _subspaces_named),
    Case("FINDIT", *_parsons(5_000_000, 20), _FINDIT, (), _with_memory),
    *_growth(sl.COSA(), _cosa_twin, 400, 10),
    *_growth(sl.EWKM(5, random_state=0), partial(_soft_twin, "EWKM"), 50_000, 10, _on_planted_rows),
    *_growth(sl.LAC(5, random_state=0), partial(_soft_twin, "LAC"), 50_000, 10, _on_planted_rows),
]
