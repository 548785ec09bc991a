"""LMCLUS."""

from typing import Any, NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.estimator import Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import report
from ...core.table import Table
from ...engines.flat_distances import squared_distances_to
from ...engines.flats import Flat, fit_flat
from . import _flat_model as shared
from ._rows import least_reach, ordinary_rows, resolution, thinned
from ._slabs import FLAT_GAP, Slab, grown, widest_gap
from ._thresholds import best_cuts, histograms
from ._trials import batches, max_trials_parameter, sample_size, trials_needed

_SAMPLE_ROWS = 256
_CONVINCING = 5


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
    The paper starts from lines, as `min_flat_dims=1` does. Without the refinements below, a
    `min_goodness` of 1 also cuts true clusters apart; try 5.

    Refinements, which `as_published` turns off: trials are judged on a sample, and as many again
    are drawn from neighbouring rows. They stop at a separation five times as good as is asked, and
    `sampling_level` counts as no more than the clusters for which rows are left. What survives the
    separations takes its dimension from its variances, not from the last separation, and grows or
    shrinks to the rows near its fitted flat. It is noise unless it is flat or stands apart from
    the other rows. A last pass gives each row to its nearest flat, as `predict` does.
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
        floor, least_width = least_reach(points), resolution(points)
        rest = np.arange(table.n_rows) if self.as_published else ordinary_rows(points)
        slabs: list[Slab] = []
        while len(rest) >= self.min_samples_:
            report("separating flats", 1 - len(rest) / table.n_rows)
            survivors = self._survivors(points, rest, least_width, rng)
            slab = survivors if self.as_published else self._vetted(points, rest, survivors, floor)
            if slab:
                slabs.append(slab)
            shared.require_end_in_sight(slabs, len(rest))
            rest = np.delete(rest, np.searchsorted(rest, (slab or survivors).rows))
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
        size, level = len(rows), float(self.sampling_level)
        if not self.as_published:
            size = sample_size(len(rows), self.min_samples_, _SAMPLE_ROWS)
            level = min(level, len(rows) / self.min_samples_)
        sample = points[rng.choice(rows, size, replace=False)]
        smallest = self.min_samples_ * size // len(rows)
        n_trials = min(trials_needed(level**-n_flat_dims, self.failure_chance), self.max_trials)
        best, record = None, self.min_goodness
        n_near = 0 if self.as_published else smallest
        for trials in batches(sample, n_flat_dims, int(n_trials), n_near, rng):
            counts, widths = histograms(trials.squares, trials.picks, self.n_bins, floor)
            goodness, cuts = best_cuts(counts, smallest - n_flat_dims - 1)
            top = goodness.round(9).argmax()
            if goodness[top] > record + 1e-9:
                record = goodness[top]
                best = _Separation(record, trials.flat(top), cuts[top] * widths[top])
            if record > _CONVINCING * self.min_goodness and not self.as_published:
                break
        return best

    def _vetted(self, points: Array, rest: Array, survivors: Slab, floor: float) -> Slab | None:
        """The survivors' own flat with the unclaimed rows near it, or None if they are noise."""
        core = thinned(survivors.rows)
        seen = widest_gap(points[core], self.max_flat_dims_, floor)[0]
        n_flat_dims = max(seen, self.min_flat_dims_)
        slab = grown(points[rest], np.searchsorted(rest, core), n_flat_dims, floor)
        rows = rest[slab.rows]
        if len(rows) < self.min_samples_:
            return None
        if widest_gap(points[thinned(rows)], self.max_flat_dims_, floor)[1] < FLAT_GAP:
            reached = np.count_nonzero(squared_distances_to(points, [slab.flat]) <= slab.reach**2)
            if reached > min(2 * len(survivors.rows), 0.9 * len(points)):
                return None
        return slab._replace(rows=rows)
