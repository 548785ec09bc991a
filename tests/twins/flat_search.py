"""Slow, obvious versions of the kernels that search for flats and count boxes."""

from itertools import combinations, product

import numpy as np


def squared_distances(points, origin, basis):
    return np.square((points - origin) @ (np.eye(len(origin)) - basis @ basis.T)).sum(axis=1)


def nearest_flats(points, flats, reaches):
    labels = []
    for point in points:
        reaching = [
            (basis.shape[1], square, label)
            for label, (origin, basis) in enumerate(flats)
            if (square := squared_distances(point[None], origin, basis)[0]) <= reaches[label] ** 2
        ]
        labels.append(min(reaching)[2] if reaching else -1)
    return labels


def projector_through(rows):
    offsets = rows[1:] - rows[0]
    return np.linalg.pinv(offsets) @ offsets


def merged(groups, count, n_dims):
    """Merge, from the rows themselves, the pair whose union has the least projected energy."""

    def energy(pair):
        union = np.vstack([groups[position] for position in pair])
        return np.linalg.eigvalsh(np.cov(union.T, bias=True))[:n_dims].sum()

    groups = list(groups)
    while len(groups) > count:
        kept, gone = min(combinations(range(len(groups)), 2), key=energy)
        groups[kept] = np.vstack([groups[kept], groups.pop(gone)])
    return groups


def offset_ranges(points, angle_box, steps=41):
    """Each row's least and greatest offset over a grid of the box's angles."""
    angles = np.array(list(product(*(np.linspace(*ends, steps) for ends in angle_box))))
    normals = np.ones((len(angles), points.shape[1]))
    for dim, angle in enumerate(angles.T):
        normals[:, dim] *= np.cos(angle)
        normals[:, dim + 1 :] *= np.sin(angle)[:, None]
    offsets = points @ normals.T
    return offsets.min(axis=1), offsets.max(axis=1)


def full_cells_in_plane(points, least, level, jitter):
    """The rows of every cell at full depth that has enough of them."""
    angles = np.linspace(0, np.pi, 2**level + 1)
    n_slabs = int(np.linalg.norm(points, axis=1).max() / jitter) + 1
    cells = []
    for step in range(2**level):
        low, high = offset_ranges(points, [angles[step : step + 2]], steps=2001)
        for slab in range(-n_slabs, n_slabs):
            rows = np.flatnonzero((low <= (slab + 1) * jitter) & (high >= slab * jitter))
            cells += [tuple(rows)] if len(rows) >= least else []
    return sorted(cells)


def best_separation(counts, min_near):
    """Kittler and Illingworth's criterion at every distinct cut, and its best local minimum."""
    values = np.repeat(np.arange(len(counts)), counts)

    def variance(part):
        return part.var() + 1 / 12

    def criterion(*parts):
        shares = np.array([len(part) / len(values) for part in parts])
        deviations = np.sqrt([variance(part) for part in parts])
        return 1 + 2 * shares @ np.log(deviations) - 2 * shares @ np.log(shares)

    divisions = [(values[values < cut], values[values >= cut]) for cut in np.unique(values)[1:]]
    curve = np.array([criterion(values), *(criterion(*d) for d in divisions), criterion(values)])

    def summit(side):
        falls = np.flatnonzero(np.diff(side) < 0)
        return side[falls[0] if len(falls) else -1]

    best = (0.0, 0.0)
    for step, (near, far) in enumerate(divisions, start=1):
        depth = min(summit(curve[step::-1]), summit(curve[step:])) - curve[step]
        goodness = depth * (near.mean() - far.mean()) ** 2 / (variance(near) + variance(far))
        if len(near) >= min_near and goodness > best[0]:
            best = goodness, (near.max() + 1 + far.min()) / 2
    return best


def fractal_dimension(unit, n_levels, order):
    sides = 0.5 ** np.arange(1, n_levels + 1)
    counts = [np.unique(unit // side, axis=0, return_counts=True)[1] for side in sides]
    if order == 0:
        return np.polyfit(np.log(1 / sides), np.log([len(own) for own in counts]), 1)[0]
    pairs = [np.sum((own / len(unit)) ** 2) for own in counts]
    return np.polyfit(np.log(sides), np.log(pairs), 1)[0]


def fractal_impacts(unit, labels, row, n_levels, order):
    members = [unit[labels == label] for label in range(labels.max() + 1)]
    return np.abs(
        [
            fractal_dimension(np.vstack([own, unit[row]]), n_levels, order)
            - fractal_dimension(own, n_levels, order)
            for own in members
        ]
    )


def local_growth(points, first, last):
    """Each row's local dimension and density."""
    radii = np.sort(np.linalg.norm(points[:, None] - points, axis=2))[:, first : last + 1]
    shares = np.arange(first, last + 1) / len(points)
    slopes, intercepts = np.array([np.polyfit(np.log(r), np.log(shares), 1) for r in radii]).T
    covariance = np.cov(slopes, intercepts)
    return slopes, intercepts - slopes * covariance[0, 1] / covariance[0, 0]
