"""Real data sets, and generators that return their ground truth."""

from .biclusters import make_biclusters
from .bundled import BUNDLED, load
from .flats import make_flat_hierarchy, make_flats
from .online import fetch_20newsgroups, fetch_control_charts
from .planted import make_subspace_clusters
from .published import (
    make_control_charts,
    make_parsons_example,
    make_parsons_scalability,
    make_pov2,
    make_subspaces_10d,
)

__all__ = [
    "BUNDLED",
    "fetch_20newsgroups",
    "fetch_control_charts",
    "load",
    "make_biclusters",
    "make_control_charts",
    "make_flat_hierarchy",
    "make_flats",
    "make_parsons_example",
    "make_parsons_scalability",
    "make_pov2",
    "make_subspace_clusters",
    "make_subspaces_10d",
]
