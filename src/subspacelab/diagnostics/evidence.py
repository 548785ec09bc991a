"""Signs of structure in a sample of rows, each set against what independent columns would give."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

from ..core.jit import Array
from ..core.progress import checkpoint
from ..engines.centres import costs_from
from ..engines.nearest import nearest_neighbours
from ..engines.tiles import build_tiles

_FALSE_ALARMS = 1e-4  # the nominal chance that noise passes the test of pairs
_MAX_PAIRED_COLUMNS = 200
_N_PROBES = 300
_N_PATCHES = 40
_N_CELLS = 15


class Nearness(NamedTuple):
    """The distance from a typical row to its nearest rows, as a share of two others."""

    to_typical: float  # of that to a typical row
    to_chance: float  # of what it is once each column has been shuffled


def nearness(points: Array, rng: np.random.Generator) -> Nearness:
    probes = rng.permutation(len(points))[:_N_PROBES]
    size = min(10, 1 + len(points) // 20)
    near, by_chance = (
        np.median(nearest_neighbours(build_tiles(rows), size, probes).distances.mean(axis=1))
        for rows in (points, rng.permuted(points, axis=0))
    )
    costs = costs_from(points, points[probes[:50]])
    typical = np.sqrt(np.median(costs[costs > 0]))
    return Nearness(near / typical, near / by_chance if by_chance else 1.0)


def random_ranks(points: Array, rng: np.random.Generator) -> Array:
    """Each value's rank in its column. Ties fall at random, so that any column's are uniform."""
    order = rng.permuted(np.indices(points.T.shape)[1], axis=1)
    shuffled = np.take_along_axis(points.T, order, axis=1)
    ranks = np.empty_like(order)
    ranked = np.take_along_axis(order, shuffled.argsort(axis=1), axis=1)
    np.put_along_axis(ranks, ranked, np.arange(len(points)), axis=1)
    return ranks.T


def shortest_span(ordered: Array, share: float) -> Array:
    """For each sorted column, the width of the narrowest interval with that share of its values."""
    count = max(1, int(share * len(ordered)))
    return (ordered[count:] - ordered[:-count]).min(axis=0)


def crowded_cells(points: Array, ranks: Array) -> list[Array]:
    """The rows in the fullest cell of each of the most dependent pairs of columns.

    Pairs are judged by a chi-squared test on bins of equal count, and none may pass. A wide table
    is judged on the columns with the sharpest peaks, since a cluster leaves one in each of its own.
    """
    ordered = np.sort(points, axis=0)
    sharpness = shortest_span(ordered, 0.9) / (shortest_span(ordered, 0.1) + 1e-9)
    ranks = ranks[:, np.argsort(-sharpness)[:_MAX_PAIRED_COLUMNS]]
    codes, excess, pairs = _tied_pairs(ranks, _FALSE_ALARMS)
    cells = []
    for first, second in pairs[:_N_CELLS]:
        bins = divmod(excess[first, :, second].argmax(), excess.shape[1])
        cells.append(np.flatnonzero((codes[:, [first, second]] == bins).all(axis=1)))
    return cells


def telling_columns(points: Array, rng: np.random.Generator) -> Array:
    """A mask of the columns that have two peaks or depend on another column."""
    is_telling = np.array([has_valley(column, rng) for column in points.T])
    is_telling[_tied_pairs(random_ranks(points, rng), 0.01)[2]] = True
    return is_telling


def _tied_pairs(ranks: Array, false_alarms: float) -> tuple[Array, Array, Array]:
    """The ranks' bins, each cell's excess of rows, and the dependent pairs, strongest first."""
    n_rows, n_columns = ranks.shape
    n_bins = int(np.clip(np.sqrt(n_rows / 10), 2, 8))
    codes = ranks * n_bins // n_rows
    members = np.eye(n_bins, dtype=np.float32)[codes].reshape(n_rows, -1)
    expected = np.outer(*[members.sum(axis=0)] * 2) / n_rows
    shape = (n_columns, n_bins, n_columns, n_bins)
    excess = ((members.T @ members - expected) / np.sqrt(expected)).reshape(shape)
    firsts, seconds = np.triu_indices(n_columns, 1)
    scores = (excess**2).sum(axis=(1, 3))[firsts, seconds]
    bar = stats.chi2.isf(false_alarms / max(1, len(scores)), (n_bins - 1) ** 2)
    tied = np.argsort(-scores)[: np.count_nonzero(scores > bar)]
    return codes, excess, np.column_stack([firsts[tied], seconds[tied]])


class Selectivity(NamedTuple):
    selective: float  # the share of crowded cells whose rows are tight in some columns, not all
    disputed: float  # the share of those columns in which another such cell's rows are loose


def selectivity(points: Array, cells: list[Array]) -> Selectivity:
    """Rows that merely share a value, like zero in counts, are not tight."""
    whole = _middle_span(points)
    judged = whole > 0
    if not (cells and judged.any()):
        return Selectivity(0.0, 0.0)
    spreads = np.array([_middle_span(points[rows])[judged] for rows in cells]) / whole[judged]
    tight, loose = (spreads > 0) & (spreads < 0.2), spreads > 0.6
    selective = (tight.sum(axis=1) >= 2) & (loose.mean(axis=1) >= 0.25)
    tight, loose = tight[selective].any(axis=0), loose[selective].any(axis=0)
    return Selectivity(selective.mean(), (tight & loose).sum() / max(1, tight.sum()))


def _middle_span(points: Array) -> Array:
    return shortest_span(np.sort(points, axis=0), 0.5)


def leading_axes(points: Array, count: int = 3) -> Array:
    """The rows' coordinates along the first principal axes, the strongest last."""
    centred = points - points.mean(axis=0)
    is_wide = centred.shape[1] > len(centred)
    products = centred @ centred.T if is_wide else centred.T @ centred
    size = len(products)
    values, vectors = linalg.eigh(products, subset_by_index=(max(0, size - count), size - 1))
    real = values > 1e-10 * values[-1]
    return vectors[:, real] * np.sqrt(values[real]) if is_wide else centred @ vectors[:, real]


class Trend(NamedTuple):
    """The ranks' greatest variance in any direction."""

    share: float  # of all their variance
    to_chance: float  # over the most that noise would give


def shared_trend(ranks: Array) -> Trend:
    variance = (leading_axes(ranks / ranks.std(), 1) ** 2).sum()
    rows, columns = np.sqrt(ranks.shape)
    # The Marchenko-Pastur edge, and five units of its Tracy-Widom spread.
    bar = (rows + columns) ** 2 + 5 * (rows + columns) * (1 / rows + 1 / columns) ** (1 / 3)
    return Trend(variance / ranks.size, variance / bar)


def has_valley(values: Array, rng: np.random.Generator) -> bool:
    """Whether a histogram has a bin that is clearly emptier than one on each side of it."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 3:
        return False
    if counts.max() > 2:  # smooth the comb that rounding leaves
        values = values + np.median(np.diff(levels)) * rng.uniform(-0.5, 0.5, len(values))
    ends = np.quantile(values, [0.02, 0.98])
    for n_bins in (5, 12, 30):
        heights = np.histogram(values, n_bins, tuple(ends))[0]
        banks = np.minimum(
            np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1]
        )
        if ((2 * heights < banks) & (np.sqrt(banks) - np.sqrt(heights) > 3.8)).any():
            return True
    return False


def flatness(points: Array, rng: np.random.Generator) -> float:
    """How much thinner a typical neighbourhood is, obliquely, than with its columns shuffled.

    This is the drop in the mean logarithm of the eigenvalues of its rank correlations: about 0 in a
    ball or an axis-parallel box, and 1 or more on a tilted line or plane.
    """
    n_rows, n_columns = points.shape
    size = min(max(30, 4 * n_columns), 100, max(10, n_rows // 10))
    probes = rng.permutation(n_rows)[:_N_PATCHES]
    drops = []
    for rows in nearest_neighbours(build_tiles(points), size, probes).rows:
        checkpoint()
        dims = rng.permutation(n_columns)[:_MAX_PAIRED_COLUMNS]
        ranks = random_ranks(points[np.ix_(rows, dims)], rng)
        drops.append(_log_volume(rng.permuted(ranks, axis=0)) - _log_volume(ranks))
    return float(np.median(drops))


def _log_volume(ranks: Array) -> float:
    lengths = linalg.svdvals((ranks - ranks.mean()) / ranks.std())[: len(ranks) - 1]
    return float(np.log(lengths**2 / np.mean(lengths**2) + 0.01).mean())
