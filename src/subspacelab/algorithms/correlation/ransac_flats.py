"""Clustering by repeated RANSAC."""

from typing import Any

import numpy as np

from ...core import common_parameters as common
from ...core.estimator import Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, real
from ...core.progress import report
from ...core.table import Table
from ...engines.flats import Flat
from . import _flat_model as shared
from ._rows import ordinary_rows
from ._slabs import Slab, concentrated, consensus, straightened, support
from ._survey import survey
from ._trials import BATCH, batches, max_trials_parameter, sample_size, trials_needed


class RANSACFlats(shared.FlatModel):
    """Takes out, one after another, the flat that has the most rows within a given distance.

    Fischler, Bolles, "Random Sample Consensus", CACM 24(6), 1981. That paper fits one model, and
    clustering with it has no canonical form. Here the lowest dimension is exhausted first, since
    a plane would swallow lines. Ties go to the least sum of squares, and the winner is refitted by
    PCA while its rows grow in number. Flats are unbounded. Columns should be on comparable scales,
    and `min_samples` above what a strip of a plane holds, or the strip passes as a line.

    Refinements, which `as_published` turns off: trials are judged on a sample; as many again are
    drawn from neighbouring rows, which finds flats of many dimensions; each new leader is refitted
    at once, and leaders are compared with near rows counting for more than far ones; a last pass
    gives each row to its nearest flat, as `predict` does.
    """

    max_distance: float | Auto = shared.thickness_parameter(
        lambda _model, table: max(survey(table).reaches),
        default="auto",
        symbol="t",
        help='How far from its flat a row may lie; "auto" fits the flats that a quick look finds.',
    )
    min_samples: int | Auto = shared.min_size_parameter(default="auto")
    min_flat_dims: int | Auto = shared.min_flat_dims_parameter(default="auto")
    max_flat_dims: int | Auto = shared.max_flat_dims_parameter(default="auto")
    max_clusters: int | None = integer(
        default=None,
        at_least=1,
        span=(1, 20),
        tunable=False,
        help="The search ends after this many flats; None takes all that are large enough.",
    )
    confidence: float = real(
        default=0.99,
        above=0,
        below=1,
        span=(0.5, 0.9999),
        tunable=False,
        symbol="p",
        help="The chance of a draw from within the largest flat at which the trials stop.",
    )
    max_trials: int = max_trials_parameter(default=1000)
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    max_distance_: float = fitted()
    min_samples_: int = fitted()
    min_flat_dims_: int = fitted()
    max_flat_dims_: int = fitted()

    def _find(self, table: Table) -> Found:
        shared.require_flat_dims(self.min_flat_dims_, self.max_flat_dims_, table)
        points, rng = table.points, common.make_rng(self.random_state)
        rest = np.arange(table.n_rows) if self.as_published else ordinary_rows(points)
        slabs: list[Slab] = []
        for n_flat_dims in range(self.min_flat_dims_, self.max_flat_dims_ + 1):
            while len(rest) >= self.min_samples_ and len(slabs) != self.max_clusters:
                report("drawing flats", 1 - len(rest) / table.n_rows)
                flat = self._best_trial(points, rest, n_flat_dims, rng)
                slab = flat and consensus(points[rest], flat, self.max_distance_)
                if not slab or len(slab.rows) < self.min_samples_:
                    break
                slabs.append(slab._replace(rows=rest[slab.rows]))
                rest = np.delete(rest, slab.rows)
                if self.max_clusters is None:
                    shared.require_end_in_sight(slabs, len(rest))
        if not self.as_published:
            slabs = shared.settled(points, slabs, self.min_samples_)
        return Found(self._keep(points, slabs))

    def _best_trial(
        self, points: Array, rest: Array, n_flat_dims: int, rng: np.random.Generator
    ) -> Flat | None:
        size = len(rest) if self.as_published else sample_size(len(rest), self.min_samples_)
        sample = points[rng.choice(rest, size, replace=False)]
        smallest = max(self.min_samples_ * size // len(rest), n_flat_dims + 2)
        n_near = 0 if self.as_published else smallest
        best, most, record = None, smallest, -np.inf
        for done, trials in enumerate(batches(sample, n_flat_dims, self.max_trials, n_near, rng)):
            merits = _merits(trials.squares, self.max_distance_**2)
            if merits.max() > record:
                record, leader = merits.max(), trials.flat(int(merits.argmax()))
                if self.as_published:
                    most = max(most, int(np.ceil(record)))
                    best = Slab(leader, self.max_distance_, np.empty(0))
                else:
                    best = self._refined(sample, leader, max(smallest, int(record)), best)
                    most = max(smallest, len(best.rows))
            clean_chance = (most / size) ** (n_flat_dims + 1)
            if (done + 1) * BATCH >= trials_needed(clean_chance, 1 - self.confidence):
                break
        return best.flat if best else None

    def _refined(self, sample: Array, leader: Flat, size: int, best: Slab | None) -> Slab:
        """What a new leader settles into, or the best so far if that has more support."""
        flats = (leader, concentrated(sample, leader, size))
        slabs = [consensus(sample, flat, self.max_distance_) for flat in flats]
        slab = straightened(sample, max(slabs, key=lambda slab: support(sample, slab)))
        return best if best and support(sample, best) >= support(sample, slab) else slab


def _merits(squares: Array, limit: float) -> Array:
    """Each trial's count of rows within the limit, less a fraction for their sum of squares."""
    is_near = squares <= limit
    misfits = np.einsum("ij,ij->i", squares, is_near) / (limit * (squares.shape[1] + 1))
    return np.count_nonzero(is_near, axis=1) - misfits
