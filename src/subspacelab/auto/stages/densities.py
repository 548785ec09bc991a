"""Probabilities of levels, for placing rows. They are smoothed over values, not over ranks."""

import numpy as np
from scipy.special import stdtr

from ...core.jit import Array
from ...engines.profiles import Fit
from .sample import Sample

_BANDWIDTH = 0.5  # in spreads
_MIN_CELLS = 16
_TAILS = (3, 12)  # degrees of freedom
_MAX_BELLS = 64  # in more columns than this, the borders are sharp without them
_BELL_CREDIT = 4  # bits


def smoothed(counts: Array, shares: Array) -> Array:
    """Probabilities from counts, drawn towards `shares` by one cell for each level."""
    weights = counts + shares * shares.shape[1]
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)


def background_probabilities(sample: Sample, pool: Array, dims: Array) -> Array:
    """For the cells that no cluster takes, whose counts are `pool`.

    Levels are narrow where a cluster is, so few such cells fall in each. In `dims` the counts are
    therefore drawn towards a kernel estimate.
    """
    levels, prior = sample.levels, sample.shares.copy()
    dims = dims[levels.is_continuous[dims] & (pool[dims].sum(axis=1) >= _MIN_CELLS)]
    widths = levels.widths[dims]
    bandwidths = np.maximum(
        _BANDWIDTH * sample.spreads(pool[dims], dims), np.median(widths, axis=1)
    )
    places = levels.centres[dims] / bandwidths[:, None]
    kernels = 1 / (1 + (places[:, :, None] - places[:, None]) ** 2) ** 2
    weights = (kernels @ pool[dims, :, None])[..., 0] * np.minimum(widths, 2 * bandwidths[:, None])
    prior[dims] = 0.1 * prior[dims] + 0.9 * weights / weights.sum(axis=1, keepdims=True)
    return smoothed(pool, prior)


def own_probabilities(sample: Sample, counts: Array, dims: Array, fit: Fit) -> Array:
    """For a cluster's cells: its profiles, or a bell where that fits about as well, since a hump
    over ranks ends too abruptly.
    """
    best = sample.profiles.probabilities(counts, dims, fit)
    if len(dims) > _MAX_BELLS:
        return best
    humps = sample.profiles.probabilities(counts, dims, fit._replace(trust=0 * fit.trust))
    most = _log_likelihood(counts, humps) - _BELL_CREDIT
    rough = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    for tail in _TAILS:
        bells = _bells(sample, rough, dims, tail)
        bits = _log_likelihood(counts, bells)
        is_better = (bits > most) & sample.levels.is_continuous[dims]
        best[is_better] = (bells + fit.trust[:, None] * (rough - bells))[is_better]
        most = np.maximum(most, bits)
    return best


def _bells(sample: Sample, shares: Array, dims: Array, tail: int) -> Array:
    """Student's t, fitted to each histogram by reweighting."""
    values, weights = sample.levels.centres[dims], shares
    least = (shares * np.minimum(sample.levels.widths[dims], 1e-2) ** 2).sum(
        axis=1, keepdims=True
    ) / 12
    for _ in range(6):
        centres = (weights * values).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        squares = (values - centres) ** 2
        variances = np.maximum((weights * squares).sum(axis=1, keepdims=True), least)
        weights = shares * (tail + 1) / (tail + squares / variances)
    bells = np.diff(stdtr(tail, (sample.edges[dims] - centres) / np.sqrt(variances)))
    return 0.999 * bells / bells.sum(axis=1, keepdims=True) + 0.001 * sample.shares[dims]


def _log_likelihood(counts: Array, probabilities: Array) -> Array:
    return (counts * np.log2(np.maximum(probabilities, 1e-30))).sum(axis=1)
