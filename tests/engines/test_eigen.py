import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from subspacelab.engines.eigen import decompose
from support import seeds


@given(seeds, st.integers(1, 14), st.sampled_from([1, 1e-140, 1e140]))
def test_matches_lapack_on_singular_split_and_tied_matrices(seed, size, scale):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(rng.integers(5, 80), 20, size)) * 10.0 ** rng.integers(-6, 1, size)
    rows[0], rows[1, 2:], rows[2, :, size // 2], rows[3] = 0, 0, 0, np.eye(20, size)
    rows[4, :10, : size // 2] = rows[4, 10:, size // 2 :] = 0
    matrices = rows.swapaxes(1, 2) @ rows
    values, axes = decompose(matrices.transpose(1, 2, 0).copy() * scale**2)
    values = values / scale**2
    np.testing.assert_allclose(np.sort(values), np.linalg.eigvalsh(matrices), atol=1e-11)
    np.testing.assert_allclose(axes.swapaxes(1, 2) * values[:, None] @ axes, matrices, atol=1e-11)
    assert np.abs(axes @ axes.swapaxes(1, 2) - np.eye(size)).max() < 1e-12
