"""The search for axis-parallel clusters: divide each group, refine all together, and prune."""

import numpy as np

from ...core.jit import Array
from ...core.progress import report
from ...engines.profiles import Profiles
from .evidence import TIGHT_BREADTH, Valley, deepest_dip, has_tight_cluster, is_diffuse, stands_out
from .growth import peel
from .mixture import MIN_ROWS, Component, Mixture, fitted, refined, smoothed
from .sample import Sample
from .seeds import FULL_BUDGET, QUICK_BUDGET

_MAX_ROUNDS = 12
_DOUBTFUL_BITS_PER_ROW, _DOUBTFUL_BITS_PER_COLUMN = 8, 30
_BITS_PER_VALLEY = 12
_MAX_FLOOR, _MIN_DEPTH, _CLEAR_DEPTH = 0.5, 3.0, 4.5


def axis_mixture(sample: Sample, rival: Mixture) -> Mixture | None:
    """Add clusters for as long as they shorten the description; None if the `rival` is better.

    Among correlated columns ever more clusters would shorten it, so there the search gives way.
    """
    search = _Search(sample)
    best = fitted(sample, np.full(sample.n_rows, -1))
    has_diffuse_rival = rival.bits > 0 and is_diffuse(sample, rival)
    best = _improved(sample, best, search.divided(best.labels, is_thorough=False))
    if has_diffuse_rival and not has_tight_cluster(sample, best):
        if (rival.bits > best.bits or is_diffuse(sample, best)) and not _hides_tight_clusters(
            sample, rival
        ):
            return None
    best = search.completed(best)
    if has_diffuse_rival and is_diffuse(sample, best) and rival.bits > 0.5 * best.bits:
        return None
    if not has_diffuse_rival and rival.components and rival.bits > 0.8 * best.bits:
        trial = _improved(sample, best, rival.labels)
        best = best if trial is best else _Search(sample).completed(trial)
    best = _cut_at_valleys(sample, best)
    return None if rival.bits > max(_bar_for(rival, best), 0) else best


def _bar_for(rival: Mixture, best: Mixture) -> float:
    """The bits with which loose clusters win. Where few bits are at stake, their valleys and their
    finer borders count for more than the difference.
    """
    n_more, n_rows = len(rival.components) - len(best.components), len(best.labels)
    sizes = [len(rows) for rows, _ in rival.parts()]
    if n_more < 0 or not sizes or 4 * min(sizes) < np.mean(sizes):
        return 1.1 * best.bits + 100 * bool(best.components)
    if best.bits < 2 * n_rows and best.labels.min() >= 0:
        return best.bits - _BITS_PER_VALLEY * n_more - n_rows / 4
    return best.bits - _BITS_PER_VALLEY * n_more if n_more else 1.1 * best.bits + 100


class _Search:
    """Remembers the groups in which nothing was found."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.settled: dict[bool, list[Array]] = {False: [], True: []}  # by being noise

    def completed(self, best: Mixture) -> Mixture:
        """Make the first move that helps, until none does."""
        sample = self.sample
        for _ in range(_MAX_ROUNDS):
            report("Growing clusters")
            trial = _improved(sample, best, self.divided(best.labels, is_thorough=True))
            if trial is best:
                trial = _improved(sample, best, _trimmed(sample, best))
            if trial is best:
                trial = _with_noise_as_cluster(sample, best)
            if trial is best or (_is_sliced(sample, best) and _is_sliced(sample, trial)):
                break
            best = trial
        return best

    def divided(self, labels: Array, *, is_thorough: bool) -> Array:
        """The labels, with new ones for the clusters found within each group."""
        sample, divided, n_labels = self.sample, labels.copy(), labels.max() + 1
        for label in range(-1, n_labels):
            is_member = labels == label
            rows = np.flatnonzero(is_member)
            settled = self.settled[label < 0]
            if any(np.count_nonzero(is_member != mask) <= len(rows) // 20 for mask in settled):
                continue
            found = peel(sample, rows, QUICK_BUDGET, label < 0)
            if not found and is_thorough and label < 0 and sample.n_columns > 100:
                found = peel(sample, rows, FULL_BUDGET, label < 0)
            if label >= 0 or (
                is_thorough and not found
            ):  # a division that is undone is not tried again
                settled.append(is_member)
            for members in found:
                divided[members] = max(divided.max() + 1, n_labels)
        return divided


def _hides_tight_clusters(sample: Sample, mixture: Mixture) -> bool:
    """Whether a typical cluster is only a bundle, as when a table has hundreds of small ones."""
    groups = sorted((rows for rows, _ in mixture.parts()), key=len)
    labels = np.full(sample.n_rows, -1)
    for label, rows in enumerate(
        found := peel(sample, groups[len(groups) // 2], QUICK_BUDGET, False)
    ):
        labels[rows] = label
    return len(found) > 2 and has_tight_cluster(sample, fitted(sample, labels), TIGHT_BREADTH / 2)


def _is_sliced(sample: Sample, mixture: Mixture) -> bool:
    return not has_tight_cluster(sample, mixture) and is_diffuse(sample, mixture)


def _improved(sample: Sample, mixture: Mixture, labels: Array) -> Mixture:
    """What these labels lead to, if that is better than the mixture."""
    if (labels == mixture.labels).all():
        return mixture
    trial = _pruned(sample, refined(sample, labels))
    return trial if trial.bits > mixture.bits + 1 else mixture


def _pruned(sample: Sample, mixture: Mixture) -> Mixture:
    """Dissolve each cluster that is a slice of another, or that the others describe as briefly."""
    label = len(mixture.components)
    while (label := min(label, len(mixture.components)) - 1) >= 0:
        rows, dims = np.flatnonzero(mixture.labels == label), mixture.components[label].dims
        scores = [component.scores(sample.codes, rows) for component in mixture.components]
        own, scores[label] = scores[label], np.zeros(len(rows))
        heirs = np.argmax(scores, axis=0)
        heir = np.bincount(heirs).argmax()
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


def _trimmed(sample: Sample, mixture: Mixture) -> Array:
    """The labels, with the rows as noise that their cluster codes worse than the columns do.

    EM alone keeps them: noise that is nearly empty attracts no rows.
    """
    labels = mixture.labels.copy()
    for rows, dims in mixture.parts():
        own = smoothed(sample.count(rows, dims), sample.shares[dims])
        scores = Component.of(dims, own, sample.shares[dims]).scores(sample.codes, rows)
        labels[rows[scores < 0]] = -1
    return labels


def _with_noise_as_cluster(sample: Sample, mixture: Mixture) -> Mixture:
    """In a table without noise the last cluster is what the others leave, and no seed shows it."""
    n_found = len(mixture.components)
    if not n_found:
        return mixture
    trial = refined(sample, np.where(mixture.labels < 0, n_found, mixture.labels))
    if len(trial.components) <= n_found or trial.bits < 0.5 * mixture.bits:
        return mixture
    return trial if np.count_nonzero(sample.breadths(*trial.parts()[-1]) < 0.9) > 1 else mixture


def _cut_at_valleys(sample: Sample, mixture: Mixture) -> Mixture:
    """Part each cluster that has two clear humps in one of its columns; or the table, if it has
    no cluster. One column alone saves few bits, so here the valley decides.
    """
    for _ in range(_MAX_ROUNDS):
        groups = dict(enumerate(component.dims for component in mixture.components))
        labels = mixture.labels.copy()
        for label, dims in (groups or {-1: sample.dims}).items():
            rows = np.flatnonzero(mixture.labels == label)
            for side in _sides_of_a_valley(sample, rows, dims):
                labels[side] = max(labels.max() + 1, len(groups))
        if (labels == mixture.labels).all():
            break
        trial = refined(sample, labels, tight=1.0)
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
