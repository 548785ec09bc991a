"""Measures on plain sets, straight from their definitions. A cluster is (rows, dims)."""

from collections import Counter
from itertools import permutations, product

import numpy as np


def memberships(clusters, n_rows, noise):
    of_row = {row: {i for i, c in enumerate(clusters) if row in c[0]} for row in range(n_rows)}
    if noise == "exclude":
        return of_row
    return {
        row: held or {"noise" if noise == "cluster" else f"noise {row}"}
        for row, held in of_row.items()
    }


def cells(cluster):
    return set(product(*cluster))


def dice(first, second):
    return 2 * len(first & second) / (len(first) + len(second))


def jaccard(first, second):
    return len(first & second) / len(first | second)


def mean_best(score, these, those):
    return np.mean([max(score(this, that) for that in those) for this in these])


def best_matching(score, these, those):
    few, many = sorted([these, those], key=len)
    return max(sum(map(score, few, chosen)) for chosen in permutations(many, len(few)))


def merged_f1(true_rows, found_rows):
    unions = [set() for _ in true_rows]
    for rows in found_rows:
        covered = [(len(rows & true) / len(true), len(rows & true)) for true in true_rows]
        if max(covered)[1]:
            unions[covered.index(max(covered))] |= rows
    return np.mean(list(map(dice, unions, true_rows)))


def subspace_measures(truth, found):
    true, seen = [cells(c) for c in truth], [cells(c) for c in found]
    true_cover, seen_cover = (Counter(c for each in side for c in each) for side in (true, seen))
    covered, common = (true_cover | seen_cover).total(), (true_cover & seen_cover).total()
    forth, back = mean_best(dice, true, seen), mean_best(dice, seen, true)
    (true_rows, true_dims), (rows, dims) = zip(*truth, strict=True), zip(*found, strict=True)
    return {
        "e4sc": 2 * forth * back / (forth + back) if forth else 0,
        "consensus": best_matching(jaccard, true, seen) / max(len(true), len(seen)),
        "rnia": 1 - common / covered,
        "clustering_error": 1 - best_matching(lambda a, b: len(a & b), true, seen) / covered,
        "subspace_f1_recall": mean_best(dice, true_rows, rows),
        "subspace_f1_precision": mean_best(dice, rows, true_rows),
        "subspace_f1_merge": merged_f1(true_rows, rows),
        "relevance": np.sqrt(
            mean_best(jaccard, rows, true_rows) * mean_best(jaccard, dims, true_dims)
        ),
        "recovery": np.sqrt(
            mean_best(jaccard, true_rows, rows) * mean_best(jaccard, true_dims, dims)
        ),
    }
