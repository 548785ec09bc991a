"""LMCLUS."""

from typing import Any, NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.estimator import Found
from ...core.jit import Array, inline, kernel
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import report
from ...core.table import Table
from ...engines.flat_distances import squared_distances_to
from ...engines.flats import Flat, fit_flat
from . import _flat_model as shared
from ._slabs import FLAT_GAP, Slab, grown, resolution, thinned, widest_gap
from ._trials import batches, max_trials_parameter, sample_size, trials_needed


class _Separation(NamedTuple):
    goodness: float
    flat: Flat
    threshold: float


class LMCLUS(shared.FlatModel):
    """Peels off clusters where the distances to a randomly drawn flat fall into two groups.

    Haralick, Harpaz, "Linear Manifold Clustering in High Dimensional Spaces by Stochastic Search",
    Pattern Recognition 40(10), 2007. It needs no thickness. Columns should be on comparable scales.

    Choices where the paper is unclear: the histogram is of distances, not their squares; the depth
    of a minimum of Kittler and Illingworth's criterion is the rise to the lower of the two maxima
    beside it, and the undivided histogram stands at both ends; each part's variance includes a
    bin's own, so exactly flat data separates; and the inseparable remainder is a last cluster.
    The paper starts from lines, as `min_flat_dims=1` does.

    Refinements, which `as_published` turns off: trials are judged on a sample, and as many again
    are drawn from neighbouring rows. What survives the separations takes its dimension from its
    variances, not from the last separation, and grows or shrinks to the rows near its fitted flat.
    It is noise unless it is flat or stands apart from the other rows. A last pass gives each row
    to its nearest flat, as `predict` does.
    """

    max_flat_dims: int | Auto = shared.max_flat_dims_parameter(default="auto")
    min_flat_dims: int | Auto = shared.min_flat_dims_parameter(default="auto")
    min_samples: int | Auto = shared.min_size_parameter(default="auto")
    min_goodness: float = real(
        default=1.0,
        above=0,
        span=(0.1, 100),
        log=True,
        loosen="lower",
        symbol="Γ",
        help="The goodness that a separation must exceed: the paper's sensitivity.",
    )
    sampling_level: float = real(
        default=10,
        at_least=1,
        span=(2, 50),
        tunable=False,
        symbol="S",
        help="A rough number of clusters, which sets the number of trials.",
    )
    failure_chance: float = real(
        default=0.1,
        above=0,
        below=1,
        span=(1e-4, 0.5),
        log=True,
        tunable=False,
        symbol="ε",
        help="The accepted chance that no trial is drawn from within one cluster.",
    )
    n_bins: int = integer(
        default=50,
        at_least=3,
        at_most=10_000,
        span=(10, 200),
        help="Bins of the histogram of distances.",
    )
    max_trials: int = max_trials_parameter(default=500)
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    max_flat_dims_: int = fitted()
    min_flat_dims_: int = fitted()
    min_samples_: int = fitted()

    def _find(self, table: Table) -> Found:
        shared.require_flat_dims(self.min_flat_dims_, self.max_flat_dims_, table)
        points, rng = table.points, common.make_rng(self.random_state)
        floor, rest = resolution(points), np.arange(table.n_rows)
        slabs: list[Slab] = []
        while len(rest) >= self.min_samples_:
            report("separating flats", 1 - len(rest) / table.n_rows)
            survivors = self._survivors(points, rest, floor, rng)
            slab = survivors if self.as_published else self._vetted(points, rest, survivors, floor)
            if slab:
                slabs.append(slab)
            rest = np.setdiff1d(rest, (slab or survivors).rows, assume_unique=True)
        if not self.as_published:
            slabs = shared.settled(points, slabs, self.min_samples_)
        return Found(self._keep(points, slabs))

    def _survivors(self, points: Array, rows: Array, floor: float, rng: Any) -> Slab:
        """What is left of the rows after every good separation, by lines, then planes, ..."""
        last_dims, threshold = self.max_flat_dims_, np.inf
        for n_flat_dims in range(self.min_flat_dims_, self.max_flat_dims_ + 1):
            while best := self._best_separation(points, rows, n_flat_dims, floor, rng):
                is_near = squared_distances_to(points[rows], [best.flat])[0] < best.threshold**2
                if not self.min_samples_ <= np.count_nonzero(is_near) < len(rows):
                    break
                rows, last_dims, threshold = rows[is_near], n_flat_dims, best.threshold
        return Slab(fit_flat(points[rows], last_dims), threshold, rows)

    def _best_separation(
        self, points: Array, rows: Array, n_flat_dims: int, floor: float, rng: Any
    ) -> _Separation | None:
        size = len(rows) if self.as_published else sample_size(len(rows), self.min_samples_)
        sample = points[rng.choice(rows, size, replace=False)]
        smallest = self.min_samples_ * size // len(rows)
        needed = trials_needed(float(self.sampling_level) ** -n_flat_dims, self.failure_chance)
        n_trials, n_near = int(min(needed, self.max_trials)), 0 if self.as_published else smallest
        best, record = None, self.min_goodness
        for trials in batches(sample, n_flat_dims, n_trials, n_near, rng):
            counts, widths = _histograms(trials.squares, trials.picks, self.n_bins, floor)
            goodness, cuts = best_cuts(counts, smallest - n_flat_dims - 1)
            top = goodness.round(9).argmax()
            if goodness[top] > record + 1e-9:
                record = goodness[top]
                best = _Separation(record, trials.flat(top), cuts[top] * widths[top])
        return best

    def _vetted(self, points: Array, rest: Array, survivors: Slab, floor: float) -> Slab | None:
        """The survivors' own flat with the unclaimed rows near it, or None if they are noise."""
        core = thinned(survivors.rows)
        n_flat_dims = max(
            widest_gap(points[core], self.max_flat_dims_, floor)[0], self.min_flat_dims_
        )
        slab = grown(points[rest], np.searchsorted(rest, core), n_flat_dims, floor)
        rows = rest[slab.rows]
        if len(rows) < self.min_samples_:
            return None
        if widest_gap(points[thinned(rows)], self.max_flat_dims_, floor)[1] < FLAT_GAP:
            reached = np.count_nonzero(squared_distances_to(points, [slab.flat]) <= slab.reach**2)
            if reached > min(2 * len(survivors.rows), 0.9 * len(points)):
                return None
        return slab._replace(rows=rows)


@kernel
def _histograms(squares: Array, picks: Array, n_bins: int, floor: float) -> tuple[Array, Array]:
    """For each trial, the other rows' distances in equal bins from 0, and the bins' width."""
    counts, widths = np.zeros((len(squares), n_bins), np.int64), np.empty(len(squares))
    bins = np.empty(squares.shape[1], np.int32)
    for trial in range(len(squares)):
        greatest = 0.0
        for square in squares[trial]:
            greatest = square if square > greatest else greatest
        widths[trial] = max(np.sqrt(greatest) / n_bins, floor)
        scale = 1 / widths[trial]
        for row in range(len(bins)):
            bins[row] = np.int32(min(np.sqrt(squares[trial, row]) * scale, n_bins - 1.0))
        for row in range(len(bins)):
            counts[trial, bins[row]] += 1
        for row in picks[trial]:
            counts[trial, bins[row]] -= 1
    return counts, widths


@kernel
def best_cuts(counts: Array, min_near: int) -> tuple[Array, Array]:
    """Each histogram's best goodness, with `min_near` rows below the cut, and that cut in bins."""
    goodness, cuts = np.zeros(len(counts)), np.zeros(len(counts))
    curve = np.empty((counts.shape[1] + 1, 4))
    for trial in range(len(counts)):
        last = criterion_curve(counts[trial], curve)
        for step in range(1, last):
            left = right = step
            while left > 0 and curve[left - 1, 0] >= curve[left, 0]:
                left -= 1
            while right < last and curve[right + 1, 0] >= curve[right, 0]:
                right += 1
            depth = min(curve[left, 0], curve[right, 0]) - curve[step, 0]
            if depth * curve[step, 1] > goodness[trial] and curve[step, 2] >= min_near:
                goodness[trial], cuts[trial] = depth * curve[step, 1], curve[step, 3]
    return goodness, cuts


@inline
def criterion_curve(counts: Array, curve: Array) -> int:
    """Fill in J, the discriminability, the rows below and the cut, for each distinct division.

    The first entry and the last, whose position is returned, are the undivided histogram.
    """
    total = total_sum = total_squares = 0.0
    for at in range(len(counts)):
        total += counts[at]
        total_sum += counts[at] * at
        total_squares += counts[at] * at * at
    near = near_sum = near_squares = 0.0
    step = previous = 0
    for at in range(len(counts)):
        if counts[at] and near:
            step += 1
            far, far_sum = total - near, total_sum - near_sum
            near_variance = _variance(near, near_sum, near_squares)
            far_variance = _variance(far, far_sum, total_squares - near_squares)
            curve[step, 0] = (
                1 + _cost(near / total, near_variance) + _cost(far / total, far_variance)
            )
            curve[step, 1] = (near_sum / near - far_sum / far) ** 2 / (near_variance + far_variance)
            curve[step, 2], curve[step, 3] = near, (previous + 1 + at) / 2
        previous = at if counts[at] else previous
        near += counts[at]
        near_sum += counts[at] * at
        near_squares += counts[at] * at * at
    curve[0, 0] = curve[step + 1, 0] = 1 + _cost(1.0, _variance(total, total_sum, total_squares))
    return step + 1


@inline
def _variance(count: float, total: float, squares: float) -> float:
    return squares / count - (total / count) ** 2 + 1 / 12


@inline
def _cost(share: float, variance: float) -> float:
    return share * np.log(variance / share**2)
