"""Which of SUBCLU's many clusters are worth reporting, and the greedy search for those alone."""

from functools import partial

import numpy as np
from scipy import special

from ...core import bitsets
from ...core.bitsets import PackedRows
from ...core.jit import Array
from ...core.progress import checkpoint
from ...core.threads import run_each
from ...engines.chance import has_shoulders, outweighs_choice
from ...engines.growth import Claims, weight
from ...engines.subspace_density import Space, climb, scan

_ENOUGH_ROWS = 200  # for a test against chance to be trusted, unless there are more columns
_TIGHT = 1.3  # a column's deviation over a cluster's
_LARGE = 0.12  # of the rows

Pair = tuple[PackedRows, Array]  # a cluster's rows and columns


class Judge:
    """Tells real clusters from their echoes: chance bunches of mostly the same rows."""

    def __init__(self, space: Space, is_strict: bool) -> None:
        n_columns, n_rows = space.columns.shape
        self._space = space
        self._is_strict = is_strict and not n_columns < n_rows < _ENOUGH_ROWS
        self._verdicts: dict[int, bool] = {}
        self._explained = np.zeros(bitsets.n_words(n_rows), np.uint64)

    def is_real(self, rows: PackedRows, dims: Array) -> bool:
        if id(rows) not in self._verdicts:
            checkpoint()
            members = bitsets.unpack(rows.words)
            self._verdicts[id(rows)] = not _is_by_chance(self._space, members, dims)
        return self._verdicts[id(rows)]

    def explain_by(self, real: list[Pair]) -> None:
        for rows, _ in real:
            self._explained |= rows.words

    def is_no_echo(self, rows: PackedRows, dims: Array) -> bool:
        is_new = bool(2 * bitsets.count(rows.words & self._explained) <= rows.size)
        if is_new and self._is_strict:
            is_large = rows.size >= _LARGE * self._space.columns.shape[1]
            is_new = is_large and _is_dependent(self._space, bitsets.unpack(rows.words), dims)
        return is_new or self.is_real(rows, dims)


def crossed(maximal: list[Pair], clusters: list[Pair], space: Space) -> list[Pair]:
    """Real clusters in two or more columns that are not maximal, yet mostly hold other rows."""
    taken, found = np.zeros(bitsets.n_words(space.columns.shape[1]), np.uint64), []
    for rows, _ in maximal:
        taken |= rows.words
    for rows, dims in reversed(clusters):
        left = rows.words & ~taken
        if len(dims) > 1 and rows.size > bitsets.count(left) > rows.size / 2:
            checkpoint()
            others = bitsets.unpack(left)
            if _is_dependent(space, others, dims) and not _is_by_chance(space, others, dims):
                taken |= rows.words
                found.append((rows, dims))
    return found


def _box_around(columns: Array, rows: Array) -> tuple[Array, Array, Array]:
    """The ends of the rows' box, and by column, which of all rows lie between them."""
    low, high = columns[:, rows].min(axis=1), columns[:, rows].max(axis=1)
    return low, high, (columns >= low[:, None]) & (columns <= high[:, None])


def _is_dependent(space: Space, rows: Array, dims: Array) -> bool:
    """Whether a cluster's box is clearly fuller than if all its columns were independent."""
    is_within = _box_around(space.columns[dims], rows)[2]
    size, expected = is_within.all(axis=0).sum(), is_within.shape[1] * is_within.mean(axis=1).prod()
    return size > 1.4 * expected and outweighs_choice(size, expected, len(dims), len(space.columns))


def _is_by_chance(space: Space, rows: Array, dims: Array) -> bool:
    """Whether, along one of its columns, a cluster's box is hardly fuller than chance makes it.

    Chance is the box's share of the whole column. A box with nearly empty flanks is held against
    those instead, since blobs on a grid have independent columns. The bulk of a column is chance,
    and so is a piece of its hump.
    """
    columns = space.columns[dims]
    low, high, is_within = _box_around(columns, rows)
    n_misses = len(dims) - is_within.sum(axis=0)
    n_inside, is_short = np.count_nonzero(n_misses == 0), n_misses == 1
    least, greatest = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    widths, ranges = np.maximum(high - low, space.eps), greatest - least
    is_outside = ~(is_within | np.isnan(columns))
    n_outside, n_short = is_outside.sum(axis=1), is_outside[:, is_short].sum(axis=1)

    def flanks(reach: Array) -> tuple[Array, Array]:
        """By column, the rows just beside the box, and the length that they lie in."""
        start, end = np.maximum(low - reach, least), np.minimum(high + reach, greatest)
        is_near = (columns >= start[:, None]) & (columns <= end[:, None])
        return is_outside & is_near, np.maximum(end - start - widths, 0)

    # Around one value in a column of whole numbers, the shoulders begin at the next.
    steps = np.abs(columns - low[:, None]).min(axis=1, where=is_outside, initial=np.inf)
    steps = np.where(low == high, 1.01 * steps, 0)
    on_shoulders, length = flanks(np.max([widths / 3, ranges / 10, steps], axis=0))
    is_hump = has_shoulders(on_shoulders.sum(axis=1), length, n_outside, ranges - widths)
    is_hump &= 2 * n_short * columns.shape[1] > n_outside * n_inside  # or it goes with the others

    shares, limit = is_within.mean(axis=1), np.log(100 * space.columns.size)
    chances = shares if len(dims) > 1 or is_hump[0] else widths / np.maximum(ranges, widths)
    expected = (n_inside + n_short) * chances
    is_full = (n_inside >= 1.5 * expected) & (special.kl_div(n_inside, expected) >= limit)

    in_flanks, length = flanks(widths / 3)
    n_flanking = in_flanks[:, is_short].sum(axis=1)
    if_even = (n_inside + n_flanking) * length / (widths + length)
    is_free = 5 * n_flanking * widths < n_inside * length
    is_set_off = is_free & (special.kl_div(n_flanking, if_even) >= limit)
    is_set_off &= (low < high) | ~is_hump  # whole numbers all have empty flanks
    is_bulk = (shares > 2 / 3) & (is_hump | (4 * widths > ranges))
    return not ((is_full | is_set_off) & ~is_bulk).all()


def climbs(space: Space, rows: Array) -> list[Array]:
    return run_each(partial(climb, space), rows.tolist(), "climbing")


def greedy_clusters(space: Space, probes: Array, *, is_strict: bool) -> list[Pair]:
    """The clusters of the subspaces to which the probes climb.

    A wide radius lets a climb into unrelated columns, so a cluster that is not tight in some is
    sought again without them.
    """
    peaks = {tuple(dims.tolist()) for dims in climbs(space, probes)}
    pairs, narrowed = [], set()
    for rows, dims in _clusters_in(space, peaks):
        columns = space.columns[dims]
        deviations = columns[:, bitsets.unpack(rows.words)].std(axis=1)
        is_tight = _TIGHT * deviations < np.nanstd(columns, axis=1)
        if is_tight.all() or not is_tight.any():
            pairs.append((rows, dims))
        else:
            narrowed.add(tuple(dims[is_tight].tolist()))
    pairs += _clusters_in(space, narrowed - peaks)
    judge = Judge(space, is_strict)
    judge.explain_by([pair for pair in pairs if judge.is_real(*pair)])
    return distinct([pair for pair in pairs if judge.is_no_echo(*pair)], space)


def _clusters_in(space: Space, subspaces: set[tuple[int, ...]]) -> list[Pair]:
    listed = [np.array(dims) for dims in sorted(subspaces) if dims]
    scans = run_each(lambda dims: scan(space, dims, []), listed, "scanning")
    return [
        (rows, dims) for dims, found in zip(listed, scans, strict=True) for rows in found.clusters
    ]


def distinct(pairs: list[Pair], space: Space) -> list[Pair]:
    """Weightiest first, those with a third of their rows in no earlier one that shares a column."""
    kept, claims = [], Claims(*space.columns.shape)
    for rows, dims in sorted(pairs, key=lambda pair: -weight(pair[0].size, len(pair[1]))):
        if 3 * bitsets.count(rows.words & ~claims.against(dims)) >= rows.size:
            kept.append((rows, dims))
            claims.add(rows.words, dims)
    return kept
