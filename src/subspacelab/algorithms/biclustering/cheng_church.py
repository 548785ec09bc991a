"""Cheng & Church's δ-biclusters."""

from typing import Any, NamedTuple

import numpy as np

from ...core import common_parameters as common
from ...core.cluster import Cluster
from ...core.estimator import Biclusterer, Found
from ...core.jit import Array
from ...core.parameters import Auto, fitted, flag, real
from ...core.progress import checkpoint, report
from ...core.steps import Edit, EditTrace
from ...core.table import Table
from ...engines.residue import Chance, line_residues, well_observed
from ._parameters import max_residue_parameter, refuse_too_many

_MIN_BULK = 100  # members that a direction needs for bulk deletion
_BATCH_DIVISOR = 50


class _Block(NamedTuple):
    rows: Array
    columns: Array


class ChengChurch(Biclusterer):
    """Finds large submatrices whose rows rise and fall together, one after another.

    Cheng, Church, "Biclustering of Expression Data", ISMB 2000. The pattern is additive: each cell
    is a row effect plus a column effect, and an inverted row follows it upside down. Missing cells
    are filled at random for the search. Each bicluster is scored on its observed cells.

    Departures: a bicluster found among masked cells is trimmed on the real ones, so that it does
    meet `max_residue`, and a row or column that is mostly missing or background within it is left
    out. There are fewer than `n_clusters` when a round ends with less than 2 x 2, or with a repeat.

    Refinements, which `as_published` turns off: single deletion takes a fiftieth of a long side at
    a time, and addition takes in every line within `max_residue`, where the paper's takes only
    those that beat the bicluster's mean and so leaves out much of a noisy pattern.
    """

    title = "Cheng-Church"
    pattern = "Additive: rows differ by a shift. max_residue is in the data's units, squared."
    allows_missing = True

    n_clusters: int | Auto = common.n_clusters_parameter(default="auto")
    max_residue: float | Auto = max_residue_parameter(default="auto", symbol="δ")
    bulk_factor: float = real(
        default=1.2,
        at_least=1,
        span=(1.05, 3),
        symbol="α",
        help="Rows and columns that are this many times worse than the mean are dropped together.",
    )
    inverted_rows: bool = flag(default=True, help="Whether rows that mirror the pattern may join.")
    ignore_background: bool = common.ignore_background_parameter(default=True)
    as_published: bool = common.as_published_parameter(default=False)
    random_state: Any = common.random_state_parameter(default=None)

    n_clusters_: int = fitted()
    max_residue_: float = fitted()

    def _find(self, table: Table) -> Found:
        refuse_too_many(self.n_clusters_)
        rng = common.make_rng(self.random_state)
        missing = np.isnan(table.points)
        absent = missing | (table.points == table.background) if self.ignore_background else missing
        whole = _Block(np.flatnonzero(~absent.all(axis=1)), np.flatnonzero(~absent.all(axis=0)))
        if min(map(len, whole)) < 2:
            return Found([])
        # Centred, so that an offset costs no precision.
        low, high = np.nanmin(table.low), np.nanmax(table.high)
        half_range = (high - low) / 2
        original = table.points - (low + half_range)
        original[missing] = rng.uniform(-half_range, half_range, missing.sum())
        masked = original.copy()
        masked[absent] = rng.uniform(-half_range, half_range, absent.sum())
        rounding = (1e-13 * max(abs(low), abs(high))) ** 2
        ceiling = self.max_residue_ * (1 + 1e-9) + rounding

        chance = Chance.of(table)
        clusters: dict[tuple[bytes, bytes], Cluster] = {}
        edits = [Edit("start", *whole, np.nan)]
        for done in range(self.n_clusters_):
            report(f"bicluster {done + 1}", done / self.n_clusters_)
            log = [] if done else edits  # only the first search is kept
            seed = self._delete(masked, whole, ceiling, log)
            block = _Block(*well_observed(absent, *seed, 0.5))
            block = self._delete(original, block, ceiling, log)
            if min(map(len, block)) >= 2:
                trimmed = block
                block, signs = self._add(original, absent, block, rounding, ceiling)
                added = (np.setdiff1d(*sides) for sides in zip(block, trimmed, strict=True))
                residue = line_residues(original, *trimmed)[0].mean()
                log.append(Edit("add", next(added), next(added), residue))
                key = (block.rows.tobytes(), block.columns.tobytes())
                clusters.setdefault(key, _bicluster(table.points, block, signs, chance))
            for rows, columns in (seed, block):
                shape = (len(rows), len(columns))
                masked[np.ix_(rows, columns)] = rng.uniform(-half_range, half_range, shape)
        return Found(list(clusters.values()), [EditTrace(tuple(edits))])

    def _delete(self, matrix: Array, block: _Block, ceiling: float, log: list[Edit]) -> _Block:
        """Drop the worst rows and columns until the residue is low enough, or nothing is left."""
        sides = list(block)
        bulk_turn, idle_turns = 0, 0
        while min(map(len, sides)) >= 2:
            checkpoint()
            scores = line_residues(matrix, *sides)
            residue = scores[0].mean()
            if residue <= ceiling:
                return _Block(*sides)
            while idle_turns < 2:
                side, bulk_turn = bulk_turn, 1 - bulk_turn
                stays = scores[side] <= self.bulk_factor * residue
                if len(stays) >= _MIN_BULK and 2 <= stays.sum() < len(stays):
                    idle_turns = 0
                    break
                idle_turns += 1
            else:
                side, stays = self._single_deletion(scores)
            gone, none = sides[side][~stays], sides[side][:0].copy()
            log.append(Edit("drop", none if side else gone, gone if side else none, residue))
            sides[side] = sides[side][stays]
        return _Block(sides[0][:0], sides[1][:0])

    def _single_deletion(self, scores: tuple[Array, Array]) -> tuple[int, Array]:
        """The side that has the worst line, and a mask of its lines that stay."""
        worst = [side.max() if len(side) > 2 else -1 for side in scores]
        side = int(worst[1] > worst[0] * (1 + 1e-9))
        count = 1 if self.as_published else max(1, len(scores[side]) // _BATCH_DIVISOR)
        stays = np.ones(len(scores[side]), bool)
        stays[np.argpartition(scores[side], -count)[-count:]] = False
        return side, stays

    def _add(
        self, matrix: Array, absent: Array, block: _Block, rounding: float, ceiling: float
    ) -> tuple[_Block, Array]:
        """Take in the columns, rows and inverted rows that fit; return each row's sign too."""
        signs = np.zeros(len(matrix))  # 0 outside the block
        signs[block.rows] = 1
        rows, columns = block
        floor = 0 if self.as_published else ceiling
        while True:
            checkpoint()
            size = len(rows) + len(columns)
            scores = _line_fit(matrix[rows].T * signs[rows], columns, np.ones(len(columns)))[0]
            joins = scores <= max(scores[columns].mean() + rounding, floor)
            joins &= absent[rows].mean(axis=0) <= 0.5
            columns = np.union1d(columns, np.flatnonzero(joins))

            upright, inverted = _line_fit(matrix[:, columns], rows, signs[rows])
            limit = max(np.where(signs > 0, upright, inverted)[rows].mean() + rounding, floor)
            outside = (signs == 0) & (absent[:, columns].mean(axis=1) <= 0.5)
            if self.inverted_rows:
                signs[outside & (inverted <= limit)] = -1
            signs[outside & (upright <= limit)] = 1
            rows = np.flatnonzero(signs)
            if len(rows) + len(columns) == size:
                return _Block(rows, columns), signs[rows]


def _line_fit(lines: Array, members: Array, signs: Array) -> tuple[Array, Array]:
    """Each line's mean squared residue from the members' pattern, upright and inverted."""
    centred = lines - lines.mean(axis=1, keepdims=True)
    pattern = (centred[members] * signs[:, None]).mean(axis=0)
    upright, inverted = centred - pattern, centred + pattern
    return (
        np.einsum("ij,ij->i", upright, upright) / len(pattern),
        np.einsum("ij,ij->i", inverted, inverted) / len(pattern),
    )


def _bicluster(points: Array, block: _Block, signs: Array, chance: Chance) -> Cluster:
    scores = chance.additive_scores(points[np.ix_(*block)] * signs[:, None])
    return Cluster(*block, inverted_rows=block.rows[signs < 0], scores=scores)
