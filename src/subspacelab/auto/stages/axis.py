"""The search for axis-parallel clusters: grow seeds within each group, refine all, prune."""

from typing import NamedTuple

import numpy as np

from ...core.jit import Array
from ...core.progress import checkpoint, report
from ...engines.coding import BITS_PER_NAT, choice_bits, parameter_bits, subset_bits
from ...engines.profiles import Fit, Profiles
from .mixture import MIN_ROWS, Component, Mixture, fitted, refined, smoothed
from .sample import Sample, normal_scores
from .seeds import Seed, seeds_in

_QUICK_BUDGET, _FULL_BUDGET = 2e7, 1.5e9
_MAX_ROUNDS = 12
_MAX_FAILURES = 8
_GROWTH_STEPS = 10
_TESTED_DIMS = 8
_MAX_ENTANGLEMENT = 0.5
_DOUBTFUL_BITS_PER_ROW = 8


class Candidate(NamedTuple):
    """Rows that may be a cluster, its columns from the strongest, and the bits that it saves."""

    rows: Array
    dims: Array
    column_bits: Array
    bits: float


def axis_mixture(sample: Sample) -> Mixture:
    """Add clusters for as long as they shorten the description."""
    best = fitted(sample, np.full(sample.n_rows, -1))
    settled: list[Array] = []
    for _ in range(_MAX_ROUNDS):
        report("Growing clusters")
        labels = _divided(sample, best.labels, settled)
        trial = best if (labels == best.labels).all() else _pruned(sample, refined(sample, labels))
        if trial.bits <= best.bits + 1:
            trial = _with_noise_as_cluster(sample, best)
            if trial is best:
                break
        best = trial
    return best


def _divided(sample: Sample, labels: Array, settled: list[Array]) -> Array:
    """The labels, with new ones for the clusters found within each group."""
    divided, n_labels = labels.copy(), labels.max() + 1
    for label in range(-1, n_labels):
        is_member = labels == label
        rows = np.flatnonzero(is_member)
        if any(np.count_nonzero(is_member != mask) <= len(rows) // 20 for mask in settled):
            continue
        found = _peel(sample, rows, _QUICK_BUDGET)
        if not found and label < 0 and sample.n_columns > 100:
            found = _peel(sample, rows, _FULL_BUDGET)
        if not found:
            settled.append(is_member)
        for members in found:
            divided[members] = max(divided.max() + 1, n_labels)
    return divided


def _peel(sample: Sample, rows: Array, budget: float) -> list[Array]:
    """Disjoint clusters among the rows, each grown on what the earlier ones left."""
    if len(rows) < 2 * MIN_ROWS:
        return []
    group, found, n_failures = _Group(sample, rows), [], 0
    is_spent = np.zeros(sample.n_rows, bool)
    entangled: list[set[int]] = []
    for seed in seeds_in(sample, rows, group.counts, budget):
        inside = rows[seed.holds(sample.codes, rows).all(axis=1)]
        if 2 * is_spent[inside].sum() >= len(inside) or any(set(seed.dims) <= s for s in entangled):
            continue
        candidate = group.grow(seed)
        if candidate and candidate.bits > 0 and group.stands_out(candidate):
            found.append(candidate.rows)
            is_spent[candidate.rows] = True
            left = np.setdiff1d(group.rows, candidate.rows, assume_unique=True)
            if len(left) < 2 * MIN_ROWS:
                break
            group = _Group(sample, left)
            continue
        if candidate and candidate.bits > 0 and len(candidate.dims) < sample.n_columns / 2:
            entangled.append(set(candidate.dims))
        if (n_failures := n_failures + 1) >= _MAX_FAILURES + len(found):
            break
    return found


class _Group:
    """Some rows, whose own histograms are the background for a cluster among them."""

    def __init__(self, sample: Sample, rows: Array) -> None:
        self.sample, self.rows, self.counts = sample, rows, sample.count(rows)
        self.profiles = Profiles(
            self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        )
        sizes = np.arange(1, len(rows) + 1)
        self._naming_bits = choice_bits(sizes, len(rows)) + np.log2(len(rows))

    def grow(self, seed: Seed) -> Candidate | None:
        """Alternate between the columns that suit the rows and the rows that suit the columns."""
        sample, inside = self.sample, seed.holds(self.sample.codes, self.rows)
        members = self.rows[inside.all(axis=1)]
        counts = sample.count(members)
        if len(seed.dims) == 2:  # each window would cut short the profile of its own column
            for slot in range(2):
                dim = seed.dims[[slot]]
                counts[dim] = sample.count(self.rows[inside[:, 1 - slot]], dim)
        component = self._model(counts, seed.dims)[0]
        best = None
        for _ in range(_GROWTH_STEPS):
            checkpoint()
            previous, members = members, self._members(component)
            if not MIN_ROWS <= len(members) <= len(self.rows) - MIN_ROWS:
                break
            component, column_bits = self._model(sample.count(members))
            if len(component.dims) < 2:
                break
            dims, taken = component.dims, sample.count(members, component.dims)
            bits = column_bits.sum() - subset_bits(len(dims), sample.n_columns)
            bits += self.profiles.remainder_bits(self.counts[dims], taken, dims).sum()
            bits -= self._naming_bits[len(members) - 1]
            if best and bits <= best.bits + 0.01 * abs(best.bits) and len(members) <= len(previous):
                break
            if not best or bits > best.bits:
                order = np.argsort(-column_bits, kind="stable")
                best = Candidate(members, dims[order], column_bits[order], bits)
        return best

    def _model(self, counts: Array, seed_dims: Array | None = None) -> tuple[Component, Array]:
        sample = self.sample
        fit = self.profiles.fit(counts, sample.dims)
        price = np.log2(sample.n_columns) * (1 if seed_dims is None else 0.5)
        is_chosen = fit.bits > price
        if seed_dims is not None:
            is_chosen[seed_dims] = True
        dims = np.flatnonzero(is_chosen)
        rest = self.counts[dims] - counts[dims]
        # Without this, the complement of a cluster would pass for one.
        is_tight = sample.spreads(counts[dims], dims) <= 1.001 * sample.spreads(rest, dims)
        is_sparse = sample.is_background[dims].any(axis=1)
        is_kept = np.where(is_sparse, sample.avoids_background(counts[dims], dims), is_tight)
        dims, rest = dims[is_kept], rest[is_kept]
        own = self.profiles.probabilities(counts[dims], dims, Fit(*(part[dims] for part in fit)))
        return Component.of(dims, own, smoothed(rest, self.profiles.shares[dims])), fit.bits[dims]

    def _members(self, component: Component) -> Array:
        """The rows whose odds, taken together, best repay naming them."""
        scores = component.scores(self.sample.codes, self.rows)
        ranked = -np.sort(-scores)
        saved = ranked.cumsum() - self._naming_bits
        return self.rows[scores >= ranked[MIN_ROWS + saved[MIN_ROWS:].argmax()]]

    def stands_out(self, candidate: Candidate) -> bool:
        """Whether it is more than a slice of correlated columns.

        It must code its rows better than one normal density over the group's normal scores does,
        and owe less to correlation within it than to its profiles.
        """
        size = len(candidate.rows)
        dims = candidate.dims[: max(2, min(_TESTED_DIMS, size // 5))]
        scores = normal_scores(self.profiles.shares[dims])
        centre, whole = _moments(self.sample, self.rows, dims, *scores)
        own_centre, own = _moments(self.sample, candidate.rows, dims, *scores)
        around = own + np.outer(own_centre - centre, own_centre - centre)
        ratios = np.trace(np.linalg.solve(whole, around)) - len(dims)
        saved = (_log_volume(whole) - _log_volume(own) + BITS_PER_NAT * ratios / 2) * size
        saved += size * np.log2(size / len(self.rows))
        inner = size * (np.log2(np.diag(own)).sum() / 2 - _log_volume(own))
        n_parameters = len(dims) * (len(dims) + 3) / 2
        inner -= BITS_PER_NAT * n_parameters / 2
        return bool(
            saved > n_parameters * parameter_bits(size)
            and inner < _MAX_ENTANGLEMENT * candidate.column_bits[: len(dims)].sum()
        )


def _moments(
    sample: Sample, rows: Array, dims: Array, means: Array, variances: Array
) -> tuple[Array, Array]:
    cells = np.arange(len(dims)), sample.codes[rows[:, None], dims]
    scores = means[cells]
    return scores.mean(axis=0), np.cov(scores.T, bias=True) + np.diag(variances[cells].mean(axis=0))


def _log_volume(covariance: Array) -> float:
    return BITS_PER_NAT * np.linalg.slogdet(covariance)[1] / 2


def _pruned(sample: Sample, mixture: Mixture) -> Mixture:
    """Drop each cluster whose rows the others, or the background, describe as briefly."""
    label = len(mixture.components)
    while (label := min(label, len(mixture.components)) - 1) >= 0:
        rows = np.flatnonzero(mixture.labels == label)
        scores = [component.scores(sample.codes, rows) for component in mixture.components]
        own, scores[label] = scores[label], np.zeros(len(rows))
        margin = (own - np.max(scores, axis=0)).sum()
        if margin > _DOUBTFUL_BITS_PER_ROW * len(rows) + 30 * len(mixture.components[label].dims):
            continue
        heirs = np.argmax(scores, axis=0)
        labels = mixture.labels.copy()
        labels[rows] = np.where(heirs == label, -1, heirs)
        trial = refined(sample, labels, 1)
        if trial.bits > mixture.bits:
            mixture = trial
    return mixture


def _with_noise_as_cluster(sample: Sample, mixture: Mixture) -> Mixture:
    """In a table without noise the last cluster is what the others leave, and no seed shows it."""
    n_found = len(mixture.components)
    if not n_found:
        return mixture
    trial = refined(sample, np.where(mixture.labels < 0, n_found, mixture.labels))
    is_cluster = len(trial.components) > n_found and trial.bits > 0.5 * mixture.bits
    return trial if is_cluster else mixture
