"""Preparing a table, and choosing its columns."""

from .entropy import EntropyRanking
from .preparation import KeepNames, OneHot, preparation
from .similarity import FeatureSimilarity
from .wrapper import ForwardSelection

__all__ = [
    "EntropyRanking",
    "FeatureSimilarity",
    "ForwardSelection",
    "KeepNames",
    "OneHot",
    "preparation",
]
