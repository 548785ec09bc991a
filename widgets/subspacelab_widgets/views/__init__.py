"""Pictures of a `Clustering`. Each function returns a Bokeh figure.

`X` is the table that was clustered, and `cluster` the position of the one to feature. In a
notebook, `show(figure)` displays one without any set-up.
"""

from dataclasses import replace
from typing import Any

from subspacelab import Clustering

from ..bridge import BokehPane as show
from .base import View
from .curves import KDistance, Reachability
from .graphs import Hierarchy, Lattice
from .matrix import Heatmap
from .plane_view import Projection
from .profiles import Histograms, ParallelCoordinates
from .scatters import Gallery, ScatterMatrix
from .scene import Scene
from .tables import Confusion, RelevanceMap

__all__ = [
    *("confusion", "gallery", "heatmap", "hierarchy", "histograms", "k_distance", "lattice"),
    *("parallel_coordinates", "projection", "reachability", "relevance_map", "scatter_matrix"),
    "show",
]

VIEWS: dict[str, type[View]] = {
    view.title: view
    for view in (
        *(Gallery, Projection, ScatterMatrix, ParallelCoordinates, Histograms, RelevanceMap),
        *(Heatmap, Lattice, Hierarchy, Reachability, KDistance, Confusion),
    )
}


def drawn(view: View, scene: Scene) -> Any:
    view.show(scene)
    return view.figure


def gallery(found: Clustering, X: Any, cluster: int | None = None) -> Any:
    """Each cluster in its own subspace, eight to a page."""
    return drawn(Gallery(), Scene.of(found, X, cluster))


def projection(found: Clustering, X: Any, cluster: int | None = None, plane: Any = None) -> Any:
    """All rows in a cluster's own plane; or `plane` is "pca", or two column names or positions."""
    view, scene = Projection(), Scene.of(found, X, cluster)
    if isinstance(plane, str) and plane == "pca":
        view.choice = "pca"
    elif plane is not None:
        first, second = map(scene.columns.position, plane)
        view.choice = first, second
    return drawn(view, scene)


def scatter_matrix(found: Clustering, X: Any, cluster: int | None = None) -> Any:
    """A cluster in each pair of its most telling columns."""
    return drawn(ScatterMatrix(), Scene.of(found, X, cluster))


def parallel_coordinates(found: Clustering, X: Any, cluster: int | None = None) -> Any:
    """A cluster's rows, and others, as lines across its columns."""
    return drawn(ParallelCoordinates(), Scene.of(found, X, cluster))


def histograms(found: Clustering, X: Any, cluster: int | None = None) -> Any:
    """A cluster against the rest, column by column."""
    return drawn(Histograms(), Scene.of(found, X, cluster))


def relevance_map(found: Clustering, X: Any, cluster: int | None = None) -> Any:
    """Which columns matter to which cluster."""
    return drawn(RelevanceMap(), Scene.of(found, X, cluster))


def heatmap(found: Clustering, X: Any, cluster: int | None = None) -> Any:
    """The table reordered by its biclusters, with one's row profiles."""
    return drawn(Heatmap(), Scene.of(found, X, cluster))


def lattice(found: Clustering, X: Any, cluster: int | None = None) -> Any:
    """The subspaces that a level-wise search kept."""
    return drawn(Lattice(), Scene.of(found, X, cluster))


def hierarchy(found: Clustering, X: Any, cluster: int | None = None) -> Any:
    """Which clusters lie within which."""
    return drawn(Hierarchy(), Scene.of(found, X, cluster))


def reachability(found: Clustering, X: Any, cluster: int | None = None) -> Any:
    """The reachability plot of a cluster ordering."""
    return drawn(Reachability(), Scene.of(found, X, cluster))


def k_distance(found: Clustering, X: Any, min_samples: int = 5) -> Any:
    """The radius at which each row becomes a core row, against the result's eps."""
    return drawn(KDistance(), replace(Scene.of(found, X), settings={"min_samples": min_samples}))


def confusion(found: Clustering, X: Any, labels: Any = None) -> Any:
    """Clusters against known classes: `labels`, or those of a `Dataset`."""
    return drawn(Confusion(), Scene.of(found, X, labels=labels))
