"""DOC and FastDOC."""

import math

import numpy as np

from ...core.estimator import Found
from ...core.jit import Array, halted, inline, kernel, lowest_bit, popcount
from ...core.parameters import integer
from ...core.table import Table
from ...engines.pivots import MARGIN, Pool, support_of
from ._box_model import BoxModel, PivotSearch


def trial_plan(n_columns: int, density: float, trade_off: float, budget: int) -> tuple[int, int]:
    """The rows in a trial, r, and the trials for a pivot, m: the paper's if the budget allows.

    Otherwise r is the largest at which a trial falls wholly inside the smallest cluster about once.
    """
    size = max(2, int(math.log(budget) / -math.log(min(density, 0.5)) + 1e-9))
    if trade_off < 0.5:
        size = min(size, math.ceil(math.log(2 * n_columns) / -math.log(2 * trade_off)))
    log_trials = size * math.log(math.ceil(2 / density)) + math.log(math.log(4))
    return size, budget if log_trials >= math.log(budget) else math.ceil(math.exp(log_trials))


def _draw_trials(pool: Pool, size: int, count: int, rng: np.random.Generator) -> Array:
    """Random sets of rows; those that repeat a row are left out."""
    size = max(1, min(size, pool.n_rows - 1))
    trials = rng.integers(pool.n_rows, size=(count, size))
    return trials[(np.diff(np.sort(trials, axis=1), axis=1) > 0).all(axis=1)]


@kernel
def _itemsets(words: Array, pivot: int) -> Array:
    """For each row, the bitset of the columns in which it is near; none for the pivot itself."""
    itemsets = np.empty((64 * words.shape[1], (len(words) + 63) // 64), np.uint64)
    square = np.empty(64, np.uint64)
    for part in range(itemsets.shape[1]):
        for word in range(words.shape[1]):
            for line in range(64):
                dim = 64 * part + line
                square[line] = words[dim, word] if dim < len(words) else np.uint64(0)
            _transpose(square)
            for line in range(64):
                itemsets[64 * word + line, part] = square[line]
        itemsets[pivot, part] = 0
    return itemsets


@inline
def _transpose(square: Array) -> None:
    """Mirror 64 x 64 bits, by swapping the off-diagonal quarters of ever smaller squares."""
    side, mask = 32, np.uint64(0xFFFFFFFF)
    while side:
        for first in range(0, 64, 2 * side):
            for line in range(first, first + side):
                differing = (square[line] >> np.uint64(side) ^ square[line + side]) & mask
                square[line] ^= differing << np.uint64(side)
                square[line + side] ^= differing
        side //= 2
        mask ^= mask << np.uint64(side)


@inline
def _share(itemsets: Array, trials: Array, trial: int, shared: Array) -> int:
    """Set the bits of the columns in which all the trial's rows are near, and count them."""
    count, first, last = 0, np.uint64(trials[trial, 0]), np.uint64(trials[trial, -1])
    for word in range(len(shared)):
        shared[word] = itemsets[first, word] & itemsets[last, word]
    for slot in range(1, trials.shape[1] - 1):
        for word in range(len(shared)):
            shared[word] &= itemsets[np.uint64(trials[trial, slot]), word]
    for word in range(len(shared)):
        count += popcount(shared[word])
    return count


@inline
def _list_bits(bits: Array, out: Array) -> None:
    count = 0
    for word in range(len(bits)):
        left = bits[word]
        while left:
            out[count] = 64 * word + lowest_bit(left)
            count += 1
            left &= left - np.uint64(1)


@kernel
def _best_trial(
    halt: Array, words: Array, pivot: int, trials: Array, min_size: int, gain: float, floor: float
) -> tuple[float, int]:
    """The greatest quality above `floor`, and its trial, or -1."""
    itemsets, dims = _itemsets(words, pivot), np.empty(len(words), np.intp)
    scratch, shared = np.empty(words.shape[1], np.uint64), np.empty(itemsets.shape[1], np.uint64)
    best, quality = -1, floor
    fewest_dims = (quality - np.log(len(itemsets))) / gain
    for trial in range(len(trials)):
        n_dims = _share(itemsets, trials, trial, shared)
        if n_dims and n_dims >= fewest_dims and not halted(halt):
            _list_bits(shared, dims)
            needed = max(min_size, np.exp(quality + MARGIN - gain * n_dims))
            support = support_of(words, dims[:n_dims], needed, scratch)
            if support >= needed:
                best, quality = trial, np.log(support) + gain * n_dims
                fewest_dims = (quality - np.log(len(itemsets))) / gain
    return quality, best


@kernel
def _widest_trial(words: Array, pivot: int, trials: Array, enough: int) -> int:
    """The first trial with the most columns, or with `enough`; -1 if none has any."""
    itemsets = _itemsets(words, pivot)
    shared = np.empty(itemsets.shape[1], np.uint64)
    best, most = -1, 0
    for trial in range(len(trials)):
        n_dims = _share(itemsets, trials, trial, shared)
        if n_dims > most:
            best, most = trial, n_dims
            if most >= enough:
                break
    return best


def _dims_of(words: Array, trials: Array, trial: int) -> Array:
    if trial < 0:
        return np.zeros(len(words), bool)
    rows = trials[trial]
    return (words[:, rows // 64] >> (rows % 64).astype(np.uint64) & 1).all(axis=1)


class DOC(BoxModel):
    """Finds boxes of a fixed side that balance many rows against many columns, by random trials.

    Procopiuc, Jones, Agarwal, Murali, "A Monte Carlo Algorithm for Fast Projective Clustering",
    SIGMOD 2002. Columns should be on comparable scales. A box's quality is its rows times
    (1 / `trade_off`) for each column. The best box is taken, its rows are removed, and the search
    repeats; the rest is noise. `min_density` is a share of all rows, so as rows go, fewer pivots
    and trials are needed.

    The paper's trials for one pivot number some 10^8 at its own settings. Past `max_trials`, a
    trial draws fewer rows than the paper's r, so that some still fall inside one cluster, and the
    paper's guarantee is lost. So it is from `trade_off=0.5` up, where r is not defined. All pivots
    of a round are tried with the same sets of rows, which leaves the guarantee as it is.

    Refinements, which `as_published` turns off: each box is sought on a sample of 4,096 rows, or of
    100 for the smallest cluster if that is more. It is then moved from its pivot to its rows'
    median, and gains or loses single columns while its quality rises. Whatever `trade_off` is, a
    column must keep clearly more rows than the density just beside the box would give it, and on
    the hump of a bell-shaped or skewed column more than that hump's share of all rows. The search
    ends when the best boxes hold no more than chance would give them. A column that a box could
    span is passed over, and a copy of a column adds no quality.
    """

    max_trials: int = integer(
        default=10_000,
        at_least=1,
        at_most=1_000_000,
        span=(100, 100_000),
        log=True,
        tunable=False,
        symbol="m",
        help="The most trials for one pivot.",
    )

    def _find(self, table: Table) -> Found:
        return self._found(table)

    def _pivot_search(self, pool: Pool, rng: np.random.Generator) -> PivotSearch:
        density = pool.min_size / pool.n_rows
        plan = trial_plan(len(pool.columns), density, self.trade_off_, self.max_trials)
        trials = _draw_trials(pool, *plan, rng)

        def search(halt: Array, pivot: int, words: Array, floor: float) -> tuple[float, Array]:
            quality, trial = _best_trial(
                halt, words, pivot, trials, pool.min_size, pool.gain, floor
            )
            return quality, _dims_of(words, trials, trial)

        return search


class FastDOC(DOC):
    """DOC with fewer trials, judged by their number of columns alone.

    Procopiuc, Jones, Agarwal, Murali, "A Monte Carlo Algorithm for Fast Projective Clustering",
    SIGMOD 2002. For d columns a pivot has at most d² trials, and keeps the one that agrees in the
    most columns. There is no guarantee. `DOC` describes the rest, and its refinements apply.

    One more refinement, which `as_published` also turns off: rows are counted once for each pivot,
    and the best quality wins. As published, the most columns over all pivots win, and the search
    ends at the first box that turns out too small.
    """

    enough_dims: int | None = integer(
        default=None,
        at_least=1,
        span=lambda _model, table: (1, table.n_columns),
        tunable=False,
        symbol="d₀",
        help="A pivot's trials end once one has this many columns; None runs them all.",
    )

    def _pivot_search(self, pool: Pool, rng: np.random.Generator) -> PivotSearch:
        n_columns, density = len(pool.columns), pool.min_size / pool.n_rows
        size, count = trial_plan(n_columns, density, self.trade_off_, self.max_trials)
        trials = _draw_trials(pool, size, min(count, n_columns**2), rng)
        enough = int(min(self.enough_dims or n_columns, n_columns))

        def search(_halt: Array, pivot: int, words: Array, _floor: float) -> tuple[float, Array]:
            dims = _dims_of(words, trials, _widest_trial(words, pivot, trials, enough))
            listed = np.flatnonzero(dims)
            if self.as_published or not len(listed):
                return min(len(listed), enough), dims
            support = support_of(words, listed, 0.0, np.empty_like(words[0]))
            return math.log(support) + pool.gain * len(listed), dims

        return search
