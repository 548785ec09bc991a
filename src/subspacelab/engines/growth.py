"""Growing seeds into whole axis-parallel clusters.

A bottom-up search often ends with a piece of a cluster: some of its columns, or the rows on one
side of a cut. From such a seed, a box gains each column in which its rows crowd into one run of
bins, and fits each run again to the rows that meet all the others. That takes a few passes, where
a level-wise search would visit every subset of the columns.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..core import bitsets
from ..core.bitsets import PackedRows
from ..core.cluster import Cluster
from ..core.jit import Array
from ..core.progress import checkpoint, report
from ..core.rules import Box, Boxes
from ..core.table import Table
from ..core.threads import run_each
from .binning import NO_BIN, Binned, bin_columns, fine_n_bins, rows_in_ranges, thinned_rows
from .chance import has_shoulders, outweighs_choice
from .lattice import Items
from .runs import count_misses, crowded_runs, keep_to_peaks, tally

_MAX_ROUNDS = 16
_PATIENCE = 25  # seeds grown in a row that bring no new rows, after which some are skipped
_SAMPLE_ROWS = 20_000  # a long table's boxes grow on so many rows,
_AMPLE_ROWS = 100  # or on enough that the smallest cluster keeps these
_WIDE = 200  # columns, past which a seed is dearer to grow and counts for up to three
_GLANCE = 0.02  # what looking at a seed counts for, where growing it counts for 1
_ODDS = 2.5  # by which a box's other runs must raise the odds that a row is in one
_REMEMBERED = 4  # seeds, whose like is not grown again
_ALIKE = 0.05  # the share of rows in which like seeds differ
_SHORTLIST = 8
_BULK = 0.4  # of the rows
_FALSE_ALARMS = 0.01  # the chance that an unrelated column joins a box


class Seed(NamedTuple):
    parts: Sequence[Array]  # its rows are those in all these bitsets
    dims: Array  # the columns in which it was found

    @property
    def words(self) -> Array:
        return reduce(np.bitwise_and, self.parts)


@dataclass(frozen=True)
class _Runs:
    """A run of bins for every column. A column that is left free has the run 0 to NO_BIN."""

    first: Array
    last: Array

    def only(self, chosen: Array) -> "_Runs":
        return _Runs(np.where(chosen, self.first, 0), np.where(chosen, self.last, NO_BIN))

    @property
    def key(self) -> bytes:
        return self.first.tobytes() + self.last.tobytes()

    @cached_property
    def dims(self) -> Array:
        return (self.last != NO_BIN).nonzero()[0]

    @property
    def widths(self) -> Array:
        return self.last + 1 - self.first

    def misses(self, codes: Array) -> Array:
        return count_misses(codes, self.first, self.last)

    def rows_in(self, codes: Array) -> Array:
        return bitsets.pack(self.misses(codes) == 0)


class _Survey(NamedTuple):
    """Each column's best run, and the columns in which that is beyond chance, the best first."""

    runs: _Runs
    ranked: Array
    holds_most: Array
    is_split: Array  # by a valley
    is_tight: Array

    def choose(self, current: _Runs) -> Array:
        """The next round's columns: at most twice as many, so that a mix falls apart in time."""
        is_member, n_members = current.last != NO_BIN, len(current.dims)
        fitting = self.ranked[self.holds_most[self.ranked]]
        chosen = np.zeros(len(is_member), bool)
        chosen[fitting[is_member[fitting]]] = True
        chosen[fitting[~is_member[fitting]][:n_members]] = True
        if chosen.sum() < 2:
            # A peak in one column may be several clusters, parted by any other column.
            chosen |= is_member & self.is_tight
            spare = np.append(self.ranked, np.flatnonzero(self.is_split))
            chosen[spare[~chosen[spare]][: max(0, min(2, n_members + 1) - chosen.sum())]] = True
        return chosen


class _Grown(NamedTuple):
    runs: _Runs
    words: Array


class Claims:
    """The rows that clusters hold so far: by column, and in all."""

    def __init__(self, n_columns: int, n_rows: int) -> None:
        self.by_column = np.zeros((n_columns, bitsets.n_words(n_rows)), np.uint64)
        self.in_all = self.by_column[0].copy()

    def on(self, dims: Array) -> Array:
        return np.bitwise_or.reduce(self.by_column[dims])

    def against(self, dims: Array) -> Array:
        """Any column has a fullest stretch, so alone it counts only for rows that none holds."""
        return self.on(dims) if len(dims) > 1 else self.in_all

    def add(self, words: Array, dims: Array) -> None:
        self.by_column[dims] |= words
        self.in_all |= words


def seeds_of(items: Items, cells: Iterable[list[int] | Array]) -> Iterator[Seed]:
    words = list(items.words)
    return (Seed([words[item] for item in cell], items.dims[cell]) for cell in cells)


def least_size(table: Table) -> int:
    """The smallest cluster worth growing, for methods that have no such parameter."""
    return max(3, table.n_rows // 200)


def weight(size: Array | int, n_dims: int) -> int:
    """Ranks a cluster above looser ones that contain it, and above its overlap with another."""
    return int(size) * n_dims**2


def grown_clusters(
    seeds: Iterable[Seed],
    table: Table,
    min_size: int,
    ignore_background: bool,
    binned: Binned | None = None,
) -> list[Cluster]:
    """The distinct boxes that the seeds grow into, weightiest first. Put the best seeds first.

    `binned` is the caller's binning, which saves a pass if it is as fine as is needed here.
    """
    n_bins = min(200, 2 * fine_n_bins(table))
    if binned is None or binned.counts.shape[1] != n_bins:
        binned = bin_columns(table, n_bins, ignore_background=ignore_background, trim=True)
    share = max(_SAMPLE_ROWS / table.n_rows, _AMPLE_ROWS / min_size)
    codes, sample = binned.codes, thinned_rows(binned, share)
    if sample is not None:
        codes, min_size = codes.take(sample, axis=1), round(share * min_size)
    shares = binned.counts / table.n_rows
    boxes = _grow_all(iter(seeds), sample, codes, shares, min_size)
    boxes += _grow_all(
        _crossing_seeds(boxes, codes, shares, min_size), None, codes, shares, min_size
    )
    peaks = [box for box in boxes if len(box.runs.dims) == 1 and not _is_hump(box.runs, binned)]
    boxes = _distinct([box for box in boxes if len(box.runs.dims) > 1], codes, n_bins, min_size)
    boxes = _distinct(_without_idle_runs(boxes, codes, shares) + peaks, codes, n_bins, min_size)
    boxes = [box for box in boxes if not _is_crossing(box, boxes)]
    return run_each(lambda box: _as_cluster(box.runs, binned), boxes)


def _crossing_seeds(
    boxes: list[_Grown], codes: Array, shares: Array, min_size: int
) -> Iterator[Seed]:
    """A box may be only where two clusters cross. Their other rows then meet half of its runs."""
    free = bitsets.pack(np.ones(codes.shape[1], bool))
    for box in boxes:
        free &= ~box.words if len(box.runs.dims) > 1 else free
    rows, below = bitsets.unpack(free), np.pad(shares.cumsum(axis=1), ((0, 0), (1, 0)))
    for box in [box for box in boxes if len(box.runs.dims) > 2][:_PATIENCE]:
        dims, first, last = box.runs.dims, box.runs.first, box.runs.last
        own = codes[dims].take(rows, axis=1).T
        hits = (own >= first[dims]) & (own <= last[dims])
        met = np.flatnonzero(hits.sum(axis=1) > 1)
        keys = np.ascontiguousarray(np.packbits(hits[met], axis=1))
        _, firsts, counts = np.unique(
            keys.view(f"V{keys.shape[1]}"), return_index=True, return_counts=True
        )
        for common in np.argsort(-counts, kind="stable")[:2]:
            part = dims[hits[met[firsts[common]]]]
            by_chance = len(rows) * np.prod(below[part, last[part] + 1] - below[part, first[part]])
            if counts[common] >= max(min_size, bitsets.count(box.words) / 2, by_chance, 10):
                yield Seed(
                    [free, box.runs.only(np.isin(range(len(codes)), part)).rows_in(codes)], part
                )


def _is_crossing(box: _Grown, boxes: list[_Grown]) -> bool:
    """Whether the box says no more than that rows lie in two larger ones."""
    size, is_member = bitsets.count(box.words), box.runs.last != NO_BIN
    holders = [
        other.runs.dims
        for other in boxes
        if len(box.runs.dims) > len(other.runs.dims) > 1
        and is_member[other.runs.dims].all()
        and bitsets.count(box.words & other.words) >= (1 - _ALIKE) * size
    ]
    return bool(holders) and len(np.unique(np.concatenate(holders))) == len(box.runs.dims)


def _is_hump(runs: _Runs, binned: Binned) -> bool:
    """Whether a lone run is only the bulk of a bell-shaped or skewed column."""
    (dim,) = runs.dims
    column, start, stop = binned.fine_counts[dim].sum(axis=1), runs.first[dim], runs.last[dim] + 1
    reach = (stop - start + 1) // 2
    inside, near = column[start:stop], column[max(0, start - reach) : stop + reach]
    doubt = np.log(len(binned.codes))  # among many columns, some lack shoulders by chance
    beside = near.sum() - inside.sum() + doubt, len(near) - len(inside)
    outside = column.sum() - inside.sum(), len(column) - len(inside)
    return bool(inside.sum() > _BULK * binned.codes.shape[1] and has_shoulders(*beside, *outside))


def _among(words: Array, rows: Array) -> Array:
    """A bitset over `rows` alone."""
    return bitsets.pack(words.view(np.uint8)[rows >> 3] >> (rows.astype(np.uint8) & 7) & 1)


def _as_cluster(runs: _Runs, binned: Binned) -> Cluster:
    words, dims = runs.rows_in(binned.codes), runs.dims
    first, last = runs.first[dims], runs.last[dims]
    ends = binned.edges[dims, first], binned.edges[dims, last + 1]
    rule = Boxes((Box(dims, *ends, last + 2 == binned.edges.shape[1]),))
    return Cluster(PackedRows(words, int(bitsets.count(words))), dims, definition=rule)


def _distinct(boxes: list[_Grown], codes: Array, n_bins: int, min_size: int) -> list[_Grown]:
    """Weightiest first, those that bring more new rows than chance would put in them."""
    claims, kept = Claims(*codes.shape), []
    for box in sorted(boxes, key=lambda box: -weight(bitsets.count(box.words), len(box.runs.dims))):
        dims = box.runs.dims
        taken = claims.against(dims)
        size, n_new = bitsets.count(box.words), bitsets.count(box.words & ~taken)
        volume = np.prod(box.runs.widths[dims] / n_bins)
        by_chance = (codes.shape[1] - bitsets.count(taken)) * volume
        is_full = n_new >= max(min_size, size / 3, 1.2 * by_chance + 3 * np.sqrt(by_chance))
        if is_full and outweighs_choice(n_new, by_chance, len(dims), len(codes)):
            claims.add(box.words, box.runs.dims)
            kept.append(box)
    return kept


def _without_idle_runs(boxes: list[_Grown], codes: Array, shares: Array) -> list[_Grown]:
    """Free the runs that stand out only by the shape of their columns."""
    widths = np.array([box.runs.widths for box in boxes])
    trimmed = []
    for box in boxes:
        checkpoint()
        is_member, dims = box.runs.last != NO_BIN, box.runs.dims
        is_tighter = 2 * widths[:, dims] <= box.runs.widths[dims]
        rows = np.tile(bitsets.pack(np.ones(codes.shape[1], bool)), (len(dims), 1))
        for position in np.flatnonzero(is_tighter.any(axis=1)):
            rows[is_tighter[position]] &= ~boxes[position].words
        is_member[dims] = _is_telling(box.runs, rows, codes, shares)
        if is_member.any():
            runs = box.runs.only(is_member)
            trimmed.append(_Grown(runs, runs.rows_in(codes)))
    return trimmed


def _is_telling(runs: _Runs, rows: Array, codes: Array, shares: Array) -> Array:
    """Whether, among its own `rows`, each run goes with the others or is set off by a valley."""
    dims, first, last = runs.dims, runs.first[runs.dims], runs.last[runs.dims]
    inside, misses = rows_in_ranges(codes, dims, first, last), runs.misses(codes)
    in_rest = bitsets.pack(misses == 0) | (bitsets.pack(misses == 1) & ~inside)
    both, rest_only, run_only, neither = (
        bitsets.count(rows & of_rest & of_run) + 0.5
        for of_rest in (in_rest, ~in_rest)
        for of_run in (inside, ~inside)
    )
    is_telling = both * neither > _ODDS * rest_only * run_only
    if is_telling.all():
        return is_telling
    counts, top = np.zeros((len(dims), shares.shape[1] + 1), np.int64), shares.shape[1]
    doubtful = np.flatnonzero(~is_telling)
    for at in doubtful:
        values = codes[dims[at], bitsets.unpack(rows[at] & in_rest[at])]
        counts[at] = np.bincount(np.minimum(values, top), minlength=top + 1)
    refitted = crowded_runs(counts, shares[dims], first, last)[:3]
    return is_telling | keep_to_peaks(counts, shares[dims], doubtful, *refitted)[0]


def _grow_all(
    seeds: Iterator[Seed], sample: Array | None, codes: Array, shares: Array, min_size: int
) -> list[_Grown]:
    """Grow each seed's unexplained rows, again and again if it is a mix of clusters."""
    claims, n_fruitless = Claims(*codes.shape), 0.0
    boxes: list[_Grown] = []
    recent: deque[Array] = deque(maxlen=_REMEMBERED)
    while seed := next(islice(seeds, _n_skipped(n_fruitless), None), None):
        checkpoint()
        n_fruitless += _GLANCE
        words = seed.words if sample is None else _among(seed.words, sample)
        enough = max(min_size, bitsets.count(words) / 3)
        left = words & ~claims.on(seed.dims)
        if bitsets.count(left) < enough or _is_like_any(left, recent):
            continue
        recent.append(left)
        while (n_left := bitsets.count(left)) >= enough:
            n_fruitless += min(max(len(codes) / _WIDE, 1), 3)
            report(f"growing clusters, {len(boxes)} so far")
            nest = list(_grow(left, codes, shares, min_size))
            boxes += nest
            # A box with a crowd inside may hold more of them, unless these rows are not in that.
            is_stuck = not nest or bitsets.count(left & nest[-1].words) < min_size
            for box in nest if is_stuck else nest[-1:]:
                left = left & ~box.words
                if len(box.runs.dims) > 1:
                    if bitsets.count(box.words & ~claims.in_all) >= min_size:
                        n_fruitless = 0
                    claims.add(box.words, box.runs.dims)
            if bitsets.count(left) == n_left:
                break
    return boxes


def _is_like_any(words: Array, others: Iterable[Array]) -> bool:
    slack = _ALIKE * bitsets.count(words)
    return any(bitsets.count(words ^ other) <= slack for other in others)


def _n_skipped(n_fruitless: float) -> int:
    """Like seeds come in long stretches, so the search takes ever longer strides through them."""
    return int(1.25 ** min(max(n_fruitless - _PATIENCE, 0), 100)) - 1


def _grow(words: Array, codes: Array, shares: Array, min_size: int) -> Iterator[_Grown]:
    """The box at which a seed settles, and then any at which a crowd within that does."""
    runs = _around_seed(words, codes, shares)
    grown = None
    seen: set[bytes] = set()
    while len(runs.dims) and runs.key not in seen and len(seen) < _MAX_ROUNDS:
        seen.add(runs.key)
        misses = runs.misses(codes)
        if np.count_nonzero(misses == 0) < min_size:
            break
        grown = _Grown(runs, bitsets.pack(misses == 0))
        survey = _survey(codes, shares, runs, misses)
        chosen = survey.choose(runs)
        if len(runs.dims) == 1 and chosen.sum() > 1 and chosen[runs.dims]:
            peak = survey.runs.only(runs.last != NO_BIN)
            yield _Grown(peak, peak.rows_in(codes))
        runs = survey.runs.only(chosen)
        if not chosen.any():
            return
        if runs.key in seen:
            yield grown
            grown = None
            chosen[[dim for dim in survey.ranked if not chosen[dim]][:1]] = True
            runs = survey.runs.only(chosen)
    if grown:
        yield grown


def _around_seed(words: Array, codes: Array, shares: Array) -> _Runs:
    """Gather columns from the seed's rows alone, so that a larger neighbour cannot take over."""
    outside = np.full(codes.shape[1], 2, np.uint8)
    outside[bitsets.unpack(words)] = 0
    runs = _Runs(np.zeros(len(codes), np.intp), np.full(len(codes), NO_BIN))
    while True:
        survey = _survey(codes, shares, runs, runs.misses(codes) + outside)
        chosen = survey.choose(runs)
        if chosen.sum() <= len(runs.dims):
            return runs
        runs = survey.runs.only(chosen)


def _survey(codes: Array, shares: Array, runs: _Runs, misses: Array) -> _Survey:
    checkpoint()
    n_columns, n_bins = shares.shape
    counts = tally(codes, np.flatnonzero(misses < 2), misses, runs.first, runs.last, n_bins)
    first, last, peaks, evidence, holds_most = crowded_runs(counts, shares, runs.first, runs.last)
    real = np.flatnonzero(evidence > np.log(n_columns * n_bins**2 / 2 / _FALSE_ALARMS))
    ranked, members = real[np.argsort(-evidence[real], kind="stable")], runs.dims
    # The search for valleys is slow, so it is spent on the columns that could be chosen.
    is_examined = np.full(n_columns, len(members) < 2 and len(real) < _SHORTLIST)
    newcomers = ranked[holds_most[ranked] & (runs.last[ranked] == NO_BIN)]
    for dims in (members, ranked[:_SHORTLIST], newcomers[: len(members) + _SHORTLIST]):
        is_examined[dims] = True
    examined = np.flatnonzero(is_examined)
    is_split, is_tight = keep_to_peaks(counts, shares, examined, first, last, peaks)
    return _Survey(_Runs(first, last), ranked[is_tight[ranked]], holds_most, is_split, is_tight)
