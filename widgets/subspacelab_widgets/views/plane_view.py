"""All rows in one plane, under what the algorithm saw there."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from bokeh import events
from bokeh.models import LassoSelectTool

from subspacelab import Cluster
from subspacelab.core.details import Centres, Grid, Radius
from subspacelab.core.jit import Array

from . import colours
from .base import View, padded
from .panels import rule_rectangles
from .planes import Plane, column_plane, own_plane, principal_plane
from .points import PointCloud, centre_layer
from .scene import Columns, Scene, evenly

PlaneChoice = tuple[int, int] | Literal["pca"] | None

_MAX_OVERLAID = 12
_PROJECTED_CELLS = 2_000_000  # beyond which a plane that is not made of columns shows a sample


class Projection(View):
    """All rows in one plane, with what the algorithm saw there.

    Drag to lasso.
    """

    title = "Projection"
    has_axes = True
    needs_clusters = False
    tools = "pan,box_zoom,wheel_zoom,reset"

    def __init__(self) -> None:
        super().__init__()
        self.choice: PlaneChoice = None  # None is the picked cluster's own plane
        self.plane: Plane | None = None
        self._own: tuple[Columns, Plane] | None = None
        self._shown: Any = None  # what the axes were last fitted to
        self.grid_lines = self.layer("segment", "x0 y0 x1 y1", line_color="#88888840")
        box = "left right bottom top"
        self.cells = self.layer(
            "quad", box, "colour", fill_color=self.by_colour, fill_alpha=0.15, line_color=None
        )
        self.points = PointCloud(self, size=5)
        outline = {"line_color": self.by_colour, "line_width": 1.5}
        self.boxes = self.layer("quad", box, "colour", fill_color=None, **outline)
        self.curves = self.layer("multi_line", "xs ys", "colour", line_dash="dashed", **outline)
        self.centres = centre_layer(self)

    def connect(self, on_action: Callable[[str, Any], None]) -> None:
        super().connect(on_action)
        lasso = LassoSelectTool(continuous=False, renderers=[])
        self.figure.add_tools(lasso)
        self.figure.toolbar.active_drag = lasso
        self.figure.on_event(events.SelectionGeometry, self._lassoed)
        self.figure.on_event(events.RangesUpdate, self._zoomed)

    def _lassoed(self, event: Any) -> None:
        if event.geometry["type"] == "poly":
            self.on_action("select", self.rows_within(event.geometry["x"], event.geometry["y"]))

    def _zoomed(self, event: Any) -> None:
        self.figure.x_range.update(start=event.x0, end=event.x1)
        self.figure.y_range.update(start=event.y0, end=event.y1)
        if self.scene:
            self.show(self.scene)

    def tapped(self, x: float, y: float) -> None:
        self.on_action("select", [])

    def rows_within(self, xs: Any, ys: Any) -> Array:
        """The rows inside a polygon in the plane on show, whether or not each is drawn."""
        assert self.plane and self.scene
        x, y = self.plane.locate(self.scene.columns)
        rows = np.flatnonzero((x >= min(xs)) & (x <= max(xs)) & (y >= min(ys)) & (y <= max(ys)))
        x, y, is_inside = x[rows], y[rows], np.zeros(len(rows), bool)
        corners = evenly(np.column_stack([xs, ys]), 200)
        for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            level = np.flatnonzero((y0 > y) != (y1 > y))
            is_inside[level] ^= x[level] < x0 + (y[level] - y0) * (x1 - x0) / (y1 - y0)
        return rows[is_inside]

    def draw(self, scene: Scene) -> str | None:
        columns = scene.columns
        plane = self._plane(scene)
        rows = (
            None
            if plane.dims
            else columns.sample(max(2000, _PROJECTED_CELLS // len(columns.names)))
        )
        # A refit or a zoom in the same plane keeps the user's view, and the coordinates.
        key = (columns, plane.dims or plane.project)
        if self._shown != key:
            self._shown, self._coordinates = key, plane.locate(columns, rows)
            self.set_axes(plane.x_name, plane.y_name, *map(padded, self._coordinates))
        self.plane = plane
        shades = scene.row_colours if rows is None else scene.row_colours[rows]
        rows = columns.sample(columns.table.n_rows) if rows is None else rows
        self.points.show(*self._coordinates, shades, rows, columns)

        overlaid = scene.page(_MAX_OVERLAID) if scene.picked is None else [scene.picked]
        self._overlay_centres(scene, plane, list(overlaid))
        if plane.dims:
            self._overlay_grid(scene, plane.dims)
            for position in overlaid:
                self._overlay_cluster(scene, position, plane.dims)
            self._overlay_radius(scene, plane)
        if columns.table.has_missing and np.isnan(sum(self._coordinates)).all():
            return "No row has values along both of these axes."
        return None

    def _plane(self, scene: Scene) -> Plane:
        n_columns = scene.clustering.n_columns
        if self.choice == "pca":
            return principal_plane(scene.columns)
        if isinstance(self.choice, tuple) and max(self.choice) < n_columns:
            return column_plane(scene.columns, *self.choice)
        if scene.clustering:
            if scene.picked is not None or not self._still_suits(scene):
                self._own = scene.columns, own_plane(scene, scene.focus)
            assert self._own
            return self._own[1]
        return column_plane(scene.columns, 0, min(1, n_columns - 1))

    def _still_suits(self, scene: Scene) -> bool:
        """While a slider moves, the plane holds still as long as some cluster is tight in it."""
        if not self._own or self._own[0] is not scene.columns or not self._own[1].dims:
            return False
        dims, clusters = self._own[1].dims, scene.clustering[:_MAX_OVERLAID]
        return any(c.dims is not None and np.isin(dims, c.dims).all() for c in clusters)

    def _overlay_centres(self, scene: Scene, plane: Plane, positions: list[int]) -> None:
        centres = scene.clustering.detail(Centres)
        if centres and positions:
            x, y = plane.project(centres.points[positions]).T
            self.centres.add(x=x, y=y, colour=scene.colours[positions])

    def _overlay_grid(self, scene: Scene, dims: tuple[int, int]) -> None:
        grid = scene.clustering.detail(Grid)
        if grid:
            across, up = (grid.edges[dim] for dim in dims)
            self.grid_lines.add(x0=across, x1=across, y0=up[0], y1=up[-1])
            self.grid_lines.add(y0=up, y1=up, x0=across[0], x1=across[-1])

    def _overlay_cluster(self, scene: Scene, position: int, dims: tuple[int, int]) -> None:
        cluster, colour = scene.clustering[position], scene.colours[position]
        if cluster.dims is None:
            self._overlay_flat(scene, cluster, dims, colour)
            return
        # Unless it is picked, a cluster that is not tight in this plane would only be clutter.
        if position != scene.picked and not np.isin(dims, cluster.dims).all():
            return
        left, right, bottom, top = rule_rectangles(scene, position, dims).T
        self.boxes.add(left=left, right=right, bottom=bottom, top=top, colour=colour)
        grid = scene.clustering.detail(Grid)
        if grid and np.isin(dims, cluster.dims).all():
            bins = np.unique(grid.cells[position][:, np.searchsorted(cluster.dims, dims)], axis=0).T
            across, up = (grid.edges[dim] for dim in dims)
            self.cells.add(
                left=across[bins[0]],
                right=across[bins[0] + 1],
                bottom=up[bins[1]],
                top=up[bins[1] + 1],
                colour=colour,
            )

    def _overlay_flat(
        self, scene: Scene, cluster: Cluster, dims: tuple[int, int], colour: int
    ) -> None:
        """A line along each of the flat's first two directions, as far as its rows go."""
        assert cluster.basis is not None and cluster.origin is not None
        offsets = scene.columns.table.take(evenly(cluster.rows, 500)) - cluster.origin
        for direction in cluster.basis.T[:2]:
            ends = cluster.origin + np.outer(padded(offsets @ direction), direction)
            self.curves.add(xs=[ends[:, dims[0]]], ys=[ends[:, dims[1]]], colour=colour)

    def _overlay_radius(self, scene: Scene, plane: Plane) -> None:
        """The neighbourhood of a central row of the cluster in focus."""
        radius = scene.clustering.detail(Radius)
        if not radius or radius.metric not in ("euclidean", "manhattan"):
            return
        found = scene.clustering
        x, y = plane.locate(
            scene.columns, evenly(found[scene.focus].rows if found else found.noise, 500)
        )
        middle = np.argmin(np.abs(x - np.median(x)) + np.abs(y - np.median(y)))
        turn = np.linspace(0, 2 * np.pi, 5 if radius.metric == "manhattan" else 60)
        self.curves.add(
            xs=[x[middle] + radius.eps * np.cos(turn)],
            ys=[y[middle] + radius.eps * np.sin(turn)],
            colour=colours.SELECTED,
        )
