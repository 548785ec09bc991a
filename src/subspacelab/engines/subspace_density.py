"""DBSCAN under one radius in many subspaces of a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ..core import bitsets
from ..core.bitsets import PackedRows
from ..core.estimator import BudgetError
from ..core.jit import Array, halted, kernel
from ..core.table import Table
from ..core.threads import run_kernel
from .density import connect
from .relations import ball
from .tiles import build_tiles

_SAMPLE_ROWS = 2000
_SAMPLE_COLUMNS = 200
_N_PROBES = 32
_MARGIN = 0.75  # of min_samples, up to which chance may fill a neighbourhood
_RECENTRINGS = 4
_MAX_BITS = 400_000_000  # for one subspace's clusters
_WIDENINGS = 3  # a wider radius shows agreement in more columns, which may widen it again


class Space(NamedTuple):
    columns: Array  # (column, row); NaN where a row is left out of a column
    eps: float
    min_samples: int
    manhattan: bool


class Scan(NamedTuple):
    """One subspace's clusters, the rows in any of them, and its core rows."""

    clusters: list[PackedRows]
    clustered: Array
    cores: Array


def scan(space: Space, dims: Array, subsets: Sequence[Scan]) -> Scan:
    """DBSCAN in `dims`. Only rows that are clustered in each of some `subsets` can be here."""
    if subsets:
        may_be_core = np.bitwise_and.reduce([subset.cores for subset in subsets]).any()
        eligible = np.bitwise_and.reduce([subset.clustered for subset in subsets])
        rows = bitsets.unpack(eligible if may_be_core else eligible[:0])
    else:
        rows = np.flatnonzero(~np.isnan(space.columns[dims]).any(axis=0))
    n_rows = space.columns.shape[1]
    labels, is_core = np.full(n_rows, -1), np.zeros(n_rows, bool)
    if len(rows) >= space.min_samples:
        tiles = build_tiles(space.columns[np.ix_(dims, rows)].T, space.manhattan)
        relation = ball(tiles, space.eps)
        labels[rows], is_core[rows] = connect(relation, tiles.rows, tiles.points, space.min_samples)
    return Scan(_packed_clusters(labels), bitsets.pack(labels >= 0), bitsets.pack(is_core))


def _packed_clusters(labels: Array) -> list[PackedRows]:
    sizes, rows = np.bincount(labels + 1)[1:].tolist(), np.flatnonzero(labels >= 0)
    if len(sizes) * len(labels) > _MAX_BITS:
        raise BudgetError(f"{len(sizes):,} clusters of {len(labels):,} rows are too many to keep.")
    words = np.zeros((len(sizes), bitsets.n_words(len(labels))), np.uint64)
    np.add.at(words, (labels[rows], rows >> 6), np.uint64(1) << (rows & 63).astype(np.uint64))
    return [PackedRows(*pair) for pair in zip(words, sizes, strict=True)]


def climb(space: Space, row: int) -> Array:
    """Columns in which some row near `row` is a core row, and in no superset of them.

    A row at a cluster's edge runs out of neighbours early, so the climb starts again from the
    middle of those that it has left.
    """
    limit = space.eps if space.manhattan else space.eps * space.eps
    best = np.empty(0, np.intp)
    for _ in range(_RECENTRINGS):
        dims, neighbours = run_kernel(
            _ascend, space.columns, row, limit, space.min_samples, space.manhattan
        )
        if len(dims) <= len(best):
            break
        best = np.sort(dims)
        points = space.columns[np.ix_(best, neighbours)]
        offsets = np.abs(points - np.median(points, axis=1, keepdims=True)).sum(axis=0)
        central = neighbours[offsets <= offsets.min() * (1 + 1e-9)]
        row = int(central[np.lexsort(space.columns[:, central])[0]])
    return best


@kernel
def _ascend(
    halt: Array, columns: Array, row: int, limit: float, min_samples: int, manhattan: bool
) -> tuple[Array, Array]:
    """Add the column that keeps most of the row's neighbours; return the columns and those rows."""
    neighbours, costs = np.arange(columns.shape[1]), np.zeros(columns.shape[1])
    dims = np.arange(len(columns))  # the chosen ones are moved to the front
    ceilings = np.full(len(columns), len(neighbours))  # a column's count can only fall
    n_near, n_dims = len(neighbours), 0
    while not halted(halt):
        best, most = -1, min_samples - 1
        for position in range(n_dims, len(dims)):
            if ceilings[dims[position]] <= most:
                continue
            column, count = columns[dims[position]], 0
            for slot in range(n_near):
                gap = column[neighbours[slot]] - column[row]
                count += costs[slot] + (abs(gap) if manhattan else gap * gap) <= limit
            ceilings[dims[position]] = count
            if count > most:
                best, most = position, count
            if count == n_near:
                break
        if best < 0:
            break
        dims[n_dims], dims[best] = dims[best], dims[n_dims]
        column, n_kept = columns[dims[n_dims]], 0
        for slot in range(n_near):
            gap = column[neighbours[slot]] - column[row]
            costs[n_kept] = costs[slot] + (abs(gap) if manhattan else gap * gap)
            neighbours[n_kept] = neighbours[slot]
            n_kept += costs[n_kept] <= limit
        n_near, n_dims = n_kept, n_dims + 1
    return dims[:n_dims], neighbours[:n_near]


def _box_around(columns: Array, rows: Array) -> tuple[Array, Array, Array]:
    """The ends of the rows' box, and by column, which of all rows lie between them."""
    low, high = columns[:, rows].min(axis=1), columns[:, rows].max(axis=1)
    return low, high, (columns >= low[:, None]) & (columns <= high[:, None])


def is_dependent(space: Space, rows: Array, dims: Array) -> bool:
    """Whether a cluster's box is clearly fuller than if all its columns were independent."""
    is_within = _box_around(space.columns[dims], rows)[2]
    return bool(is_within.all(axis=0).mean() > 1.4 * is_within.mean(axis=1).prod())


def is_by_chance(space: Space, rows: Array, dims: Array) -> bool:
    """Whether, along one of its columns, a cluster's box is hardly fuller than chance makes it.

    Chance is the box's share of the whole column. A box with nearly empty flanks is held against
    those instead, since blobs on a grid have independent columns. The bulk of a column is chance.
    """
    columns = space.columns[dims]
    low, high, is_within = _box_around(columns, rows)
    n_misses = len(dims) - is_within.sum(axis=0)
    n_inside = np.count_nonzero(n_misses == 0)
    beside = np.where(is_within[:, n_misses == 1], np.nan, columns[:, n_misses == 1])
    least, greatest = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    widths = np.maximum(high - low, space.eps)
    shares = is_within.mean(axis=1)
    chances = shares if len(dims) > 1 else widths / np.maximum(greatest - least, widths)
    expected = (n_inside + np.count_nonzero(~np.isnan(beside), axis=1)) * chances

    start, end = np.maximum(low - widths / 3, least), np.minimum(high + widths / 3, greatest)
    n_flanking = np.count_nonzero((beside >= start[:, None]) & (beside <= end[:, None]), axis=1)
    by_flanks = (n_inside + n_flanking) * widths / np.maximum(end - start, widths)
    is_free = 5 * n_flanking < n_inside * ((end - start) / widths - 1)
    is_bulk = (shares > 2 / 3) & (4 * widths > greatest - least)
    limit = np.log(100 * space.columns.size)
    is_full = (n_inside >= 1.5 * expected) & (special.kl_div(n_inside, expected) >= limit)
    is_set_off = is_free & (special.kl_div(n_flanking, n_inside + n_flanking - by_flanks) >= limit)
    return not ((is_full | is_set_off) & ~is_bulk).all()


def subspace_radius(space: Space, table: Table) -> float:
    """A radius at which clusters hold together in all their columns, and in no others."""
    columns = space.columns[:, table.representative_rows(_SAMPLE_ROWS)]
    columns = columns[~np.isnan(columns).all(axis=1)]
    columns = columns[np.fmax.reduce(columns, axis=1) > np.fmin.reduce(columns, axis=1)]
    if not len(columns):
        return 1.0
    share = min(space.min_samples / table.n_rows, 1)
    ordered = np.sort(columns[:: 1 + len(columns) // _SAMPLE_COLUMNS], axis=1)
    eps = _chance_radius(ordered, _MARGIN * share)
    for _ in range(_WIDENINGS):
        wider = _agreement_radius(columns, eps, share, space.manhattan)
        if not wider:  # loose clusters agree only at a greater gap, and then in many columns
            wider = _agreement_radius(columns, 2 * eps, share, space.manhattan)
            wider *= wider > 4.5 * eps
        if wider <= eps:
            break
        eps = wider
    # Just past an actual distance, so that rounding decides nothing.
    return eps * (1 + 1e-7)


def _chance_radius(ordered: Array, share: float) -> float:
    """Where the fullest stretch of a column, spread along a typical column, nears `share`."""
    n_rows = ordered.shape[1]
    probes = np.linspace(0, n_rows - 1, min(n_rows, 100)).astype(np.intp)
    spans = np.diff(np.nanquantile(ordered, [0.02, 0.98], axis=1), axis=0)
    high = float(np.median(spans) or np.median(np.fmax.reduce(ordered, axis=1) - ordered[:, 0]))
    low = high / 2**12
    for _ in range(9):
        eps = np.sqrt(low * high)
        counts = np.array(
            [
                np.diff(np.searchsorted(x, [x[probes] - eps, x[probes] + eps]), axis=0)[0]
                for x in ordered
            ]
        )
        shares = np.maximum(counts - 1, 0) / n_rows
        by_chance = np.quantile(shares.max(axis=1), 0.98) * np.median(shares) * np.pi / 4
        low, high = (low, eps) if by_chance > share else (eps, high)
    return low


def _agreement_radius(columns: Array, eps: float, share: float, manhattan: bool) -> float:
    """The typical k-distance of a row, in the columns in which its likest rows agree with it."""
    n_rows = columns.shape[1]
    rank = int(np.clip(round(share * n_rows), 1, n_rows)) - 1
    radii, n_agreeing = [], []
    for probe in np.linspace(0, n_rows - 1, min(n_rows, _N_PROBES)).astype(np.intp):
        gaps = np.abs(columns - columns[:, probe, None])
        agrees = gaps <= eps
        likeness = agrees.sum(axis=0)
        is_like = likeness >= np.partition(likeness, -1 - rank)[-1 - rank]
        # Twice chance, so that a column of small scale, in which all rows agree, is not counted.
        is_shared = agrees[:, is_like].mean(axis=1) > np.maximum(2 / 3, 2 * agrees.mean(axis=1))
        lengths = np.linalg.norm(gaps[is_shared], 1 if manhattan else 2, axis=0)
        radii.append(np.nan_to_num(np.partition(lengths, rank)[rank]))
        n_agreeing.append(is_shared.sum())
    return float(np.median(np.array(radii)[n_agreeing >= np.quantile(n_agreeing, 0.75)]))
