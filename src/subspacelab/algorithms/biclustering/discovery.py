"""Biclusters with no threshold and no count, by description length."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from ...core import common_parameters as common
from ...core.bicluster_details import PatternKinds
from ...core.cluster import Cluster
from ...core.estimator import Biclusterer, Found
from ...core.jit import Array
from ...core.parameters import fitted, real
from ...core.progress import checkpoint, report
from ...core.table import Table
from ...core.threads import run_each
from ...engines import pair_seeds
from ...engines.pair_seeds import Seed
from ...engines.residue import informative_cells, simplest_pattern
from ._description import Description, Pattern
from ._growth import MIN_COLUMNS, MIN_ROWS, grow, lines_through
from ._overlaps import settle_overlaps
from ._parameters import max_clusters_parameter

_PATIENCE = 8  # seeds in a row that may come to nothing
_LEAST_BUDGET, _BUDGET_SCANS = 4e7, 30  # in cells read, and in passes over the table
_EXCEPTION_WEIGHT = 5
_WITHIN = 0.7
_MAX_CANDIDATES = 40  # in one round


class BiclusterDiscovery(Biclusterer):
    """Finds constant, shift and scale biclusters, given no threshold and no count.

    A bicluster is kept only if it shortens the description of the matrix, after paying for the
    names of its rows and columns and for its parameters. Its cells are coded as a column's mean
    plus the column's slope times a factor of the row, with Gaussian noise; any other cell is coded
    by its column's own distribution. Seeds come from pairs of columns and pairs of rows, and are
    grown by taking in turn the rows and the columns that save bits.

    Biclusters may overlap. Missing cells and background values are passed over, and a repeated row
    counts once. The biclusters come in order of `bits`, which is what each saves given the others.
    `patterns_` names the simplest pattern that fits each. The work is bounded: `is_complete_` is
    False if `effort` or `max_clusters` ended the search while it was still finding more.
    """

    title = "Bicluster discovery"
    pattern = "Constant, shift or scale: rows differ by nothing, a sum or a factor. No threshold."
    allows_missing = True

    effort: float = real(
        default=1.0,
        above=0,
        at_most=1000,
        span=(0.25, 16),
        log=True,
        tunable=False,
        help="Multiplies the seeds tried and the work allowed; more finds fainter biclusters.",
    )
    max_clusters: int = max_clusters_parameter(default=50)
    random_state: Any = common.random_state_parameter(default=None)

    patterns_: tuple[str, ...] = fitted()
    is_complete_: bool = fitted()

    def _find(self, table: Table) -> Found:
        points = informative_cells(table)
        varied = np.flatnonzero(np.fmax.reduce(points) > np.fmin.reduce(points))
        distinct, copy_of = _distinct_rows(points[:, varied])
        patterns, self.is_complete_ = [], True
        if len(distinct) >= MIN_ROWS and len(varied) >= MIN_COLUMNS:
            patterns = self._search(distinct)
        clusters, kinds = [], []
        for pattern in sorted(patterns, key=lambda pattern: -pattern.gain):
            rows, columns = np.flatnonzero(np.isin(copy_of, pattern.rows)), varied[pattern.columns]
            fits = pattern.fits[pd.Index(pattern.rows).get_indexer(copy_of[rows])]
            block = points[np.ix_(rows, columns)]
            kind, residue = simplest_pattern(block, fits)
            scores = {
                "residue": residue,
                "volume": int(np.count_nonzero(~np.isnan(block))),
                "significance": pattern.gain * float(np.log10(2)),
                "bits": pattern.gain,
            }
            clusters.append(Cluster(rows, columns, scores=scores))
            kinds.append(kind)
        self.patterns_ = tuple(kinds)
        return Found(clusters, [PatternKinds(self.patterns_)])

    def _search(self, points: Array) -> list[Pattern]:
        rng = common.make_rng(self.random_state)
        description = Description(
            points, self.effort * max(_LEAST_BUDGET, _BUDGET_SCANS * points.size)
        )
        for turn, views in enumerate(_views(points, description)):
            if len(description.patterns) >= self.max_clusters or description.is_spent:
                break
            n_before = len(description.patterns)
            report(f"seeding, {n_before} found")
            seeds = [
                seed
                for codes in views
                for seed in pair_seeds.find_seeds(
                    pair_seeds.without_cells(codes, description.cells.shared), rng, self.effort
                )
            ]
            report(f"growing, {n_before} found")
            run_each(lambda seeds: self._admit(description, seeds), [seeds])
            if len(description.patterns) <= n_before and turn:
                break
        self.is_complete_ = (
            not description.is_spent and len(description.patterns) < self.max_clusters
        )
        return description.patterns

    def _admit(self, description: Description, seeds: list[Seed]) -> None:
        """Grow the seeds, and add those that still pay once the better ones are in."""
        candidates = _candidates(description, seeds, max(2, round(_PATIENCE * self.effort)))
        tightest = min((pattern.noise for pattern in candidates), default=1)
        # Far tighter patterns go first, or a loose one that surrounds them would hide them.
        # Then the larger: the rows that two patterns share may save more bits than either does.
        candidates.sort(
            key=lambda p: (np.log2(p.noise / tightest) // 3, -_clean_size(description, p))
        )
        n_before = len(description.patterns)
        for candidate in candidates:
            if len(description.patterns) < self.max_clusters:
                pattern = grow(description, candidate.lines)
                description.use([*description.patterns, *([pattern] if pattern else [])])
        if len(description.patterns) > max(n_before, 1):
            settle_overlaps(description)


def _clean_size(description: Description, pattern: Pattern) -> int:
    """Its cells that fit, less a penalty for each exception: a blend of two patterns has many."""
    present = ~np.isnan(description.cells.values[np.ix_(pattern.rows, pattern.columns)])
    return int(pattern.fits.sum() - _EXCEPTION_WEIGHT * (present & ~pattern.fits).sum())


def _distinct_rows(points: Array) -> tuple[Array, Array]:
    """The rows without their repeats, and for each row its position among those."""
    if not points.size:
        return points, np.arange(len(points))
    points = np.ascontiguousarray(points)
    checkpoint()
    records = points.view(np.dtype((np.void, points.strides[0]))).ravel()
    _, first, copy_of = np.unique(records, return_index=True, return_inverse=True)
    kept = np.sort(first)
    return points[kept], np.searchsorted(kept, first)[copy_of]


def _views(points: Array, description: Description) -> Iterator[list[Array]]:
    """For each round, the table in each form in which some kind of pattern is a shift.

    Noise is larger in the logarithms of small values, so those take fine and coarse bins in turn.
    """
    spread = float(np.median(description.spread))
    shifts = [pair_seeds.shift_codes(points - description.centre, spread)]
    if np.abs(np.log2(description.spread / spread)).mean() > 0.5:  # columns in different units
        shifts.append(pair_seeds.shift_codes(description.cells.values, 1))
    return cycle([*shifts, pair_seeds.scale_codes(points, width * spread)] for width in (1, 2))


def _candidates(description: Description, seeds: list[Seed], patience: int) -> list[Pattern]:
    """What the best seeds grow into, passing over each that lies within one earlier attempt."""
    candidates: list[Pattern] = []
    reached: list[tuple[set[int], set[int]]] = []
    failures = 0
    for _, rows, columns in sorted(seeds, key=lambda seed: -seed.surprise):
        if failures >= patience or len(candidates) >= _MAX_CANDIDATES:
            break
        own_rows, own_columns = set(rows.tolist()), set(columns.tolist())
        most = _WITHIN * len(rows) * len(columns)
        if any(
            (width := len(own_columns & old_columns)) * len(rows) > most
            and width * len(own_rows & old_rows) > most
            for old_rows, old_columns in reached
        ):
            continue
        pattern = grow(description, lines_through(description, rows, columns))
        reached.append((own_rows, own_columns))
        failures = 0 if pattern else failures + 1
        if pattern:
            candidates.append(pattern)
            reached.append((set(pattern.rows.tolist()), set(pattern.columns.tolist())))
    return candidates
