"""SUBCLU's automatic radius: an estimate from chance, which pilot searches then improve."""

import numpy as np

from ...core import bitsets
from ...core.jit import Array
from ...core.table import Table
from ...engines.margins import Margins
from ...engines.subspace_density import Space
from ._subclu_selection import Pair, greedy_clusters

_SAMPLE_ROWS = 2000
_SAMPLE_COLUMNS = 200
_N_PROBES = 32
_MARGIN = 0.75  # of min_samples, up to which chance may fill a neighbourhood
_WIDENINGS = 3  # a wider radius shows agreement in more columns, which may widen it again
_MIN_PILOT_ROWS, _PILOT_ROWS = 100, 500
_PILOT_CLIMBS = 12
_PILOT_NEIGHBOURS = 5  # the fewest with which a sample can stand for the table
_STEP, _N_STEPS = 2**0.5, 8
_NARROW_PATIENCE = 16  # fruitless steps, times the columns
_BETTER = 1.02


def tried_radius(space: Space, table: Table) -> float:
    """From `space.eps` up and then down, the radius whose clusters best explain a sample."""
    rows = table.representative_rows(_PILOT_ROWS)
    min_samples = round(space.min_samples * len(rows) / table.n_rows)
    if min_samples < _PILOT_NEIGHBOURS or len(rows) < _MIN_PILOT_ROWS:
        return space.eps
    pilot = space._replace(columns=space.columns.take(rows, axis=1), min_samples=min_samples)
    sample = Table(table.take(rows))
    probes, margins = sample.representative_rows(_PILOT_CLIMBS), Margins.of(sample)
    grains = margins.ranges / margins.n_values / 2

    def merit(eps: float) -> float:
        found = greedy_clusters(pilot._replace(eps=eps), probes, is_strict=True)
        return _merit(found, pilot.columns, grains)

    # The estimate goes by a typical column, so with few columns it can be far out.
    patience = max(2, _NARROW_PATIENCE // table.n_columns)
    best, most = space.eps, merit(space.eps)
    for step in (_STEP, 1 / _STEP):
        n_fruitless = 0
        for eps in space.eps * step ** np.arange(1, _N_STEPS + 1):
            gained, n_fruitless = merit(eps), n_fruitless + 1
            if gained > _BETTER * most:
                best, most, n_fruitless = eps, gained, 0
            if n_fruitless == patience:
                break
    return best


def _merit(clusters: list[Pair], columns: Array, grains: Array) -> float:
    """The log likelihood gained if each row is drawn from its best cluster, less their cost.

    No deviation counts as less than its column's grain, or equal values would be the best cluster.
    """
    n_rows = columns.shape[1]
    gains, cost = np.zeros(n_rows), 0.0
    for members, dims in clusters:
        rows, varying = bitsets.unpack(members.words), dims[grains[dims] > 0]
        own = columns[varying] / grains[varying, None]
        tightness = np.maximum(np.nanstd(own, axis=1), 1) / np.maximum(own[:, rows].std(axis=1), 1)
        gains[rows] = np.maximum(gains[rows], np.log(tightness).sum() + np.log(len(rows) / n_rows))
        cost += len(dims) * np.log(n_rows)
    return max(0.0, round(gains.sum() - cost, 6))


def estimated_radius(space: Space, table: Table) -> float:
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
