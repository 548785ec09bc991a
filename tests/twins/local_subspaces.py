"""The methods that give each row a subspace of its own, from full matrices of all pairs."""

import numpy as np

from .neighbours import density_labels, distances, nearest


def _gaps(points):
    return points[None] - points[:, None]


def _nearest_with_self(points, size):
    return np.column_stack([np.arange(len(points)), nearest(points, size - 1)[0]])


def _mutual_labels(costs, points, eps, min_samples, may_join):
    """Rows that may not join still count as neighbours."""
    costs = np.maximum(costs, costs.T)
    return density_labels(costs <= eps**2, costs, points, min_samples, may_join)


def predecon(points, eps, min_samples, max_variance, kappa, max_tight_dims):
    squares = _gaps(points) ** 2
    balls = squares.sum(axis=2) <= eps**2
    variances = np.array([own[ball].mean(axis=0) for own, ball in zip(squares, balls, strict=True)])
    prefers = variances <= max_variance
    costs = (squares * np.where(prefers, kappa, 1)[:, None]).sum(axis=2)
    may_join = prefers.sum(axis=1) <= max_tight_dims
    return _mutual_labels(costs, points, eps, min_samples, may_join), prefers


def _pca(points):
    offsets = points - points[0]
    offsets = offsets - offsets.mean(axis=0)
    _, singular, axes = np.linalg.svd(offsets, full_matrices=False)
    return singular**2, axes


def _off_flat(vectors, strong):
    return ((vectors - vectors @ strong.T @ strong) ** 2).sum(axis=-1)


def _offsets(points, strong):
    return np.array([_off_flat(*pair) for pair in zip(_gaps(points), strong, strict=True)])


def four_c(points, eps, min_samples, weak_ratio, kappa, max_flat_dims):
    between = distances(points)
    spectra = [_pca(points[ball]) for ball in between <= eps]
    strong = [axes[variances > weak_ratio * variances[0]] for variances, axes in spectra]
    n_dims = np.array([len(own) for own in strong])
    costs = between**2 + (kappa - 1) * _offsets(points, strong)
    return _mutual_labels(costs, points, eps, min_samples, n_dims <= max_flat_dims), n_dims


def strong_directions(points, n_neighbors, variance_share):
    strong = []
    for rows in _nearest_with_self(points, n_neighbors):
        variances, axes = _pca(points[rows])
        held = np.append(0, variances.cumsum())
        strong.append(axes[: np.argmax(held >= variance_share * held[-1])])
    return strong


def eric(points, n_neighbors, variance_share, max_tilt, max_offset, min_samples):
    """With a `max_tilt` of 1 or more, this is COPAC."""
    strong = strong_directions(points, n_neighbors, variance_share)
    n_dims = np.array([len(own) for own in strong])
    costs = _offsets(points, strong)
    costs[n_dims != n_dims[:, None]] = np.inf
    for host, guest in np.argwhere(costs <= max_offset**2) if max_tilt < 1 else []:
        if (_off_flat(strong[guest], strong[host]) > max_tilt**2).any():
            costs[host, guest] = np.inf
    return _mutual_labels(costs, points, max_offset, min_samples, n_dims < points.shape[1]), n_dims


def hisc_preferences(points, n_neighbors, max_variance):
    gaps = points[_nearest_with_self(points, n_neighbors)] - points[:, None]
    return (gaps**2).mean(axis=1) <= max_variance


def hisc_pairs(points, prefers, max_offset):
    squares, shared = _gaps(points) ** 2, prefers[:, None] & prefers
    is_apart = (squares * prefers[:, None]).sum(axis=2) > max_offset**2
    return (~shared).sum(axis=2) + (is_apart | is_apart.T), np.sqrt((squares * ~shared).sum(axis=2))


def dish_preferences(points, eps, min_samples):
    prefers = np.zeros(points.shape, bool)
    for point, own in zip(points, prefers, strict=True):
        near = np.abs(points - point) <= eps
        while (counts := near.sum(axis=0) * ~own).max() >= min_samples:
            own[counts.argmax()] = True
            near = near[near[:, counts.argmax()]]
    return prefers


def dish_pairs(points, prefers, eps):
    squares, shared = _gaps(points) ** 2, prefers[:, None] & prefers
    is_within = (shared == prefers).all(axis=2)
    is_apart = (is_within | is_within.T) & ((squares * shared).sum(axis=2) > (2 * eps) ** 2)
    return (~shared).sum(axis=2) + is_apart, np.sqrt((squares * ~shared).sum(axis=2))


def joint_dims(host, guest, max_tilt):
    basis = host
    for direction in guest:
        outside = direction - basis.T @ (basis @ direction)
        if outside @ outside > max_tilt**2:
            basis = np.vstack([basis, outside / np.linalg.norm(outside)])
    return len(basis)


def hico_pairs(points, n_neighbors, variance_share, max_tilt):
    strong = strong_directions(points, n_neighbors, variance_share)
    levels = np.array([[joint_dims(host, guest, max_tilt) for guest in strong] for host in strong])
    return np.maximum(levels, levels.T), distances(points)


def reachabilities(levels, lengths, min_samples):
    """From each row to each, as complex numbers, which numpy orders lexicographically."""
    pairs = levels + 1j * lengths
    cores = np.sort(pairs, axis=1)[:, min(min_samples, len(pairs)) - 1] if min_samples > 1 else 0
    return np.maximum(pairs.T, cores).T


def least_steps(reachable, order):
    """After each row of `order` but the last, the shortest step to a row that is still to come."""
    best = np.minimum.accumulate(reachable[np.ix_(order, order)])
    return np.array([best[visited, visited + 1 :].min() for visited in range(len(order) - 1)])
