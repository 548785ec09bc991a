"""The curse of dimensionality, one effect at a time."""

from functools import cache
from typing import Any

import ipywidgets as widgets
import numpy as np
from scipy import special
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.core.jit import Array

from ..views import colours
from .base import Chart, Demo, slider


@cache
def _uniform(n_rows: int, n_columns: int) -> Array:
    """One fixed table, so that adding a column changes nothing else."""
    return np.random.default_rng(0).random((n_rows, n_columns))


class PointsPerCell(Demo):
    """The same rows thin out over a grid as columns are added."""

    def __init__(self) -> None:
        super().__init__(
            Chart(), n_columns=slider("columns", 2, 1, 12), n_bins=slider("bins", 4, 2, 10)
        )

    def draw(self, n_columns: int = 0, n_bins: int = 0, **_: Any) -> str:
        grids = [
            sl.diagnostics.grid_occupancy(_uniform(1000, 12)[:, :d], n_bins) for d in range(1, 13)
        ]
        occupied, alone = 100 * np.array([(grid.share, grid.lone_share) for grid in grids]).T
        for series, curve in enumerate((occupied, alone)):
            self.canvas.line(series, np.arange(1, 13), curve)
            self.canvas.dots.add(
                x=n_columns, y=curve[n_columns - 1], size=12, colour=colours.FIRST + series
            )
        self.canvas.finish(
            "columns", "%", [1, 12], [0, 125], ("cells that hold a row", "rows alone in their cell")
        )
        per_cell = 1000 / n_bins**n_columns
        self.readings = {"rows_per_cell": per_cell, "share_alone": alone[n_columns - 1] / 100}
        return f"1,000 rows over {n_bins**n_columns:,} cells: {per_cell:.3g} rows to a cell."


class DistanceConcentration(Demo):
    """All distances grow alike as columns are added; lower norms hold out a little longer."""

    NORMS = (0.5, 1, 2)

    def __init__(self) -> None:
        super().__init__(Chart(), n_columns=slider("columns", 2, 1, 200))

    def draw(self, n_columns: int = 0, **_: Any) -> str:
        points = _uniform(120, 200)[:, :n_columns]
        edges, peak, self.readings = np.linspace(0, 2.5, 101), 0.0, {}
        for series, p in enumerate(self.NORMS):
            distances = pdist(points, "minkowski", p=p)
            heights = np.histogram(distances / distances.mean(), edges)[0] / len(distances)
            self.canvas.line(series, (edges[1:] + edges[:-1]) / 2, heights)
            peak = max(peak, heights.max())
            self.readings[f"spread_L{p}"] = distances.std() / distances.mean()
        names = tuple(
            f"L{p}: deviation {self.readings[f'spread_L{p}']:.1%} of the mean" for p in self.NORMS
        )
        self.canvas.finish(
            "distance between two rows, over the mean", "share of pairs", edges, [0, peak], names
        )
        self.readings["contrast"] = contrast = sl.diagnostics.relative_contrast(points)
        return f"A row's farthest row is typically {1 + contrast:.3g} times as far as its nearest."


class BallAndShell(Demo):
    """The ball vanishes within its cube, and what is left of it lies in its skin."""

    def __init__(self) -> None:
        thickness = slider("shell", 0.1, 0.01, 0.5, step=0.01)
        super().__init__(Chart(), n_columns=slider("dimensions", 2, 1, 50), thickness=thickness)

    def draw(self, n_columns: int = 0, thickness: float = 0, **_: Any) -> str:
        dims = np.arange(1, 51)
        ball = (np.pi / 4) ** (dims / 2) / special.gamma(dims / 2 + 1)
        shell = 1 - (1 - thickness) ** dims
        for series, curve in enumerate((ball, shell)):
            self.canvas.line(series, dims, curve)
            self.canvas.dots.add(
                x=n_columns, y=curve[n_columns - 1], size=12, colour=colours.FIRST + series
            )
        self.canvas.finish(
            "dimensions",
            "share of the volume",
            dims,
            [0, 1.25],
            ("ball, of its cube", "shell, of the ball"),
        )
        self.readings = {"ball": ball[n_columns - 1], "shell": shell[n_columns - 1]}
        return (
            f"The ball fills {self.readings['ball']:.3g} of its cube, and the outer "
            f"{thickness:.0%} of its radius holds {self.readings['shell']:.1%} of it."
        )


class Hubs(Demo):
    """A few rows come to be everyone's neighbour, and many no one's."""

    def __init__(self) -> None:
        super().__init__(
            Chart(),
            n_columns=slider("columns", 2, 1, 100),
            n_neighbors=slider("neighbours", 5, 1, 20),
        )

    def draw(self, n_columns: int = 0, n_neighbors: int = 0, **_: Any) -> str:
        points = special.ndtri(_uniform(1000, 100)[:, :n_columns])
        hubness = sl.diagnostics.hubness(points, n_neighbors)
        occurrences = hubness.counts.to_numpy()
        counts = np.bincount(occurrences)
        self.canvas.histogram(0, np.sqrt(counts), np.arange(len(counts) + 1) - 0.5)
        reach = [-0.5, max(len(counts), 12 * n_neighbors)]
        self.canvas.finish(
            "lists of neighbours that a row is on",
            "square root of the number of rows",
            reach,
            [0, np.sqrt(counts.max())],
        )
        self.readings = {"skewness": hubness.skewness, "greatest": occurrences.max()}
        return (
            f"Of 1,000 Gaussian rows, the greatest hub is on {occurrences.max()} lists and "
            f"{counts[0]} rows are on none. Skewness {self.readings['skewness']:.2f}."
        )


class NoiseColumns(Demo):
    """Irrelevant columns drown k-means, while a method that chooses columns holds."""

    def __init__(self) -> None:
        self._data = sl.datasets.make_subspace_clusters(
            600, 104, subspaces=[range(4)] * 4, noise=0, spread=4, random_state=1
        )
        self._seen: dict[int, list[float]] = {}
        super().__init__(Chart(), n_noise=slider("noise columns", 0, 0, 100, step=5))

    def draw(self, n_noise: int = 0, **_: Any) -> str:
        models = (sl.KMeans(4, random_state=0), sl.PROCLUS(4, 4, random_state=0))
        for count in {0, 25, 50, 75, 100, n_noise} - set(self._seen):
            X = self._data.X.iloc[:, : 4 + count]
            self._seen[count] = [
                adjusted_rand_score(self._data.labels, m.fit(X).labels_) for m in models
            ]
        counts = sorted(self._seen)
        for series, score in enumerate(self._seen[n_noise]):
            self.canvas.line(series, counts, [self._seen[count][series] for count in counts])
            self.canvas.dots.add(x=n_noise, y=score, size=12, colour=colours.FIRST + series)
        self.canvas.finish(
            "noise columns",
            "agreement with the truth (ARI)",
            [0, 100],
            [0, 1.25],
            ("k-means", "PROCLUS"),
        )
        self.readings = dict(zip(("kmeans", "proclus"), self._seen[n_noise], strict=True))
        return (
            f"Four clusters in four columns, plus {n_noise} of noise: k-means scores "
            f"{self.readings['kmeans']:.2f}, and PROCLUS {self.readings['proclus']:.2f}."
        )


class FourClusters(Demo):
    """Parsons, Haque & Liu's four clusters in three columns: no one direction shows them all."""

    def __init__(self) -> None:
        self._data = sl.datasets.make_parsons_example(random_state=0)
        colouring = widgets.Dropdown(
            options=["truth", "k-means", "PROCLUS"], description="colour by"
        )
        angles = {"turn": slider("turn", 30, 0, 180), "tilt": slider("tilt", 20, -90, 90)}
        super().__init__(Chart(), **angles, colouring=colouring)

    def _labels(self, colouring: str) -> Array:
        if colouring == "truth":
            return np.asarray(self._data.labels)
        model = sl.KMeans(4) if colouring == "k-means" else sl.PROCLUS(4, 2, outliers=False)
        return model.set_params(random_state=0).fit(self._data).labels_

    def draw(self, turn: int = 0, tilt: int = 0, colouring: str = "", **_: Any) -> str:
        labels = self._labels(colouring)
        around, over = np.radians([turn, tilt])
        across = [np.cos(around), 0, np.sin(around)]
        up = [np.sin(over) * np.sin(around), np.cos(over), -np.sin(over) * np.cos(around)]
        screen = np.array([across, up]).T
        x, y = (self._data.X.to_numpy() @ screen).T
        self.canvas.dots.add(x=x, y=y, size=5, colour=colours.FIRST + labels)
        for name, (end_x, end_y) in zip(
            self._data.X.columns, screen * [[3], [1.4], [3]], strict=True
        ):
            self.canvas.line(colours.NOISE - colours.FIRST, [0, end_x], [0, end_y])
            self.canvas.key.add(x=end_x, y=end_y, text=name, colour=colours.SELECTED)
        self.canvas.finish("", "", [-3.5, 3.5], [-2.2, 2.2])
        self.readings = {"ari": adjusted_rand_score(self._data.labels, labels)}
        scored = f" {colouring} agrees with the truth at ARI {self.readings['ari']:.2f}." * (
            colouring != "truth"
        )
        return f"With no tilt, a turn of 0 shows columns a and b, and 90 shows c and b.{scored}"
