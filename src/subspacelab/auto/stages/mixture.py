"""A mixture of axis-parallel clusters and noise, fitted by EM with hard assignments."""

from typing import NamedTuple

import numpy as np

from ...core.clustering import rows_by_label
from ...core.jit import Array, kernel, read_only
from ...core.progress import checkpoint
from ...engines.coding import choice_bits, subset_bits
from ...engines.ledger import Ledger
from .claims import claim_columns
from .densities import background_probabilities, own_probabilities
from .sample import Sample

MIN_ROWS = 4
_CAUTION_BITS = 2.0
_MAX_STEPS = 12


class Component(NamedTuple):
    """`odds` holds, for each of `dims` and each level, the bits saved over the background."""

    dims: Array
    odds: Array
    prior: float

    @classmethod
    def of(cls, dims: Array, own: Array, background: Array, prior: float = 0.0) -> "Component":
        odds = np.zeros((len(dims), own.shape[1] + 1))  # a missing cell says nothing
        odds[:, :-1] = np.log2((own + 1e-12) / (background + 1e-12))
        return cls(dims, odds, prior)

    def scores(self, codes: Array, rows: Array) -> Array:
        """The log odds of each row being in this cluster rather than noise."""
        scores = np.full(len(rows), self.prior)
        _add_odds(codes, read_only(rows), read_only(self.dims), read_only(self.odds), scores)
        return scores


class Mixture(NamedTuple):
    """Components with the `labels` that they were fitted to, and the `bits` that they save."""

    components: list[Component]
    labels: Array
    bits: float
    groups: Array  # for each component, the label that it had before

    def parts(self) -> list[tuple[Array, Array]]:
        """Each component's rows and columns."""
        members = rows_by_label(self.labels, len(self.components))
        return [(rows, part.dims) for rows, part in zip(members, self.components, strict=True)]


def assign(components: list[Component], codes: Array, rows: Array, margin: float = 0.0) -> Array:
    """Each row's likeliest component, or -1 if none beats noise by `margin` bits."""
    labels, best = np.full(len(rows), -1), np.full(len(rows), margin)
    for label, component in enumerate(components):
        scores = component.scores(codes, rows)
        labels[scores > best] = label
        np.maximum(best, scores, out=best)
    return labels


def refined(
    sample: Sample, labels: Array, n_steps: int = _MAX_STEPS, *, is_loose: bool = False
) -> Mixture:
    """The mixture at which EM arrives from these labels."""
    mixture = fitted(sample, labels, is_loose=is_loose)
    for step in range(n_steps):
        # Noise that a profile was fitted to holds itself in it, unless it is first left out.
        margin = _CAUTION_BITS * (step < min(2, n_steps - 1))
        labels = assign(mixture.components, sample.codes, np.arange(sample.n_rows), margin)
        n_moved = np.count_nonzero(labels != mixture.labels)
        if n_moved:
            mixture = fitted(sample, labels, is_loose=is_loose)
        if not margin and n_moved <= sample.n_rows // 2000:
            break
    return mixture


def fitted(sample: Sample, labels: Array, *, is_loose: bool = False) -> Mixture:
    """Each group's columns and profiles. A group with no column of its own becomes noise."""
    checkpoint()
    names = np.flatnonzero(np.bincount(labels + 1)[1:] >= MIN_ROWS)
    groups = [np.flatnonzero(labels == name) for name in names]
    counts = np.array([sample.count(rows) for rows in groups])
    fits = [sample.profiles.fit(histograms, sample.dims) for histograms in counts]
    own_bits = np.reshape([fit.bits for fit in fits], (len(fits), sample.n_columns))
    claims, pool = claim_columns(sample, counts, own_bits, is_loose=is_loose)
    background = background_probabilities(sample, pool, np.flatnonzero(claims.any(axis=0)))
    ledger, bits = Ledger(sample.levels, sample.counts, sample.profiles, sample.valleys), 0.0
    kept = np.flatnonzero(claims.any(axis=1))
    n_noise = sample.n_rows - sum(len(groups[group]) for group in kept)
    components, labels, n_left = [], np.full(sample.n_rows, -1), sample.n_rows
    for label, group in enumerate(kept):
        dims, size = np.flatnonzero(claims[group]), len(groups[group])
        fit = fits[group].at(dims)
        own = own_probabilities(sample, counts[group][dims], dims, fit)
        components.append(Component.of(dims, own, background[dims], np.log2(size / (n_noise + 1))))
        labels[groups[group]] = label
        ledger.take(dims, counts[group][dims], fit.bits)
        bits += fit.bits.sum() - subset_bits(len(dims), sample.n_columns)
        bits -= choice_bits(size, n_left) + np.log2(sample.n_rows)
        n_left -= size
    bits += ledger.shared_bits().sum()
    return Mixture(components, labels, float(bits), names[kept])


def best_rows(scores: Array) -> tuple[Array, float]:
    """A mask of the rows whose saved bits best repay naming them, and what is left of those."""
    ranked = -np.sort(-scores)
    saved = ranked.cumsum() - subset_bits(np.arange(1, len(scores) + 1), len(scores))
    last = MIN_ROWS - 1 + saved[MIN_ROWS - 1 :].argmax()
    return scores >= ranked[last], saved[last]


@kernel
def _add_odds(codes: Array, rows: Array, dims: Array, odds: Array, scores: Array) -> None:
    for position in range(len(rows)):
        row, total = np.uintp(rows[position]), 0.0
        for slot in range(len(dims)):
            total += odds[slot, codes[row, np.uintp(dims[slot])]]
        scores[position] += total
