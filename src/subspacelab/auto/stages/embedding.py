"""Standardised columns and their principal components."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ...core.jit import Array
from ...engines.flats import principal_axes

_MAX_DEVIATIONS = 4
_MAX_AXES = 40
_EXACT_UP_TO = 200  # rows or columns


class Embedding(NamedTuple):
    """`variances` are along `axes`, as multiples of the most that independent columns give."""

    centre: Array
    factors: Array
    axes: Array
    variances: Array

    @classmethod
    def of(cls, points: Array) -> "Embedding":
        n_observed = np.maximum((~np.isnan(points)).sum(axis=0), 1)
        centre = np.nansum(points, axis=0) / n_observed
        deviations = np.sqrt(np.nansum((points - centre) ** 2, axis=0) / n_observed)
        factors = (deviations > 1e-12) / np.maximum(deviations, 1e-12)
        offsets = cls(centre, factors, centre, centre).standardised(points)
        offsets -= offsets.mean(axis=0)
        n_axes = min(_MAX_AXES, *points.shape)
        if min(points.shape) <= _EXACT_UP_TO:
            variances, axes = principal_axes(offsets, n_axes)
        else:
            _, values, axes = randomized_svd(
                offsets.astype(np.float32), n_axes, n_iter=3, random_state=0
            )
            variances, axes = values**2.0 / len(points), axes.T.astype(np.float64)
        by_chance = (1 + np.sqrt(np.count_nonzero(factors) / len(points))) ** 2  # Marchenko-Pastur
        return cls(centre, factors, axes, variances / by_chance)

    def standardised(self, points: Array) -> Array:
        """A missing cell takes its column's mean, and a far outlier is drawn in."""
        scores = ((points - self.centre) * self.factors).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        scores[np.isnan(scores)] = 0
        return scores

    def first(self, n_axes: int) -> "Embedding":
        return self._replace(axes=self.axes[:, :n_axes], variances=self.variances[:n_axes])

    def __call__(self, points: Array) -> Array:
        return self.standardised(points) @ self.axes
