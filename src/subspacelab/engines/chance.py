"""Telling a box that is a cluster from one that chance, or a column's shape, has filled."""

from typing import Any

import numpy as np
from scipy import special

from ..core.jit import Array

_SHOULDER = 1.5  # times the density outside a stretch


def clearly_above(chance: Array | float) -> Array:
    """A share of rows that is well above this one, and below 1."""
    return np.clip(np.minimum(2 * chance, np.sqrt(chance)), 1e-300, 0.9)


def fair_trade_off(coverage: float) -> float:
    """DOC's beta for sides that cover this share of a column."""
    return max(0.25, float(clearly_above(coverage)))


def has_shoulders(n_beside: Any, beside: Any, n_outside: Any, outside: Any) -> Array:
    """Whether the rows outside a stretch of a column crowd just beside it.

    They do around the hump of a bell-shaped or skewed column, and not around a cluster in even
    noise. Give the rows and the length beside the stretch, and then of all that is outside it.
    """
    return n_beside * outside > _SHOULDER * n_outside * beside * (1 + 1e-9)


def outweighs_choice(size: Any, expected: Any, n_dims: int, n_columns: int) -> bool:
    """Whether a box's excess of rows is more than a free choice of its columns would bring."""
    evidence = special.kl_div(size, expected)
    return bool(size > expected and evidence >= 2 * n_dims * np.log(n_columns))
