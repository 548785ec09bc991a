"""Views that are a coloured table: columns by cluster, and classes by cluster."""

from typing import Any

import numpy as np
import pandas as pd

from subspacelab.core.jit import Array

from . import colours
from .base import FONT, View, shorten
from .panels import LINE
from .scene import Scene

_MAX_CLUSTERS = 16
_MAX_COLUMNS = 40
_LEFT, _BOTTOM, _TOP = 0.13, 0.24, 0.95


class _ClusterTable(View):
    """A row of cells for each cluster."""

    def __init__(self) -> None:
        super().__init__()
        paint = {"fill_color": self.by_colour, "line_color": "#88888830"}
        self.cells = self.layer("rect", "x y width height fill_alpha", "colour tip", **paint)
        self.row_names = self.text_layer("right")
        self.column_names = self.layer(
            "text", "x y text angle", text_align="right", text_baseline="middle", **FONT
        )
        self.captions = self.text_layer()
        self.hover(self.cells)

    def table(
        self,
        scene: Scene,
        positions: list[int],
        names: list[str],
        strengths: Array,
        tips: list[list[str]],
    ) -> tuple[Array, Array]:
        """Draw the cells, and return their centres across and down. Position -1 is the noise."""
        width = min((0.99 - _LEFT) / len(names), 0.12)
        height = min((_TOP - _BOTTOM) / len(positions), 0.14)
        across = _LEFT + width * (np.arange(len(names)) + 0.5)
        down = _TOP - height * (np.arange(len(positions)) + 0.5)
        for position, y, shown, told in zip(positions, down, strengths, tips, strict=True):
            colour = colours.NOISE if position < 0 else scene.colours[position]
            self.cells.add(
                x=across, y=y, width=width, height=height, fill_alpha=shown, colour=colour, tip=told
            )
            mark = "▶ " if position == scene.picked else ""
            self.row_names.add(
                x=_LEFT - 0.01, y=y, text="Noise" if position < 0 else f"{mark}Cluster {position}"
            )
            if position >= 0:
                self.target(0, 1, y - height / 2, y + height / 2, position)
        foot = down[-1] - height / 2 - 0.4 * LINE
        angle, length = (np.pi / 7, 28) if width > 0.06 else (np.pi / 3, 13)
        texts = [shorten(name, length) for name in names]
        self.column_names.add(x=across, y=foot, text=texts, angle=angle)
        return across, down

    def caption(self, text: str) -> None:
        self.captions.add(x=0.55, y=1 - 0.6 * LINE, text=text)


class RelevanceMap(_ClusterTable):
    """Which columns matter to which cluster: its weights, if it has any, or else its tightness."""

    title = "Relevance"

    def draw(self, scene: Scene) -> None:
        page = list(scene.page(_MAX_CLUSTERS))
        relevance = [_relevance(scene, position) for position in page]
        dims = _columns_in_turn(relevance, scene.clustering.n_columns)
        names = [scene.columns.names[dim] for dim in dims]
        shown = [frame.reindex(dims) for frame in relevance]
        tips = [
            [
                f"{name}: {frame.columns[1]} {value:.3g}" if value == value else f"{name}: not used"
                for name, value in zip(names, frame.iloc[:, 1].tolist(), strict=True)
            ]
            for frame in shown
        ]
        strengths = np.nan_to_num([0.15 + 0.85 * frame["strength"].to_numpy() for frame in shown])
        self.table(scene, page, names, strengths, tips)
        some = f"{len(dims)} of {scene.clustering.n_columns:,} columns. " * (
            len(dims) < scene.clustering.n_columns
        )
        self.caption(f"{some}Stronger colour: the column matters more to the cluster.")


def _relevance(scene: Scene, position: int) -> pd.DataFrame:
    """For the cluster's columns, best first: a strength from 0 to 1, and what it rests on."""
    cluster = scene.clustering[position]
    if cluster.weights is not None:
        name, values = "weight", cluster.weights
    elif cluster.basis is not None:
        name, values = "share across the flat", np.clip(1 - (cluster.basis**2).sum(axis=1), 0, 1)
    else:
        contrast = scene.contrast(position)
        strength = np.clip(contrast["score"] / 0.9, 0, 1)
        return pd.DataFrame(
            {"strength": strength, "deviation against all rows'": contrast["spread"]}
        )
    dims = np.argsort(-values, kind="stable")
    return pd.DataFrame({"strength": values[dims] / (values.max() or 1), name: values[dims]}, dims)


def _columns_in_turn(relevance: list[pd.DataFrame], n_columns: int) -> list[int]:
    """All columns if they fit. Otherwise each cluster's best, taken in turn, grouped by cluster."""
    if n_columns <= _MAX_COLUMNS:
        return list(range(n_columns))
    choosers: dict[int, int] = {}
    rankings = [frame.index[:_MAX_COLUMNS].tolist() for frame in relevance]
    for rank in range(_MAX_COLUMNS):
        for chooser, ranking in enumerate(rankings):
            if rank < len(ranking) and len(choosers) < _MAX_COLUMNS:
                choosers.setdefault(ranking[rank], chooser)
    return sorted(choosers, key=choosers.__getitem__) or [0]


class Confusion(_ClusterTable):
    """How the rows of each cluster divide among the known classes."""

    title = "Classes"

    def __init__(self) -> None:
        super().__init__()
        chip: dict[str, Any] = {
            "background_fill_color": "#FFFFFFD0",
            "padding": (4, 1),
            "border_radius": 3,
        }
        self.counts = self.text_layer(text_color="black", **chip)

    @classmethod
    def applies(cls, scene: Scene) -> bool:
        return scene.classes is not None

    def draw(self, scene: Scene) -> None:
        classes = scene.classes
        assert classes is not None
        codes, names = scene.columns.remember(
            ("classes", classes.name), lambda: _class_codes(classes)
        )
        found = scene.clustering
        members = {position: found[position].rows for position in scene.page(_MAX_CLUSTERS)}
        if len(found.noise):
            members[-1] = found.noise
        counts = np.array(
            [np.bincount(codes[rows], minlength=len(names)) for rows in members.values()]
        )
        tips = [
            [f"{name}: {n:,} rows" for name, n in zip(names, row, strict=True)] for row in counts
        ]
        strengths = 0.75 * counts / counts.sum(axis=1, keepdims=True)
        across, down = self.table(scene, list(members), names, strengths, tips)
        rows, slots = np.nonzero(counts)
        self.counts.add(x=across[slots], y=down[rows], text=[f"{n:,}" for n in counts[rows, slots]])
        self.caption("Rows of each cluster, by known class.")


def _class_codes(classes: pd.Series, limit: int = 20) -> tuple[Array, list[str]]:
    """The commonest classes keep their names; the rest, and the unlabelled rows, are pooled."""
    common = classes.value_counts().index[:limit].sort_values(key=lambda index: index.map(str))
    codes = common.get_indexer(classes)
    names = [*map(str, common), *["(other)"] * bool((codes < 0).any())]
    return np.where(codes < 0, len(common), codes), names
