"""Measures of a clustering."""

from ..engines.residue import mean_squared_residue
from .partitions import bcubed
from .subspace import consensus, e4sc

__all__ = ["bcubed", "consensus", "e4sc", "mean_squared_residue"]
