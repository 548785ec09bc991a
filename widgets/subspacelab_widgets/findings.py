"""Sentences about a result: its scores, and what a selection has in common."""

import numpy as np

import subspacelab as sl

from .views.scene import Scene

_MAX_NAMED = 5
_MIN_ROWS = 3


def scores(scene: Scene, gain: float) -> str:
    classes, saved = scene.classes, f"These clusters save {gain:,.0f} bits."
    if classes is None:
        return saved
    truth = scene.columns.remember("truth", lambda: sl.Clustering.from_labels(classes))
    found = scene.clustering.labels
    ari = sl.metrics.pair_counting(truth.labels, found).adjusted_rand
    bcubed = sl.metrics.bcubed(truth.labels, found)
    return (
        f"{saved} Against the labels, with noise as one cluster: ARI {ari:.2f}; "
        f"BCubed F {bcubed.f:.2f} (precision {bcubed.precision:.2f}, recall {bcubed.recall:.2f})."
    )


def about_selection(scene: Scene) -> str:
    rows = scene.selection
    if len(rows) < _MIN_ROWS:
        return f"Selected: {', '.join(scene.columns.row_names(rows))}." if len(rows) else ""
    table = scene.columns.table
    contrast = scene.columns.contrast(rows, np.flatnonzero(table.high > table.low))
    # A few rows are tight in some column by chance alone, the more so among many columns.
    by_chance = np.exp(-np.sqrt(np.log(1 + table.n_columns) / (len(rows) - 1)))
    tight = contrast[(contrast["spread"] < min(0.6, by_chance)) & (contrast["score"] > 0)]
    if tight.empty:
        return f"The {len(rows):,} selected rows are not tight in any column."
    named = [
        f"{scene.columns.names[dim]} ({_level(shift)}, {spread:.0%} of the usual spread)"
        for dim, spread, shift, _ in tight.head(_MAX_NAMED).itertuples()
    ]
    more = f", and {len(tight) - _MAX_NAMED} more" * (len(tight) > _MAX_NAMED)
    return f"The {len(rows):,} selected rows are tight in {', '.join(named)}{more}."


def _level(shift: float) -> str:
    return "high" if shift > 0.5 else "low" if shift < -0.5 else "middling"
