"""The search for thin, arbitrarily oriented flats."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...core.jit import Array
from ...core.progress import checkpoint
from ...engines.coding import parameter_bits
from ...engines.flats import Flat, principal_axes
from ...engines.levels import Scale
from .embedding import Embedding
from .evidence import filled
from .mixture import Component, best_rows, smoothed
from .sample import Sample
from .slab import Slab

_MIN_ROWS = 12
_MIN_GAP, _CLEAR_GAP = 4.0, 10.0
_MIN_TILT = 2.5  # how many times thinner a flat is than its own columns
_MAX_VALLEY_BITS = 0.15  # for each row
_MAX_FAILURES = 16
_TABLE_THICKNESS = 0.02  # in a direction this thin, all rows are on one flat

Group = tuple[Array, Slab]


class FlatModel(NamedTuple):
    """Slabs in the columns `plain.dims` times `factors`; `plain` codes rows without them."""

    slabs: list[Slab]
    factors: Array
    plain: Component

    def scores(self, points: Array, codes: Array) -> Array:
        """Slabs x rows: the log odds of being on each rather than noise."""
        points = points[:, self.plain.dims] * self.factors
        plain = self.plain.scores(codes, np.arange(len(codes)))
        return np.array([slab.prior + plain - slab.bits(points) for slab in self.slabs])

    def assign(self, points: Array, codes: Array) -> Array:
        """Each row's likeliest flat, or -1."""
        if not self.slabs:
            return np.full(len(codes), -1)
        scores = self.scores(points, codes)
        return np.where(scores.max(axis=0) > 0, scores.argmax(axis=0), -1)

    def flat(self, label: int, scale: Scale) -> Flat:
        """A slab's flat, in the table's units."""
        slab, dims = self.slabs[label], self.plain.dims
        origin = (scale.edges[:, 0] + scale.edges[:, -1]) / 2
        basis = np.zeros((len(origin), slab.n_flat_dims))
        units = scale.lengths[dims] / self.factors
        origin[dims] = scale.edges[dims, 0] + slab.origin * units
        basis[dims] = slab.axes * (units / units.max())[:, None]
        return Flat(origin, np.linalg.qr(basis)[0])


class FlatSearch:
    """Seeds come from the principal components; slabs are fitted in the standardised columns."""

    def __init__(self, sample: Sample, embedding: Embedding, rng: np.random.Generator) -> None:
        self.sample, self.rng = sample, rng
        dims = np.flatnonzero(embedding.factors)
        factors = embedding.factors[dims]
        self.dims, self.factors = dims, factors
        self.points = sample.points[:, dims] * factors
        self.blur = sample.scale.blur[dims] * factors[:, None] ** 2
        # Exact relations among the columns hold on every flat, and say nothing about any.
        self.max_dims = np.count_nonzero(embedding.variances > 1e-10) - 1
        self.scores = embedding.first(max(3, sample.n_rows // 25))(sample.points)

    def flats(self) -> FlatModel:
        """Peel flats off the rows, look for more within each, and refine them together."""
        everything = np.arange(self.sample.n_rows)
        groups = self._peel(everything, self.max_dims)
        if groups:  # without noise, the last flat is what the others leave
            left = self._without(groups)
            last = self._grow(left, left, self.max_dims)
            groups += [last] if last and self._is_one_tilted_flat(*last) else []
        for position, (rows, slab) in enumerate(groups):  # it grows as flats are found in flats
            if inner := self._peel(rows, slab.n_flat_dims - 1):
                taken = np.concatenate([members for members, _ in inner])
                groups[position] = np.setdiff1d(rows, taken), slab
                groups += inner
        if 2 * sum(len(rows) for rows, _ in groups) < self.sample.n_rows:
            groups = [(rows, slab) for rows, slab in groups if slab.gap > _CLEAR_GAP]
        return self._refined(groups)

    def one_flat(self) -> FlatModel:
        """The flat on which the whole table lies, if it has one."""
        everything = np.arange(self.sample.n_rows)
        group = self._grow(everything, everything, min(self.max_dims + 1, len(self.blur) - 1))
        return self._refined([group] if group and group[1].gap > _CLEAR_GAP else [])

    def _refined(self, groups: list[Group]) -> FlatModel:
        for _ in range(4):
            groups = [
                group for group in groups if len(group[0]) >= _MIN_ROWS + group[1].n_flat_dims
            ]
            noise = self._without(groups)
            slabs = [
                self._fit(rows, slab, slab.n_flat_dims)._replace(
                    prior=np.log2(len(rows) / (len(noise) + 1))
                )
                for rows, slab in groups
            ]
            model = FlatModel(slabs, self.factors, self._plain(noise))
            labels = model.assign(self.sample.points, self.sample.codes)
            groups = [(np.flatnonzero(labels == label), slab) for label, slab in enumerate(slabs)]
        return model

    def _without(self, groups: list[Group]) -> Array:
        taken = np.concatenate([np.arange(0), *(rows for rows, _ in groups)])
        return np.setdiff1d(np.arange(self.sample.n_rows), taken)

    def _plain(self, rows: Array) -> Component:
        """The code of independent columns with these rows' histograms."""
        sample, dims = self.sample, self.dims
        shares = smoothed(sample.count(rows, dims), sample.shares[dims])
        return Component.of(dims, sample.widths[dims] * self.factors[:, None], shares)

    def _peel(self, rows: Array, max_dims: int) -> list[Group]:
        found = []
        while len(rows) >= 2 * _MIN_ROWS and (group := self._next_flat(rows, max_dims)):
            found.append(group)
            rows = np.setdiff1d(rows, group[0])
        return found

    def _next_flat(self, rows: Array, max_dims: int) -> Group | None:
        scores = _widest_directions(self.scores[rows], max_dims + 1)
        is_spent = np.zeros(self.sample.n_rows, bool)
        for attempt in range(_MAX_FAILURES if scores.shape[1] > 1 else 0):
            checkpoint()
            size = max(3 * scores.shape[1] + 10, len(rows) // (30 if attempt % 2 else 8))
            seed = rows[_thin_rows(scores, min(size, len(rows) // 2), self.rng)]
            if not len(seed) or is_spent[seed].all():
                continue
            if group := self._grow(rows, seed, max_dims):
                is_member = np.isin(rows, group[0])
                stands_out = is_member.mean() < 0.98 and len(_thin_ratios(scores, is_member))
                if stands_out and self._is_one_tilted_flat(*group):
                    return group
                is_spent[group[0]] = is_member.mean() < 0.5
        return None

    def _grow(self, rows: Array, members: Array, max_dims: int) -> Group | None:
        """Alternate between the slab through the members and the rows that it codes best."""
        slab, points, bits, n_moved = None, self.points[rows], 0.0, len(rows)
        plain = self._plain(rows).scores(self.sample.codes, rows)
        for _ in range(12):
            checkpoint()
            if max_dims < 1 or len(members) < _MIN_ROWS + (2 * slab.n_flat_dims if slab else 0):
                return None
            slab = self._fit(members, slab, min(max_dims, len(members) // 2), at_most=True)
            if n_moved <= len(members) // 100:
                break
            is_chosen, bits = best_rows(plain - slab.bits(points))
            n_moved, members = len(np.setxor1d(members, rows[is_chosen])), rows[is_chosen]
        assert slab
        n_fixing = slab.n_flat_dims + 2  # so many rows fix the slab, and save nothing
        price = n_fixing * (bits / len(members) + points.shape[1] * parameter_bits(len(members)))
        return (members, slab) if slab.gap > _MIN_GAP and bits > max(price, 0) else None

    def _fit(self, rows: Array, start: Slab | None, n_dims: int, *, at_most: bool = False) -> Slab:
        levels = self.sample.codes[rows][:, self.dims]
        blur = self.blur[
            np.arange(len(self.blur)), np.minimum(levels, self.sample.n_levels - 1)
        ].mean()
        points = self.points[rows]
        if not np.isnan(points).any():
            return Slab.through(points, blur, n_dims, at_most=at_most)
        whole = start.completed(points) if start else filled(points)
        for _ in range(4):
            slab = Slab.through(whole, blur, n_dims, at_most=at_most)
            whole = slab.completed(points)
        return slab

    def _is_one_tilted_flat(self, rows: Array, slab: Slab) -> bool:
        """Any three small clusters lie on a plane, but leave valleys in its columns. And a cluster
        that is as tight in some columns as it is thin is axis-parallel.
        """
        if self.sample.valleys(self.sample.count(rows)).max() > _MAX_VALLEY_BITS * len(rows):
            return False
        scores = _widest_directions(self.scores, self.scores.shape[1])
        ratios, n_columns = _thin_ratios(scores, rows), len(self.dims)
        n_thin = min(n_columns - slab.n_flat_dims, round(n_columns * len(ratios) / scores.shape[1]))
        if not n_thin:
            return False
        low, high = np.percentile(slab.completed(self.points[rows]), [16, 84], axis=0)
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
