"""Flats: fitting one to rows, measuring distances to it, and reporting it as a cluster."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from ..core.cluster import Cluster
from ..core.jit import Array

_BLOCK_CELLS = 1 << 16
_SMALL_MATRIX = 24  # up to here, finding all eigenvectors is quicker than asking for some


class Flat(NamedTuple):
    """A point, and a d x q orthonormal basis of the directions along the flat."""

    origin: Array
    basis: Array

    def distances(self, points: Array) -> Array:
        """Each row's orthogonal distance from the flat."""
        squares = np.empty(len(points))
        step = max(1, _BLOCK_CELLS // points.shape[1])
        for start in range(0, len(points), step):
            # Subtracting squared lengths instead would lose half the digits on a thin flat.
            offsets = points[start : start + step] - self.origin
            offsets -= (offsets @ self.basis) @ self.basis.T
            squares[start : start + step] = np.einsum("ij,ij->i", offsets, offsets)
        return np.sqrt(squares)

    def cluster(self, rows: Array, **attributes: Any) -> Cluster:
        """The cluster of these row positions on this flat."""
        return Cluster(rows, origin=self.origin, basis=self.basis, **attributes)


def fit_flat(points: Array, n_flat_dims: int) -> Flat:
    """The least-squares flat, with its strongest direction first.

    Where the rows span fewer than `n_flat_dims` directions, the rest are arbitrary.
    """
    origin = np.einsum("ij->j", points) / len(points)  # several times quicker than `mean`
    return Flat(origin, principal_axes(points - origin, n_flat_dims)[1])


def flat_cluster(points: Array, rows: Array, n_flat_dims: int, **attributes: Any) -> Cluster:
    """The cluster of `points[rows]`, with the `origin` and `basis` of their least-squares flat."""
    return fit_flat(points[rows], n_flat_dims).cluster(rows, **attributes)


def principal_axes(offsets: Array, n_axes: int) -> tuple[Array, Array]:
    """The greatest `n_axes` variances of centred rows, and their directions as columns.

    The eigenproblem is as large as the rows or the columns, whichever are fewer.
    """
    n_rows, n_columns = offsets.shape
    variances, axes = np.zeros(n_axes), np.zeros((n_columns, n_axes))
    n_spanned = min(n_axes, n_rows)
    if n_axes == 0:
        return variances, axes
    is_wide = n_rows < n_columns
    products = offsets @ offsets.T if is_wide else offsets.T @ offsets
    values, vectors = _greatest_eigenpairs(products, n_spanned)
    variances[:n_spanned] = np.maximum(values[::-1], 0) / n_rows
    axes[:, :n_spanned] = offsets.T @ vectors[:, ::-1] if is_wide else vectors[:, ::-1]
    if is_wide:
        axes = np.linalg.qr(axes)[0]
    # An eigenvector's sign is arbitrary, and a view would flip with it.
    return variances, axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(n_axes)])


def _greatest_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    if len(matrix) <= _SMALL_MATRIX:
        values, vectors = np.linalg.eigh(matrix)
        return values[-count:], vectors[:, -count:]
    wanted = (len(matrix) - count, len(matrix) - 1)
    return linalg.eigh(matrix, subset_by_index=wanted, check_finite=False)
