"""The curves of density-based methods: reachability along an ordering, and sorted k-distances."""

import numpy as np

from subspacelab import SubspaceTrace, Table
from subspacelab.core.details import Radius
from subspacelab.core.jit import Array
from subspacelab.core.ordering import Ordering
from subspacelab.engines.metric import distance_of, tiles_for
from subspacelab.engines.nearest import nearest_neighbours

from . import colours
from .base import View, padded
from .scene import Scene

_MAX_BARS = 700
_N_PROBES = 400


class Reachability(View):
    """Clusters are valleys. A bar's whole part is its level; the fraction ranks its distance."""

    title = "Reachability"
    has_axes = True
    needs_clusters = False

    def __init__(self) -> None:
        super().__init__()
        paint = {"fill_color": self.by_colour, "line_color": None}
        self.bars = self.layer("quad", "left right top", "colour tip", bottom=0, **paint)
        self.hover(self.bars, limit=1)

    @classmethod
    def applies(cls, scene: Scene) -> bool:
        return scene.clustering.detail(Ordering) is not None

    def draw(self, scene: Scene) -> None:
        ordering = scene.clustering.detail(Ordering)
        assert ordering is not None
        n_rows = len(ordering.order)
        longest = padded(ordering.reachabilities, 0)[1]
        heights = ordering.levels + 0.9 * np.clip(ordering.reachabilities / longest, 0, 1)
        edges = np.linspace(0, n_rows, min(n_rows, _MAX_BARS) + 1).astype(np.intp)
        rows = ordering.order[edges[:-1]]
        self.bars.add(
            left=edges[:-1],
            right=edges[1:],
            top=np.maximum.reduceat(heights, edges[:-1]),  # a single peak separates two valleys
            colour=scene.row_colours[rows],
            tip=scene.columns.row_names(rows),
        )
        self.set_axes(
            "rows, as ordered",
            "dimension, and then distance",
            (0, n_rows),
            (0, heights.max() + 0.1),
        )

    def tapped(self, x: float, y: float) -> None:
        ordering = self.scene and self.scene.clustering.detail(Ordering)
        if self.scene and ordering and 0 <= x < len(ordering.order):
            owner = int(self.scene.clustering.owners[ordering.order[int(x)]])
            self.on_action("pick", None if owner < 0 else owner)


class KDistance(View):
    """Rows to the left of where the curve crosses eps are core rows.

    A click sets eps.
    """

    title = "k-distance"
    has_axes = True
    needs_clusters = False

    def __init__(self) -> None:
        super().__init__()
        self.curve = self.layer(
            "line", "x y", line_color=colours.PALETTE[colours.FIRST], line_width=2
        )
        mark = colours.PALETTE[colours.SELECTED]
        self.level = self.layer("segment", "x0 y0 x1 y1", line_color=mark, line_dash="dashed")
        self.captions = self.text_layer("left", text_baseline="bottom")

    @classmethod
    def applies(cls, scene: Scene) -> bool:
        radius = scene.clustering.detail(Radius)
        return bool(radius and radius.metric != "precomputed" and scene.clustering.n_rows > 1)

    def draw(self, scene: Scene) -> None:
        found = scene.clustering
        radius = found.detail(Radius)
        assert radius is not None
        rank = int(np.clip(scene.settings.get("min_samples", 5) - 1, 1, found.n_rows - 1))
        # A search through subspaces measures distances within each.
        in_subspace = found and found.detail(SubspaceTrace)
        dims = found[scene.focus].dims if in_subspace else None
        key = ("k-distances", rank, radius.metric, None if dims is None else dims.tobytes())
        curve = scene.columns.remember(key, lambda: _k_distances(scene, dims, rank, radius.metric))
        self.curve.add(x=np.linspace(0, 100, len(curve)), y=curve)
        self.level.add(x0=0, x1=100, y0=radius.eps, y1=radius.eps)
        self.captions.add(x=1, y=radius.eps, text=f"eps = {radius.eps:.4g}")
        where = f" in cluster {scene.focus}'s columns" if in_subspace else ""
        self.set_axes(
            "% of rows",
            f"distance to neighbour {rank}{where}",
            (0, 100),
            padded([*curve, radius.eps], 0.08),
        )

    def tapped(self, x: float, y: float) -> None:
        if y > 0:
            self.on_action("set", {"eps": float(f"{y:.4g}")})


def _k_distances(scene: Scene, dims: Array | None, rank: int, metric: str) -> Array:
    table = scene.columns.table if dims is None else Table(scene.columns.cells(slice(None), dims))
    nearest = nearest_neighbours(tiles_for(table, metric), rank, scene.columns.sample(_N_PROBES))
    return np.sort(distance_of(nearest.distances[:, -1], metric))
