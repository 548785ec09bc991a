"""SUBCLU."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.bitsets import PackedRows
from ...core.cluster import Cluster
from ...core.details import Radius
from ...core.estimator import BudgetError, Estimator, Found
from ...core.jit import Array
from ...core.parameters import Auto, choice, fitted, integer, is_auto, real
from ...core.table import Table
from ...core.threads import run_each
from ...core.trace import Level, SubspaceTrace
from ...engines.lattice import candidates, n_partners
from ...engines.subspace_density import Scan, Space, scan
from ._subclu_radius import estimated_radius, tried_radius
from ._subclu_selection import Judge, Pair, climbs, crossed, distinct, greedy_clusters

_CLUSTERS_PER_SUBSPACE = 5
_MAX_AUTO_ROWS = 200_000
_N_CLIMBS = 100
_N_SOUNDINGS = 8  # climbs that look for proof that the levels would pass the budget


class _Scanned(NamedTuple):
    """One level's subspaces that hold clusters, with where their subsets are a level down."""

    subspaces: Array
    faces: Array
    scans: list[Scan]


def _auto_min_samples(_model: "SUBCLU", table: Table) -> int:
    if table.n_rows > _MAX_AUTO_ROWS:
        raise ValueError(
            f'With min_samples="auto", time grows with the square of the rows, and {table.n_rows:,}'
            f" are more than the limit of {_MAX_AUTO_ROWS:,}. Use a sample, or set min_samples."
        )
    return max(2, round(2 * np.log(table.n_rows)), table.n_rows // 40)


def _auto_eps(model: "SUBCLU", table: Table) -> float:
    space = model._space(table, 0)
    return tried_radius(space._replace(eps=estimated_radius(space, table)), table)


class SUBCLU(Estimator):
    """DBSCAN's clusters in every subspace, found level by level.

    Kailing, Kriegel, Kröger, "Density-Connected Subspace Clustering for High-Dimensional Data",
    SDM 2004. Clusters are disjoint within a subspace and overlap across subspaces. A
    `SubspaceTrace` shows each subspace tried, the sizes of its clusters, and why the rest were
    pruned. One radius serves all columns, so they should be on one scale.

    Departures: a subspace is scanned on the rows that all its subsets cluster, not one parent
    cluster at a time, which gives exactly DBSCAN's result. A border row joins its nearest core row.
    By default only maximal clusters are reported, and a row is left out of the columns in which it
    has the background value; `keep="all", ignore_background=False` gives the paper's output.

    Refinements, which `as_published` turns off. Rows also bunch by chance along unrelated columns,
    so a maximal cluster that is hardly fuller than chance is dropped if most of its rows are in
    clusters that are; where `eps` is "auto", also if it is small or its columns are independent. So
    is one that mostly repeats the rows of a weightier one in some of its columns. Where
    a maximal cluster is the crossing of larger ones, those are reported too. And a cluster in
    q columns is also in 2^q - 1 subspaces, so from about 12 columns on no budget holds them. The
    greedy search adds columns around 100 spread-out rows for as long as each stays a core row. Its
    clusters are true ones, but it may miss some, and keeps no trace. `search_` says which ran.
    """

    family = "Bottom-up"

    eps: float | Auto = real(
        default="auto",
        auto=_auto_eps,
        settled_last=True,
        above=0,
        span=lambda model, _table: (model.eps_ / 3, model.eps_ * 2),
        log=True,
        loosen="raise",
        symbol="ε",
        help='The radius of a neighbourhood; "auto" starts just short of where a peak in one '
        "column is dense along an unrelated one, and moves to where a sample's clusters are the "
        "likeliest.",
    )
    min_samples: int | Auto = integer(
        default="auto",
        auto=_auto_min_samples,
        at_least=1,
        span=lambda _model, table: (max(2, table.n_rows // 200), max(3, table.n_rows // 6)),
        log=True,
        loosen="lower",
        symbol="minPts",
        help='Rows that a core row has in its neighbourhood, itself included; "auto" is 2.5% of '
        f"them, at least 2 ln n, and is refused past {_MAX_AUTO_ROWS:,} rows.",
    )
    metric: str = choice(
        "euclidean", "manhattan", default="euclidean", tunable=False, help="The distance."
    )
    search: str = choice(
        *("auto", "levels", "greedy"),
        default="auto",
        help='How subspaces are searched; "auto" goes by levels, and turns greedy past the budget '
        'if eps is "auto" and only maximal clusters are kept.',
    )
    keep: str = common.keep_parameter(default="maximal")
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)
    max_subspaces: int = integer(
        default=3000,
        at_least=1,
        tunable=False,
        help="The budget: the most subspaces of two or more columns that the levels may scan.",
    )

    eps_: float = fitted()
    min_samples_: int = fitted()
    search_: str = fitted()

    def _space(self, table: Table, eps: float) -> Space:
        background = table.skipped_values(self.ignore_background)
        columns = np.ascontiguousarray(table.values.T, dtype=np.float64)
        columns = np.where(columns == background[:, None], np.nan, columns)
        return Space(columns, eps, self.min_samples_, self.metric == "manhattan")

    def _find(self, table: Table) -> Found:
        space, radius = self._space(table, self.eps_), Radius(self.eps_, self.metric)
        if self.search != "greedy" or self.as_published:
            try:
                levels = self._levels(space, table)
            except BudgetError:
                is_free = self.search == "auto" and is_auto(self.eps) and self.keep == "maximal"
                if self.as_published or not is_free:
                    raise
            else:
                self.search_ = "levels"
                clusters = self._clusters(levels, space)
                return Found(clusters, [radius, _trace(levels, table)])
        self.search_ = "greedy"
        probes = table.representative_rows(_N_CLIMBS)
        found = greedy_clusters(space, probes, is_strict=is_auto(self.eps))
        return Found([Cluster(*pair) for pair in found], [radius])

    def _levels(self, space: Space, table: Table) -> list[_Scanned]:
        self._sound(space, table)
        subspaces = np.arange(table.n_columns, dtype=np.int32)[:, None]
        faces = np.empty((table.n_columns, 0), np.intp)
        levels: list[_Scanned] = []
        below: list[Scan] = []
        spent, tallies = 0, [0]

        def scan_one(job: tuple[Array, Array]) -> Scan:
            found = scan(space, job[0], [below[face] for face in job[1]])
            if found.clusters:
                tallies.append(len(found.clusters))
            if sum(tallies) > _CLUSTERS_PER_SUBSPACE * self.max_subspaces + table.n_columns:
                raise BudgetError(
                    f"Level {len(levels) + 1} brings the clusters to over {_CLUSTERS_PER_SUBSPACE} "
                    f"times max_subspaces={self.max_subspaces:,}."
                )
            return found

        while len(subspaces):
            stage = f"level {len(levels) + 1}, {len(subspaces):,} candidates"
            scans = run_each(scan_one, list(zip(subspaces, faces, strict=True)), stage)
            has_clusters = np.array([bool(found.clusters) for found in scans])
            below = [found for found in scans if found.clusters]
            levels.append(_Scanned(subspaces[has_clusters], faces[has_clusters], below))
            n_joins = n_partners(levels[-1].subspaces).sum()
            if n_joins > 100 * self.max_subspaces:
                raise self._over_budget(f"Level {len(levels) + 1} has {n_joins:,} candidates")
            subspaces, faces = candidates(levels[-1].subspaces)
            if (spent := spent + len(subspaces)) > self.max_subspaces:
                raise self._over_budget(
                    f"Level {len(levels) + 1} brings the candidates to {spent:,}"
                )
        return levels

    def _sound(self, space: Space, table: Table) -> None:
        """Stop before the search if some row is a core row in too many subspaces."""
        if 2**table.n_columns - table.n_columns - 1 > self.max_subspaces:
            depth = max(map(len, climbs(space, table.representative_rows(_N_SOUNDINGS))))
            if 2**depth - depth - 1 > self.max_subspaces:
                raise self._over_budget(
                    f"A cluster in {depth} columns is also in all 2^{depth} subsets of them"
                )

    def _over_budget(self, cause: str) -> BudgetError:
        return BudgetError(
            f'{cause}, which passes max_subspaces={self.max_subspaces:,}. search="greedy" needs '
            "no budget."
        )

    def _clusters(self, levels: list[_Scanned], space: Space) -> list[Cluster]:
        """Those in most columns first, then the largest."""
        if self.keep == "all":
            found = _every_cluster(levels)
        elif self.as_published:
            found = _maximal(levels, lambda _rows, _dims: True)
        else:
            judge = Judge(space, is_auto(self.eps))
            judge.explain_by(_maximal(levels, judge.is_real))
            found = distinct(_maximal(levels, judge.is_no_echo), space)
            found += crossed(found, _every_cluster(levels), space)
        clusters = [Cluster(*pair) for pair in found]
        return sorted(clusters, key=lambda cluster: (-cluster.n_dims, -cluster.size))


def _every_cluster(levels: list[_Scanned]) -> list[Pair]:
    return [
        (rows, dims)
        for level in levels
        for dims, _, scanned in zip(*level, strict=True)
        for rows in scanned.clusters
    ]


def _maximal(levels: list[_Scanned], counts: Callable[[PackedRows, Array], bool]) -> list[Pair]:
    """The clusters that count, and that hold no core row of one that does in more columns."""
    maximal = []
    witnesses: dict[int, Array] = {}  # by subspace, those core rows
    for level in reversed(levels):
        above, witnesses = witnesses, {}
        for position, (dims, faces, scanned) in enumerate(zip(*level, strict=True)):
            for rows in scanned.clusters:
                if position not in above or not (rows.words & above[position]).any():
                    if not counts(rows, dims):
                        continue
                    maximal.append((rows, dims))
                for face in faces.tolist():
                    witnesses[face] = witnesses.get(face, np.uint64(0)) | rows.words & scanned.cores
    return maximal


def _trace(levels: list[_Scanned], table: Table) -> SubspaceTrace:
    record, sizes = [], []
    for level in levels:
        of_level = [[rows.size for rows in found.clusters] for found in level.scans]
        record.append(Level(level.subspaces, np.array([sum(each) for each in of_level], int)))
        sizes.append((level.subspaces, np.array([", ".join(map(str, each)) for each in of_level])))
    names = tuple(map(str, table.column_names))
    return SubspaceTrace(names, tuple(record), "rows", "no cluster", {"clusters": tuple(sizes)})
