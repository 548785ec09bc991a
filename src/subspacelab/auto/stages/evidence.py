"""Tests that tell clusters from slices of one cloud, which shorten a description too."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from ...core.jit import Array
from ...engines.coding import BITS_PER_NAT, parameter_bits
from ...engines.slab import filled
from .mixture import Mixture
from .sample import Sample

TIGHT_BREADTH = 0.25  # a cluster's spread in a column, over that of all rows
_TESTED_DIMS = 8
_COPY = 0.95  # the correlation at which a column repeats another
_MANY_DIMS, _MAX_CORRELATION = 50, 1.2


class Valley(NamedTuple):
    """A dip in density: its `floor` as a share of the lower peak, and its `depth` in standard
    deviations.
    """

    floor: float
    depth: float

    @classmethod
    def between(cls, first: Array, second: Array) -> "Valley":
        """The dip along the direction that best tells two sets of complete rows apart."""
        n_rows, n_axes = len(first) + len(second), first.shape[1]
        within = rounder((scatter(first) + scatter(second)) / n_rows, 0.02 + 2 * n_axes / n_rows)
        direction = np.linalg.solve(within, second.mean(axis=0) - first.mean(axis=0))
        sides = first @ direction, second @ direction
        bandwidth = 0.5 * np.sqrt(sum(len(side) * side.var() for side in sides) / n_rows) + 1e-12
        stops = np.linspace(np.median(sides[0]), np.median(sides[1]), 17)
        offsets = (np.concatenate(sides) - stops[:, None]) / bandwidth
        density = np.exp(-0.5 * np.minimum(offsets**2, 200)).sum(axis=1)
        deepest, peak = deepest_dip(density)
        # The root of a Gaussian kernel's sum has a variance of 1 / (4 sqrt 2).
        return cls(density[deepest] / peak, (np.sqrt(peak) - np.sqrt(density[deepest])) * 8**0.25)

    @classmethod
    def in_columns(cls, sample: Sample, first: Array, second: Array, dims: Array) -> "Valley":
        """The dip between two sets of the sample's rows."""
        sides = [filled(sample.points[rows[:2000, None], dims]) for rows in (first, second)]
        units = np.sqrt(sides[0].var(axis=0) + sides[1].var(axis=0)) + 1e-12
        return cls.between(sides[0] / units, sides[1] / units)


def deepest_dip(density: Array) -> tuple[int, float]:
    """Where a curve lies furthest below peaks on both sides, and the lower of those peaks."""
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    deepest = int((np.sqrt(peaks) - np.sqrt(density)).round(9).argmax())
    return deepest, peaks[deepest]


def stands_out(sample: Sample, members: Array, group: Array, dims: Array, bits: Array) -> bool:
    """Whether the members of a group, whose profiles save `bits` in `dims`, are denser than the
    correlation of those columns explains.

    A normal density of their own must code their normal scores better than the group's does. A
    majority is most of the group's own density, so there the other rows count as well.
    """
    size, strongest = len(members), np.argsort(-bits, kind="stable")[: 2 * _TESTED_DIMS]
    correlations = _correlations(_moments(sample, group, dims[strongest])[1])
    is_copy = np.triu(np.abs(correlations) > _COPY, 1).any(axis=0)
    tested = strongest[~is_copy][: max(2, min(_TESTED_DIMS, size // 5))]
    if len(tested) < 2:
        return False
    parts = [members, np.setdiff1d(group, members)][: 1 + (2 * size > len(group))]
    centre, whole = _moments(sample, group, dims[tested])
    saved = -len(tested) * (len(tested) + 3) / 2 * parameter_bits(min(map(len, parts)))
    for rows in parts:
        own_centre, own = _moments(sample, rows, dims[tested])
        if rows is not members:
            own = rounder(own, len(tested) / len(rows))
        around = own + np.outer(own_centre - centre, own_centre - centre)
        excess = np.trace(np.linalg.solve(whole, around)) - len(tested)
        per_row = _log_volume(whole) - _log_volume(own) + BITS_PER_NAT * excess / 2
        saved += len(rows) * (per_row + np.log2(len(rows) / len(group)))
    return bool(saved > 0)


def is_diffuse(sample: Sample, mixture: Mixture) -> bool:
    """Whether the clusters are broad, in columns that are many or correlated within them."""
    figures, sizes = [], []
    for rows, dims in mixture.parts():
        ranks = rankdata(sample.codes[rows[:500, None], dims[:: -(-len(dims) // 64)]], axis=0)
        strongest = np.linalg.eigvalsh(_correlations(rounder(scatter(ranks), 0)))[-1]
        by_chance = (1 + np.sqrt(ranks.shape[1] / len(ranks))) ** 2  # Marchenko-Pastur
        figures.append([_breadth(sample, rows, dims), len(dims), strongest / by_chance])
        sizes.append(len(rows))
    if not figures:
        return False
    breadth, n_dims, correlation = np.average(figures, axis=0, weights=sizes)
    return breadth > TIGHT_BREADTH and (n_dims > _MANY_DIMS or correlation > _MAX_CORRELATION)


def has_tight_cluster(sample: Sample, mixture: Mixture, breadth: float = 1 / 3) -> bool:
    return any(_breadth(sample, *part) < breadth for part in mixture.parts())


def _breadth(sample: Sample, rows: Array, dims: Array) -> float:
    """A cluster's typical breadth. Sharing one common value, such as zero, is not being tight."""
    counts = sample.count(rows, dims)
    is_tied = (counts * (sample.scale.n_values[dims] == 1)).max(axis=1) > counts.sum(axis=1) / 2
    return float(np.median(np.maximum(sample.breadths(rows, dims), 0.5 * is_tied)))


def scatter(points: Array) -> Array:
    offsets = points - points.mean(axis=0)
    return offsets.T @ offsets


def rounder(covariance: Array, share: float) -> Array:
    """The covariance, moved a share of the way towards a sphere, and never singular."""
    share, sphere = min(share, 1), np.eye(len(covariance))
    return (1 - share) * covariance + (share * np.diag(covariance).mean() + 1e-9) * sphere


def _moments(sample: Sample, rows: Array, dims: Array) -> tuple[Array, Array]:
    """The mean and covariance of the rows' normal scores, each spread over its level."""
    shares = sample.shares[dims]
    cuts = ndtri(np.clip(np.pad(shares.cumsum(axis=1), ((0, 0), (1, 0))), 1e-12, 1 - 1e-12))
    density, shares = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi), np.maximum(shares, 1e-9)
    means = -np.diff(density) / shares
    variances = np.clip(1 - np.diff(cuts * density) / shares - means**2, 1e-6, 1)
    gap = np.full((len(dims), 1), np.nan)
    cells = np.arange(len(dims)), sample.codes[rows[:, None], dims]
    scores, blur = (
        filled(np.hstack([means, gap])[cells]),
        filled(np.hstack([variances, gap])[cells]),
    )
    return scores.mean(axis=0), scatter(scores) / len(rows) + np.diag(blur.mean(axis=0) + 1e-9)


def _correlations(covariance: Array) -> Array:
    deviations = np.sqrt(np.diag(covariance))
    return covariance / np.outer(deviations, deviations)


def _log_volume(covariance: Array) -> float:
    return BITS_PER_NAT * np.linalg.slogdet(covariance)[1] / 2
