"""One cluster, column by column, against the other rows."""

import numpy as np

from subspacelab.core.jit import Array

from . import colours
from .base import View, padded, shorten
from .panels import LINE, PanelView, grid_shape
from .scene import Scene, evenly

_MAX_AXES = 16


def _dims_to_show(scene: Scene, count: int) -> list[int]:
    """The focus's own columns, and a few others so that the difference shows."""
    return scene.telling_dims(scene.focus, count, at_least=min(count, 8))


def _marked_name(scene: Scene, dim: int, length: int) -> str:
    """A column outside the focus's subspace is in brackets."""
    dims = scene.clustering[scene.focus].dims
    name = shorten(scene.columns.names[dim], length)
    return name if dims is None or dim in dims else f"({name})"


class ParallelCoordinates(View):
    """A line for each of a sample of rows, across the picked cluster's most telling columns."""

    title = "Parallel"

    def __init__(self) -> None:
        super().__init__()
        line = {"line_color": self.by_colour, "line_alpha": 0.55}
        self.lines = self.layer("multi_line", "xs ys", "colour tip", **line)
        self.axes = self.layer("segment", "x0 y0 x1 y1", line_color=colours.TEXT)
        self.names = self.text_layer("right", angle=np.pi / 4)
        self.values = self.text_layer(text_font_size="10px")
        self.hover(self.lines, limit=3)

    def draw(self, scene: Scene) -> None:
        dims = _dims_to_show(scene, _MAX_AXES)
        members = evenly(scene.clustering[scene.focus].rows, 50)
        parts = [
            np.setdiff1d(scene.columns.sample(70), members),
            members,
            evenly(scene.selection, 30),
        ]
        rows = np.concatenate(parts)
        shades = np.repeat(
            [colours.NOISE, scene.colours[scene.focus], colours.SELECTED], list(map(len, parts))
        )
        table = scene.columns.table
        low, high = table.low[dims], table.high[dims]
        shares = (scene.columns.cells(rows, dims) - low) / np.where(high > low, high - low, 1)
        across, bottom, top = np.linspace(0.08, 0.96, len(dims)), 0.24, 0.92
        self.lines.add(
            xs=[across.astype(np.float32)] * len(rows),
            ys=list((bottom + shares * (top - bottom)).astype(np.float32)),
            colour=shades,
            tip=scene.columns.row_names(rows),
        )
        self.axes.add(x0=across, x1=across, y0=bottom, y1=top)
        self.names.add(
            x=across, y=bottom - 1.4 * LINE, text=[_marked_name(scene, dim, 14) for dim in dims]
        )
        self.values.add(x=across, y=bottom - 0.6 * LINE, text=[f"{value:.3g}" for value in low])
        self.values.add(x=across, y=top + 0.6 * LINE, text=[f"{value:.3g}" for value in high])
        self.values.add(x=0.5, y=1 - 0.4 * LINE, text=f"Cluster {scene.focus} against the rest")


class Histograms(PanelView):
    """The picked cluster's share of rows in each bin, over that of all other rows in grey."""

    title = "Histograms"

    def __init__(self) -> None:
        super().__init__()
        paint = {"fill_color": self.by_colour, "fill_alpha": 0.85, "line_color": None}
        self.bars = self.layer("quad", "left right bottom top", "colour", **paint)

    def draw(self, scene: Scene) -> None:
        dims = _dims_to_show(scene, 8)
        rows, _ = scene.against_the_rest(scene.focus, 20_000)
        is_member = np.isin(rows, scene.clustering[scene.focus].rows, kind="table")
        groups = {colours.NOISE: rows[~is_member], int(scene.colours[scene.focus]): rows[is_member]}
        if len(scene.selection):
            groups[colours.SELECTED] = evenly(scene.selection, 20_000)
        cells = [scene.columns.cells(group, dims) for group in groups.values()]
        shape, table = grid_shape(len(dims)), scene.columns.table
        for slot, dim in enumerate(dims):
            span = padded([table.low[dim], table.high[dim]], 0.001)
            edges = np.linspace(*span, 25)
            shares = [_shares(values[:, slot], span, len(edges) - 1) for values in cells]
            panel = self.panel(
                divmod(slot, shape[1]),
                shape,
                (span, (0, 1.05 * np.max(shares) or 1)),
                names=(
                    f"{table.low[dim]:.3g} to {table.high[dim]:.3g}",
                    "share of rows" * (slot % shape[1] == 0),
                ),
                heading=_marked_name(scene, dim, 20),
            )
            for colour, heights in zip(groups, shares, strict=True):
                left, right = panel.x(edges[:-1]), panel.x(edges[1:])
                self.bars.add(
                    left=left, right=right, bottom=panel.bottom, top=panel.y(heights), colour=colour
                )


def _shares(values: Array, span: tuple[float, float], n_bins: int) -> Array:
    places = (values[~np.isnan(values)] - span[0]) / (span[1] - span[0])
    bins = np.minimum((places * n_bins).astype(np.intp), n_bins - 1)
    return np.bincount(bins, minlength=n_bins) / max(1, len(bins))
