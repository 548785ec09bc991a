"""Growing seeds into axis-parallel clusters, among the rows of one group."""

from typing import NamedTuple

import numpy as np

from ...core.jit import Array
from ...core.progress import checkpoint
from ...engines.coding import subset_bits
from ...engines.profiles import Profiles
from .densities import smoothed
from .evidence import stands_out
from .mixture import MIN_ROWS, Component, best_rows
from .sample import Sample
from .seeds import Seed, seeds_in

_MAX_FAILURES = 8
_MIN_BACKGROUND = 200
_MAX_STEPS = 10


class Candidate(NamedTuple):
    """Rows that may be a cluster, with the bits that each of its columns and the whole save."""

    rows: Array
    dims: Array
    column_bits: Array
    bits: float


def peel(sample: Sample, rows: Array, budget: float, *, is_noise: bool = False) -> list[Array]:
    """Disjoint clusters among the rows, each grown on what the earlier ones left."""
    if len(rows) < 2 * MIN_ROWS:
        return []
    group, found, n_failures = _Group(sample, rows, is_noise), [], 0.0
    is_spent = np.zeros(sample.n_rows, bool)
    some = rows[:: len(rows) // 2000 + 1]
    correlated: list[set[int]] = []
    for seed in seeds_in(sample, rows, budget):
        if any(dims.issuperset(seed.dims) for dims in correlated):
            continue
        inside = some[seed.holds(sample.codes, some).all(axis=1)]
        if 2 * is_spent[inside].sum() >= len(inside):
            continue
        candidate = group.grow(seed)
        if not candidate:
            n_failures += 1
        elif stands_out(sample, candidate.rows, group.rows, candidate.dims, candidate.column_bits):
            found.append(candidate.rows)
            is_spent[candidate.rows] = True
            group = _Group(sample, rows[~is_spent[rows]], is_noise)
        elif 2 * len(candidate.dims) < sample.n_columns:
            correlated.append(set(candidate.dims))
            n_failures += 0.25
        else:
            n_failures += 1
        if n_failures >= _MAX_FAILURES + len(found) or len(group.rows) < 2 * MIN_ROWS:
            break
    return found


class _Group:
    """Some rows, whose own histograms are the background for a cluster among them."""

    def __init__(self, sample: Sample, rows: Array, is_noise: bool) -> None:
        self.sample, self.rows, self.counts = sample, rows, sample.count(rows)
        # A few rows make a poor background for themselves, so the sample's shares fill them up.
        self.counts += np.round(
            sample.shares * max(0, min(_MIN_BACKGROUND, sample.n_rows // 4) - len(rows)) * is_noise
        )
        self.profiles = Profiles.of(self.counts)

    def grow(self, seed: Seed) -> Candidate | None:
        """Alternate between the columns that suit the rows and the rows that suit the columns."""
        sample, inside = self.sample, seed.holds(self.sample.codes, self.rows)
        members = self.rows[inside.all(axis=1)]
        counts = sample.count(members)
        if len(seed.dims) == 2:  # each window would cut short the profile of its own column
            for slot in range(2):
                dim = seed.dims[[slot]]
                counts[dim] = sample.count(self.rows[inside[:, 1 - slot]], dim)
        component, best = self._model(counts, seed.dims)[0], None
        for _ in range(_MAX_STEPS):
            checkpoint()
            n_before = len(members)
            members = self.rows[best_rows(component.scores(sample.codes, self.rows))[0]]
            if len(members) > len(self.rows) - MIN_ROWS:
                break
            counts = sample.count(members)
            component, column_bits = self._model(counts)
            if len(dims := component.dims) < 2:
                break
            bits = (
                column_bits.sum()
                + self.profiles.remainder_bits(self.counts[dims], counts[dims], dims).sum()
            )
            bits -= subset_bits(len(dims), sample.n_columns) + subset_bits(
                len(members), len(self.rows)
            )
            if best and bits <= best.bits + 0.01 * abs(best.bits) and len(members) <= n_before:
                break
            if not best or bits > best.bits:
                best = Candidate(members, dims, column_bits, bits)
        return best if best and best.bits > 0 else None

    def _model(self, counts: Array, seed_dims: Array | None = None) -> tuple[Component, Array]:
        sample = self.sample
        fit = self.profiles.fit(counts, sample.dims)
        is_chosen = fit.bits > np.log2(sample.n_columns) * (1 if seed_dims is None else 0.5)
        if seed_dims is not None:
            is_chosen[seed_dims] = True
        dims = np.flatnonzero(is_chosen)
        rest = self.counts[dims] - counts[dims]
        # Without this, the complement of a cluster would pass for one.
        is_tight = sample.spreads(counts[dims], dims) <= 1.001 * sample.spreads(rest, dims)
        is_sparse = sample.is_background[dims].any(axis=1)
        is_kept = np.where(is_sparse, sample.avoids_background(counts[dims], dims), is_tight)
        dims, rest = dims[is_kept], rest[is_kept]
        own = self.profiles.probabilities(counts[dims], dims, fit.at(dims))
        return Component.of(dims, own, smoothed(rest, self.profiles.shares[dims])), fit.bits[dims]
