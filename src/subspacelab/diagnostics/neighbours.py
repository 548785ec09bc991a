"""What the nearest neighbours tell about a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.jit import Array
from ..core.parameters import check_choice, check_count
from ..core.progress import progress_bar
from ..core.table import Table
from ..engines.metric import directions, distance_of, tiles_for
from ..engines.nearest import nearest_neighbours
from ..engines.occurrence import count_occurrences
from ..engines.radius import N_PROBES, probe_rows
from ..engines.tiles import build_tiles

_METRICS = ("euclidean", "manhattan", "cosine")


@dataclass(frozen=True, eq=False, repr=False)
class Hubness:
    """How unevenly the rows occur in each other's neighbour lists.

    Attributes
    ----------
    counts : each row's k-occurrence, by row name.
    skewness : that of the counts, from population moments; 0 if they are all equal.
    hubs : the positions of the rows more than two deviations above the mean, strongest first.
    antihubs : the positions of the rows that are no row's neighbour.
    """

    counts: pd.Series
    skewness: float
    hubs: Array
    antihubs: Array

    def __repr__(self) -> str:
        return (
            f"Hubness: skewness {self.skewness:.2f}, {len(self.hubs):,} hubs and "
            f"{len(self.antihubs):,} antihubs in {len(self.counts):,} rows"
        )


def k_occurrence(X: Any, n_neighbors: int = 10, *, metric: str = "euclidean") -> Array:
    """For each row, how many other rows have it among their `n_neighbors` nearest.

    Radovanović, Nanopoulos, Ivanović, "Hubs in Space", JMLR 11, 2010. Rows that tie for a place in
    a list get equal chances, by a fixed scrambling. `metric` is "euclidean", "manhattan" or
    "cosine".
    """
    check_count("n_neighbors", n_neighbors)
    check_choice("metric", metric, _METRICS)
    points = Table.of(X).points
    with progress_bar("k-occurrence"):
        points = directions(points) if metric == "cosine" else points
        return count_occurrences(points, n_neighbors, metric == "manhattan")


def hubness(X: Any, n_neighbors: int = 10, *, metric: str = "euclidean") -> Hubness:
    """The `k_occurrence` of each row, with its skewness, the hubs and the antihubs."""
    table = Table.of(X)
    counts = k_occurrence(table, n_neighbors, metric=metric)
    scores = (counts - n_neighbors) / (counts.std() or 1)
    return Hubness(
        counts=pd.Series(counts, table.row_names, name="k-occurrence"),
        skewness=float(np.mean(scores**3)),
        hubs=np.argsort(-counts, kind="stable")[: np.count_nonzero(scores > 2)],
        antihubs=np.flatnonzero(counts == 0),
    )


def k_distance_curve(X: Any, n_neighbors: int = 10, *, metric: str = "euclidean") -> Array:
    """Each row's distance to its `n_neighbors`-th nearest other row, in rising order.

    A knee parts rows in clusters from noise, and suggests DBSCAN's `eps` for a `min_samples` of
    `n_neighbors + 1`. A flat curve means that no radius can.
    """
    check_count("n_neighbors", n_neighbors)
    check_choice("metric", metric, _METRICS)
    with progress_bar("k-distances"):
        nearest = nearest_neighbours(tiles_for(Table.of(X), metric), n_neighbors)
    return np.sort(distance_of(nearest.distances[:, -1], metric))


def intrinsic_dimension(X: Any, n_neighbors: int = 20) -> float:
    """In how many directions the rows spread around a typical row.

    The estimate of Levina, Bickel, "Maximum Likelihood Estimation of Intrinsic Dimension", NIPS
    2004, with its inverses averaged over up to 1,000 rows. Copies of a row count once, and
    `n_neighbors` is lowered to fit a short table. Like all such estimates it is too low from about
    ten dimensions on. It is NaN with fewer than three distinct rows or if all neighbours tie.
    """
    check_count("n_neighbors", n_neighbors, at_least=2)
    points = distinct_rows(Table.of(X).points)
    if len(points) < 3:
        return np.nan
    size = min(n_neighbors, len(points) - 1)
    probes = probe_rows(Table(points), N_PROBES)
    radii = nearest_neighbours(build_tiles(points), size, probes).distances
    inverse = np.log(radii[:, -1:] / radii[:, :-1]).mean()
    return float(1 / inverse) if inverse > 1e-12 else np.nan


def distinct_rows(points: Array) -> Array:
    """In an order that depends on the values alone."""
    return points[np.unique(as_records(points + 0.0), return_index=True)[1]]  # -0.0 + 0.0 is 0.0


def as_records(rows: Array) -> Array:
    """Each row as one opaque value, which sorts far faster than numpy's `axis=0` does."""
    return np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
