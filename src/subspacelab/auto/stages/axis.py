"""The search for axis-parallel clusters, and its contest with the loose ones."""

import numpy as np

from ...core.jit import Array
from ...core.progress import report
from .evidence import TIGHT_BREADTH, has_tight_cluster, is_diffuse
from .growth import peel
from .mixture import Mixture, fitted
from .moves import cut_at_valleys, improved, trimmed, with_noise_as_cluster
from .sample import Sample
from .seeds import FULL_BUDGET, QUICK_BUDGET

_MAX_ROUNDS = 12
_BITS_PER_VALLEY = 12
_QUICKLY_SCANNED = 100  # columns


def axis_mixture(sample: Sample, rival: Mixture) -> Mixture | None:
    """Add clusters for as long as they shorten the description; None if the `rival` is better.

    Among correlated columns ever more clusters would shorten it, so there the search gives way.
    """
    search, best = _Search(sample), fitted(sample, np.full(sample.n_rows, -1))
    best = improved(sample, best, search.divided(best.labels, is_thorough=False))
    if rival.bits > 0 and is_diffuse(sample, rival):
        if not _is_promising(sample, best, rival):
            return None
        best = search.completed(best)
        if is_diffuse(sample, best) and rival.bits > 0.5 * best.bits:
            return None
    else:
        best = search.completed(best)
        if rival.components and rival.bits > 0.8 * best.bits:
            trial = improved(sample, best, rival.labels)
            best = best if trial is best else _Search(sample).completed(trial)
    best = cut_at_valleys(sample, best)
    return None if rival.bits > max(_bar_for(rival, best), 0) else best


def _is_promising(sample: Sample, first: Mixture, rival: Mixture) -> bool:
    """Whether a search that began with the `first` mixture may yet beat a diffuse rival."""
    if has_tight_cluster(sample, first) or (
        first.bits > rival.bits and not is_diffuse(sample, first)
    ):
        return True
    # Where a table has hundreds of small clusters, both have found only bundles of them.
    bundles = sorted((rows for rows, _ in rival.parts()), key=len)
    labels = np.full(sample.n_rows, -1)
    for label, rows in enumerate(peel(sample, bundles[len(bundles) // 2], QUICK_BUDGET)):
        labels[rows] = label
    return labels.max() > 1 and has_tight_cluster(sample, fitted(sample, labels), TIGHT_BREADTH / 2)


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
    """Divides groups, and remembers those that are not worth trying again."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.tried_noise: list[Array] = []
        self.tried_clusters: list[Array] = []

    def completed(self, best: Mixture) -> Mixture:
        """Make the first move that helps, until none does or they only slice one cloud."""
        sample, may_promote = self.sample, True
        for _ in range(_MAX_ROUNDS):
            report("Growing clusters")
            trial = improved(sample, best, self.divided(best.labels, is_thorough=True))
            if trial is best:
                trial = improved(sample, best, trimmed(sample, best))
            if trial is best and may_promote:  # it can cost bits, and other moves would undo it
                trial = with_noise_as_cluster(sample, best)
                may_promote = trial.bits > best.bits
            if trial is best or (self._is_sliced(best) and self._is_sliced(trial)):
                break
            best = trial
        return best

    def divided(self, labels: Array, *, is_thorough: bool) -> Array:
        """The labels, with new ones for the clusters found within each group."""
        sample, divided, n_labels = self.sample, labels.copy(), labels.max() + 1
        for label in range(-1, n_labels):
            is_member, is_noise = labels == label, label < 0
            rows = np.flatnonzero(is_member)
            tried = self.tried_noise if is_noise else self.tried_clusters
            if any(np.count_nonzero(is_member != mask) <= len(rows) // 20 for mask in tried):
                continue
            found = peel(sample, rows, QUICK_BUDGET, is_noise=is_noise)
            if is_noise and is_thorough and not found and sample.n_columns > _QUICKLY_SCANNED:
                found = peel(sample, rows, FULL_BUDGET, is_noise=True)
            if not is_noise or (is_thorough and not found):
                tried.append(is_member)
            for members in found:
                divided[members] = max(divided.max() + 1, n_labels)
        return divided

    def _is_sliced(self, mixture: Mixture) -> bool:
        return not has_tight_cluster(self.sample, mixture) and is_diffuse(self.sample, mixture)
