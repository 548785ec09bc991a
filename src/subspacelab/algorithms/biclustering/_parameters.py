"""Declarations that several biclusterers share."""

from typing import Any

import numpy as np

from ...core.parameters import Rule, integer, real
from ...engines.residue import table_residue

_MAX_BICLUSTERS = 1000


def max_residue_parameter(*, default: Any = "auto", symbol: str) -> Any:
    return real(
        default=default,
        auto=lambda _model, table: table_residue(table) / 10,
        at_least=0,
        span=lambda _model, table: tuple(table_residue(table) * np.array([0.002, 1.1])),
        log=True,
        loosen="raise",
        symbol=symbol,
        help="The highest mean squared residue of a bicluster, in squared data units; "
        '"auto" is a tenth of the whole table\'s.',
    )


def min_rows_parameter(*, default: Any, auto: Rule | None = None, auto_is: str = "") -> Any:
    return integer(
        default=default,
        auto=auto,  # type: ignore[arg-type]
        at_least=2,
        span=lambda _model, table: (2, table.n_rows // 2),
        loosen="lower",
        help=_help("The fewest rows in a bicluster", auto_is),
    )


def min_columns_parameter(*, default: Any, auto: Rule | None = None, auto_is: str = "") -> Any:
    return integer(
        default=default,
        auto=auto,  # type: ignore[arg-type]
        at_least=2,
        span=lambda _model, table: (2, min(12, table.n_columns)),
        loosen="lower",
        help=_help("The fewest columns in a bicluster", auto_is),
    )


def max_clusters_parameter(*, default: int, when: str = "") -> Any:
    return integer(
        default=default,
        at_least=1,
        span=(1, 200),
        tunable=False,
        help=f"The search ends once it has this many biclusters{when}.",
    )


def refuse_too_many(n_clusters: int) -> None:
    """Biclusters overlap, so the table's size does not limit their number."""
    if n_clusters > _MAX_BICLUSTERS:
        raise ValueError(f"n_clusters={n_clusters} is more than {_MAX_BICLUSTERS:,}. Lower it.")


def _help(meaning: str, auto_is: str) -> str:
    return f'{meaning}; "auto" is {auto_is}.' if auto_is else f"{meaning}."
