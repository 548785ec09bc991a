"""ENCLUS, CBF, CLTree, SUBCLU and P3C; and MAFIA on the tables of Parsons et al."""

import tracemalloc

import subspacelab as sl
from tests.twins import bottom_up as twin

from ..elki import elki
from ..harness import Case, Peer, fitting, timed
from ..workloads import axis
from .classics import _subspaces_named
from .top_down import _parsons


def _with_memory(data, found):
    tracemalloc.start()
    sl.MAFIA().fit(data.X)
    share = tracemalloc.get_traced_memory()[1] / data.X.memory_usage().sum()
    tracemalloc.stop()
    return f"{_subspaces_named(data, found)}, extra memory {share:.0%} of the input"


def _against_twin(published, numpy_twin, n_rows, n_columns, **options):
    """The published form against its twin, whose result the tests hold it to; then the default
    form, with ten times the rows, and with ten times the columns."""
    kind = type(published)
    peer = Peer("numpy twin", timed(lambda data: numpy_twin(data.X.to_numpy()) and None))
    same_work = axis(n_rows, n_columns, **options)
    return [
        Case(f"{kind.__name__}, as published", *same_work, fitting(published), [peer]),
        *(
            Case(kind.__name__, *axis(*shape), fitting(kind()), (), _subspaces_named)
            for shape in ((20_000, 20), (200_000, 20), (20_000, 200))
        ),
    ]


def _on_thesis_table(kind, name, make):
    return Case(kind.__name__, name, lambda: make(random_state=0), fitting(kind()))


_ENCLUS = (10, 8.3, 0.01, "significant", 0.03)
_CBF = {"n_bins": 200, "min_gain": 1.5, "max_sections": 16, "cell_threshold": 500}

CASES = [
    Case(
        "SUBCLU",
        *axis(4_000, 10),
        fitting(sl.SUBCLU(eps=2, min_samples=40, keep="all")),
        [elki("subspace.SUBCLU -subclu.epsilon 2 -subclu.minpts 40", 50)],
        _subspaces_named,
    ),
    _on_thesis_table(sl.SUBCLU, "subspaces-10d, 350 x 10", sl.datasets.make_subspaces_10d),
    Case("P3C", *axis(10_000, 20), fitting(sl.P3C()), [elki("subspace.P3C", 50)], _subspaces_named),
    _on_thesis_table(sl.P3C, "control charts, 600 x 60", sl.datasets.make_control_charts),
    *_against_twin(
        sl.ENCLUS(*_ENCLUS, as_published=True),
        lambda points: twin.enclus(points, *_ENCLUS),
        *(20_000, 20),
    ),
    *_against_twin(
        sl.CBF(section_threshold=500, **_CBF, as_published=True),
        lambda points: twin.cbf(points, section_threshold=500, **_CBF),
        *(50_000, 20),
        subspaces=[range(5)] * 5,
        shape="box",
    ),
    *_against_twin(
        sl.CLTree(min_size=0.02, min_gain=6, as_published=True),
        lambda points: twin.cut_tree(points, len(points) / 50, 6),
        *(20_000, 20),
    ),
    Case("MAFIA", *_parsons(100_000, 20), fitting(sl.MAFIA()), (), _subspaces_named),
    Case("MAFIA", *_parsons(100_000, 100), fitting(sl.MAFIA()), (), _subspaces_named),
    Case("MAFIA", *_parsons(5_000_000, 20), fitting(sl.MAFIA()), (), _with_memory),
]
