"""Choosing a neighbourhood radius from the k-distance curve."""

import numpy as np

from ..core.jit import Array

N_PROBES = 1000  # rows whose k-distance stands for the table's


def knee_radius(k_distances: Array) -> float:
    """The radius at the knee of the sorted curve, where rows in clusters give way to noise."""
    curve = np.sort(k_distances[k_distances > 0])
    if not len(curve):
        return 0.0
    curve = curve[: len(curve) - len(curve) // 100]  # a few far outliers would set the chord
    chord = np.linspace(curve[0], curve[-1], len(curve))
    # Rounded, so that a change of units cannot turn a tie round.
    sag = np.round((chord - curve) / curve[-1], 9)
    # Just past an actual distance, so that rounding decides nothing either.
    return float(curve[len(curve) - 1 - sag[::-1].argmax()]) * (1 + 1e-7)


def radius_span(k_distances: Array, radius: float) -> tuple[float, float]:
    """From where almost no row is a core row to where all are."""
    positive = k_distances[k_distances > 0]
    low, high = np.quantile(positive, [0.01, 1]) if len(positive) else (radius, radius)
    return 0.8 * min(low, radius), 1.25 * max(high, radius)
