"""Declarations that several algorithms share, so that one meaning has one name and one text."""

from numbers import Integral
from typing import Any

import numpy as np

from .parameters import choice, flag, integer, other
from .table import Table


def n_clusters_parameter(*, default: Any = "auto") -> Any:
    return integer(
        default=default,
        auto=lambda _model, table: min(5, table.n_rows),
        at_least=1,
        span=lambda _model, table: (min(2, table.n_rows), min(20, table.n_rows)),
        symbol="k",
        help='The number of clusters to look for; "auto" is 5, or the number of rows if fewer.',
    )


def require_rows_for_clusters(n_clusters: int, table: Table) -> None:
    if n_clusters > table.n_rows:
        raise ValueError(
            f"n_clusters={n_clusters} is more than the table's {table.n_rows} rows. Lower it."
        )


def min_samples_parameter(*, default: Any = "auto") -> Any:
    return integer(
        default=default,
        auto=lambda _model, table: max(2, round(2 * np.log(table.n_rows))),
        at_least=1,
        span=lambda _model, table: (2, max(3, min(200, table.n_rows // 5))),
        loosen="lower",
        symbol="minPts",
        help='Rows that a core row has in its neighbourhood, itself included; "auto" is 2 ln n.',
    )


def n_init_parameter(*, default: int) -> Any:
    return integer(
        default=default,
        at_least=1,
        at_most=200,
        span=(1, 30),
        tunable=False,
        help="Random starts, of which the best is kept.",
    )


def keep_parameter(*, default: str = "maximal") -> Any:
    return choice(
        "maximal",
        "all",
        default=default,
        tunable=False,
        help="Whether to report only the clusters that are no projection of another, or all.",
    )


def ignore_background_parameter(*, default: bool = True) -> Any:
    return flag(
        default=default,
        tunable=False,
        help="Whether a value that fills most of a column, like zero in counts, is passed over.",
    )


def as_published_parameter(*, default: bool = False) -> Any:
    return flag(
        default=default,
        tunable=False,
        help="Turns off the refinements that go beyond the paper.",
    )


def random_state_parameter(*, default: None = None) -> Any:
    return other(
        default=default,
        accepts=lambda value: (
            value is None
            or isinstance(value, np.random.RandomState | np.random.Generator)
            or (isinstance(value, Integral) and int(value) >= 0)
        ),
        help="A non-negative seed or a numpy generator, for repeatable results.",
    )


def make_rng(random_state: Any) -> np.random.Generator:
    """A generator for a `random_state`. Use its `spawn` to give each thread a stream."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)
