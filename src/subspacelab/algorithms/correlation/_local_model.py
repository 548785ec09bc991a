"""What COPAC, ERiC and HiCO share: a flat for each row, from its nearest neighbours."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.estimator import Estimator
from ...core.jit import Array
from ...core.parameters import Auto, fitted, real
from ...core.progress import checkpoint
from ...core.table import Table
from ...engines.flat_relation import connect_on_flats
from ...engines.flats import flat_cluster
from ...engines.local_pca import LocalFlats, by_share, local_flats, local_variances
from ...engines.metric import tiles_for
from ...engines.neighbourhoods import n_neighbors_parameter, of_size
from ...engines.radius import least_length, probe_rows

NO_BLOBS = {"check_clustering": "Round blobs lie on no flat, so they are noise."}

_PAPERS_SHARE = 0.85
_SHARES = 1 - np.geomspace(1 - _PAPERS_SHARE, 1e-4, 40)
_MAX_AUTO_NEIGHBOURS = 10_000_000  # of all rows together
_CLEAR_DROP = 6  # between successive variances
_MIN_CLEAN = 0.248  # of the rows; with fewer clear drops, the data shows no flats to go by


def _probe_variances(table: Table, n_neighbors: int) -> Array:
    rows = probe_rows(table, 200)
    return local_variances(of_size(tiles_for(table), n_neighbors, rows))


def _clean_cuts(table: Table, n_neighbors: int) -> Array:
    """For each of `_SHARES`, the share of rows whose variances it cuts at a clear drop."""
    variances = _probe_variances(table, n_neighbors)
    n_reliable = min(table.n_columns, min(n_neighbors, table.n_rows) // 2)
    if n_reliable < 2:
        return np.zeros(len(_SHARES))
    leading = variances[:, :n_reliable] + 1e-9 * variances[:, :1]
    drops = leading[:, :-1] / np.where(leading[:, 1:] > 0, leading[:, 1:], 1)
    # A constant or repeated column ends every row's variances steeply, which must not hide a flat.
    rank = (variances > 1e-9 * variances[:, :1]).sum(axis=1).max()
    drops[:, rank - 1 :] = np.minimum(drops[:, rank - 1 :], _CLEAR_DROP)
    wanted = np.where(drops.max(axis=1) >= _CLEAR_DROP, drops.argmax(axis=1) + 1, -1)
    return np.array([(by_share(variances, share) == wanted).mean() for share in _SHARES])


def _auto_n_neighbors(_model: "LocalPCAEstimator", table: Table) -> int:
    """Thick flats look round until a neighbourhood is much wider than they are thick."""
    least = int(np.clip(3 * table.n_columns, 15, 60))
    most = max(120, min(table.n_rows // 25, _MAX_AUTO_NEIGHBOURS // table.n_rows))
    sizes = [least << step for step in range(5) if least << step <= min(table.n_rows // 10, most)]
    if len(sizes) < 2:
        return least
    best, cleanest = least, -1.0
    for size in sizes:
        clean = _clean_cuts(table, size).max()
        if clean > max(cleanest + 0.042, _MIN_CLEAN):
            best, cleanest = size, clean
        if clean > 0.848:
            break
    return best


def _auto_variance_share(model: "LocalPCAEstimator", table: Table) -> float:
    """A fixed share misreads some rows of every flat, and splits flats of many dimensions."""
    clean = _clean_cuts(table, model.n_neighbors_)
    best = np.flatnonzero(clean >= 0.981 * clean.max())
    return _SHARES[best[len(best) // 2]] if clean.max() > _MIN_CLEAN else _PAPERS_SHARE


def _probe_flats(model: "LocalPCAEstimator", table: Table) -> tuple[Array, Array]:
    """For probe rows on flats: the variance off the flat, and the least along it."""
    variances = _probe_variances(table, model.n_neighbors_)
    n_dims = by_share(variances, model.variance_share_)
    is_flat = (n_dims > 0) & (n_dims < table.n_columns)
    if not is_flat.any():
        return np.zeros(1), np.ones(1)
    variances, n_dims = variances[is_flat], n_dims[is_flat]
    is_weak = np.arange(variances.shape[1]) >= n_dims[:, None]
    return (variances * is_weak).sum(axis=1), variances[np.arange(len(n_dims)), n_dims - 1]


def _auto_offset(model: "LocalPCAEstimator", table: Table) -> float:
    thickness = np.sqrt(np.quantile(_probe_flats(model, table)[0], 0.6))
    return max(3 * thickness, least_length(table))


def _auto_tilt(model: "LocalPCAEstimator", table: Table, least: float) -> float:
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


class LocalPCAEstimator(Estimator):
    """Base of the methods that read each row's flat from its nearest neighbours."""

    family = "Correlation"
    expected_failed_checks: ClassVar[dict[str, str]] = NO_BLOBS

    n_neighbors: int | Auto = n_neighbors_parameter(
        _auto_n_neighbors,
        "three for each column within 15 to 60, more while that shows flats more clearly",
        default="auto",
    )
    variance_share: float | Auto = real(
        default="auto",
        auto=_auto_variance_share,
        above=0,
        below=1,
        span=(0.6, 0.9999),
        symbol="α",
        help="A row's flat has the fewest directions that hold this share of its neighbours' "
        'variance; "auto" cuts where the variances drop steeply, or at 0.85 if they do not.',
    )

    n_neighbors_: int = fitted()
    variance_share_: float = fitted()
    local_dims_: Array = fitted()

    def _local_flats(self, table: Table) -> LocalFlats:
        points = table.points
        around = of_size(tiles_for(table), self.n_neighbors_, np.arange(table.n_rows))
        flats = local_flats(points, around, partial(by_share, share=self.variance_share_))
        self.local_dims_ = flats.n_dims
        return flats

    def _clusters_by_dimension(
        self, table: Table, min_samples: int, max_offset: float, max_tilt: float = 1.0
    ) -> list[Cluster]:
        """Connect the rows of each local dimension apart, lowest first; full ones are noise."""
        flats = self._local_flats(table)
        clusters = []
        for n_dims, rows in enumerate(rows_by_label(flats.n_dims)[: table.n_columns]):
            if len(rows) >= min_samples:
                labels = connect_on_flats(flats.take(rows), min_samples, max_offset, max_tilt)
                for members in rows_by_label(labels):
                    checkpoint()
                    clusters.append(flat_cluster(table.points, rows[members], n_dims))
        return clusters
