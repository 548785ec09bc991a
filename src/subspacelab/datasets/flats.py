"""Arbitrarily oriented clusters: lines, planes and higher flats, side by side or nested."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.cluster import Cluster
from ..core.clustering import Clustering, rows_by_label
from ..core.common_parameters import make_rng
from ..core.dataset import Dataset
from ..core.jit import Array
from ._planting import check_lengths, deal_rows, planted


def make_flats(
    n_rows: int = 1000,
    n_columns: int = 10,
    flat_dims: Sequence[int] = (2, 2, 2, 2, 2),
    *,
    thickness: float = 0.1,
    width: float = 50,
    noise: float = 0.1,
    random_state: Any = None,
) -> Dataset:
    """Equal clusters on randomly oriented flats, one for each dimension in `flat_dims`.

    Rows are uniform over `width` along each direction of their flat, and Gaussian with deviation
    `thickness` across it. Flats are centred in 30-70, and a share `noise` of the rows is uniform
    on 0-100. Each true cluster carries its `origin` and `basis`.
    """
    return make_flat_hierarchy(
        n_rows,
        n_columns,
        flat_dims,
        [None] * len(flat_dims),
        thickness=thickness,
        width=width,
        noise=noise,
        random_state=random_state,
    )


def make_flat_hierarchy(
    n_rows: int = 1000,
    n_columns: int = 3,
    flat_dims: Sequence[int] = (2, 1, 1, 1),
    parents: Sequence[int | None] = (None, 0, 0, None),
    *,
    thickness: float = 0.1,
    width: float = 50,
    noise: float = 0.1,
    random_state: Any = None,
) -> Dataset:
    """Flats within flats; by default a plane that holds two lines, and a third line apart.

    `parents` gives for each flat the position of an earlier one that contains it, or None. A true
    cluster holds its own rows, not its children's, and names its parent. The rest is as in
    `make_flats`.
    """
    rng = make_rng(random_state)
    check_lengths(thickness=thickness, width=width)
    _check_nesting(n_columns, flat_dims, parents)
    members = rows_by_label(deal_rows(rng, n_rows, len(flat_dims), noise))
    values = rng.uniform(0, 100, (n_rows, n_columns))
    origins: list[Array] = []
    bases: list[Array] = []
    clusters = []
    for rows, n_flat_dims, parent in zip(members, flat_dims, parents, strict=True):
        if parent is None:
            origin = rng.uniform(30, 70, n_columns)
            directions = rng.normal(size=(n_columns, n_flat_dims))
        else:
            outer, n_outer = bases[parent], flat_dims[parent]
            origin = origins[parent] + outer @ rng.uniform(-width / 4, width / 4, n_outer)
            directions = outer @ rng.normal(size=(n_outer, n_flat_dims))
        basis = np.linalg.qr(directions)[0]
        along = rng.uniform(-width / 2, width / 2, (len(rows), n_flat_dims))
        jitter = rng.normal(0, thickness, (len(rows), n_columns))
        values[rows] = origin + jitter + (along - jitter @ basis) @ basis.T
        origins.append(origin)
        bases.append(basis)
        above = () if parent is None else (parent,)
        clusters.append(Cluster(rows, origin=origin, basis=basis, parents=above))
    return planted(values, Clustering(clusters, n_rows, n_columns))


def _check_nesting(n_columns: int, flat_dims: Sequence[int], parents: Sequence[int | None]) -> None:
    if len(parents) != len(flat_dims):
        raise ValueError(f"parents needs one entry for each of the {len(flat_dims)} flats.")
    for position, (n_flat_dims, parent) in enumerate(zip(flat_dims, parents, strict=True)):
        if parent is not None and not 0 <= parent < position:
            raise ValueError(f"The parent of flat {position} must be an earlier flat, or None.")
        room = n_columns if parent is None else flat_dims[parent]
        if not 0 <= n_flat_dims < room:
            raise ValueError(
                f"Flat {position} lies in {room} dimensions, so it can have from 0 to {room - 1} "
                f"of its own, not {n_flat_dims}."
            )
