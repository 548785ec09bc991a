import numba
import numpy as np

from subspacelab.engines.powers import raised


@numba.njit
def raise_each(values, power):
    return [raised(value, power) for value in values]


def test_powers_match_numpy_over_the_whole_range():
    values = np.append(10 ** np.random.default_rng(0).uniform(-100, 100, 2000), [0, 1, 2, 0.5**0.5])
    for power in (0.01, 0.3, 1.0, 3.0):
        np.testing.assert_allclose(raise_each(values, power), values**power, rtol=3e-13)
