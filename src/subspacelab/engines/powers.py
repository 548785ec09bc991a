"""Logarithms and powers as plain arithmetic, so that loops over them vectorise.

The C library's take one value at a time. These agree with them to about 1e-15 of the exponent.
"""

import math

import numpy as np

from ..core.jit import inline

_LN2 = math.log(2)
_ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))
_TINY = float(np.finfo(np.float64).tiny)
_ATANH_SERIES = tuple(2 / (_LN2 * odd) for odd in range(19, 0, -2))
_EXP_SERIES = tuple(_LN2**order / math.factorial(order) for order in range(12, -1, -1))


@inline
def log2(value: float) -> float:
    """For a positive, finite value that is not subnormal."""
    bits = np.float64(value).view(np.int64)
    whole = (bits - _ROOT_HALF) >> 52
    rest = np.int64(bits - (whole << 52)).view(np.float64)  # within a factor of √2 of 1
    ratio, total = (rest - 1) / (rest + 1), 0.0
    for factor in _ATANH_SERIES:
        total = total * (ratio * ratio) + factor
    return float(np.int32(whole) + ratio * total)


@inline
def exp2(exponent: float) -> float:
    """Exponents are held to the range of float64."""
    held = min(max(exponent, -1022.0), 1023.0)
    whole, total = np.rint(held), 0.0
    for factor in _EXP_SERIES:
        total = total * (held - whole) + factor
    return float(total * np.int64(np.int64(np.int32(whole) + 1023) << 52).view(np.float64))


@inline
def raised(value: float, power: float) -> float:
    """`value ** power`, for a value of at least 0 and a positive power."""
    return exp2(power * log2(value)) if value >= _TINY else 0.0
