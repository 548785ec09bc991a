"""Standardised columns and their principal components."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ...core.jit import Array
from ...engines.flats import principal_axes
from .sample import Sample

_MAX_DEVIATIONS = 4
_MAX_AXES = 40
_EXACT_UP_TO = 200  # rows or columns


class Embedding(NamedTuple):
    """`variances` are along `axes`, as multiples of the most that independent columns give."""

    dims: Array
    centre: Array
    factors: Array
    axes: Array
    variances: Array

    @classmethod
    def of(cls, sample: Sample, dims: Array) -> "Embedding":
        """That of those among `dims` that vary."""
        cells = sample.points.clip(*sample.levels.fences).take(dims, axis=1)
        is_missing, n_observed = np.isnan(cells), np.maximum(sample.counts[dims].sum(axis=1), 1)
        cells[is_missing] = 0
        centre = cells.sum(axis=0) / n_observed
        cells -= centre
        cells[is_missing] = 0
        deviations = np.sqrt(np.einsum("ij,ij->j", cells, cells) / n_observed)
        varies = deviations > 1e-13
        n_axes = min(_MAX_AXES, sample.n_rows, varies.sum())
        plain = cls(dims[varies], centre[varies], 1 / deviations[varies], centre, centre)
        offsets = plain.standardised(sample.points)
        offsets -= offsets.mean(axis=0)
        if not n_axes:
            variances, axes = np.zeros(0), np.zeros((0, 0))
        elif min(offsets.shape) <= _EXACT_UP_TO:
            variances, axes = principal_axes(offsets, n_axes)
        else:
            _, values, rows = randomized_svd(
                offsets.astype(np.float32), n_axes, n_iter=3, random_state=0
            )
            variances, axes = values**2 / len(offsets), rows.T.astype(np.float64)
        by_chance = (1 + np.sqrt(varies.sum() / len(offsets))) ** 2  # Marchenko-Pastur
        return plain._replace(axes=axes, variances=variances / by_chance)

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.variances > 1e-10))

    def standardised(self, points: Array) -> Array:
        """A missing cell takes its column's mean, and a far outlier is drawn in."""
        scores = points.take(self.dims, axis=1)
        scores -= self.centre
        scores *= self.factors
        scores.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS, out=scores)
        scores[np.isnan(scores)] = 0
        return scores

    def first(self, n_axes: int) -> "Embedding":
        return self._replace(axes=self.axes[:, :n_axes], variances=self.variances[:n_axes])

    def __call__(self, points: Array) -> Array:
        return self.standardised(points) @ self.axes
