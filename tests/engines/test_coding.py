import math

import numba
import numpy as np
import pytest
from scipy.stats import norm

from subspacelab.engines import coding


def test_the_code_of_subsets_is_complete():
    shares = [math.comb(12, k) * 2 ** -coding.subset_bits(k, 12) for k in range(13)]
    assert shares == pytest.approx([1 / 13] * 13)


def test_integers_cost_their_iterated_logarithms():
    bits = coding.integer_bits(np.array([1, 2, 4, 16, 65536]))
    assert bits - math.log2(2.865064) == pytest.approx([0, 1, 3, 7, 23])


def test_a_parameter_costs_half_the_logarithm_of_its_sample():
    assert coding.parameter_bits(np.array([0, 1, 256])) == pytest.approx([0, 0, 4])


def test_residuals_cost_their_normal_density():
    residuals = np.array([-1.0, 0.5, 3.0])
    expected = -norm.logpdf(residuals, scale=2) / math.log(2)
    assert coding.gaussian_bits(residuals**2, 4) == pytest.approx(expected)
    assert coding.gaussian_bits(residuals @ residuals, 4, 3) == pytest.approx(expected.sum())


def test_kernels_get_the_same_costs():
    def costs(k):
        naming = coding.subset_bits(k, 40) + coding.integer_bits(k)
        return naming + coding.parameter_bits(k) + coding.gaussian_bits(2.0, 0.5, k)

    assert numba.njit(costs)(7) == pytest.approx(costs(7))
