"""Measures of a clustering."""

from ..engines.residue import mean_squared_residue
from .bcubed import bcubed

__all__ = ["bcubed", "mean_squared_residue"]
