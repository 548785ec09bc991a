import numpy as np
from scipy.sparse.csgraph import connected_components


def distances(points, metric="euclidean"):
    gaps = points[:, None] - points
    return np.abs(gaps).sum(axis=2) if metric == "manhattan" else np.sqrt((gaps**2).sum(axis=2))


def density_labels(near, remoteness, points, min_samples, may_join=True):
    """DBSCAN on a Boolean neighbour matrix; borders go to the nearest, then first, core point."""
    core = (near.sum(axis=1) >= min_samples) & may_join
    components = connected_components(near & core & core[:, None])[1]
    labels = np.where(core, components, -1)
    for row in np.flatnonzero(~core & may_join):
        candidates = np.flatnonzero(near[row] & core)
        if len(candidates):
            best = min(candidates, key=lambda other: (remoteness[row, other], *points[other]))
            labels[row] = components[best]
    return labels


def dbscan(points, eps, min_samples, metric="euclidean"):
    between = distances(points, metric)
    return density_labels(between <= eps, between, points, min_samples)


def nearest(points, n_neighbors, metric="euclidean"):
    """Each row's nearest other rows, ties going to the lexicographically first point."""
    between = distances(points, metric) + np.diag(np.full(len(points), np.inf))
    rows = np.array([np.lexsort([*points.T[::-1], line])[:n_neighbors] for line in between])
    return rows, np.take_along_axis(between, rows, axis=1)
