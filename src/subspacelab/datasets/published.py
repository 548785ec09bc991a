"""Data sets from the literature, generated afresh from their published parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.clustering import Clustering, rows_by_label
from ..core.common_parameters import make_rng
from ..core.dataset import Dataset
from ..core.jit import Array
from ._planting import planted
from .planted import draw_subspaces, make_subspace_clusters

CONTROL_CHART_CLASSES = (
    "Normal",
    "Cyclic",
    "Increasing_trend",
    "Decreasing_trend",
    "Upward_shift",
    "Downward_shift",
)

# For each cluster, its mean in each of its columns.
_PARSONS_MEANS = ({0: 0.5, 1: 0.5}, {0: -0.5, 1: 0.5}, {1: -0.5, 2: 0.5}, {1: -0.5, 2: -0.5})
_SUBSPACES_10D_MEANS = (
    {0: 0.43, 1: 0.12, 6: 0.64},
    {1: 0.83, 5: 0.42, 9: 0.38},
    {0: 0.83, 1: 0.42, 2: 0.13, 3: 0.52, 6: 0.38, 7: 0.42, 8: 0.17, 9: 0.77},
)


def make_parsons_example(*, random_state: Any = None) -> Dataset:
    """The 400 points in columns a, b and c of Parsons, Haque & Liu (2004).

    Two clusters of 100 lie at a = ±0.5, b = 0.5 with deviation 0.2, and are standard normal in c.
    The paper makes the other two "in the same manner" in b and c. Here they lie at c = ±0.5 and
    b = -0.5, so that b tells the pairs apart.
    """
    rng = make_rng(random_state)
    truth = _in_blocks(_PARSONS_MEANS, 100, 400, ["a", "b", "c"])
    values = rng.normal(size=(400, 3))
    for cluster, means in zip(truth, _PARSONS_MEANS, strict=True):
        for dim, mean in means.items():
            values[cluster.rows, dim] = rng.normal(mean, 0.2, cluster.size)
    return planted(values, truth, "After Parsons, Haque & Liu 2004, SIGKDD Explorations 6(1):90.")


def make_parsons_scalability(
    n_rows: int = 100_000,
    n_columns: int = 20,
    n_clusters: int = 5,
    n_dims: int = 5,
    *,
    width: float = 10,
    noise: float = 0.1,
    random_state: Any = None,
) -> Dataset:
    """The tables on which Parsons, Haque & Liu (2004) time MAFIA and FINDIT.

    Values are uniform on 0-100, and each cluster is restricted to a box in a subspace of its own.
    They go up to 5,000,000 rows of 20 columns, and 100,000 rows of 100. The paper gives neither
    the boxes' `width` nor the share of `noise`.
    """
    rng = make_rng(random_state)
    subspaces = draw_subspaces(rng, n_columns, n_clusters, n_dims, distinct=True)
    return make_subspace_clusters(
        n_rows,
        n_columns,
        subspaces=subspaces,
        noise=noise,
        spread=width / 2,
        shape="box",
        random_state=rng,
    )


def make_pov2(*, random_state: Any = None) -> Dataset:
    """Poc López's (2018) first set: three Gaussians of 50 rows, in two columns of unlike scale."""
    labels = np.repeat(np.arange(3), 50)
    means, deviations = np.array([[10, 28, 65], [2, 6, 10]])[:, labels, None]
    values = make_rng(random_state).normal(means, deviations, (150, 2)) * [1, 0.01]
    note = "Generated from the parameters of the ELKI project's pov-2."
    return planted(values, Clustering.from_labels(labels, 2), note)


def make_subspaces_10d(*, random_state: Any = None) -> Dataset:
    """Poc López's (2018) second set: ten columns on 0-1, three clusters of 100, 50 rows of noise.

    The clusters are Gaussian, with deviation 0.025, in three, three and eight of the columns.
    """
    rng = make_rng(random_state)
    truth = _in_blocks(_SUBSPACES_10D_MEANS, 100, 350, 10)
    values = rng.random((350, 10))
    for cluster, means in zip(truth, _SUBSPACES_10D_MEANS, strict=True):
        for dim, mean in means.items():
            values[cluster.rows, dim] = rng.normal(mean, 0.025, cluster.size).clip(0, 1)
    return planted(
        values, truth, "Generated from the parameters of the ELKI project's subspaces-10d."
    )


def make_control_charts(n_per_class: int = 100, *, random_state: Any = None) -> Dataset:
    """Poc López's (2018) third set: Alcock & Manolopoulos's (1999) six kinds of control chart.

    A row is 30 + U(-6, 6) at times 0 to 59, plus nothing, a sine (amplitude and period in 10-15),
    a trend (slope ±0.2-0.5) or a step (±7.5-20, from a time in 20-40).
    """
    if n_per_class < 1:
        raise ValueError(f"n_per_class={n_per_class} must be at least 1.")
    rng = make_rng(random_state)
    times = np.arange(60)

    def draw(low: float, high: float) -> Array:
        return rng.uniform(low, high, (n_per_class, 1))

    signals = np.concatenate(
        [
            np.zeros((n_per_class, len(times))),
            draw(10, 15) * np.sin(2 * np.pi * times / draw(10, 15)),
            *(sign * draw(0.2, 0.5) * times for sign in (1, -1)),
            *(sign * draw(7.5, 20) * (times >= draw(20, 40)) for sign in (1, -1)),
        ]
    )
    labels = np.repeat(np.arange(len(CONTROL_CHART_CLASSES)), n_per_class)
    return planted(
        30 + rng.uniform(-6, 6, signals.shape) + signals,
        Clustering.from_labels(labels, [f"t{time}" for time in times]),
        "Generated after Alcock & Manolopoulos 1999 (UCI synthetic control charts).",
        class_names=CONTROL_CHART_CLASSES,
    )


def _in_blocks(
    means: Sequence[Mapping[int, float]], size: int, n_rows: int, columns: int | list[str]
) -> Clustering:
    """Clusters of `size` consecutive rows; the rows after them are noise."""
    members = rows_by_label(np.repeat(np.arange(len(means)), size))
    return Clustering.from_pairs(zip(members, map(list, means), strict=True), n_rows, columns)
