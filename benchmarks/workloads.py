"""The planted tables: five clusters of 18% of the rows each and 10% noise, on 0-100."""

from collections.abc import Callable
from functools import partial

import subspacelab as sl


def axis(n_rows: int, n_columns: int, **options: object) -> tuple[str, Callable[[], sl.Dataset]]:
    """A name and a maker. Each cluster is Gaussian, with deviation 1.5, in five columns."""
    make = partial(sl.datasets.make_subspace_clusters, n_rows, n_columns, random_state=0, **options)
    return f"axis, {n_rows:,} x {n_columns}", make


def flats(
    n_rows: int, n_columns: int, flat_dims: tuple[int, ...] = (2,) * 5, **options: object
) -> tuple[str, Callable[[], sl.Dataset]]:
    """A name and a maker. Each cluster is a flat, 50 wide and 0.1 thick."""
    make = partial(sl.datasets.make_flats, n_rows, n_columns, flat_dims, random_state=0, **options)
    dims = ", ".join(map(str, sorted(set(flat_dims))))
    return f"flats of {dims} dimensions, {n_rows:,} x {n_columns}", make
