"""P3C."""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import special

from ...core import bitsets
from ...core import common_parameters as common
from ...core.bitsets import PackedRows
from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.details import SoftMemberships
from ...core.estimator import BudgetError, Estimator, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, integer, real
from ...core.table import Table
from ...core.trace import SubspaceTrace
from ...engines import mixture
from ...engines.binning import MAX_BINS, Binned, bin_columns, items_of
from ...engines.growth import Seed, grown_clusters, least_size, seeds_of
from ...engines.lattice import Cells, Items, candidates, n_partners, supports
from ...engines.regions import coverage

_MAX_MEMBERSHIPS = 50_000_000


class _Placer(NamedTuple):
    """What it takes to place rows: the columns in use, their scales, and the mixture."""

    dims: Array
    low: Array
    high: Array
    background: Array
    components: mixture.Mixture
    significance: float

    def columns(self, table: Table) -> Array:
        columns = mixture.unit_columns(table.values, self.low, self.high, self.dims)
        for column, dim in zip(columns, self.dims, strict=True):
            if not np.isnan(self.background[dim]):
                column[table.values[:, dim] == self.background[dim]] = np.nan
        return columns

    def place(self, columns: Array) -> tuple[Array, Array]:
        """Each row's likeliest component, or -1 for an outlier; and all the probabilities."""
        probabilities, distances, _ = self.components.weigh(columns)
        likeliest, rows = probabilities.argmax(axis=0), np.arange(columns.shape[1])
        n_dims = [len(gaussian.dims) for gaussian in self.components.gaussians]
        limits = special.chdtri(n_dims, self.significance)
        is_near = distances[likeliest, rows] <= limits[likeliest]
        beats_noise = probabilities[likeliest, rows] >= 1 - probabilities.sum(axis=0)
        return np.where(is_near & beats_noise, likeliest, -1), probabilities


class P3C(Estimator):
    """Builds cluster cores from intervals that are fuller than chance, and refines them by EM.

    Moise, Sander, Ester, "P3C: A Robust Projected Clustering Algorithm", ICDM 2006. Clusters are
    disjoint, and their number is found. `SoftMemberships` has each row's probability of each
    cluster, and a `SubspaceTrace` records the search for cores.

    Choices: each interval of a core is a significant addition to every subset of the others, and a
    core is such a set that is in no larger one. A cluster with under three rows a column has a
    diagonal covariance.

    Refinements, which `as_published` turns off. In a large table, intervals of different clusters
    also overlap significantly, and a cluster in q columns has 2^q subsets. So the search stops at
    its budget without an error; each core is then grown into a box with all the columns in which
    its rows crowd, which replaces the last test of uniform columns; and a core whose rows others
    explain is dropped. In EM each Gaussian covers its own columns and learns from its core's rows
    alone, and an even background takes the noise, so a row's memberships may sum to less than 1.
    Bins ignore a few far values, which would squeeze the rest together.
    """

    family = "Bottom-up"
    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_clustering": "Its 50 rows are too few for the test of uniform columns to fail.",
    }

    significance: float = real(
        default=0.001,
        above=0,
        below=1,
        span=(1e-8, 0.1),
        log=True,
        loosen="raise",
        symbol="α",
        help="The level of the chi-square tests for uniform columns and for outliers.",
    )
    poisson_threshold: float = real(
        default=1e-20,
        above=0,
        below=1,
        span=(1e-60, 1e-2),
        log=True,
        loosen="raise",
        help="An interval joins a core if their shared rows are less likely than this by chance.",
    )
    n_bins: int | Auto = integer(
        default="auto",
        auto=lambda _model, table: 1 + int(np.log2(table.n_rows)),
        at_least=1,
        at_most=MAX_BINS,
        span=lambda _model, table: (4, np.clip(table.n_rows // 20, 12, 60)),
        help='Equal bins in each column; "auto" is 1 + log2 n, rounded down.',
    )
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)
    max_signatures: int = integer(
        default=50_000,
        at_least=1,
        at_most=5_000_000,
        tunable=False,
        help="The budget: the most sets of two or more intervals that the search may try.",
    )

    n_bins_: int = fitted()
    _placer: _Placer | None = fitted()
    _label_of: Array = fitted()  # by component, and last for outliers

    def _find(self, table: Table) -> Found:
        binned = bin_columns(
            table,
            self.n_bins_,
            ignore_background=self.ignore_background,
            trim=not self.as_published,
        )
        steps = np.diff(marked_bins(binned.counts, self.significance), prepend=0, append=0)
        (dims, starts), stops = np.nonzero(steps > 0), np.nonzero(steps < 0)[1]
        intervals = items_of(binned, dims, starts, starts, stops)
        levels, signatures = self._signatures(
            intervals, (stops - starts) / self.n_bins_, table.n_rows
        )
        record = tuple(coverage(intervals, level)[0] for level in levels)
        names = tuple(map(str, table.column_names))
        trace = SubspaceTrace(names, record, "rows", self._failure(levels))

        cores = self._cores(seeds_of(intervals, signatures), table)
        self._placer = None
        if not cores:
            return Found([], [SoftMemberships(np.empty((table.n_rows, 0))), trace])

        components, probabilities = self._refine(cores, np.unique(dims), binned, table)
        members = rows_by_label(components, len(cores))
        used = [
            i
            for i in np.argsort([-len(rows) for rows in members], kind="stable")
            if len(members[i])
        ]
        self._label_of = np.full(len(cores) + 1, -1)
        self._label_of[used] = np.arange(len(used))
        clusters = [
            Cluster(members[i], self._columns_of(cores[i], members[i], binned, dims)) for i in used
        ]
        return Found(clusters, [SoftMemberships(probabilities[used].T), trace])

    def _signatures(
        self, intervals: Items, widths: Array, n_rows: int
    ) -> tuple[list[Cells], list[Array]]:
        """Each level's significant signatures, and the maximal ones: the longest first."""
        cells = np.arange(len(widths), dtype=np.int32)[:, None]
        level = Cells(cells, bitsets.count(intervals.words))
        levels, spent = [], 0
        maximal: list[Array] = []
        while len(level.items):
            levels.append(level)
            spent += n_partners(level.items).sum()
            is_last = spent > self.max_signatures
            if is_last and self.as_published:
                raise BudgetError(
                    f"Level {len(levels) + 1} takes the search past "
                    f"max_signatures={self.max_signatures:,}, which as_published=False avoids."
                )
            cells, faces = candidates(level.items[:0] if is_last else level.items)
            counts = supports(intervals.words, cells)
            observed, expected = counts[:, None], level.counts[faces] * widths[cells]
            is_unlikely = log_poisson(observed, expected) < np.log(self.poisson_threshold)
            holds = (is_unlikely & (observed > expected)).all(axis=1)
            tops = np.setdiff1d(np.arange(len(level.items)), faces[holds])
            # A signature that holds nearly all rows, or nearly none, tells little.
            information = special.entr(level.counts[tops] / n_rows)
            maximal[:0] = level.items[tops[np.argsort(-information, kind="stable")]]
            level = Cells(cells[holds], counts[holds])
        return levels, maximal

    def _cores(self, signatures: Iterator[Seed], table: Table) -> list[Seed]:
        if self.as_published:
            return list(signatures)
        cores = []
        for box in grown_clusters(signatures, table, least_size(table), self.ignore_background):
            assert isinstance(box.members, PackedRows) and box.dims is not None
            cores.append(Seed([box.members.words], box.dims))
        return cores

    def _failure(self, levels: list[Cells]) -> str:
        spent = sum(n_partners(level.items).sum() for level in levels)
        failure = "no significant signature"
        return f"{failure}, or past the budget" if spent > self.max_signatures else failure

    def _refine(
        self, cores: list[Seed], relevant: Array, binned: Binned, table: Table
    ) -> tuple[Array, Array]:
        """EM from the cores; returns what `_Placer.place` does."""
        if len(cores) * table.n_rows > _MAX_MEMBERSHIPS:
            raise BudgetError(f"{len(cores):,} cores are too many for EM on {table.n_rows:,} rows.")
        weights = np.zeros((len(cores), table.n_rows))
        for of_core, core in zip(weights, cores, strict=True):
            of_core[bitsets.unpack(core.words)] = 1
        n_cores = weights.sum(axis=0)
        weights /= np.maximum(n_cores, 1)
        background = table.skipped_values(self.ignore_background and not self.as_published)
        if self.as_published:
            own = [np.arange(len(relevant))] * len(cores)
        else:
            relevant = np.unique(np.concatenate([core.dims for core in cores]))
            own = [np.searchsorted(relevant, core.dims) for core in cores]
        placer = _Placer(
            relevant, binned.low, binned.high, background, mixture.Mixture([], 0), self.significance
        )
        columns = placer.columns(table)
        if self.as_published:
            strays = np.flatnonzero(n_cores == 0)
            distances = mixture.estimate(columns, own, weights, False).weigh(columns)[1]
            weights[distances[:, strays].argmin(axis=0), strays] = 1
        components = mixture.refine(columns, own, weights, with_noise=not self.as_published)
        self._placer = placer._replace(components=components)
        return self._placer.place(columns)

    def _columns_of(self, core: Seed, rows: Array, binned: Binned, marked: Array) -> Array:
        """The core's columns, and as published the uniform ones in which its rows are not."""
        if not self.as_published:
            return core.dims
        uniform = np.setdiff1d(np.arange(len(binned.codes)), marked)
        counts = [np.bincount(binned.codes[dim, rows], minlength=256) for dim in uniform]
        histograms = np.reshape(counts, (-1, 256))[:, : self.n_bins_]
        return np.union1d(
            core.dims, uniform[marked_bins(histograms, self.significance).any(axis=1)]
        )

    def predict(self, X: Any) -> Array:
        """The label of each row's likeliest cluster, or -1 for an outlier."""
        table = self._new_rows(X)
        if self._placer is None:
            return np.full(table.n_rows, -1)
        return self._label_of[self._placer.place(self._placer.columns(table))[0]]


def marked_bins(counts: Array, significance: float) -> Array:
    """For each histogram, 1 for the fullest bins, without which the rest pass as uniform."""
    order = np.argsort(-counts, axis=1, kind="stable")
    rising = np.take_along_axis(counts, order[:, ::-1], axis=1).astype(float)
    n_unmarked, totals = np.arange(1, counts.shape[1] + 1), rising.cumsum(axis=1)
    statistics = n_unmarked * (rising**2).cumsum(axis=1) / np.maximum(totals, 1) - totals
    is_uniform = statistics <= special.chdtri(np.maximum(n_unmarked - 1, 1), significance)
    n_marked = is_uniform[:, ::-1].argmax(axis=1)
    return (order.argsort(axis=1) < n_marked[:, None]).astype(np.int8)


def log_poisson(observed: Array, expected: Array) -> Array:
    """The logarithm of the probability of exactly the observed count."""
    return special.xlogy(observed, expected) - expected - special.gammaln(observed + 1)
