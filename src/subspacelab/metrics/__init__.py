"""Measures of a clustering."""

from ..engines.residue import mean_squared_residue
from ._report import report
from .description import Gain, description_gain
from .overlapping import EstimateWarning, elki_bcubed, extended_bcubed
from .partitions import bcubed, editing_scores, entropy_scores, pair_counting, set_matching
from .subspace import (
    clustering_error,
    consensus,
    e4sc,
    recovery,
    relevance,
    rnia,
    subspace_f1,
    subspace_table,
)

__all__ = [
    "EstimateWarning",
    "Gain",
    "bcubed",
    "clustering_error",
    "consensus",
    "description_gain",
    "e4sc",
    "editing_scores",
    "elki_bcubed",
    "entropy_scores",
    "extended_bcubed",
    "mean_squared_residue",
    "pair_counting",
    "recovery",
    "relevance",
    "report",
    "rnia",
    "set_matching",
    "subspace_f1",
    "subspace_table",
]
