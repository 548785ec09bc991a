"""PROCLUS, FINDIT, COSA, DOC, MineClus, EWKM and LAC in plain numpy."""

from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import logsumexp, softmax
from scipy.stats import binom, zscore


def judged_medoids(points, medoids, n_chosen, n_passes):
    """PROCLUS's cost, columns and labels for a set of medoids, and the medoids once recentred."""
    medoids = medoids.copy()
    distances = np.abs(points - points[medoids, None]).sum(axis=2)
    groups = distances <= np.sort(distances[:, medoids], axis=1)[:, 1:2]
    for done in range(1, n_passes + 1):
        gaps = np.abs(points - points[medoids, None])
        spreads = np.array([own[rows].mean(axis=0) for own, rows in zip(gaps, groups, strict=True)])
        scores = zscore(spreads, axis=1, ddof=1)
        scores[scores <= np.sort(scores, axis=1)[:, 1:2]] -= 100
        masks = scores <= np.sort(scores, axis=None)[n_chosen - 1]
        labels = gaps.mean(axis=2, where=masks[:, None]).argmin(axis=0)
        groups, cost = labels == np.arange(len(medoids))[:, None], 0
        for label, rows in enumerate(groups):
            own = points[rows][:, masks[label]]
            to_centroid = np.abs(own - own.mean(axis=0)).mean(axis=1)
            cost += to_centroid.sum() / len(points)
            if done == n_passes - 1:
                medoids[label] = np.flatnonzero(rows)[to_centroid.round(9).argmin()]
    return cost, masks, labels, medoids


def weighted_distances(points, centres, weights):
    return np.array([(points - c) ** 2 @ w for c, w in zip(centres, weights, strict=True)]).T


def weighted_means(points, centres, bandwidth, method, max_iter=100):
    """Labels and weights from the given start. `method` is "EWKM" or "LAC"."""
    centres, weights = centres.copy(), np.full(centres.shape, 1 / points.shape[1])
    labels = weighted_distances(points, centres, weights).argmin(axis=1)
    n_calm = 0
    for _ in range(max_iter):
        for label in np.unique(labels):
            own = points[labels == label]
            if method == "EWKM":
                centres[label] = own.mean(axis=0)
            squares = (own - centres[label]) ** 2
            spread = squares.sum(axis=0) if method == "EWKM" else squares.mean(axis=0)
            weights[label] = softmax(-spread / bandwidth)
        if method == "LAC":
            again = weighted_distances(points, centres, weights).argmin(axis=1)
            for label in np.unique(again):
                centres[label] = points[again == label].mean(axis=0)
        before, labels = labels, weighted_distances(points, centres, weights).argmin(axis=1)
        n_calm = n_calm + 1 if (before == labels).all() else 0
        if n_calm == (2 if method == "LAC" else 1):
            break
    return labels, weights


def first_box(points, centres, reaches):
    labels = np.full(len(points), -1)
    for box in reversed(range(len(centres))):
        dims = np.isfinite(reaches[box])
        labels[(np.abs(points[:, dims] - centres[box, dims]) <= reaches[box, dims]).all(1)] = box
    return labels


def surprise(near):
    """The greatest Poisson log-likelihood ratio of a box that gains its best column each time."""
    shares, inside, expected, ratios = near.mean(axis=0), np.ones(len(near), bool), len(near), [0]
    open_dims = list(range(near.shape[1]))
    while open_dims := [dim for dim in open_dims if near[inside, dim].any()]:
        sizes = near[inside][:, open_dims].sum(axis=0)
        chances = np.minimum(expected * shares[open_dims], sizes)
        ratio = sizes * np.log(sizes / chances) - sizes + chances
        best = (ratio + 1e-6 * sizes).argmax()
        dim = open_dims.pop(best)
        inside, expected = inside & near[:, dim], expected * shares[dim]
        ratios.append(ratio[best])
    return max(ratios)


def quality(near, dims, min_size, trade_off):
    support = near[:, dims].all(axis=1).sum()
    return support / trade_off ** len(dims) if len(dims) and support >= min_size else 0


def best_quality(near, min_size, trade_off):
    """Over every set of columns."""
    columns = range(near.shape[1])
    every = (list(dims) for size in columns for dims in combinations(columns, size + 1))
    return max(quality(near, dims, min_size, trade_off) for dims in every)


def mine(near, min_size, trade_off, best, taken=(), dims=None):
    """Branch and bound; `best` is a (quality, columns) pair."""
    dims = np.arange(near.shape[1]) if dims is None else dims
    supports = near.sum(axis=0)
    order = [slot for slot in np.argsort(-supports) if supports[slot] >= min_size]
    for rank, slot in enumerate(order):
        own, rest = (*taken, dims[slot]), order[rank + 1 :]
        score = supports[slot] / trade_off ** len(own)
        if score / trade_off ** len(rest) > best[0]:
            best = max(best, (score, own))
            best = mine(near[near[:, slot]][:, rest], min_size, trade_off, best, own, dims[rest])
    return best


def mineclus(points, width, min_density, trade_off, rng):
    labels, min_size = np.full(len(points), -1), min_density * len(points)
    while len(rows := np.flatnonzero(labels < 0)) >= min_size:
        best, members = (0, ()), None
        for pivot in rng.permutation(rows)[: int(np.ceil(2 * len(rows) / min_size))]:
            near = np.abs(points[rows] - points[pivot]) <= width
            found = mine(near, min_size, trade_off, best)
            if found[0] > best[0]:
                best, members = found, rows[near[:, list(found[1])].all(axis=1)]
        if members is None:
            break
        labels[members] = labels.max() + 1
    return labels


def votes(points, n_medoids, n_voters, tolerance):
    """Each medoid's key columns, and its number of members."""
    counts = np.arange(n_voters + 1)
    needed = min([*counts[binom.sf(counts - 1, n_voters, 2 * tolerance) <= 0.0005], n_voters])
    keys = np.zeros((n_medoids, points.shape[1]), bool)
    for medoid in range(n_medoids):
        near = np.abs(np.delete(points, medoid, axis=0) - points[medoid]) <= tolerance
        voters = np.argsort(-near.sum(axis=1), kind="stable")[:n_voters]
        keys[medoid] = near[voters].sum(axis=0) >= needed
    order = np.argsort(-keys.sum(axis=1), kind="stable")[: keys.any(axis=1).sum()]
    owners = first_box(points, points[order], np.where(keys[order], tolerance, np.inf))
    return keys, np.bincount(order[owners[owners >= 0]], minlength=n_medoids)


def medoid_distances(medoids, keys, tolerance):
    agreed = ((np.abs(medoids[:, None] - medoids) <= tolerance) & keys[:, None] & keys).sum(axis=2)
    most = np.maximum.outer(keys.sum(axis=1), keys.sum(axis=1))
    return np.where(agreed > 0, most - agreed, keys.shape[1] + 1.0)


def weighted_linkage(distances, members, limit):
    """Average linkage, with each item repeated for each of its members."""
    items = np.repeat(np.arange(len(members)), members)
    if len(items) < 2:
        return np.zeros(len(members), int)
    between = distances[np.ix_(items, items)] * (items[:, None] != items)
    labels = fcluster(linkage(squareform(between), "average"), limit, "distance")
    return labels[np.cumsum(members) - 1]


def findit(points, n_sampled, n_medoids, merge_distance, rng):
    points = (points - points.min(axis=0)) / np.ptp(points, axis=0)
    sample, soundest = points[rng.permutation(len(points))[:n_sampled]], (-1,)
    for tolerance in np.arange(1, 26) / 100:
        keys, members = votes(sample, n_medoids, 20, tolerance)
        used = np.flatnonzero(members)
        medoids, keys, members = sample[used], keys[used], members[used]
        for _ in range(2):
            distances = medoid_distances(medoids, keys, tolerance)
            groups = weighted_linkage(distances, members, merge_distance)
            together = (groups[:, None] == groups) * members
            keys = together @ keys >= 0.95 * together.sum(axis=1, keepdims=True)
        n_keys = keys.sum(axis=1) * (together.sum(axis=1) >= 30)
        if n_keys @ members > soundest[0]:
            kept = np.argsort(-n_keys, kind="stable")[: np.count_nonzero(n_keys)]
            reaches = np.where(keys[kept], tolerance, np.inf)
            soundest = n_keys @ members, medoids[kept], reaches, groups[kept]
    _, medoids, reaches, groups = soundest
    return np.append(groups, -1)[first_box(points, medoids, reaches)]


def column_distances(values, is_targeted):
    mine, theirs = values[:, None], values
    return np.where(is_targeted, np.maximum(mine, theirs), np.abs(mine - theirs))


def inverse_exponential(gaps, weights, eta, by_column=True):
    if by_column:
        greater = np.maximum(weights[:, None], weights)
        total = greater.sum(axis=2)
        between = -eta * total * logsumexp(-gaps / eta, b=greater / total[..., None], axis=2)
    else:
        between = -eta * logsumexp(-gaps / eta, b=weights[:, None], axis=2)
        between = np.maximum(between, between.T)
    np.fill_diagonal(between, 0)
    return between


def cosa(points, n_neighbors, n_rounds, smoothing=0.2):
    """The weights and the dissimilarities."""
    low, high = np.quantile(points, [0.25, 0.75], axis=0)
    gaps = column_distances(points / ((high - low) / 1.35), False)
    weights = np.full(points.shape, 1 / points.shape[1])
    between = inverse_exponential(gaps, weights, smoothing)
    for done in range(1, n_rounds + 1):
        np.fill_diagonal(between, np.inf)
        nearest = np.argsort(between, axis=1)[:, :n_neighbors, None]
        spreads = np.median(np.take_along_axis(gaps, nearest, axis=1), axis=1)
        weights = softmax(-spreads / smoothing, axis=1)
        between = inverse_exponential(gaps, weights, smoothing * (1 + 0.1 * done))
    return weights, between
