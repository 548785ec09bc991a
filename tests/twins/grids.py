from collections import defaultdict
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components


def bin_numbers(points, n_bins):
    ranges = np.ptp(points, axis=0)
    shares = (points - points.min(axis=0)) * n_bins / np.where(ranges > 0, ranges, 1)
    return np.minimum(np.floor(shares), n_bins - 1).astype(int)


def dense_cells(bins, is_dense):
    """For every subspace, the rows of each cell that passes `is_dense(dims, cell, count)`."""
    dense = {}
    for size in range(1, bins.shape[1] + 1):
        for dims in combinations(range(bins.shape[1]), size):
            cells = defaultdict(list)
            for row, cell in enumerate(bins[:, dims].tolist()):
                cells[tuple(cell)].append(row)
            dense[dims] = {c: rows for c, rows in cells.items() if is_dense(dims, c, len(rows))}
    return dense


def regions(dense):
    """(rows, dims) of each face-connected set of cells."""
    found = []
    for dims, cells in dense.items():
        if cells:
            places = np.array(list(cells))
            labels = connected_components(np.abs(places[:, None] - places).sum(axis=2) == 1)[1]
            for label in set(labels):
                rows = [row for place in places[labels == label] for row in cells[tuple(place)]]
                found.append((tuple(sorted(rows)), dims))
    return sorted(found)


def clique(points, n_bins, min_density):
    bins = bin_numbers(points, n_bins)
    return regions(dense_cells(bins, lambda _dims, _cell, n: n / len(points) > min_density))


def mafia(points, n_windows, dominance, tolerance):
    """The published method, with one fine bin a window."""
    windows = bin_numbers(points, n_windows)
    bins, widths = np.empty_like(windows), []
    for dim, column in enumerate(windows.T):
        heights = np.bincount(column, minlength=n_windows)
        bin_of, height = [0], heights[0]
        for following in heights[1:]:
            merges = abs(following - height) <= tolerance * max(following, height)
            bin_of.append(bin_of[-1] + (not merges))
            height = max(following, height) if merges else following
        if bin_of[-1] == 0:
            bin_of = np.arange(n_windows) * 5 // n_windows
        bins[:, dim] = np.array(bin_of)[column]
        widths.append(np.bincount(bin_of) / n_windows)

    def is_dense(dims, cell, count):
        widest = max(widths[dim][at] for dim, at in zip(dims, cell, strict=True))
        return count >= dominance * len(points) * widest - 1e-9

    dense = dense_cells(bins, is_dense)
    as_sets = [set(zip(dims, cell, strict=True)) for dims in dense for cell in dense[dims]]
    return regions(
        {
            dims: {
                cell: rows
                for cell, rows in cells.items()
                if not any(set(zip(dims, cell, strict=True)) < other for other in as_sets)
            }
            for dims, cells in dense.items()
        }
    )
