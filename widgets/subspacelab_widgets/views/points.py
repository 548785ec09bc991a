"""Any number of points at a fixed cost: markers for a few, an image for the rest."""

import numpy as np

from subspacelab.core.jit import Array

from . import colours
from .base import Canvas, Layer
from .scene import Columns, evenly

MAX_MARKERS = 1200
_WIDTH, _HEIGHT = 440, 220


class PointCloud:
    def __init__(self, canvas: Canvas, size: float = 4) -> None:
        self.image = canvas.layer("image_rgba", "image x y dw dh")
        paint = {"fill_color": canvas.by_colour, "line_color": None}
        self.markers = canvas.layer("scatter", "x y", "colour tip", size=size, **paint)
        # Undrawn, but there to be hovered over where the points are an image.
        unseen = {"fill_color": None, "line_color": None}
        self.handles = canvas.layer("scatter", "x y", "tip", size=5, **unseen)
        canvas.hover(self.markers, self.handles, limit=4)
        self._figure = canvas.figure

    def show(self, x: Array, y: Array, shades: Array, rows: Array, columns: Columns) -> None:
        """Draw the points that lie within the figure's ranges."""
        across, up = self._figure.x_range, self._figure.y_range
        u = (x - across.start) * (_WIDTH / (across.end - across.start))
        v = (y - up.start) * (_HEIGHT / (up.end - up.start))
        visible = (u >= 0) & (u < _WIDTH) & (v >= 0) & (v < _HEIGHT)
        is_bold = (shades > colours.NOISE) & (shades < colours.FIRST + colours.FADED)
        bold = np.flatnonzero(visible & is_bold)
        if np.count_nonzero(visible) <= MAX_MARKERS:
            marked = np.concatenate([np.flatnonzero(visible & ~is_bold), bold])
        else:
            marked = bold if len(bold) <= MAX_MARKERS else bold[:0]
            visible[marked] = False
            keep = slice(None) if visible.all() else visible
            pixels = v[keep].astype(np.int32) * _WIDTH + u[keep].astype(np.int32)
            self.image.add(
                image=[rasterise(pixels, shades[keep])],
                x=across.start,
                y=up.start,
                dw=across.end - across.start,
                dh=up.end - up.start,
            )
            if not len(marked):
                some = evenly(bold if len(bold) else np.flatnonzero(visible), MAX_MARKERS)
                self.handles.add(x=x[some], y=y[some], tip=columns.row_names(rows[some]))
        tips = columns.row_names(rows[marked])
        self.markers.add(x=x[marked], y=y[marked], colour=shades[marked], tip=tips)


def centre_layer(canvas: Canvas) -> Layer:
    look = {"marker": "diamond", "size": 18, "line_color": "black"}
    return canvas.layer("scatter", "x y", "colour", fill_color=canvas.by_colour, **look)


def rasterise(pixels: Array, shades: Array) -> Array:
    """An RGBA image: each pixel has its points' mean colour, and is more opaque the more it has."""
    n_pixels = _WIDTH * _HEIGHT
    present = np.flatnonzero(np.bincount(shades))
    opacity = colours.RGBA[present, 3] / 255
    slot_of = np.zeros(len(colours.PALETTE), np.int32)
    slot_of[present] = np.arange(len(present))
    is_used = np.zeros(n_pixels, bool)
    is_used[pixels] = True
    used = np.flatnonzero(is_used)
    first_bin = np.zeros(n_pixels, np.int32)
    first_bin[used] = np.arange(len(used)) * len(present)
    counts = np.bincount(first_bin[pixels] + slot_of[shades], minlength=len(used) * len(present))
    inks = np.column_stack([colours.RGBA[present, :3] * opacity[:, None], opacity])
    sums = counts.reshape(len(used), -1).astype(np.float32) @ inks.astype(np.float32)
    weight = sums[:, 3]
    # One point is plainly visible in a sparse plot, and faint in a crowded one.
    full = max(0.9, 2 * float(np.median(weight)))
    image = np.zeros((n_pixels, 4), np.uint8)
    image[used, :3] = sums[:, :3] / weight[:, None]
    image[used, 3] = 255 * np.minimum(weight / full, 1) ** 0.6
    return image.view(np.uint32).reshape(_HEIGHT, _WIDTH)
