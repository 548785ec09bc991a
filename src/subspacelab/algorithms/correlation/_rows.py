"""Which rows a search looks at, in which order and coordinates, and how finely."""

import numpy as np

from ...core.jit import Array
from ...core.table import Table, once_per_table
from ...engines.flats import principal_axes
from ...engines.radius import by_centrality, central_first

_GLANCE_ROWS = 256
_REMOTE = 30


def thinned(rows: Array, size: int = 2000) -> Array:
    """At most `size` of the rows, evenly spaced."""
    return rows if len(rows) <= size else rows[np.arange(size) * len(rows) // size]


def ordinary_rows(points: Array) -> Array:
    """All but the few that lie far beyond the rest, as a code such as -9999 does.

    Seen from such a row, all the others are on one line.
    """
    offsets = points - np.median(thinned(points, _GLANCE_ROWS), axis=0)
    radii = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    rank = int(0.98 * (len(radii) - 1))
    return np.flatnonzero(radii <= (_REMOTE * np.partition(radii, rank)[rank] or np.inf))


@once_per_table
def canonical_order(table: Table) -> Array:
    """The ordinary rows, in an order that their values alone settle."""
    rows = ordinary_rows(table.points)
    if len(rows) == table.n_rows:
        return by_centrality(table)
    return rows[central_first(table.points[rows])]


def distinct_rows(points: Array) -> tuple[Array, Array]:
    """The rows that differ, in an order that their values settle, and which one each row is."""
    order = central_first(points)
    ranked, copies = points[order], np.empty_like(order)
    is_new = np.append(True, (ranked[1:] != ranked[:-1]).any(axis=1))
    copies[order] = is_new.cumsum() - 1
    return ranked[is_new], copies


def resolution(points: Array) -> float:
    """A length that counts as no distance: a millionth of the usual distance between rows."""
    sample = thinned(points, _GLANCE_ROWS)
    gaps = np.linalg.norm(sample - np.roll(sample, len(sample) // 2, axis=0), axis=1)
    return 1e-6 * (float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0)


def least_reach(points: Array) -> float:
    """The `resolution`, or most of a step if every column is rounded to steps.

    Rounding puts rows on the exact flats of a lattice, which are no clusters.
    """
    gaps = np.diff(np.sort(thinned(points, _GLANCE_ROWS), axis=0), axis=0)
    gaps = gaps[:, gaps.any(axis=0)]
    steps = gaps.min(axis=0, where=gaps > 0, initial=np.inf)
    is_rounded = (gaps == 0).any() and np.abs(gaps / steps - np.round(gaps / steps)).max() < 0.01
    return max(resolution(points), 0.75 * steps.min() if is_rounded else 0.0)


def leading_coordinates(points: Array, n_axes: int) -> Array:
    """The rows along their strongest principal axes. A flat stays flat in any projection."""
    offsets = points - points.mean(axis=0)
    return offsets @ principal_axes(offsets, min(n_axes, points.shape[1]))[1]
