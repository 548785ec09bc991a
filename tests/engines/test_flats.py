import numpy as np
import pytest

from subspacelab.engines.flats import fit_flat, flat_cluster


@pytest.mark.parametrize("shape", [(50, 4), (6, 40), (3, 9), (1, 5), (5, 5)])
@pytest.mark.parametrize("n_flat_dims", [0, 1, 2, 4])
def test_a_fitted_flat_leaves_the_least_squares(shape, n_flat_dims):
    points = np.random.default_rng(0).normal(size=shape) + 100
    flat = fit_flat(points, n_flat_dims)
    singular = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    assert flat.basis.T @ flat.basis == pytest.approx(np.eye(n_flat_dims))
    assert (flat.distances(points) ** 2).sum() == pytest.approx((singular[n_flat_dims:] ** 2).sum())


@pytest.mark.parametrize("shape", [(8, 3), (3, 8)])
def test_equal_rows_still_get_an_orthonormal_basis(shape):
    cluster = flat_cluster(np.ones(shape), np.arange(3), 2)
    assert cluster.basis.T @ cluster.basis == pytest.approx(np.eye(2))
    assert cluster.n_dims == shape[1] - 2
