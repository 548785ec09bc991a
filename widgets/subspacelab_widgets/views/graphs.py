"""Layered graphs: the lattice of subspaces that a search went through, and cluster hierarchies."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from subspacelab import SubspaceTrace
from subspacelab.core.jit import Array

from . import colours
from .base import View, shorten
from .panels import LINE
from .scene import Scene

_MAX_LAYERS, _MAX_NODES = 7, 14


class _Node(NamedTuple):
    key: Hashable
    text: str
    tip: str
    position: int | None  # of the cluster that it stands for


class _Graph(View):
    def __init__(self) -> None:
        super().__init__()
        self.edges = self.layer("segment", "x0 y0 x1 y1", line_color="#88888850")
        paint = {"fill_color": self.by_colour, "line_color": None}
        self.nodes = self.layer("scatter", "x y size", "colour tip", **paint)
        self.names = self.text_layer()
        self.hover(self.nodes)

    def graph(
        self,
        scene: Scene,
        layers: Mapping[str, Sequence[_Node]],
        links: Iterable[tuple[Hashable, Hashable]],
    ) -> None:
        """Layers run from left to right under their headings."""
        places = {}
        for slot, (heading, nodes) in enumerate(layers.items()):
            x, step = (slot + 0.5) / len(layers), 0.94 / max(1, len(nodes))
            self.names.add(x=x, y=1 - 0.6 * LINE, text=heading)
            for rank, node in enumerate(nodes):
                y = 0.95 - step * (rank + 0.4)
                places[node.key] = x, y
                colour = colours.NOISE if node.position is None else scene.colours[node.position]
                is_picked = node.position is not None and node.position == scene.picked
                self.nodes.add(x=x, y=y, size=18 if is_picked else 11, colour=colour, tip=node.tip)
                self.names.add(x=x, y=y - 0.85 * LINE, text=shorten(node.text, 110 // len(layers)))
                if node.position is not None:
                    self.target(x - 0.03, x + 0.03, y - LINE, y + LINE, node.position)
        for start, end in links:
            if start in places and end in places:
                (x0, y0), (x1, y1) = places[start], places[end]
                self.edges.add(x0=x0, y0=y0, x1=x1, y1=y1)


class Lattice(_Graph):
    """The subspaces kept at each level. Coloured ones hold a reported cluster."""

    title = "Lattice"

    @classmethod
    def applies(cls, scene: Scene) -> bool:
        trace = scene.clustering.detail(SubspaceTrace)
        return bool(trace and trace.levels)

    def draw(self, scene: Scene) -> None:
        found = scene.clustering
        trace = found.detail(SubspaceTrace)
        assert trace is not None
        owners: dict[tuple[int, ...], int] = {}
        for position in [scene.focus, *range(min(len(found), 200))]:
            owners.setdefault(tuple(np.asarray(found[position].dims).tolist()), position)
        layers = {}
        for size, level in list(enumerate(trace.levels, start=1))[-_MAX_LAYERS:]:
            nodes = []
            for row in _worth_showing(level.kept, level.values, list(owners)[:8], found.n_columns):
                subspace = tuple(level.kept[row].tolist())
                text = ", ".join(scene.columns.names[dim] for dim in subspace)
                tip = f"{text}: {trace.value_name} {level.values[row]:.6g}"
                nodes.append(_Node(subspace, text, tip, owners.get(subspace)))
            layers[f"{size}-D: {len(level.kept):,} kept"] = sorted(nodes)
        subspaces = [node.key for nodes in layers.values() for node in nodes]
        links = [
            (face, key)
            for key in subspaces
            if isinstance(key, tuple)
            for face in combinations(key, len(key) - 1)
        ]
        self.graph(scene, layers, links)


def _worth_showing(
    kept: Array, values: Array, wanted: list[tuple[int, ...]], n_columns: int
) -> Array:
    """Rows of `kept`: the wanted subspaces, then their projections, then the highest valued."""
    ranks = np.full(len(kept), 2 * len(wanted))
    for rank, subspace in enumerate(wanted):
        is_in = np.zeros(n_columns, bool)
        is_in[list(subspace)] = True
        within = is_in[kept].all(axis=1)
        ranks[within] = np.minimum(
            ranks[within], rank + len(wanted) * (len(subspace) != kept.shape[1])
        )
    return np.lexsort([-values, ranks])[:_MAX_NODES]


class Hierarchy(_Graph):
    """Clusters by how many directions they are tight in, linked to those that hold them."""

    title = "Hierarchy"

    @classmethod
    def applies(cls, scene: Scene) -> bool:
        return any(cluster.parents for cluster in scene.clustering)

    def draw(self, scene: Scene) -> None:
        found = scene.clustering
        ranked = sorted(range(len(found)), key=lambda p: (p != scene.picked, -found[p].size))
        by_level: dict[int, list[_Node]] = {}
        for position in ranked:
            cluster = found[position]
            nodes = by_level.get(cluster.n_dims, [])
            if len(nodes) < _MAX_NODES and (nodes or len(by_level) < _MAX_LAYERS):
                where = ", ".join((cluster.dim_names or ())[:6])
                text = f"{position}: {cluster.size:,} rows{f' in {where}' * bool(where)}"
                by_level[cluster.n_dims] = [
                    *nodes,
                    _Node(position, text, f"Cluster {text}", position),
                ]
        layers = {f"Tight in {level}": sorted(by_level[level]) for level in sorted(by_level)}
        links = [
            (parent, child) for child, cluster in enumerate(found) for parent in cluster.parents
        ]
        self.graph(scene, layers, links)
