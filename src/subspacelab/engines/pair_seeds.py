"""Starting points for biclusters, from pairs of columns or of rows.

Two columns of a shift pattern differ by one amount over all its rows, so the histogram of their
differences has a spike. The rows in the spike are tried against the other columns, and narrowed by
each that has a spike too. A scale pattern is a shift pattern of the logarithms, and rows and
columns can change places, so a *line* here is either.
"""

from typing import NamedTuple

import numpy as np

from ..core.jit import Array, halted, kernel, summing_kernel
from ..core.progress import checkpoint
from ..core.threads import run_chunks

_BINS = 128  # values wrap around, so that none is out of range
_ABSENT = 255
_BIN_WIDTH = 0.15  # in spreads; a spike is three bins wide
_SHORT_LINE = 32  # a spike in fewer cells says little
_LINE_OVERHEAD = 400  # the work on a histogram, in cells
_SCANS = 60  # passes over the table that each stage may spend
_WORK_RANGE = (2e6, 2e8)
_SHORTLIST = 24
_MAX_LINES = 8
_PURE_LINES = 4  # after which few members are there by chance
_LOYAL_SHARE = 0.6
_MIN_MEMBERS = 3


class Seed(NamedTuple):
    """A submatrix that is nearly a pattern; `surprise` is in nats, net of the choices made."""

    surprise: float
    rows: Array
    columns: Array


def shift_codes(values: Array, spread: float) -> Array:
    """Each cell's bin, such that a shift by one amount is a shift by one number of bins."""
    checkpoint()
    absent = ~np.isfinite(values)
    bins = np.clip(np.where(absent, 0, values) / (_BIN_WIDTH * spread), -1e15, 1e15)
    codes = np.floor(bins + 0.382).astype(np.int64) % _BINS  # off the edges for round numbers
    return np.where(absent, _ABSENT, codes).astype(np.uint8)


def scale_codes(values: Array, spread: float) -> Array:
    """The same for factors. A change of sign is half a turn of the bins."""
    sizes = np.where(values == 0, np.nan, np.abs(values))
    present = sizes[~np.isnan(sizes)]
    typical = np.median(present[:: 1 + len(present) // 10_000]) if len(present) else spread
    codes = shift_codes(np.log(sizes / typical), min(spread / typical, 2.0))
    return np.where((values < 0) & (codes != _ABSENT), codes ^ (_BINS // 2), codes)


def without_cells(codes: Array, hidden: Array) -> Array:
    return np.where(hidden, np.uint8(_ABSENT), codes)


def find_seeds(codes: Array, rng: np.random.Generator, effort: float = 1) -> list[Seed]:
    """Seeds from both directions of a table of codes, the most surprising first."""
    n_rows, n_columns = codes.shape
    work = effort * np.clip(_SCANS * codes.size, *_WORK_RANGE)
    seeds = []
    if n_rows >= min(_SHORT_LINE, n_columns):
        seeds += [Seed(s, rows, dims) for s, dims, rows in _chains(codes.T, rng, work)]
    if n_columns >= min(_SHORT_LINE, n_rows):
        seeds += [Seed(*chain) for chain in _chains(codes, rng, work)]
    return sorted(seeds, key=lambda seed: -seed.surprise)


def _chains(codes: Array, rng: np.random.Generator, work: float) -> list[Seed]:
    """Sets of lines with the positions at which they agree, grown from the best pairs."""
    n_lines, length = codes.shape
    if n_lines < 2 or length < _MIN_MEMBERS:
        return []
    codes = np.ascontiguousarray(codes)
    shares = _bin_shares(codes)
    pair_work = length + _LINE_OVERHEAD
    pairs = _some_pairs(n_lines, max(50, int(work / pair_work)), rng)
    spikes = np.empty((len(pairs), 2))
    run_chunks(_scan_pairs, len(pairs), codes, shares, pairs, spikes, grain=500_000 // pair_work)

    chain_work = n_lines * (length // 8 + _LINE_OVERHEAD)
    n_tried = max(10, min(int(work / chain_work), 10 + len(pairs) // 8))
    best = np.argsort(-spikes[:, 0], kind="stable")[:n_tried]
    pairs, spikes = pairs[best], spikes[best]

    def grow(start: int, stop: int, halt: Array) -> list[Seed]:
        return [
            Seed(*_grow_chain(codes, shares, pairs[at], spikes[at, 0], int(spikes[at, 1])))
            for at in range(start, stop)
            if spikes[at, 0] > 0 and not halt[0]
        ]

    chunks = run_chunks(grow, len(pairs), grain=500_000 // chain_work)
    return [seed for chunk in chunks for seed in chunk]


def _some_pairs(n_lines: int, limit: int, rng: np.random.Generator) -> Array:
    if n_lines * (n_lines - 1) // 2 <= limit:
        return np.column_stack(np.triu_indices(n_lines, 1))
    first = np.sort(rng.integers(n_lines, size=limit))
    return np.column_stack([first, (first + rng.integers(1, n_lines, size=limit)) % n_lines])


@kernel
def _bin_shares(codes: Array) -> Array:
    """Each line's share of present cells in each bin, twice over so that reading can wrap."""
    shares = np.zeros((len(codes), 2 * _BINS), np.float32)
    for line in range(len(codes)):
        present = 0
        for code in codes[line]:
            if code != _ABSENT:
                shares[line, code] += 1
                present += 1
        for code in range(_BINS):
            shares[line, code] /= max(present, 1)
            shares[line, code + _BINS] = shares[line, code]
    return shares


@summing_kernel
def _spike(
    line: Array, reference: Array, line_shares: Array, reference_shares: Array, scratch: Array
) -> tuple[float, int]:
    """The difference that most exceeds what independent lines would give: its deviance and bin."""
    counts, expected = np.zeros(2 * _BINS, np.int32), scratch
    for at in range(len(line)):
        ours, theirs = np.int64(line[at]), np.int64(reference[at])
        counts[np.uint64(((ours - theirs) & (_BINS - 1)) | ((ours | theirs) & _BINS))] += 1
    present = 0
    for offset in range(_BINS):
        present += counts[offset]
        expected[offset] = 0
    for code in range(_BINS):
        share = reference_shares[code]
        if share > 0:
            for offset in range(_BINS):
                expected[offset] += share * line_shares[np.uint64(code + offset)]
    best, best_offset = 0.0, 0
    for offset in range(_BINS):
        before, after = (offset - 1) & (_BINS - 1), (offset + 1) & (_BINS - 1)
        count = counts[before] + counts[offset] + counts[after]
        if count >= _MIN_MEMBERS:
            chance = present * (expected[before] + expected[offset] + expected[after]) + 0.1
            excess = count - chance
            if excess > 0 and excess * excess > 2 * chance * best:  # a bound that spares the log
                deviance = count * np.log(count / chance) - excess
                if deviance > best:
                    best, best_offset = deviance, offset
    return best, best_offset


@kernel
def _scan_pairs(
    start: int, stop: int, halt: Array, codes: Array, shares: Array, pairs: Array, spikes: Array
) -> None:
    scratch = np.empty(_BINS, np.float32)
    for at in range(start, stop):
        if halted(halt):
            return
        first, second = pairs[at, 0], pairs[at, 1]
        spikes[at, 0], spikes[at, 1] = _spike(
            codes[second], codes[first], shares[second], shares[first], scratch
        )


@kernel
def _narrow(line: Array, offset: int, members: Array, reference: Array, weight: float) -> int:
    """Keep, at the front, the members in a spike; move their reference towards this line."""
    kept = 0
    for at in range(len(members)):
        code = line[members[at]]
        nearest = np.int64(reference[at] + 0.5)
        miss = ((code - offset - nearest + _BINS // 2) & (_BINS - 1)) - _BINS // 2
        if code != _ABSENT and abs(miss) <= 1:
            members[kept] = members[at]
            reference[kept] = reference[at] + weight * (nearest + miss - reference[at])
            kept += 1
    return kept


@kernel
def _line_spikes(
    codes: Array, shares: Array, members: Array, reference: Array, deviances: Array, offsets: Array
) -> None:
    """Renew the spike, among the members, of each line whose deviance is not negative."""
    rounded, gathered = np.empty(len(members), np.uint8), np.empty(len(members), np.uint8)
    reference_shares, scratch = np.zeros(2 * _BINS, np.float32), np.empty(_BINS, np.float32)
    for at in range(len(members)):
        rounded[at] = np.int64(reference[at] + 0.5) & (_BINS - 1)
        reference_shares[rounded[at]] += 1 / len(members)
    for line in range(len(codes)):
        if deviances[line] >= 0:
            for at in range(len(members)):
                gathered[at] = codes[line, np.uint64(members[at])]
            deviances[line], offsets[line] = _spike(
                gathered, rounded, shares[line], reference_shares, scratch
            )


@kernel
def _keep_highest(deviances: Array, count: int) -> int:
    """Strike out all lines but the `count` highest; return the very highest, or -1."""
    kept = np.zeros(len(deviances), np.bool_)
    highest = -1
    for rank in range(count):
        best, best_deviance = -1, -1.0
        for line in range(len(deviances)):
            if deviances[line] > best_deviance and not kept[line]:
                best, best_deviance = line, deviances[line]
        if best < 0:
            break
        kept[best] = True
        highest = best if rank == 0 else highest
    for line in range(len(deviances)):
        deviances[line] = deviances[line] if kept[line] else -1.0
    return highest


@kernel
def _grow_chain(
    codes: Array, shares: Array, pair: Array, deviance: float, offset: int
) -> tuple[float, Array, Array]:
    n_lines, length = codes.shape
    members, reference, size = np.empty(length, np.int64), np.empty(length), 0
    for at in range(length):
        if codes[pair[0], at] != _ABSENT:
            members[size], reference[size] = at, codes[pair[0], at] + 1.0 * _BINS  # stays positive
            size += 1
    size = _narrow(codes[pair[1]], offset, members[:size], reference, 0.5)
    lines, n_chosen = np.empty(_MAX_LINES, np.int64), 2
    deviances, offsets = np.zeros(n_lines), np.zeros(n_lines, np.int64)
    for slot in range(2):
        lines[slot], deviances[pair[slot]] = pair[slot], -1.0
    price = np.log(n_lines)
    surprise = deviance - 2 * price
    while n_chosen < _MAX_LINES:
        _line_spikes(codes, shares, members[:size], reference, deviances, offsets)
        line = _keep_highest(deviances, _SHORTLIST)
        if line < 0 or deviances[line] <= (0 if n_chosen == 2 else price):
            break
        if n_chosen >= _PURE_LINES:
            kept = _narrow(codes[line], offsets[line], members[:size].copy(), reference.copy(), 0.0)
            if kept < _LOYAL_SHARE * size:  # the line belongs to a pattern that overlaps this one
                break
        surprise += deviances[line] - price
        lines[n_chosen], deviances[line] = line, -1.0
        n_chosen += 1
        size = _narrow(codes[line], offsets[line], members[:size], reference, 1 / n_chosen)
    return surprise, lines[:n_chosen].copy(), members[:size].copy()
