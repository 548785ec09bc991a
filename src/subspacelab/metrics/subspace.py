"""Measures that match clusters by their rows and columns. Noise is not a cluster in any of them.

A cluster covers the cells `rows` x `dims`. A label array stands for clusters in all columns. Two
empty clusterings agree perfectly, and one empty clustering gets the worst score.
"""

from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from ..core.clustering import rows_by_label
from ..core.parameters import check_choice
from ._comparison import Comparison, Side
from ._inputs import harmonic_mean
from ._members import shared_rows, sizes_of, union

F1Form = Literal["recall", "precision", "merge"]
MatchOn = Literal["both", "rows", "columns", "cells"]


def e4sc(truth: Any, found: Any) -> float:
    """E4SC (Günnemann et al. 2011): how well each side's clusters are matched, cell for cell.

    Symmetric, from 0 to 1; every cluster weighs the same, and exact duplicates cost nothing.
    """
    return e4sc_of(Comparison(truth, found))


def consensus(truth: Any, found: Any) -> float:
    """The consensus score (Hochreiter et al. 2010): Jaccard on cells, matched one to one.

    Symmetric, from 0 to 1; duplicates and missed clusters both lower it. It equals scikit-learn's
    `consensus_score`, which needs a dense mask of every cluster and a Python call for every pair.
    """
    return consensus_of(Comparison(truth, found))


def rnia(truth: Any, found: Any) -> float:
    """Relative non-intersecting area (Patrikainen & Meilă 2006). An error: 0 is best.

    The share of covered cells, counted as often as they are covered, that only one side covers.
    Splits and merges cost nothing.
    """
    return rnia_of(Comparison(truth, found))


def clustering_error(truth: Any, found: Any) -> float:
    """CE (Patrikainen & Meilă 2006). An error: 0 is best, and it is never below `rnia`.

    The share of covered cells that the best one-to-one matching of clusters leaves unexplained.
    """
    return clustering_error_of(Comparison(truth, found))


def subspace_f1(truth: Any, found: Any, *, form: F1Form = "merge") -> float:
    """F1 on rows alone (Müller et al. 2009), so oriented clusters are fine.

    The "recall" form is the mean of each true cluster's best F1, and the "precision" form that of
    each found cluster's. The "merge" form first gives each found cluster to the true cluster of
    which it covers the greatest share, and so forgives splitting. A tie goes to the larger true
    cluster, and a found cluster of pure noise goes to none.
    """
    check_choice("form", form, get_args(F1Form))
    return subspace_f1_of(Comparison(truth, found), form)


def relevance(truth: Any, found: Any, *, on: MatchOn = "both") -> float:
    """Bicluster relevance (Prelić et al. 2006): the mean of each found cluster's best Jaccard.

    It is taken on "rows", on "columns", on "cells", or as the geometric mean of the first two
    ("both"), whose best matches may be different clusters.
    """
    return match_score_of(Comparison(truth, found), "found", on)


def recovery(truth: Any, found: Any, *, on: MatchOn = "both") -> float:
    """Bicluster recovery: as `relevance`, but the mean over the true clusters."""
    return match_score_of(Comparison(truth, found), "true", on)


def subspace_table(truth: Any, found: Any) -> pd.DataFrame:
    """True against found subspaces, as Parsons, Haque & Liu (2004) print them.

    Each true cluster has a row. Its match is the found cluster that agrees with it on most cells
    (by F1, then by F1 on rows), among those that have at least half of their rows in it.
    """
    comparison = Comparison(truth, found)
    rows, cells = comparison.rows, comparison.cells
    summed = cells.true_sizes[rows.true] + cells.found_sizes[rows.found]
    # Adding 1 keeps a cluster with the right rows, but none of the right columns, in the running.
    scores = 1 + 2 * comparison.cells_of_row_pairs / np.maximum(summed, 1)
    scores[2 * rows.counts < rows.found_sizes[rows.found]] = 0
    matches = {rows.true[pair]: pair for pair in rows.best_pairs("true", scores, rows.dice)}
    lines = []
    for position, cluster in enumerate(comparison.truth):
        wanted = cluster.dim_names or ()
        line = {"true columns": ", ".join(wanted), "found columns": "none found"}
        line |= {"missed": "", "extra": ""}
        counts = {"true rows": cluster.size}
        if (pair := matches.get(position)) is not None:
            match = comparison.found[rows.found[pair]]
            named = match.dim_names or ()
            line["found columns"] = ", ".join(named)
            line["missed"], line["extra"] = _without(wanted, named), _without(named, wanted)
            counts |= {"found rows": match.size, "shared rows": rows.counts[pair]}
            counts["found cluster"] = rows.found[pair]
        lines.append(line | counts)
    texts = ["true columns", "found columns", "missed", "extra"]
    numbers = ["true rows", "found rows", "shared rows", "found cluster"]
    table = pd.DataFrame(lines, columns=texts + numbers).rename_axis("true cluster")
    return table.astype(dict.fromkeys(numbers, "Int64"))


def _without(names: tuple[str, ...], others: tuple[str, ...]) -> str:
    """The names that `others` lacks; nothing if that side, being bare labels, names none."""
    known = set(others)
    return ", ".join(name for name in names if known and name not in known)


def e4sc_of(comparison: Comparison) -> float:
    cells = comparison.cells
    dice = cells.dice
    return harmonic_mean(
        comparison.mean(cells.best(dice, "true")), comparison.mean(cells.best(dice, "found"))
    )


def consensus_of(comparison: Comparison) -> float:
    cells = comparison.cells
    return cells.best_matching(cells.jaccard) / max(cells.shape) if max(cells.shape) else 1.0


def rnia_of(comparison: Comparison) -> float:
    difference, covered = comparison.areas
    return difference / covered if covered else 0.0


def clustering_error_of(comparison: Comparison) -> float:
    cells, covered = comparison.cells, comparison.areas[1]
    return (covered - cells.best_matching(cells.counts)) / covered if covered else 0.0


def subspace_f1_of(comparison: Comparison, form: F1Form) -> float:
    rows = comparison.rows
    if form != "merge":
        return comparison.mean(rows.best(rows.dice, "true" if form == "recall" else "found"))
    pairs = rows.best_pairs("found", rows.counts / rows.true_sizes[rows.true], rows.counts)
    given_to = np.full(len(comparison.found), -1)
    given_to[rows.found[pairs]] = rows.true[pairs]
    groups = {true: group for true, group in enumerate(rows_by_label(given_to)) if len(group)}
    true = [comparison.truth[position] for position in groups]
    merged = [
        union([comparison.found[position] for position in group], comparison.n_rows)
        for group in groups.values()
    ]
    scores = np.zeros(len(comparison.truth))
    if groups:
        shared = shared_rows(true, merged, comparison.n_rows).diagonal()
        scores[list(groups)] = 2 * shared / (sizes_of(true) + sizes_of(merged))
    return comparison.mean(scores)


def match_score_of(comparison: Comparison, side: Side, on: MatchOn) -> float:
    check_choice("on", on, get_args(MatchOn))
    if on == "both":
        on_rows = match_score_of(comparison, side, "rows")
        return float(np.sqrt(on_rows * match_score_of(comparison, side, "columns")))
    shared = getattr(comparison, on)
    best = shared.best(shared.jaccard, side)
    return comparison.mean(best[comparison.subspaces[side].kinds] if on == "columns" else best)
