"""The column selectors, as their papers state them."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import entropy


def table_entropy(points):
    distances = pdist(points / np.ptp(points, axis=0))
    alike = np.exp(-np.log(2) * distances / distances.mean())
    return entropy([alike, 1 - alike], base=2).sum()


def entropies_without(points):
    return np.array([table_entropy(np.delete(points, dim, 1)) for dim in range(points.shape[1])])


def dissimilarity(kept, dropped, measure):
    covariance, correlation = np.cov(kept, dropped), np.corrcoef(kept, dropped)[0, 1]
    return {
        "correlation": 1 - abs(correlation),
        "compression": np.linalg.eigvalsh(covariance)[0],
        "regression": covariance[1, 1] * (1 - correlation**2),
    }[measure]


def dissimilar_columns(points, k, measure):
    between = np.array([[dissimilarity(a, b, measure) for b in points.T] for a in points.T])
    between = between.round(10) + np.diag(np.full(len(between), np.inf))
    left, tolerance = np.arange(len(between)), None
    while k := min(k, len(left) - 1):
        among = between[np.ix_(left, left)]
        radii = np.sort(among)[:, k - 1]
        tolerance = radii.min() if tolerance is None else tolerance
        if radii.min() > tolerance:
            k -= 1
        else:
            left = np.delete(left, np.argsort(among[radii.argmin()])[:k])
    return left
