"""Scatter plots in small multiples: every cluster in its subspace, or one in all its columns."""

from itertools import combinations
from typing import Any

import numpy as np

from subspacelab.core.details import Centres
from subspacelab.core.jit import Array

from .base import padded
from .panels import Panel, PanelView, grid_shape, rule_rectangles
from .planes import Plane, column_plane, own_plane
from .points import PointCloud, centre_layer
from .scene import Scene

_ROWS_PER_PANEL = 4000


class _Scatters(PanelView):
    def __init__(self) -> None:
        super().__init__()
        self.points = PointCloud(self, size=3.5)
        outline = {"fill_color": None, "line_color": self.by_colour}
        self.boxes = self.layer("quad", "left right bottom top", "colour", **outline)
        self.centres = centre_layer(self)
        self._parts: list[tuple[Array, ...]] = []

    def scatter(
        self,
        scene: Scene,
        position: int,
        plane: Plane,
        place: tuple[int, int],
        shape: tuple[int, int],
        **captions: Any,
    ) -> Panel:
        rows, shades = scene.against_the_rest(position, _ROWS_PER_PANEL)
        x, y = plane.locate(scene.columns, rows)
        names = (plane.x_name, plane.y_name)
        panel = self.panel(place, shape, (padded(x), padded(y)), names=names, **captions)
        self._parts.append((panel.x(x), panel.y(y), shades, rows))
        if centres := scene.clustering.detail(Centres):
            x, y = plane.project(centres.points[[position]]).T
            self.centres.add(x=panel.x(x), y=panel.y(y), colour=scene.colours[position])
        if plane.dims:
            left, right, bottom, top = rule_rectangles(scene, position, plane.dims).T
            self.boxes.add(
                left=panel.x(left),
                right=panel.x(right),
                bottom=panel.y(bottom),
                top=panel.y(top),
                colour=scene.colours[position],
            )
        return panel

    def finish(self, scene: Scene) -> None:
        parts, self._parts = self._parts, []
        x, y, shades, rows = map(np.concatenate, zip(*parts, strict=True))
        self.points.show(x, y, shades, rows, scene.columns)


class Gallery(_Scatters):
    """Each cluster against all other rows, in its two most telling columns or in its own frame."""

    title = "Subspaces"

    def draw(self, scene: Scene) -> None:
        page = scene.page(8)
        shape = grid_shape(len(page))
        for slot, position in enumerate(page):
            panel = self.scatter(
                scene,
                position,
                own_plane(scene, position),
                divmod(slot, shape[1]),
                shape,
                heading=f"Cluster {position}: {scene.clustering[position].size:,} rows",
                is_picked=position == scene.picked,
            )
            self.target(*panel[:4], position)
        self.finish(scene)


class ScatterMatrix(_Scatters):
    """One cluster in every pair of its four most telling columns."""

    title = "Pairs"

    def draw(self, scene: Scene) -> None:
        dims = scene.telling_dims(scene.focus, 4, at_least=2)
        dims = dims * 2 if len(dims) == 1 else dims
        shape = (len(dims) - 1, max(2, len(dims) - 1))
        for across, down in combinations(range(len(dims)), 2):
            plane = column_plane(scene.columns, dims[across], dims[down])
            self.scatter(scene, scene.focus, plane, (down - 1, across), shape)
        self.captions.add(x=0.8, y=0.95, text=f"Cluster {scene.focus} against the rest")
        self.finish(scene)
