"""Every measure at once."""

from typing import Any, get_args

import pandas as pd

from . import partitions, subspace
from ._comparison import Comparison
from ._inputs import NoisePolicy
from .overlapping import elki_bcubed, extended_bcubed


def report(truth: Any, found: Any, *, noise: NoisePolicy = "cluster") -> pd.Series:
    """Every measure that applies to two label arrays or `Clustering`s, by name.

    `noise` is the policy of the measures on rows; ELKI's BCubed always takes noise as a cluster,
    and the measures that match clusters never do. Those that need columns are left out unless both
    sides name theirs, in tables of one width. Higher is better, except for `rnia`,
    `clustering_error` and `variation_of_information`.
    """
    comparison = Comparison(truth, found)
    both = comparison.truth, comparison.found
    values = {
        **_named("bcubed", partitions.bcubed(*both, noise=noise)),
        **_named("extended_bcubed", extended_bcubed(*both, noise=noise)),
        **_named("elki_bcubed", elki_bcubed(truth, comparison.found)),
        **_named("pair", partitions.pair_counting(*both, noise=noise)),
        **partitions.entropy_scores(*both, noise=noise)._asdict(),
        **_named("matching", partitions.set_matching(*both, noise=noise)),
        **_named("editing", partitions.editing_scores(*both, noise=noise)),
    }
    for form in get_args(subspace.F1Form):
        values[f"subspace_f1_{form}"] = subspace.subspace_f1_of(comparison, form)
    values["relevance_rows"] = subspace.match_score_of(comparison, "found", "rows")
    values["recovery_rows"] = subspace.match_score_of(comparison, "true", "rows")
    is_oriented = any(cluster.dims is None for side in both for cluster in side)
    if not is_oriented and both[0].n_columns == both[1].n_columns > 0:
        values["relevance"] = subspace.match_score_of(comparison, "found", "both")
        values["recovery"] = subspace.match_score_of(comparison, "true", "both")
        values["consensus"] = subspace.consensus_of(comparison)
        values["e4sc"] = subspace.e4sc_of(comparison)
        values["rnia"] = subspace.rnia_of(comparison)
        values["clustering_error"] = subspace.clustering_error_of(comparison)
    return pd.Series(values, name=f"noise={noise}", dtype=float).rename_axis("measure")


def _named(family: str, scores: Any) -> dict[str, float]:
    """A family's scores, with its name before those that have no name of their own."""
    own_names = {"rand", "adjusted_rand", "fowlkes_mallows", "purity", "inverse_purity"}
    return {
        name if name in own_names else f"{family}_{name}": value
        for name, value in scores._asdict().items()
    }
