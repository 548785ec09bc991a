"""The search for loose clusters in correlated columns, as most real tables have.

Independent profiles would cut one elongated cloud into slices. Here the rows are cut into many
pieces in their principal components, and pieces are joined unless a valley of density parts them.
"""

from functools import cache
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from ...core.jit import Array
from ...core.progress import checkpoint
from .embedding import Embedding
from .evidence import Valley, rounder, scatter

_MIN_AXES, _MAX_AXES = 12, 20
_MAX_PIECES = 40
_N_RUNS = 5
_TAIL = 8  # degrees of freedom of the components' t distributions
_PRIOR_ROWS_PER_AXIS = 2
_MAX_FLOOR, _MIN_DEPTH = 0.85, 2.5  # of a valley between two clusters
_N_NEIGHBOURS = 3


class Clouds(NamedTuple):
    """A mixture of t distributions with full covariances."""

    centres: Array
    whiteners: Array
    priors: Array

    @classmethod
    def of(cls, points: Array, labels: Array) -> "Clouds":
        """One for each label in use. Each covariance is drawn towards their mean."""
        groups = [points[labels == label] for label in np.unique(labels)]
        sizes = np.array([len(group) for group in groups])
        scatters = np.array([scatter(group) for group in groups])
        weight = _PRIOR_ROWS_PER_AXIS * points.shape[1]
        pooled = rounder(scatters.sum(axis=0) / len(points), 0.1)
        roots = np.linalg.cholesky((scatters + weight * pooled) / (sizes + weight)[:, None, None])
        priors = np.log(sizes) - np.log(np.einsum("kii->ki", roots)).sum(axis=1)
        return cls(np.array([group.mean(axis=0) for group in groups]), np.linalg.inv(roots), priors)

    def assign(self, points: Array) -> Array:
        scores = np.empty((len(self.centres), len(points)))
        for label, (centre, whitener) in enumerate(zip(self.centres, self.whiteners, strict=True)):
            offsets = (points - centre) @ whitener.T
            scores[label] = np.einsum("ij,ij->i", offsets, offsets)
        power = (_TAIL + points.shape[1]) / 2
        return (self.priors[:, None] - power * np.log1p(scores / _TAIL)).argmax(axis=0)


class LooseModel(NamedTuple):
    embedding: Embedding
    clouds: Clouds

    def assign(self, points: Array) -> Array:
        return self.clouds.assign(self.embedding(points))


def loose_model(points: Array, embedding: Embedding, rng: np.random.Generator) -> LooseModel | None:
    """Two or more clusters with valleys between them, if there are such.

    One run may join too much or too little, so it is the one that agrees best with the others.
    """
    n_axes = np.clip(np.count_nonzero(embedding.variances > 1), _MIN_AXES, _MAX_AXES)
    embedding = embedding.first(int(n_axes))
    points = embedding(points)
    n_pieces = min(_MAX_PIECES, int(0.7 * np.sqrt(len(points))))
    n_pieces = min(n_pieces, len(np.unique(points.round(6), axis=0))) if embedding.rank else 0
    if n_pieces < 2:
        return None
    runs: list[Clouds] = []
    for attempt in range(_N_RUNS):
        if attempt == 2 and not runs:
            return None
        runs += filter(None, [_one_run(points, n_pieces, rng)])
    labels = [clouds.assign(points) for clouds in runs]
    agreement = [sum(_agreement(one, other) for other in labels) for one in labels]
    return LooseModel(embedding, runs[int(np.argmax(agreement))])


def _agreement(first: Array, second: Array) -> float:
    """The Jaccard index of the pairs of rows that two labellings put together."""
    both, one, other = (
        (np.bincount(labels) ** 2).sum() for labels in (first * _MAX_PIECES + second, first, second)
    )
    return both / (one + other - both)


def _one_run(points: Array, n_pieces: int, rng: np.random.Generator) -> Clouds | None:
    pieces = KMeans(n_pieces, n_init=1, max_iter=20, random_state=rng.integers(2**31))
    labels = pieces.fit_predict(points)
    while True:
        for _ in range(3):
            checkpoint()
            clouds = Clouds.of(points, labels)
            labels = clouds.assign(points)
        n_before, labels = len(np.unique(labels)), _joined(points, labels)
        if not labels.any():
            return None
        if labels.max() + 1 == n_before:
            return clouds


def _joined(points: Array, labels: Array) -> Array:
    """Join neighbouring groups that no valley parts, in Ward's order."""
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    centres = [points[rows].mean(axis=0) for rows in groups]
    alive = list(range(len(groups)))

    @cache
    def is_parted(pair: tuple[int, int]) -> bool:
        small, large = sorted((points[groups[group]] for group in pair), key=len)
        # The far side of a large, mixed group would fill the valley in a projection.
        nearest = cdist(large, small.mean(axis=0, keepdims=True))[:, 0].argsort()[: 2 * len(small)]
        valley = Valley.between(small, large[nearest])
        return valley.floor < _MAX_FLOOR and valley.depth > _MIN_DEPTH

    while len(alive) > 1:
        checkpoint()
        pair = next(filterfalse(is_parted, _neighbours(alive, groups, centres)), None)
        if pair is None:
            break
        alive = [*(group for group in alive if group not in pair), len(groups)]
        groups.append(np.concatenate([groups[group] for group in pair]))
        centres.append(points[groups[-1]].mean(axis=0))
    joined = np.empty_like(labels)
    for label, group in enumerate(alive):
        joined[groups[group]] = label
    return joined


def _neighbours(
    alive: list[int], groups: list[Array], centres: list[Array]
) -> list[tuple[int, int]]:
    """Pairs of near groups, by the sum of squares that joining them adds."""
    at = np.array([centres[group] for group in alive])
    squares = cdist(at, at, "sqeuclidean")
    is_near = squares.argsort(axis=1, kind="stable").argsort(axis=1) <= _N_NEIGHBOURS
    first, second = np.nonzero(np.triu(is_near | is_near.T, 1))
    inverse_sizes = np.array([1 / len(groups[group]) for group in alive])
    costs = squares[first, second] / (inverse_sizes[first] + inverse_sizes[second])
    return [(alive[first[pair]], alive[second[pair]]) for pair in np.argsort(costs, kind="stable")]
