"""Changes to a mixture that EM does not make by itself."""

import numpy as np

from ...core.jit import Array
from ...core.progress import checkpoint
from ...engines.profiles import Profiles
from .densities import smoothed
from .evidence import TIGHT_BREADTH, Valley, deepest_dip, stands_out
from .mixture import MIN_ROWS, Component, Mixture, fitted, refined
from .sample import Sample

_MAX_CUTS = 6
_DOUBTFUL_BITS_PER_ROW, _DOUBTFUL_BITS_PER_COLUMN = 8, 30
_MAX_FLOOR, _MIN_DEPTH, _CLEAR_DEPTH = 0.5, 3.0, 4.5  # of a valley


def improved(sample: Sample, mixture: Mixture, labels: Array) -> Mixture:
    """What these labels lead to, if that is better than the mixture."""
    if (labels == mixture.labels).all():
        return mixture
    trial = _pruned(sample, refined(sample, labels))
    return trial if trial.bits > mixture.bits + 1 else mixture


def _pruned(sample: Sample, mixture: Mixture) -> Mixture:
    """Dissolve each cluster that is a slice of another, or that the others describe as briefly."""
    label = len(mixture.components)
    while (label := min(label, len(mixture.components)) - 1) >= 0:
        checkpoint()
        rows, dims = np.flatnonzero(mixture.labels == label), mixture.components[label].dims
        scores = [component.scores(sample.codes, rows) for component in mixture.components]
        own, scores[label] = scores[label], np.zeros(len(rows))
        heirs = np.argmax(scores, axis=0)
        heir = int(np.bincount(heirs).argmax())
        labels = mixture.labels.copy()
        if not _is_distinct(sample, mixture, label, -1 if heir == label else heir):
            labels[rows] = -1 if heir == label else heir
            mixture = fitted(sample, labels)
            continue
        doubt = _DOUBTFUL_BITS_PER_ROW * len(rows) + _DOUBTFUL_BITS_PER_COLUMN * len(dims)
        if (own - np.max(scores, axis=0)).sum() < doubt:
            labels[rows] = np.where(heirs == label, -1, heirs)
            trial = refined(sample, labels, 1)
            mixture = trial if trial.bits > mixture.bits else mixture
    return mixture


def _is_distinct(sample: Sample, mixture: Mixture, label: int, other: int) -> bool:
    """Whether a valley parts two groups, or one of them stands out from the two together."""
    first, second = (np.flatnonzero(mixture.labels == group) for group in (label, other))
    if len(second) < (len(first) if other < 0 else MIN_ROWS):
        return True
    clusters = [group for group in (label, other) if group >= 0]
    dims = np.unique(np.concatenate([mixture.components[group].dims for group in clusters]))
    both = np.concatenate([first, second])
    whole = Profiles.of(sample.count(both, dims))
    is_broad = sample.breadths(both, dims) > TIGHT_BREADTH / 2 * (other >= 0)
    for rows in (first, second)[: len(clusters)]:
        bits = whole.fit(sample.count(rows, dims), np.arange(len(dims))).bits
        is_telling = is_broad & (bits > 0)
        if stands_out(sample, rows, both, dims[is_telling], bits[is_telling]):
            return True
    # Lumps within a tight cluster are parts of it, unless a single column sets them apart.
    is_tight = is_broad.mean() < 0.5
    telling = dims[np.argsort(-bits, kind="stable")[: 1 if is_tight else 20]]
    valley = Valley.in_columns(sample, first, second, telling)
    return valley.floor < _MAX_FLOOR and valley.depth > (_CLEAR_DEPTH if is_tight else _MIN_DEPTH)


def trimmed(sample: Sample, mixture: Mixture) -> Array:
    """The labels, with the rows as noise that their cluster codes worse than the columns do.

    EM alone keeps them: noise that is nearly empty attracts no rows.
    """
    labels = mixture.labels.copy()
    for rows, dims in mixture.parts():
        own = smoothed(sample.count(rows, dims), sample.shares[dims])
        scores = Component.of(dims, own, sample.shares[dims]).scores(sample.codes, rows)
        labels[rows[scores < 0]] = -1
    return labels


def with_noise_as_cluster(sample: Sample, mixture: Mixture) -> Mixture:
    """In a table without noise the last cluster is what the others leave, and no seed shows it."""
    n_found = len(mixture.components)
    if not n_found:
        return mixture
    trial = refined(sample, np.where(mixture.labels < 0, n_found, mixture.labels))
    if len(trial.components) <= n_found or trial.bits < 0.5 * mixture.bits:
        return mixture
    rows, dims = trial.parts()[-1]
    counts = sample.count(rows, dims)
    own, others = sample.spreads(np.array([counts, sample.counts[dims] - counts]), dims)
    return trial if np.count_nonzero(own < 0.9 * others) > 1 else mixture


def cut_at_valleys(sample: Sample, mixture: Mixture) -> Mixture:
    """Part each cluster that has two clear humps in one of its columns; or the table, if it has
    no cluster. One column alone saves few bits, so here the valley decides.
    """
    for _ in range(_MAX_CUTS):
        groups = dict(enumerate(component.dims for component in mixture.components))
        labels = mixture.labels.copy()
        for label, dims in (groups or {-1: sample.dims}).items():
            rows = np.flatnonzero(mixture.labels == label)
            for side in _sides_of_a_valley(sample, rows, dims):
                labels[side] = max(labels.max() + 1, len(groups))
        if (labels == mixture.labels).all():
            break
        trial = refined(sample, labels, is_loose=True)
        if len(trial.components) <= max(len(groups), 1):
            break
        mixture = trial
    return mixture


def _sides_of_a_valley(sample: Sample, rows: Array, dims: Array) -> list[Array]:
    counts = sample.count(rows)
    valleys = sample.levels.valleys(counts)[dims] * (sample.breadths(rows, dims) > TIGHT_BREADTH)
    if valleys.max() <= 0:
        return []
    dim = dims[valleys.round(6).argmax()]
    in_pairs = [np.convolve(part[dim], [1, 1], "valid") for part in (counts, sample.levels.widths)]
    level, codes = deepest_dip(in_pairs[0] / in_pairs[1])[0], sample.codes[rows, dim]
    sides = [rows[codes <= level], rows[(codes > level) & (codes < sample.n_levels)]]
    if min(map(len, sides)) < MIN_ROWS:
        return []
    valley = Valley.in_columns(sample, sides[0], sides[1], np.array([dim]))
    depth = _CLEAR_DEPTH + np.log(len(dims)) / 4  # the best of many columns is deep by chance
    return sides if valley.floor < _MAX_FLOOR and valley.depth > depth else []
