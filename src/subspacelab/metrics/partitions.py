"""Measures that compare two partitions: one label a row, and columns play no part.

Each takes label arrays or `Clustering`s, whose overlaps `Clustering.labels` settles. `noise` says
what the rows labelled -1 are: one more "cluster", "singletons", or rows to "exclude" if they are
noise on either side.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats
from sklearn import metrics
from sklearn.metrics.cluster import contingency_matrix, pair_confusion_matrix

from ..core.jit import Array
from ._inputs import NoisePolicy, Scores, harmonic_mean, labellings


class PairScores(NamedTuple):
    precision: float
    recall: float
    f: float
    jaccard: float
    rand: float
    adjusted_rand: float
    fowlkes_mallows: float


class EntropyScores(NamedTuple):
    homogeneity: float
    completeness: float
    v_measure: float
    mutual_information: float
    variation_of_information: float


class MatchingScores(NamedTuple):
    purity: float
    inverse_purity: float
    f: float
    class_f: float


class EditingScores(NamedTuple):
    found_to_truth: float
    truth_to_found: float
    f: float


def bcubed(truth: Any, found: Any, *, noise: NoisePolicy = "cluster") -> Scores:
    """BCubed (Bagga & Baldwin 1998). For overlapping clusters, see `extended_bcubed`.

    A row's precision is the share of its cluster that is in its class, and its recall the share of
    its class that is in its cluster. F is that of the two means.
    """
    return bcubed_of_table(_contingency(*labellings(truth, found, noise)))


def bcubed_of_table(table: sparse.coo_array) -> Scores:
    """BCubed from the count of rows in each class (down) and cluster (across)."""
    squares = table.data.astype(float) ** 2 / table.data.sum()
    return Scores.of(
        np.sum(squares / table.sum(axis=0)[table.col]),
        np.sum(squares / table.sum(axis=1)[table.row]),
    )


def pair_counting(truth: Any, found: Any, *, noise: NoisePolicy = "cluster") -> PairScores:
    """Agreement on which pairs of distinct rows belong together.

    Precision, recall and Jaccard are 1 where there is no pair to count. Only the adjusted Rand
    index is corrected for chance.
    """
    labels = labellings(truth, found, noise)
    (_, extra), (missed, both) = pair_confusion_matrix(*labels).tolist()
    precision, recall, jaccard = (
        both / (both + wrong) if wrong else 1.0 for wrong in (extra, missed, extra + missed)
    )
    return PairScores(
        *Scores.of(precision, recall),
        jaccard,
        float(metrics.rand_score(*labels)),
        float(metrics.adjusted_rand_score(*labels)),
        float(metrics.fowlkes_mallows_score(*labels)),
    )


def entropy_scores(truth: Any, found: Any, *, noise: NoisePolicy = "cluster") -> EntropyScores:
    """What each labelling tells of the other (Rosenberg & Hirschberg 2007; Meilă 2007).

    The V-measure is the normalised mutual information. Mutual information and the variation of
    information, a distance, are in nats.
    """
    labels = labellings(truth, found, noise)
    table = _contingency(*labels)
    mutual = float(metrics.mutual_info_score(None, None, contingency=table))
    homogeneity, completeness, v_measure = metrics.homogeneity_completeness_v_measure(*labels)
    variation = max(float(stats.entropy(table.data)) - mutual, 0.0)
    return EntropyScores(homogeneity, completeness, v_measure, mutual, variation)


def set_matching(truth: Any, found: Any, *, noise: NoisePolicy = "cluster") -> MatchingScores:
    """Purity, inverse purity, their harmonic mean, and each class's best F weighted by its size."""
    table = _contingency(*labellings(truth, found, noise))
    class_sizes, cluster_sizes, n_rows = table.sum(axis=1), table.sum(axis=0), table.sum()
    purity, inverse = (table.max(axis=axis).sum() / n_rows for axis in (0, 1))
    best = np.zeros(len(class_sizes))
    dice = 2 * table.data / (class_sizes[table.row] + cluster_sizes[table.col])
    np.maximum.at(best, table.row, dice)
    return MatchingScores(*Scores.of(purity, inverse), float(best @ class_sizes / n_rows))


def editing_scores(truth: Any, found: Any, *, noise: NoisePolicy = "cluster") -> EditingScores:
    """Editing distance (Pantel & Lin 2002), as the share of work saved over starting from nothing.

    Turning one side into the other takes a merge for each cluster and a move for each misplaced
    row. A score is 1 - operations / rows, so a perfect result with k clusters scores 1 - k / rows.
    """
    table = _contingency(*labellings(truth, found, noise))
    to_truth, to_found = (
        float((table.max(axis=axis).sum() - table.shape[1 - axis]) / table.sum()) for axis in (0, 1)
    )
    return EditingScores(to_truth, to_found, harmonic_mean(to_truth, to_found))


def _contingency(true_labels: Array, found_labels: Array) -> sparse.coo_array:
    return sparse.coo_array(contingency_matrix(true_labels, found_labels, sparse=True))
