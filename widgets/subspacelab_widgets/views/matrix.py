"""The table as colours, reordered so that biclusters are blocks, with row profiles beside it."""

import numpy as np
from bokeh.models import CustomJSHover, LinearColorMapper
from bokeh.palettes import Cividis256

from subspacelab.core.jit import Array
from subspacelab.core.rules import ColumnOrder

from . import colours
from .base import padded, shorten
from .panels import LINE, Panel, PanelView
from .scene import Scene, evenly

_MAX_ROWS, _MAX_COLUMNS, _MAX_NAMED = 280, 150, 36
_OUTLINED = 5
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.04, 0.68, 0.2, 0.95
_MISSING = "#E8B4D0"

_CELL_NAME = """
const at = (names, share) => names[Math.min(names.length - 1, Math.floor(share * names.length))];
const row = at(rows.data.text, (box[3] - special_vars.y) / (box[3] - box[2]));
return `${row}, ${at(columns.data.text, (special_vars.x - box[0]) / (box[1] - box[0]))}`;
"""


class Heatmap(PanelView):
    """The picked cluster is at the top left; the next few are outlined too, where they overlap."""

    title = "Heatmap"

    def __init__(self) -> None:
        super().__init__()
        self.shades = LinearColorMapper(Cividis256, low=0, high=1, nan_color=_MISSING)
        self.image = self.layer("image", "image x y dw dh", color_mapper=self.shades)
        box = "left right bottom top"
        self.halos = self.layer("quad", box, fill_color=None, line_color="white", line_width=4)
        paint = {"line_color": self.by_colour, "fill_color": None, "line_width": 2}
        self.outlines = self.layer("quad", box, "colour", **paint)
        self.column_names = self.text_layer("right", angle=np.pi / 3)
        line = {"line_color": self.by_colour, "line_alpha": 0.55}
        self.profiles = self.layer("multi_line", "xs ys", "colour tip", **line)
        self.hover(self.profiles, limit=3)
        self.all_rows, self.all_columns = (
            self.layer("scatter", "x y", "text", visible=False) for _ in range(2)
        )
        sources = {"rows": self.all_rows.source, "columns": self.all_columns.source}
        namer = CustomJSHover(
            args={**sources, "box": [_LEFT, _RIGHT, _BOTTOM, _TOP]}, code=_CELL_NAME
        )
        self.hover(
            self.image,
            tooltips="$x{name}: @image{%.4g}",
            formatters={"$x": namer, "@image": "printf"},
        )

    def draw(self, scene: Scene) -> None:
        found = scene.clustering
        positions = [
            (scene.focus + step) % len(found) for step in range(min(_OUTLINED, len(found)))
        ]
        own_dims = [_dims_in_order(scene, position) for position in positions]
        rows, in_rows = _arranged([found[p].rows for p in positions], found.n_rows, _MAX_ROWS)
        dims, in_dims = _arranged(own_dims, found.n_columns, _MAX_COLUMNS)
        cells = scene.columns.cells(rows, dims)
        observed = cells[~np.isnan(cells)]
        low, high = padded(np.quantile(observed, [0.01, 0.99]) if len(observed) else [], 0)
        self.shades.update(low=low, high=high)
        size = {"dw": _RIGHT - _LEFT, "dh": _TOP - _BOTTOM}
        self.image.add(image=[cells[::-1].astype(np.float32)], x=_LEFT, y=_BOTTOM, **size)

        frame = Panel(_LEFT, _RIGHT, _BOTTOM, _TOP, (0, len(dims)), (len(rows), 0))
        for slot in reversed(range(len(positions))):
            self._outline(frame, in_rows[slot], in_dims[slot], scene.colours[positions[slot]])
        names = [scene.columns.names[dim] for dim in dims]
        self.all_rows.add(x=0, y=0, text=scene.columns.row_names(rows))
        self.all_columns.add(x=0, y=0, text=names)
        named = evenly(np.arange(len(dims)), _MAX_NAMED)
        texts = [shorten(names[slot], 12) for slot in named]
        self.column_names.add(x=frame.x(named + 0.5), y=_BOTTOM - 0.4 * LINE, text=texts)
        gaps = "; pink: missing" * (len(observed) < cells.size)
        shown = f"{len(rows)} of {found.n_rows:,} rows, {len(dims)} of {found.n_columns:,} columns"
        key = f"{shown}. Blue {low:.3g} to yellow {high:.3g}{gaps}."
        self.captions.add(x=(_LEFT + _RIGHT) / 2, y=1 - 0.6 * LINE, text=key)
        self._profiles(scene, own_dims[0])

    def _outline(self, frame: Panel, in_rows: Array, in_dims: Array, colour: int) -> None:
        for top, bottom in _runs(in_rows):
            left, right = frame.x(_runs(in_dims)).T
            sides = {
                "left": left,
                "right": right,
                "bottom": float(frame.y(bottom)),
                "top": float(frame.y(top)),
            }
            self.halos.add(**sides)
            self.outlines.add(**sides, colour=colour)

    def _profiles(self, scene: Scene, dims: Array) -> None:
        cluster = scene.clustering[scene.focus]
        rows, dims = evenly(cluster.rows, 40), evenly(dims, 30)
        cells = scene.columns.cells(rows, dims)
        panel = Panel(
            _RIGHT + 0.03, 0.99, _BOTTOM, _TOP, (-0.3, len(dims) - 0.7), padded(cells.ravel())
        )
        self.frames.add(left=panel.left, right=panel.right, bottom=_BOTTOM, top=_TOP, line_width=1)
        is_inverted = np.isin(rows, [] if cluster.inverted_rows is None else cluster.inverted_rows)
        across = panel.x(np.arange(len(dims)))
        self.profiles.add(
            xs=[across] * len(rows),
            ys=list(panel.y(cells)),
            colour=np.where(is_inverted, colours.NOISE, scene.colours[scene.focus]),
            tip=scene.columns.row_names(rows),
        )
        heading = f"Rows of cluster {scene.focus}{' (grey: inverted)' * bool(is_inverted.any())}"
        self.captions.add(x=(panel.left + panel.right) / 2, y=1 - 0.6 * LINE, text=heading)
        named = evenly(np.arange(len(dims)), 14)
        texts = [shorten(scene.columns.names[dim], 12) for dim in dims[named]]
        self.column_names.add(x=across[named], y=_BOTTOM - 0.4 * LINE, text=texts)


def _dims_in_order(scene: Scene, position: int) -> Array:
    definition = scene.clustering[position].definition
    if isinstance(definition, ColumnOrder):
        return definition.dims
    return np.sort(scene.telling_dims(position, _MAX_COLUMNS // 3)).astype(np.intp)


def _arranged(groups: list[Array], n_lines: int, limit: int) -> tuple[Array, Array]:
    """Up to `limit` rows or columns, grouped, and a mask of each group's among them.

    When not all fit, each group has its share, so that a small one does not vanish.
    """
    lines = (
        np.arange(n_lines)
        if n_lines <= limit
        else np.linspace(0, n_lines - 1, limit // 2).astype(np.intp)
    )
    share = n_lines if n_lines <= limit else limit // 2 // len(groups)
    lines = np.concatenate([*(evenly(group, share) for group in groups), lines])
    lines = lines[np.sort(np.unique(lines, return_index=True)[1])]
    masks = np.array([np.isin(lines, group, kind="table") for group in groups])
    # Reflected binary order puts shared lines between the groups that share them.
    keys = np.logical_xor.accumulate(masks, axis=0)
    order = np.lexsort(~keys[::-1])
    return lines[order], masks[:, order]


def _runs(mask: Array) -> Array:
    """Rows of (start, stop) for each run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
