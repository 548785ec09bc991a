"""Any number of points at a fixed cost: markers for a few, an image for the rest."""

import numpy as np

from subspacelab.core.jit import Array, kernel, read_only

from . import colours
from .base import Canvas, Layer
from .scene import Columns, evenly

MAX_MARKERS = 1200
_N_HANDLES = 400
_WIDTH, _HEIGHT = 440, 220
_BOLD, _NOISE, _FIRST_FADED = 1, colours.NOISE, colours.FIRST + colours.FADED
_OPACITIES = colours.RGBA[:, 3:] / 255
_INKS = np.hstack([colours.RGBA[:, :3] * _OPACITIES, _OPACITIES]).astype(np.float32)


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
        frame = np.array([across.start, up.start, across.end - across.start, up.end - up.start])
        x, y = (read_only(np.ascontiguousarray(values, np.float64)) for values in (x, y))
        shades = read_only(np.ascontiguousarray(shades, np.uint8))
        inks, listed = (
            np.zeros((2, _HEIGHT * _WIDTH, 4), np.float32),
            np.empty((2, MAX_MARKERS), np.intp),
        )
        counts = np.zeros(2, np.intp)
        _spread_ink(x, y, shades, frame, _INKS, inks, listed, counts)
        plain, bold = (some[:count] for some, count in zip(listed, counts, strict=True))
        if counts.sum() <= MAX_MARKERS:
            marked = np.concatenate([plain, bold])
        else:
            are_few = counts[_BOLD] <= MAX_MARKERS
            marked = bold if are_few else bold[:0]
            image = _image(inks[0] if are_few else inks[0] + inks[1])
            self.image.add(image=[image], **dict(zip(("x", "y", "dw", "dh"), frame, strict=True)))
            if not len(marked):
                some = evenly(bold if len(bold) else plain, _N_HANDLES)
                self.handles.add(x=x[some], y=y[some], tip=columns.row_names(rows[some]))
        tips = columns.row_names(rows[marked])
        self.markers.add(x=x[marked], y=y[marked], colour=shades[marked], tip=tips)


def centre_layer(canvas: Canvas) -> Layer:
    look = {"marker": "diamond", "size": 18, "line_color": "black"}
    return canvas.layer("scatter", "x y", "colour", fill_color=canvas.by_colour, **look)


@kernel
def _spread_ink(
    x: Array,
    y: Array,
    shades: Array,
    frame: Array,
    palette: Array,
    inks: Array,
    listed: Array,
    counts: Array,
) -> None:
    """Sum the visible points' inks by pixel, count them, and list some: plain and bold apart."""
    for point in range(len(x)):
        across, up = (x[point] - frame[0]) / frame[2], (y[point] - frame[1]) / frame[3]
        if 0 <= across < 1 and 0 <= up < 1:
            shade, pixel = shades[point], int(up * _HEIGHT) * _WIDTH + int(across * _WIDTH)
            kind = _BOLD if _NOISE < shade < _FIRST_FADED else 0
            for channel in range(4):
                inks[kind, pixel, channel] += palette[shade, channel]
            # Past the end, ever rarer points take over the places, so that the list is spread out.
            seen = counts[kind]
            slot = seen if seen < MAX_MARKERS else seen * 2654435761 % 4294967291 % (seen + 1)
            if slot < MAX_MARKERS:
                listed[kind, slot] = point
            counts[kind] += 1


def _image(inks: Array) -> Array:
    """Each pixel has its points' mean colour, and is more opaque the more it has."""
    used = np.flatnonzero(inks[:, 3])
    sums = inks.take(used, axis=0)
    weight = sums[:, 3].copy()
    # One point is plainly visible in a sparse plot, and faint in a crowded one.
    full = max(0.9, 2 * float(np.median(evenly(weight, 1000))))
    sums /= weight[:, None]
    sums[:, 3] = 255 * np.sqrt(np.minimum(weight / full, 1))
    image = np.zeros(len(inks), np.uint32)
    image[used] = sums.astype(np.uint8).view(np.uint32).ravel()
    return image.reshape(_HEIGHT, _WIDTH)
