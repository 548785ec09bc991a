"""The parameters of COPAC, ERiC and HiCO, with rules that read them from some probe rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...core.jit import Array
from ...core.parameters import real
from ...core.table import Table, once_per_table
from ...engines.local_pca import (
    by_share,
    local_variances,
    variances_across,
)
from ...engines.metric import tiles_for
from ...engines.neighbourhoods import n_neighbors_parameter, of_size
from ...engines.radius import least_length, probe_rows

_PAPERS_SHARE = 0.85
_SHARES = 1 - np.geomspace(1 - _PAPERS_SHARE, 1e-4, 40)
_MAX_AUTO_NEIGHBOURS = 10_000_000  # of all rows together
_CLEAR_DROP = 6  # between successive variances
_MAX_UNCLEAR_DIMS = 8
_FEW_MISREAD = 100  # rows; more would make clusters of their own, one dimension off
_MIN_CLEAN = 0.248  # of the rows; with fewer clear drops, the data shows no flats to go by


@once_per_table
def _probe_variances(table: Table, n_neighbors: int) -> Array:
    rows = probe_rows(table, int(np.clip(table.n_rows // 50, 200, 1000)))
    return local_variances(of_size(tiles_for(table), n_neighbors, rows))


@once_per_table
def _clean_cuts(table: Table, n_neighbors: int) -> tuple[Array, float]:
    """The share of rows that each of `_SHARES` cuts at a clear drop, and the share with one."""
    variances = _probe_variances(table, n_neighbors)
    n_reliable = min(table.n_columns, min(n_neighbors, table.n_rows) // 2)
    if n_reliable < 2:
        return np.zeros(len(_SHARES)), 0.0
    leading = variances[:, :n_reliable] + 1e-9 * variances[:, :1]
    drops = leading[:, :-1] / np.where(leading[:, 1:] > 0, leading[:, 1:], 1)
    # A constant or repeated column ends every row's variances steeply, which must not hide a flat.
    rank = (variances > 1e-9 * variances[:, :1]).sum(axis=1).max()
    drops[:, rank - 1 :] = np.minimum(drops[:, rank - 1 :], _CLEAR_DROP)
    wanted = np.where(drops.max(axis=1) >= _CLEAR_DROP, drops.argmax(axis=1) + 1, -1)
    clean = [(by_share(variances, share) == wanted).mean() for share in _SHARES]
    return np.array(clean), float(np.mean(wanted > 0))


def _auto_n_neighbors(_model: Any, table: Table) -> int:
    """Thick flats look round until a neighbourhood is much wider than they are thick."""
    least = int(np.clip(3 * table.n_columns, 15, 60))
    most = max(120, min(table.n_rows // 25, _MAX_AUTO_NEIGHBOURS // table.n_rows))
    sizes = [least << step for step in range(5) if least << step <= min(table.n_rows // 10, most)]
    if len(sizes) < 2:
        return least
    best, cleanest, fewest = least, -1.0, 0.0
    for size in sizes:
        cuts, clear = _clean_cuts(table, size)
        clean, n_misread = cuts.max(), (clear - cuts.max()) * table.n_rows
        is_surer = fewest > max(_FEW_MISREAD, 3 * n_misread) and clean >= cleanest
        if is_surer or clean > max(cleanest + 0.042, _MIN_CLEAN):
            best, cleanest, fewest = size, clean, n_misread
        if clean > 0.848 and n_misread <= _FEW_MISREAD:
            break
    return best


def _auto_variance_share(model: Any, table: Table) -> float:
    """A fixed share misreads some rows of every flat, and splits flats of many dimensions."""
    clean = _clean_cuts(table, model.n_neighbors_)[0]
    best = np.flatnonzero(clean >= 0.981 * clean.max())
    if clean.max() > _MIN_CLEAN:
        return _SHARES[best[len(best) // 2]]
    # In many columns most of the paper's share is noise, whose directions no two rows agree on.
    variances = _probe_variances(table, model.n_neighbors_)
    variances = variances[variances[:, 0] > 0]
    held = variances[:, :_MAX_UNCLEAR_DIMS].sum(axis=1) / variances.sum(axis=1)
    return min(_PAPERS_SHARE, np.median(held)) if len(held) else _PAPERS_SHARE


def _probe_flats(model: Any, table: Table) -> tuple[Array, Array]:
    """For probe rows on flats: the variance off the flat, and the least along it."""
    variances = _probe_variances(table, model.n_neighbors_)
    n_dims = by_share(variances, model.variance_share_)
    is_flat = (n_dims > 0) & (n_dims < table.n_columns)
    if not is_flat.any():
        return np.zeros(1), np.ones(1)
    variances, n_dims = variances[is_flat], n_dims[is_flat]
    return variances_across(variances, n_dims), variances[np.arange(len(n_dims)), n_dims - 1]


def _auto_offset(model: Any, table: Table) -> float:
    thickness = np.sqrt(np.quantile(_probe_flats(model, table)[0], 0.6))
    return max(3 * thickness, least_length(table))


def _auto_tilt(model: Any, table: Table, least: float) -> float:
    """A few standard errors of a local flat's least certain direction."""
    across, along = _probe_flats(model, table)
    error = np.sqrt(np.quantile(across / along, 0.6) / model.n_neighbors_)
    return max(np.sin(np.arctan(3 * error)), least)


def _around(rule: Callable[[Any, Table], float]) -> Callable[[Any, Table], Array]:
    return lambda model, table: rule(model, table) * np.array([0.2, 8])


def offset_parameter(*, symbol: str, default: Any) -> Any:
    return real(
        default=default,
        auto=_auto_offset,
        above=0,
        span=_around(_auto_offset),
        log=True,
        loosen="raise",
        symbol=symbol,
        help='How far a row may lie from a neighbour\'s flat; "auto" is three times the usual '
        "thickness of the local flats.",
    )


def tilt_parameter(*, least: float, default: Any) -> Any:
    return real(
        default=default,
        auto=partial(_auto_tilt, least=least),
        above=0,
        at_most=1,
        span=(0.02, 1),
        log=True,
        loosen="raise",
        symbol="Δ",
        help='The sine of the angle within which a direction runs along a flat; "auto" is '
        f"{least}, or more where the local flats are uncertain.",
    )


def neighbourhood_parameter(*, default: Any) -> Any:
    return n_neighbors_parameter(
        _auto_n_neighbors,
        "three for each column within 15 to 60, more while that shows flats more clearly",
        default=default,
    )


def variance_share_parameter(*, default: Any) -> Any:
    return real(
        default=default,
        auto=_auto_variance_share,
        above=0,
        below=1,
        span=lambda model, table: (min(0.6, 0.7 * _auto_variance_share(model, table)), 0.9999),
        symbol="α",
        help="A row's flat has the fewest directions that hold this share of its neighbours' "
        'variance; "auto" cuts where the variances drop steeply, or else at 0.85 or about eight '
        "directions, whichever comes first.",
    )
