"""Coding costs in bits, for methods that keep what shortens a description of the data.

Each takes numbers or arrays from Python, and numbers inside a kernel.
"""

import math
from typing import Any

import numpy as np
from numba.extending import overload
from scipy.special import gammaln

from ..core.jit import Kernel, inline

BITS_PER_NAT = 1 / math.log(2)
_UNIVERSAL_CONSTANT = 2.865064  # makes the probabilities of all the integers sum to one


def _log_factorial(n: Any) -> Any:
    return gammaln(n + 1.0)


@overload(_log_factorial, strict=False)
def _compiled_log_factorial(_n: Any) -> Kernel:
    return lambda n: math.lgamma(n + 1.0)


@inline
def choice_bits(k: Any, n: Any) -> Any:
    """Naming k among n things when k is known: log2 of the binomial coefficient."""
    return (_log_factorial(n) - _log_factorial(k) - _log_factorial(n - k)) * BITS_PER_NAT


@inline
def subset_bits(k: Any, n: Any) -> Any:
    """Naming a subset of k among n things: its size, from 0 to n, and then its members."""
    return np.log2(n + 1.0) + choice_bits(k, n)


@inline
def integer_bits(k: Any) -> Any:
    """Naming an integer k >= 1 that has no known bound (Rissanen's universal code, 1983)."""
    bits, term = np.log2(_UNIVERSAL_CONSTANT), k * 1.0
    for _ in range(5):  # enough logarithms to bring any float down to 1
        term = np.log2(np.maximum(term, 1.0))
        bits = bits + term
    return bits


@inline
def parameter_bits(n_values: Any) -> Any:
    """Stating one parameter to the precision that a fit to `n_values` values supports."""
    return 0.5 * np.log2(np.maximum(n_values, 1.0))


@inline
def gaussian_bits(sum_of_squares: Any, variance: Any, n_values: Any = 1) -> Any:
    """Coding `n_values` residuals with a normal density of mean zero.

    It leaves out the precision of the values, so it depends on their unit and may be negative:
    only its difference from another code of the same values has a meaning.
    """
    nats = n_values * np.log(2 * np.pi * variance) + sum_of_squares / variance
    return 0.5 * BITS_PER_NAT * nats
