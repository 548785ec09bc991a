"""The published forms of ENCLUS, CBF, CLTree, SUBCLU and P3C, and the growth of boxes."""

from itertools import combinations, pairwise

import numpy as np
from scipy import special, stats

from .grids import bin_numbers, regions
from .neighbours import dbscan


def subsets(items, smallest=1):
    return [part for size in range(smallest, len(items) + 1) for part in combinations(items, size)]


def full_cells(bins, dims, min_count):
    cells, cell_of, counts = np.unique(
        bins[:, dims], axis=0, return_inverse=True, return_counts=True
    )
    return {
        tuple(cells[cell]): np.flatnonzero(cell_of == cell).tolist()
        for cell in np.flatnonzero(counts >= min_count)
    }


def enclus(points, n_bins, max_entropy, min_interest, criterion, min_density):
    """The entropy, interest and gain of each subspace reported; and the clusters."""
    bins = bin_numbers(points, n_bins)
    entropy, interest, reported = {}, {(): 0}, {}
    level = [(dim,) for dim in range(points.shape[1])]
    while level:
        extendable = set()
        for dims in level:
            cells = np.ravel_multi_index(bins[:, dims].T, [n_bins] * len(dims))
            entropy[dims] = stats.entropy(np.bincount(cells), base=2)
            interest[dims] = sum(entropy[dim,] for dim in dims) - entropy[dims]
            gain = interest[dims] - max(map(interest.get, combinations(dims, len(dims) - 1)))
            if entropy[dims] >= max_entropy:
                continue
            if (interest[dims] if criterion == "significant" else gain) > min_interest:
                reported[dims] = (entropy[dims], interest[dims], gain)
            if criterion == "interesting" or dims not in reported:
                extendable.add(dims)
        level = [
            (*dims, dim)
            for dims in sorted(extendable)
            for dim in range(dims[-1] + 1, points.shape[1])
            if extendable.issuperset(combinations((*dims, dim), len(dims)))
        ]
    min_count = int(min_density * len(points)) + 1
    return reported, regions({dims: full_cells(bins, dims, min_count) for dims in reported})


def gini_cuts(counts, min_gain, max_sections):
    """The bin edges that bound one column's sections."""

    def mass_times_gini(real, even):
        return 2 * real * even / (real + even)

    cuts = [0, len(counts)]
    while len(cuts) <= max_sections:
        gains = np.zeros(len(counts))
        for start, stop in pairwise(cuts):
            if size := counts[start:stop].sum():
                real = counts[start : stop - 1].cumsum()
                even = size * np.arange(1, stop - start) / (stop - start)
                parted = mass_times_gini(real, even) + mass_times_gini(size - real, size - even)
                gains[start + 1 : stop] = size * (0.5 - parted / (2 * size))
        if gains.max() <= min_gain:
            break
        cuts = sorted([*cuts, gains.round(9).argmax()])
    return cuts


def cbf(points, n_bins, min_gain, max_sections, section_threshold, cell_threshold):
    bins = bin_numbers(points, n_bins)
    sections, passing = np.empty_like(bins), {}
    for dim, column in enumerate(bins.T):
        cuts = gini_cuts(np.bincount(column, minlength=n_bins), min_gain, max_sections)
        sections[:, dim] = np.searchsorted(cuts, column, side="right") - 1
        sizes = np.bincount(sections[:, dim], minlength=len(cuts) - 1)
        if len(cuts) > 2:
            is_dense = sizes * n_bins > len(points) * np.diff(cuts)
            passing[dim] = is_dense & (sizes > section_threshold)
    dims = tuple(passing)
    cells = full_cells(sections, dims, cell_threshold + 1) if dims else {}
    kept = [c for c in cells if all(passing[dim][at] for dim, at in zip(dims, c, strict=True))]
    return regions({dims: {cell: cells[cell] for cell in kept}})


def best_cut(values, low, high, rate):
    """The gain in nats over all real and imaginary rows, the cut, and the rows below it."""

    def impurity(real, imaginary):
        return special.entr(real) + special.entr(imaginary) - special.entr(real + imaginary)

    cuts = np.unique(values[(values > low) & (values < high)])
    if not len(cuts):
        return 0, None, None
    below = np.column_stack([np.searchsorted(values, cuts, side) for side in ("left", "right")])
    cuts, below = cuts.repeat(2), below.ravel()
    gains = (
        impurity(len(values), rate * (high - low))
        - impurity(below, rate * (cuts - low))
        - impurity(len(values) - below, rate * (high - cuts))
    )
    best = gains.round(8).argmax()
    return gains[best], cuts[best], below[best]


def proposal(values, low, high, n_imaginary, min_gain):
    """One column's look ahead: the density beside its cut, minus the first gain, and the cut."""
    rate, n_skipped, made, found = n_imaginary / (high - low), 0, [], None
    while len(made) < 3:
        gain, cut, n_below = best_cut(values, low, high, rate)
        if gain <= min_gain * np.log(2):
            break
        made.append((gain, cut))
        below, above = n_below / (cut - low), (len(values) - n_below) / (high - cut)
        found = (round(min(below, above) / rate, 9), -made[0][0], cut, n_skipped + n_below)
        if below < above:
            values, high = values[:n_below], cut
        else:
            values, low, n_skipped = values[n_below:], cut, n_skipped + n_below
        if made[0][1] not in (low, high):
            break
    return found


def cut_tree(points, min_rows, min_gain, low=None, high=None, n_imaginary=0):
    """(column, value, rows) of each node that is cut, depth first."""
    if len(points) < min_rows:
        return []
    if low is None:
        low, high = points.min(axis=0), points.max(axis=0)
    n_imaginary = max(n_imaginary, len(points))
    proposals = [
        (*found, dim)
        for dim in np.flatnonzero(high > low)
        if (found := proposal(np.sort(points[:, dim]), low[dim], high[dim], n_imaginary, min_gain))
    ]
    if not proposals:
        return []
    *_, cut, n_below, dim = min(proposals, key=lambda each: (each[0], round(each[1], 8)))
    below, above = np.split(points[points[:, dim].argsort()], [n_below])
    is_cut, share = np.arange(len(low)) == dim, (cut - low[dim]) / (high[dim] - low[dim])
    top, bottom = np.where(is_cut, cut, high), np.where(is_cut, cut, low)
    return [
        (dim, cut, len(points)),
        *cut_tree(below, min_rows, min_gain, low, top, n_imaginary * share),
        *cut_tree(above, min_rows, min_gain, bottom, high, n_imaginary * (1 - share)),
    ]


def subclu(points, eps, min_samples, metric):
    """DBSCAN on all rows in every subspace."""
    found = []
    for dims in subsets(range(points.shape[1])):
        labels = dbscan(points[:, dims], eps, min_samples, metric)
        found += [(tuple(np.flatnonzero(labels == label)), dims) for label in set(labels) - {-1}]
    return sorted(found)


def marked_bins(counts, significance):
    is_marked = np.zeros(len(counts), bool)
    while (rest := counts[~is_marked]).any() and stats.chisquare(rest).pvalue < significance:
        is_marked[np.where(is_marked, -1, counts).argmax()] = True
    return is_marked


def p3c_subspaces(points, n_bins, significance, threshold):
    """The subspaces that have a signature whose every interval adds to every subset."""
    intervals = []
    for dim, column in enumerate(bin_numbers(points, n_bins).T):
        is_marked = marked_bins(np.bincount(column, minlength=n_bins), significance)
        for start, stop in np.flatnonzero(np.diff(np.r_[0, is_marked, 0])).reshape(-1, 2):
            intervals.append((dim, (column >= start) & (column < stop), (stop - start) / n_bins))

    def support(signature):
        return np.all([intervals[each][1] for each in signature], axis=0).sum()

    def adds(signature, interval):
        expected = support(set(signature) - {interval}) * intervals[interval][2]
        observed = support(signature)
        return observed > expected and stats.poisson.pmf(observed, expected) < threshold

    return {
        tuple(intervals[each][0] for each in signature)
        for size in range(1, points.shape[1] + 1)
        for signature in combinations(range(len(intervals)), size)
        if all(adds(part, each) for part in subsets(signature, 2) for each in part)
    }


def em_round(points, weights):
    """Each row's probability of each full-covariance Gaussian that the weights give."""
    densities = [
        each.sum()
        * stats.multivariate_normal(
            np.average(points, 0, each), np.cov(points.T, aweights=each, bias=True)
        ).pdf(points)
        for each in weights
    ]
    return densities / np.sum(densities, axis=0)


def histograms_in_other_runs(codes, first, last, n_bins):
    is_inside = (codes >= first[:, None]) & (codes <= last[:, None])
    return [
        np.bincount(column[np.delete(is_inside, dim, axis=0).all(axis=0)], minlength=n_bins + 1)
        for dim, column in enumerate(np.minimum(codes, n_bins))
    ]


def crowded_run(counts, shares):
    """The stretch with most excess over chance, fitted again against the rows that it left out."""

    def heaviest(n_rows):
        excess = counts - n_rows * (shares + shares.mean()) / 2
        stretches = combinations(range(len(counts) + 1), 2)
        return max(stretches, key=lambda ends: excess[slice(*ends)].sum())

    strays = counts.sum() - counts[slice(*heaviest(counts.sum()))].sum()
    start, stop = heaviest(min(counts.sum(), 3 * strays + 10))
    return start, stop - 1
