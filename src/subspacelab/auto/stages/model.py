"""The stages together: flats first, then axis-parallel or loose clusters among the other rows."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.jit import Array
from ...core.progress import report
from ...core.table import Table
from ...core.threads import run_each
from ...engines.levels import Scale
from .axis import axis_mixture
from .embedding import Embedding
from .loose import LooseModel, loose_model
from .mixture import Mixture, assign, fitted
from .oriented import Sheet, place_on, sheet_of_all, sheets_in
from .sample import Sample

_EMBEDDED_ROWS, _EMBEDDED_CELLS = (1500, 3000), 3_000_000
_MIN_ROWS = 8
_BLOCK_CELLS = 1 << 20
_CONTAINED = 0.8  # the share of a group's rows, and of a cluster's columns, that makes it a part


class Model(NamedTuple):
    """Places rows in groups: first one for each flat, then one for each component of `mixture`.

    With a `loose` model, that places the rows, and the mixture only supplies their columns.
    `within` is groups x groups: whether the first lies inside the second.
    """

    scale: Scale
    sheets: list[Sheet]
    mixture: Mixture
    loose: LooseModel | None
    within: Array

    def assign(self, table: Table, codes: Array) -> Array:
        """Each row's group, or -1 for noise."""
        step = max(1, _BLOCK_CELLS // table.n_columns)
        blocks = [slice(start, start + step) for start in range(0, table.n_rows, step)]
        return np.concatenate(run_each(lambda rows: self._assign(table, rows, codes[rows]), blocks))

    def _assign(self, table: Table, rows: slice, codes: Array) -> Array:
        if self.loose or self.sheets:
            points = self.scale.relative(table.take(rows))
        if self.loose:
            kept = np.full(len(self.loose.clouds.centres), -1)
            kept[self.mixture.groups] = np.arange(len(self.mixture.groups))
            groups = kept[self.loose.assign(points)]
        else:
            groups = assign(self.mixture.components, codes, np.arange(len(codes)))
        if self.sheets:
            on_flats = place_on(self.sheets, points, codes)
            groups = np.where((on_flats >= 0) | (groups < 0), on_flats, groups + len(self.sheets))
        if table.has_missing:  # an empty row would join the largest cluster
            groups[(codes == self.scale.n_levels).all(axis=1)] = -1
        return groups

    def clusters(self, groups: Array) -> list[Cluster]:
        """The clusters, largest first. A group that is only where others overlap is not one."""
        members = rows_by_label(groups, len(self.within))
        clusters = {
            group: cluster
            for group in range(len(members))
            if (cluster := self._cluster(group, members))
        }
        order = sorted(clusters, key=lambda group: -clusters[group].size)
        parents = [np.flatnonzero(row).tolist() for row in self.within[np.ix_(order, order)]]
        return [
            clusters[group].replace(parents=tuple(above))
            for group, above in zip(order, parents, strict=True)
        ]

    def _cluster(self, group: int, members: list[Array]) -> Cluster | None:
        n_flats, components = len(self.sheets), self.mixture.components
        if group < n_flats:
            return self.sheets[group].flat(self.scale).cluster(members[group])
        dims = components[group - n_flats].dims
        outer = [components[parent - n_flats].dims for parent in np.flatnonzero(self.within[group])]
        if len(outer) > 1 and len(np.setdiff1d(dims, np.concatenate(outer))) < 2:
            return None
        inner = [members[child] for child in np.flatnonzero(self.within[:, group])]
        return Cluster(np.concatenate([members[group], *inner]), dims)


def fit_model(table: Table, rng: np.random.Generator) -> Model:
    sample = Sample.of(table, rng)
    report("Looking for flats")
    few = sample.at_most(_n_embedded(table), rng)
    embedding = Embedding.of(few, few.dims)
    sheets = sheets_in(few, embedding, rng)
    if sheets:
        rest = sample.part(np.flatnonzero(place_on(sheets, sample.points, sample.codes) < 0))
        mixture, loose = _axis_or_loose(rest, rest.at_most(_n_embedded(table), rng), None, rng)
        if loose and rest.n_rows > 0.75 * sample.n_rows:  # the flats are chips off loose clusters
            sheets = []
    if not sheets:
        rest = sample
        mixture, loose = _axis_or_loose(sample, few, embedding, rng)
        sheets = [] if mixture.components else sheet_of_all(few, embedding)
    within = block_diag(
        _sheets_within(sheets, few), _components_within(mixture, rest) & (loose is None)
    )
    return Model(sample.scale, sheets, mixture._replace(labels=np.arange(0)), loose, within)


def _n_embedded(table: Table) -> int:
    return int(np.clip(_EMBEDDED_CELLS // table.n_columns, *_EMBEDDED_ROWS))


def _axis_or_loose(
    sample: Sample, few: Sample, embedding: Embedding | None, rng: np.random.Generator
) -> tuple[Mixture, LooseModel | None]:
    mixture = Mixture([], np.full(sample.n_rows, -1), 0.0, np.arange(0))
    if sample.n_rows < _MIN_ROWS:
        return mixture, None
    report("Looking for loose clusters")
    if loose := loose_model(few.points, embedding or Embedding.of(few, few.dims), rng):
        mixture = fitted(sample, loose.assign(sample.points), is_loose=True)
    tight = axis_mixture(sample, mixture)
    return (tight, None) if tight else (mixture, loose)


def _sheets_within(sheets: list[Sheet], sample: Sample) -> Array:
    """A flat is inside another if it is tight in more directions, and its rows fit."""
    n_tight = np.array([len(sheet.factors) - sheet.slab.n_flat_dims for sheet in sheets])
    within = n_tight[:, None] > n_tight
    if within.any():
        fits = np.array([sheet.scores(sample.points, sample.codes) > 0 for sheet in sheets])
        labels = place_on(sheets, sample.points, sample.codes)
        for label, rows in enumerate(rows_by_label(labels, len(sheets))):
            within[label] &= fits[:, rows].sum(axis=1) > _CONTAINED * len(rows)
    return within


def _components_within(mixture: Mixture, sample: Sample) -> Array:
    """A component is inside another if it has that one's columns and more, and its rows fit."""
    parts = mixture.parts()
    within = np.zeros((len(parts), len(parts)), bool)
    for parent, outer in enumerate(mixture.components):
        bar = max(0.25 * np.median(outer.scores(sample.codes, parts[parent][0])), 0)
        is_used = np.isin(sample.dims, outer.dims)
        for label, (rows, dims) in enumerate(parts):
            if len(dims) > len(outer.dims) and is_used[dims].sum() >= _CONTAINED * len(outer.dims):
                within[label, parent] = (outer.scores(sample.codes, rows) > bar).mean() > _CONTAINED
    return within
