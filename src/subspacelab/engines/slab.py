"""A density that is wide along a flat and thin across it."""

from typing import NamedTuple

import numpy as np

from ..core.jit import Array
from .coding import BITS_PER_NAT
from .flats import principal_axes


class Slab(NamedTuple):
    """Probabilistic PCA: variances `along` the `axes`, and one variance `across` them."""

    origin: Array
    axes: Array
    along: Array
    across: float

    @classmethod
    def through(
        cls,
        points: Array,
        blur: float,
        n_dims: int,
        start: "Slab | None" = None,
        *,
        at_most: bool = False,
    ) -> "Slab":
        """The slab of `n_dims` through rows whose values are uncertain by a variance of `blur`.

        With `at_most`, its dimension is where the rows' variances drop most. Missing cells are
        filled in by turns, at first from `start`.
        """
        n_missing = np.count_nonzero(np.isnan(points))
        if not n_missing:
            return cls._through(points, blur, n_dims, at_most)
        slab = start or cls._through(filled(points), blur, n_dims, at_most)
        for _ in range(4 if start else 12):
            slab = cls._through(slab.completed(points), blur, n_dims, at_most)
        # The filled cells lie exactly on the flat, and so make it seem thinner.
        observed = 1 - n_missing / (len(points) * (points.shape[1] - slab.n_flat_dims))
        across = slab.across / max(observed, 1e-3)
        return slab._replace(along=np.maximum(slab.along, across), across=across)

    @classmethod
    def _through(cls, points: Array, blur: float, n_dims: int, at_most: bool) -> "Slab":
        n_rows, n_columns = points.shape
        origin = points.mean(axis=0)
        variances, axes = principal_axes(points - origin, n_dims + at_most)
        if at_most:
            n_dims = 1 + int(((variances[:-1] + blur) / (variances[1:] + blur)).argmax())
        across = max(points.var(axis=0).sum() - variances[:n_dims].sum(), 0) / (n_columns - n_dims)
        across = across * n_rows / max(n_rows - n_dims - 1, 1) + blur
        return cls(origin, axes[:, :n_dims], np.maximum(variances[:n_dims], across), across)

    @property
    def n_flat_dims(self) -> int:
        return len(self.along)

    @property
    def gap(self) -> float:
        """Its least extent over its thickness, in standard deviations."""
        return float(np.sqrt(self.along[-1] / self.across))

    def bits(self, points: Array) -> Array:
        """The length of each row's code; missing cells are left out of it."""
        places, volumes = self.placed(points)
        misses = points - self.origin - places @ self.axes.T
        is_missing = np.isnan(misses)
        misses[is_missing] = 0
        n_observed = points.shape[1] - is_missing.sum(axis=1)
        squares = np.einsum("ij,ij->i", misses, misses) / self.across
        squares += places**2 @ (1 / self.along)
        # Beyond what chance gives, distance counts by its logarithm: tails are seldom normal.
        usual = n_observed + 3 * np.sqrt(2 * n_observed) + 4
        squares = np.minimum(squares, usual) + usual * np.log(np.maximum(squares / usual, 1))
        return BITS_PER_NAT * (squares + volumes + n_observed * np.log(2 * np.pi * self.across)) / 2

    def entropies(self) -> Array:
        """The bits of a typical row, shared out so that well-determined columns cost least."""
        squares, n_across = self.axes**2, len(self.axes) - self.n_flat_dims
        whole = np.log2(self.along).sum() + n_across * np.log2(self.across)
        variances = self.across + squares @ (self.along - self.across)
        precisions = (1 - squares @ (1 - self.across / self.along)) / self.across
        determined = np.log2(np.maximum(variances * precisions, 1)) + 1e-12
        shared = (np.log2(variances).sum() - whole) * determined / determined.sum()
        return 0.5 * (np.log2(2 * np.pi * np.e * variances) - shared)

    def completed(self, points: Array) -> Array:
        """The rows, with each missing cell where the flat expects it."""
        return np.where(
            np.isnan(points), self.origin + self.placed(points)[0] @ self.axes.T, points
        )

    def placed(self, points: Array) -> tuple[Array, Array]:
        """Each row's likeliest place along the axes, and twice the logarithm of the volume that
        the flat adds in its observed columns.
        """
        offsets = points - self.origin
        is_missing = np.isnan(offsets)
        offsets[is_missing] = 0
        pull, projected = self.across / self.along, offsets @ self.axes
        places, volumes = projected / (1 + pull), np.full(len(points), np.log1p(1 / pull).sum())
        if len(gapped := np.flatnonzero(is_missing.any(axis=1))):
            products = (self.axes[:, :, None] * self.axes[:, None]).reshape(len(self.axes), -1)
            systems = (~is_missing[gapped] @ products).reshape(len(gapped), len(pull), len(pull))
            systems += np.diag(pull + 1e-14)
            places[gapped] = np.linalg.solve(systems, projected[gapped, :, None])[..., 0]
            volumes[gapped] = np.linalg.slogdet(systems)[1] - np.log(pull).sum()
        return places, volumes


def filled(points: Array) -> Array:
    """The rows, with each missing cell at its column's mean."""
    is_missing = np.isnan(points)
    means = np.nansum(points, axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
    return np.where(is_missing, means, points)


def constrained_columns(basis: Array, uncertainty: float = 0.0) -> Array:
    """The columns that a flat does not simply run along, if each slope has this variance."""
    across = 1 - (np.linalg.qr(basis)[0] ** 2).sum(axis=1)
    return np.flatnonzero(across > 1e-9 + 16 * uncertainty * (len(basis) - basis.shape[1]))
