"""The search for thin, arbitrarily oriented flats."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...core.jit import Array
from ...core.progress import checkpoint
from ...engines.coding import parameter_bits
from ...engines.flats import Flat, principal_axes
from ...engines.levels import Scale
from ...engines.slab import Slab, constrained_columns
from .densities import smoothed
from .embedding import Embedding
from .mixture import Component, best_rows
from .sample import Sample
from .seeds import related_columns

_MIN_ROWS = 12
_MIN_GAP, _CLEAR_GAP = 4.0, 10.0
_MIN_TILT = 2.5  # how many times thinner a flat is than its own columns
_MAX_VALLEY_BITS = 0.15  # for each row
_MAX_FAILURES = 16
_TABLE_THICKNESS = 0.02  # in a direction this thin, all rows are on one flat


class Sheet(NamedTuple):
    """A slab in the columns `plain.dims` times `factors`. `plain` codes a row that is not on it."""

    slab: Slab
    factors: Array
    plain: Component

    def scores(self, points: Array, codes: Array) -> Array:
        """The log odds of each row being on it rather than noise."""
        plain = self.plain.scores(codes, np.arange(len(codes)))
        return plain - self.slab.bits(points[:, self.plain.dims] * self.factors)

    def flat(self, scale: Scale) -> Flat:
        """Its flat in the table's units. It runs along every other column that varies."""
        slab, dims = self.slab, self.plain.dims
        origin = (scale.edges[:, 0] + scale.edges[:, -1]) / 2
        free = np.setdiff1d(np.flatnonzero(scale.n_values.sum(axis=1) > 1), dims)
        basis = np.zeros((len(origin), slab.n_flat_dims + len(free)))
        units = scale.lengths[dims] / self.factors
        origin[dims] = scale.edges[dims, 0] + slab.origin * units
        basis[dims, : slab.n_flat_dims] = np.linalg.qr(slab.axes * (units / units.max())[:, None])[
            0
        ]
        basis[free, slab.n_flat_dims + np.arange(len(free))] = 1
        return Flat(origin, basis)


def place_on(sheets: list[Sheet], points: Array, codes: Array) -> Array:
    """Each row's likeliest sheet, or -1."""
    scores = [np.zeros(len(codes)), *(sheet.scores(points, codes) for sheet in sheets)]
    return np.argmax(scores, axis=0) - 1


class _Group(NamedTuple):
    rows: Array
    space: "_Space"
    slab: Slab

    @property
    def is_small(self) -> bool:
        return len(self.rows) < 2 * _MIN_ROWS + 3 * self.slab.n_flat_dims


def sheets_in(sample: Sample, embedding: Embedding, rng: np.random.Generator) -> list[Sheet]:
    """Flats in all columns, and then in each set of related columns: the others can drown one."""
    groups = _Search(sample, embedding, rng).flats(np.arange(sample.n_rows))
    for dims in related_columns(sample, _without(sample, groups)):
        search = _Search(sample, Embedding.of(sample, dims), rng)
        groups += search.flats(_without(sample, groups))
    # Real classes are often flattish, so a small flat, or one among other rows, must be very thin.
    groups = [group for group in groups if not group.is_small or group.slab.gap > 3 * _CLEAR_GAP]
    if len(_without(sample, groups)) > 0.55 * sample.n_rows:
        groups = [group for group in groups if group.slab.gap > _CLEAR_GAP and not group.is_small]
    return _refined(sample, groups)


def sheet_of_all(sample: Sample, embedding: Embedding) -> list[Sheet]:
    """The flat on which the whole table lies, if it has one."""
    everything, space = np.arange(sample.n_rows), _Space.of(sample, embedding)
    group = space.grow(everything, everything, min(embedding.rank, len(space.dims) - 1))
    return _refined(sample, [group] if group and group.slab.gap > _CLEAR_GAP else [])


def _without(sample: Sample, groups: list[_Group]) -> Array:
    taken = np.concatenate([np.arange(0), *(group.rows for group in groups)])
    return np.setdiff1d(np.arange(sample.n_rows), taken)


def _refined(sample: Sample, groups: list[_Group]) -> list[Sheet]:
    """EM over all flats, each in only the columns that it constrains."""
    groups = [group.space.narrowed(group) for group in groups]
    for _ in range(4):
        groups = [group for group in groups if len(group.rows) > _MIN_ROWS + group.slab.n_flat_dims]
        noise, sheets = _without(sample, groups), []
        for rows, space, slab in groups:
            plain = space.plain(noise)._replace(prior=np.log2(len(rows) / (len(noise) + 1)))
            sheets.append(Sheet(space.fit(rows, slab.n_flat_dims, slab), space.factors, plain))
        labels = place_on(sheets, sample.points, sample.codes)
        groups = [
            _Group(np.flatnonzero(labels == label), group.space, sheets[label].slab)
            for label, group in enumerate(groups)
        ]
    return sheets


class _Space:
    """Some columns, standardised by `factors`, in which slabs are fitted."""

    def __init__(self, sample: Sample, dims: Array, factors: Array) -> None:
        self.sample, self.dims, self.factors = sample, dims, factors

    @classmethod
    def of(cls, sample: Sample, embedding: Embedding) -> "_Space":
        return cls(sample, embedding.dims, embedding.factors)

    def points(self, rows: Array) -> Array:
        return self.sample.points[rows][:, self.dims] * self.factors

    def plain(self, rows: Array) -> Component:
        """The code of independent columns with these rows' histograms."""
        sample, dims = self.sample, self.dims
        shares = smoothed(sample.count(rows, dims), sample.shares[dims])
        return Component.of(dims, sample.levels.widths[dims] * self.factors[:, None], shares)

    def fit(self, rows: Array, n_dims: int, start: Slab | None, *, at_most: bool = False) -> Slab:
        blur = (self.sample.count(rows, self.dims) * self.sample.levels.blur[self.dims]).sum(axis=1)
        mean_blur = (blur * self.factors**2).mean() / len(rows)
        return Slab.through(self.points(rows), mean_blur, n_dims, start, at_most=at_most)

    def grow(self, rows: Array, members: Array, max_dims: int) -> _Group | None:
        """Alternate between the slab through the members and the rows that it codes best."""
        if max_dims < 1 or len(members) < _MIN_ROWS:
            return None
        points, plain = self.points(rows), self.plain(rows).scores(self.sample.codes, rows)
        slab = self.fit(members, min(max_dims, len(members) // 2), None, at_most=True)
        for _ in range(12):
            checkpoint()
            is_chosen, bits = best_rows(plain - slab.bits(points))
            n_moved, members = len(np.setxor1d(members, rows[is_chosen])), rows[is_chosen]
            if len(members) < _MIN_ROWS + 2 * slab.n_flat_dims:
                return None
            slab = self.fit(members, min(max_dims, len(members) // 2), slab, at_most=True)
            if n_moved <= len(members) // 100:
                break
        n_fixing = slab.n_flat_dims + 2  # so many rows fix the slab, and save nothing
        price = n_fixing * (bits / len(members) + len(self.dims) * parameter_bits(len(members)))
        return _Group(members, self, slab) if slab.gap > _MIN_GAP and bits > max(price, 0) else None

    def narrowed(self, group: _Group) -> _Group:
        kept = constrained_columns(group.slab.axes, group.slab.across / len(group.rows))
        n_dims = group.slab.n_flat_dims - (len(self.dims) - len(kept))
        if n_dims < 1 or len(kept) == len(self.dims):
            return group
        space = _Space(self.sample, self.dims[kept], self.factors[kept])
        return _Group(group.rows, space, space.fit(group.rows, n_dims, None))


class _Search:
    """Seeds come from the principal components, and grow in the columns themselves."""

    def __init__(self, sample: Sample, embedding: Embedding, rng: np.random.Generator) -> None:
        self.sample, self.rng, self.space = sample, rng, _Space.of(sample, embedding)
        # Exact relations among the columns hold on every flat, and say nothing about any.
        self.max_dims = embedding.rank - 1
        self.scores = embedding.first(max(3, sample.n_rows // 25))(sample.points)
        is_complete = (sample.codes[:, embedding.dims] < sample.n_levels).all(axis=1)
        self.may_seed = is_complete | (is_complete.sum() < max(100, 0.1 * sample.n_rows))

    def flats(self, rows: Array) -> list[_Group]:
        """Peel flats off the rows, and look for more within each."""
        groups, left = self._peel(rows, self.max_dims)
        # Without noise, the last flat is what the others leave.
        if groups and (last := self.space.grow(left, left, self.max_dims)):
            groups += [last] if self._is_one_tilted_flat(last) else []
        for position, group in enumerate(groups):  # the list grows as flats are found in flats
            inner, left = self._peel(group.rows, group.slab.n_flat_dims - 1)
            groups[position] = group._replace(rows=left)
            groups += inner
        return groups

    def _peel(self, rows: Array, max_dims: int) -> tuple[list[_Group], Array]:
        found = []
        while max_dims > 0 and (group := self._next_flat(rows, max_dims)):
            found.append(group)
            rows = np.setdiff1d(rows, group.rows)
        return found, rows

    def _next_flat(self, rows: Array, max_dims: int) -> _Group | None:
        seeders = rows[self.may_seed[rows]]
        if len(seeders) < 2 * _MIN_ROWS:
            return None
        scores = _widest_directions(self.scores[seeders], max_dims + 1)
        is_spent = np.zeros(self.sample.n_rows, bool)
        for attempt in range(_MAX_FAILURES if scores.shape[1] > 1 else 0):
            checkpoint()
            size = max(3 * scores.shape[1] + 10, len(seeders) // (30 if attempt % 2 else 8))
            seed = seeders[_thin_rows(scores, min(size, len(seeders) // 2), self.rng)]
            if not is_spent[seed].all() and (group := self.space.grow(rows, seed, max_dims)):
                is_member = np.isin(seeders, group.rows)
                stands_out = is_member.mean() < 0.98 and len(_thin_ratios(scores, is_member))
                if stands_out and self._is_one_tilted_flat(group):
                    return group
                is_spent[group.rows] = is_member.mean() < 0.5
        return None

    def _is_one_tilted_flat(self, group: _Group) -> bool:
        """Any three small clusters lie on a plane, but leave valleys in its columns. And a cluster
        that is as tight in some columns as it is thin is axis-parallel.
        """
        rows, space, slab = group
        valleys = self.sample.levels.valleys(self.sample.count(rows))[space.dims]
        if valleys.max() > _MAX_VALLEY_BITS * len(rows):
            return False
        scores = _widest_directions(self.scores[self.may_seed], self.scores.shape[1])
        ratios = _thin_ratios(scores, np.isin(np.flatnonzero(self.may_seed), rows))
        n_columns = len(space.dims)
        n_thin = min(n_columns - slab.n_flat_dims, round(n_columns * len(ratios) / scores.shape[1]))
        if not n_thin:
            return False
        low, high = np.percentile(slab.completed(space.points(rows)), [16, 84], axis=0)
        tightest = np.sort(((high - low) / 2) ** 2 + slab.across)[:n_thin]
        thickness = max(slab.across, np.exp(np.log(ratios[:n_thin]).mean()) / 4)
        return bool(np.log(tightest / thickness).mean() > np.log(_MIN_TILT**2))


def _widest_directions(scores: Array, n_axes: int) -> Array:
    variances, axes = principal_axes(scores - scores.mean(axis=0), min(n_axes, scores.shape[1]))
    return scores @ axes[:, variances > _TABLE_THICKNESS**2]


def _thin_ratios(scores: Array, members: Array) -> Array:
    """The members' variance over all rows', in each direction in which they are far thinner."""
    own, whole = (np.atleast_2d(np.cov(part.T)) for part in (scores[members], scores))
    ratios = linalg.eigvalsh(own, whole)
    return np.maximum(ratios[ratios * _MIN_GAP**2 < 1], 1e-12)


def _thin_rows(scores: Array, size: int, rng: np.random.Generator) -> Array:
    """Concentration steps (Rousseeuw & Van Driessen 1999) from a random row's neighbours.

    They shrink the volume of `size` rows, which draws those rows onto a flat if there is one.
    """
    offsets, volume = scores - scores[rng.integers(len(scores))], np.inf
    for _ in range(25):
        chosen = np.argpartition(np.einsum("ij,ij->i", offsets, offsets), size)[:size]
        centre = scores[chosen].mean(axis=0)
        around = scores[chosen] - centre
        variances, axes = np.linalg.eigh(around.T @ around / size)
        variances = np.maximum(variances, 1e-10)
        previous, volume = volume, np.log(variances).sum()
        if previous - volume < 0.02:
            break
        whitener = axes / np.sqrt(variances)
        offsets = scores @ whitener - centre @ whitener
    return chosen if (variances[1:] / variances[:-1]).max() > _MIN_GAP**2 / 2 else chosen[:0]
