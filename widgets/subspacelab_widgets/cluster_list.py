"""The sortable list of clusters."""

from collections.abc import Callable
from typing import Any

import anywidget
import numpy as np
import traitlets

from subspacelab import Cluster, Clustering
from subspacelab.core.jit import Array
from subspacelab.core.rules import Box, Boxes

from .bridge import static_text
from .views.base import shorten
from .views.colours import PALETTE
from .views.scene import Scene

MAX_LISTED = 500
_MAX_NAMED = 12
_RANKED = 16  # clusters whose columns are listed most telling first, which costs a pass over each


class ClusterList(anywidget.AnyWidget):
    _esm = static_text("cluster_list.js")
    content: Any = traitlets.Dict({"headings": [], "rows": [], "colours": []}).tag(sync=True)
    picked = traitlets.Int(None, allow_none=True).tag(sync=True)

    def __init__(self, on_pick: Callable[[int | None], None]) -> None:
        super().__init__()
        self.on_msg(lambda _widget, message, _buffers: on_pick(message["pick"]))

    def show(self, scene: Scene, described: Clustering) -> None:
        """`described` is the scene's result in the original units."""
        clusters = described[:MAX_LISTED]
        scores = list(dict.fromkeys(name for cluster in clusters for name in cluster.scores))
        rows = []
        for position, cluster in enumerate(clusters):
            figures = [_rounded(cluster.scores.get(name, np.nan)) for name in scores]
            rows.append(
                [
                    position,
                    cluster.size,
                    None,
                    *figures,
                    *_columns_and_rule(scene, position, cluster),
                ]
            )
        self.content = {
            "headings": ["cluster", "rows", "bits saved", *scores, "columns", "rule"],
            "rows": rows,
            "colours": [PALETTE[colour] for colour in scene.colours[:MAX_LISTED]],
        }

    def show_bits(self, bits: Array) -> None:
        pairs = zip(self.content["rows"], bits, strict=False)
        self.content = self.content | {
            "rows": [[*row[:2], round(share), *row[3:]] for row, share in pairs]
        }


def _rounded(value: float) -> Any:
    return float(f"{value:.6g}") if np.isfinite(value) else None


def _columns_and_rule(scene: Scene, position: int, cluster: Cluster) -> tuple[str, str]:
    """Of a cluster in very many columns, only the most telling are spelled out."""
    if cluster.basis is not None:
        return f"{cluster.basis.shape[1]}-dimensional flat", shorten(cluster.rule, 600)
    assert cluster.dims is not None
    dims, n_dims, more = cluster.dims.tolist(), len(cluster.dims), ""
    if len(dims) > _MAX_NAMED:
        more = " …"
        dims = scene.telling_dims(position, _MAX_NAMED) if position < _RANKED else dims[:_MAX_NAMED]
        if isinstance(cluster.definition, Boxes) and len(cluster.definition.boxes) == 1:
            box = cluster.definition.boxes[0]
            slots = np.concatenate([np.flatnonzero(box.dims == dim) for dim in dims])
            cluster = cluster.replace(definition=Boxes((Box(*(part[slots] for part in box[:4])),)))
    names = ", ".join(cluster.column_names[dim] for dim in dims)
    return f"{n_dims}: {names}{more}", shorten(cluster.rule, 600) + more
