"""Real data sets, and generators that return their ground truth."""

from .bundled import BUNDLED, load
from .planted import make_subspace_clusters

__all__ = ["BUNDLED", "load", "make_subspace_clusters"]
