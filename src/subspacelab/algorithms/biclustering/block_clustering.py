"""Hartigan's block clustering."""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from ...core import common_parameters as common
from ...core.bicluster_details import Tiling
from ...core.cluster import Cluster
from ...core.estimator import Biclusterer, Found
from ...core.jit import Array
from ...core.parameters import choice, flag, integer
from ...core.progress import checkpoint, report
from ...core.table import Table
from ...engines.residue import Chance, line_means, mean_square, observed_mean
from ._parameters import max_clusters_parameter

_POWER_STEPS = 30
_FALSE_SPLIT_RATE = 1e-3
# The best split of q lines of unit noise gains 2q/π, with a variance of 4q(2/π)(1 - 2/π).
# These are the scale, and the degrees of freedom per line, of the chi-squared with those moments.
_NOISE_SCALE = 2 * (1 - 2 / np.pi)
_NOISE_FREEDOM = 2 / np.pi / _NOISE_SCALE


class _Noise(NamedTuple):
    variance: float
    n_free: int


class _Split(NamedTuple):
    gain: float
    axis: int
    is_high: Array


class _Block(NamedTuple):
    lines: tuple[Array, Array]
    noise: _Noise
    split: _Split | None


class BlockClustering(Biclusterer):
    """Tiles the table with blocks of nearly constant value, by splitting one block at a time.

    Hartigan, "Direct Clustering of a Data Matrix", JASA 67(337), 1972. Each step divides the rows
    or the columns of the block in which that lowers the sum of squares most. `effects` and
    `multiplicative` first apply the transforms of Madeira and Oliveira (IEEE/ACM TCBB 1(1), 2004).
    They take out only what runs along a whole row or column; for a shift that holds within a
    bicluster alone, use `FLOC` or `BiclusterDiscovery`. A balanced checkerboard has equal means
    everywhere, and no split finds it.

    A bicluster's `residue` is its variance after the transform. The `Tiling` detail holds every
    block, the splits and the fitted values.

    Departures: every split is free, so the row sets need not form one tree. The stopping rule is
    an F test of each split against what its own block's noise would gain. Missing cells are passed
    over, and a bicluster leaves out the columns in which its block is mostly background. With
    `effects="both"` every mean is zero and no first split gains, so that one cuts the rows along
    the table's leading singular vector.
    """

    title = "Block clustering"
    pattern = "Constant blocks, once any whole-row and whole-column effects are out. No threshold."
    allows_missing = True

    n_clusters: int | None = integer(
        default=None,
        at_least=1,
        at_most=10_000,
        span=(2, 50),
        symbol="K",
        help="The number of blocks; None splits for as long as that gains more than noise would.",
    )
    effects: str = choice(
        "none",
        "rows",
        "columns",
        "both",
        default="none",
        help='The means taken out first: "rows" for constant rows, "columns" for constant columns, '
        '"both" for the coherent model.',
    )
    multiplicative: bool = flag(
        default=False,
        tunable=False,
        help="Whether to work on logarithms, so that effects are factors. Needs positive values.",
    )
    max_clusters: int = max_clusters_parameter(default=30, when=", if n_clusters is None")
    ignore_background: bool = common.ignore_background_parameter(default=True)

    def _find(self, table: Table) -> Found:
        cells = _logarithms(table) if self.multiplicative else table.points
        size = float(np.nan_to_num(np.fmax.reduce(np.abs(cells), axis=None))) or 1.0
        by_row, by_column = self._effects(cells)
        # In units of the largest value, so that no square overflows and rounding has one size.
        cells = (cells - by_column - by_row[:, None]) / size
        blocks, splits = self._divide(cells)

        chance = Chance(table.n_rows, table.n_columns, mean_square(cells - observed_mean(cells)))
        clusters, means = [], []
        for rows, columns in (block.lines for block in blocks):
            checkpoint()
            means.append(observed_mean(cells[np.ix_(rows, columns)]).item() * size)
            if self.ignore_background and not np.isnan(table.background[columns]).all():
                is_background = table.points[np.ix_(rows, columns)] == table.background[columns]
                columns = columns[is_background.mean(axis=0) <= 0.5]
            clusters += _bicluster(cells, rows, columns, chance, size)
        positions, axes, gains = np.array(splits).reshape(-1, 3).T
        tiling = Tiling(
            rows=tuple(block.lines[0] for block in blocks),
            columns=tuple(block.lines[1] for block in blocks),
            means=np.array(means),
            row_effects=by_row,
            column_effects=by_column,
            in_logs=self.multiplicative,
            split_blocks=positions.astype(np.intp),
            split_axes=axes.astype(np.intp),
            split_gains=np.array([gain * size * size for gain in gains.tolist()]),
        )
        return Found(clusters, [tiling])

    def _effects(self, cells: Array) -> tuple[Array, Array]:
        by_row, by_column = np.zeros(len(cells)), np.zeros(cells.shape[1])
        if self.effects in ("columns", "both"):
            by_column = observed_mean(cells, 0).ravel()
        if self.effects in ("rows", "both"):
            by_row = observed_mean(cells - by_column, 1).ravel()
        return by_row, by_column

    def _divide(self, cells: Array) -> tuple[list[_Block], list[tuple[int, int, float]]]:
        """The blocks, and for each split the position of its block, its axis and its gain."""
        blocks: list[_Block] = []
        queue: list[tuple[float, int]] = []
        splits = []

        def place(position: int, lines: tuple[Array, Array], noise: _Noise) -> None:
            block = _examine(cells, lines, noise, must_beat_noise=self.n_clusters is None)
            if not blocks and self.effects == "both":
                edge = 0 if self.n_clusters else block.noise.variance
                block = block._replace(split=_opening_split(cells, edge))
            blocks[position : position + 1] = [block]
            if block.split:
                heapq.heappush(queue, (-block.split.gain, position))

        place(0, (np.arange(len(cells)), np.arange(cells.shape[1])), _Noise(0.0, 0))
        limit = self.n_clusters or self.max_clusters
        while queue and len(blocks) < limit:
            report("splitting", len(blocks) / limit)
            position = heapq.heappop(queue)[1]
            (rows, columns), noise, split = blocks[position]
            assert split
            splits.append((position, split.axis, split.gain))
            for at, part in ((position, ~split.is_high), (len(blocks), split.is_high)):
                place(at, (rows, columns[part]) if split.axis else (rows[part], columns), noise)
        return blocks, splits


def _logarithms(table: Table) -> Array:
    if (table.low <= 0).any():
        row, column = np.argwhere(table.points <= 0)[0]
        raise ValueError(
            f"multiplicative=True needs positive values, and row '{table.row_names[row]}', "
            f"column '{table.column_names[column]}' holds {table.points[row, column]:g}."
        )
    return np.log(table.points)


def _examine(
    cells: Array, lines: tuple[Array, Array], noise: _Noise, *, must_beat_noise: bool
) -> _Block:
    """A block with its best split. One that is too thin to show its noise keeps `noise`."""
    means, counts, squares = line_means(cells, *lines)
    n_free = int(counts.sum() // 2 - np.count_nonzero(counts) + 1)
    if n_free > 0:
        noise = _Noise(squares / n_free, n_free)
    splits = []
    for axis, side in enumerate((slice(len(lines[0])), slice(len(lines[0]), None))):
        n_lines = np.count_nonzero(counts[side])
        if n_lines >= 2:
            split = _best_cut(means[side], counts[side], axis)
            floor = 1e-27 * counts[side].sum()  # rounding
            if must_beat_noise and noise.n_free:
                freedom = _NOISE_FREEDOM * n_lines
                ratio = fdtri(freedom, noise.n_free, 1 - _FALSE_SPLIT_RATE)
                floor += _NOISE_SCALE * freedom * ratio * noise.variance
            elif must_beat_noise:
                continue
            if split.gain > floor:
                splits.append(split)
    # The slight bias settles a tie between rows and columns.
    return _Block(
        lines, noise, max(splits, key=lambda s: s.gain * (1 - 1e-9 * s.axis), default=None)
    )


def _opening_split(cells: Array, noise_variance: float) -> _Split | None:
    """Rows cut along the leading singular vector, if it is stronger than noise would make it."""
    cells = np.nan_to_num(cells)
    axis = cells[np.argmax(np.einsum("ij,ij->i", cells, cells))]
    if np.abs(axis).max() < 1e-13 or len(cells) < 2:
        return None
    for _ in range(_POWER_STEPS):
        checkpoint()
        scores = cells @ (axis / np.linalg.norm(axis))
        axis = scores @ cells
    if scores @ scores <= 1.2 * noise_variance * np.sqrt(cells.shape).sum() ** 2:
        return None
    return _best_cut(scores, np.ones(len(cells)), 0)._replace(gain=0.0)


def _best_cut(means: Array, counts: Array, axis: int) -> _Split:
    """The best division of lines is a cut in the list of their means."""
    order = np.flatnonzero(counts)
    order = order[np.argsort(means[order])]
    weights = counts[order]
    offsets = means[order] - np.average(means[order], weights=weights)
    below, total = np.cumsum(weights)[:-1], weights.sum()
    gains = np.cumsum(weights * offsets)[:-1] ** 2 * total / (below * (total - below))
    cut = np.argmax(gains >= gains.max() * (1 - 1e-9))
    is_high = np.zeros(len(means), bool)
    is_high[order[cut + 1 :]] = True
    return _Split(float(gains[cut]), axis, is_high)


def _bicluster(
    cells: Array, rows: Array, columns: Array, chance: Chance, size: float
) -> list[Cluster]:
    """The block without its empty lines, if anything is left."""
    block = cells[np.ix_(rows, columns)]
    observed = ~np.isnan(block)
    if not (volume := int(np.count_nonzero(observed))):
        return []
    rows, columns = rows[observed.any(axis=1)], columns[observed.any(axis=0)]
    variance = mean_square(block - observed_mean(block))
    significance = chance.significance((len(rows), len(columns)), variance, volume, 1)
    scores = {"residue": variance * size * size, "volume": volume, "significance": significance}
    return [Cluster(rows, columns, scores=scores)]
