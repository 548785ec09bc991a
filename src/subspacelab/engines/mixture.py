"""EM for Gaussians that each have their own columns, with an optional even background."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..core.jit import Array
from ..core.progress import checkpoint, report

_MAX_ROUNDS = 20
_TOLERANCE = 1e-4  # on the mean log likelihood
_RIDGE = 1e-8  # of a column's squared range
_NEGLIGIBLE = 1e-9


class Gaussian(NamedTuple):
    """Over `dims`, in units of each column's range."""

    dims: Array
    mean: Array
    whitening: Array  # a vector where too few rows leave the covariance diagonal
    log_peak: float  # of the density times the component's weight

    def distances(self, columns: Array) -> Array:
        """Squared Mahalanobis distances; infinite for a row with a NaN in its columns."""
        offsets = columns[self.dims]
        offsets -= self.mean[:, None]
        if self.whitening.ndim == 1:
            offsets *= self.whitening[:, None]
        else:
            offsets = self.whitening @ offsets
        distances = np.einsum("ij,ij->j", offsets, offsets)
        return np.where(np.isnan(distances), np.inf, distances)


class Mixture(NamedTuple):
    gaussians: Sequence[Gaussian]
    log_noise: float

    def weigh(self, columns: Array) -> tuple[Array, Array, float]:
        """By component and row, the probability and the distance; and the mean log likelihood."""
        distances = np.empty((len(self.gaussians), columns.shape[1]))
        for position, gaussian in enumerate(self.gaussians):
            checkpoint()
            distances[position] = gaussian.distances(columns)
        logs = np.array([[gaussian.log_peak] for gaussian in self.gaussians]) - distances / 2
        peaks = logs.max(axis=0, initial=self.log_noise)
        densities = np.exp(np.maximum(logs - peaks, -100))  # the floor spares slow underflows
        totals = densities.sum(axis=0) + np.exp(self.log_noise - peaks)
        return densities / totals, distances, float((peaks + np.log(totals)).mean())


def unit_columns(values: Array, low: Array, high: Array, dims: Array) -> Array:
    """Some columns as rows, shifted and scaled so that `low` is 0 and `high` is 1."""
    columns = np.ascontiguousarray(values.T[dims], dtype=np.float64)
    columns -= low[dims, None]
    columns /= np.where(high > low, high - low, 1)[dims, None]
    return columns


def estimate(columns: Array, dims: Sequence[Array], weights: Array, with_noise: bool) -> Mixture:
    """The mixture that best fits the rows' `weights`, which are by component and row."""
    gaussians = [_gaussian(columns, *pair) for pair in zip(dims, weights, strict=True)]
    noise = max(1 - weights.sum() / columns.shape[1], 1 / columns.shape[1])
    return Mixture(gaussians, np.log(noise) if with_noise else -np.inf)


def refine(columns: Array, dims: Sequence[Array], weights: Array, with_noise: bool) -> Mixture:
    """EM from the given weights.

    With noise, a component learns only from the rows that it starts with. Real noise is not even,
    and a Gaussian would otherwise spread over all of it.
    """
    may_teach = (weights > 0) | (not with_noise)
    last = -np.inf
    for round_ in range(_MAX_ROUNDS):
        report("EM", round_ / _MAX_ROUNDS)
        mixture = estimate(columns, dims, weights * may_teach, with_noise)
        weights, _, likelihood = mixture.weigh(columns)
        if abs(likelihood - last) < _TOLERANCE:
            break
        last = likelihood
    return mixture


def _gaussian(columns: Array, dims: Array, weights: Array) -> Gaussian:
    checkpoint()
    rows = np.flatnonzero(weights > _NEGLIGIBLE)
    size = max(weights[rows].sum(), _NEGLIGIBLE)
    shares = weights[rows] / size
    offsets = columns[np.ix_(dims, rows)]
    mean = offsets @ shares
    offsets -= mean[:, None]
    offsets *= np.sqrt(shares)
    if size < 3 * len(dims):
        whitening = diagonal = ((offsets**2).sum(axis=1) + _RIDGE) ** -0.5
    else:
        root = np.linalg.cholesky(offsets @ offsets.T + _RIDGE * np.eye(len(dims)))
        whitening = linalg.lapack.dtrtri(root, lower=True)[0]
        diagonal = whitening.diagonal()
    log_peak = np.log(size / len(weights)) + np.log(diagonal / np.sqrt(2 * np.pi)).sum()
    return Gaussian(dims, mean, whitening, log_peak)
