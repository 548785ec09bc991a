"""Random trials: flats through a few drawn rows."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.jit import Array, kernel, read_only
from ...core.parameters import integer
from ...core.progress import checkpoint
from ...engines.flat_distances import squared_distances
from ...engines.flats import Flat

BATCH = 32
_ANCHORS = 4
_ROWS_OF_SMALLEST = 30


class Trials(NamedTuple):
    """Flats, the rows that they pass through, and every row's squared distance to each."""

    picks: Array
    origins: Array
    axes: Array
    squares: Array

    def flat(self, trial: int) -> Flat:
        return Flat(self.origins[trial], self.axes[trial].T)


def max_trials_parameter(*, default: int) -> Any:
    return integer(
        default=default,
        at_least=1,
        span=(100, 20_000),
        log=True,
        tunable=False,
        help="The most uniform draws in one search for a flat.",
    )


def trials_needed(clean_chance: float, failure_chance: float) -> float:
    """Draws after which the chance that none was clean has fallen to `failure_chance`."""
    if not 1e-300 < clean_chance < 1:
        return 1 if clean_chance >= 1 else math.inf
    return math.ceil(math.log(failure_chance) / math.log1p(-clean_chance))


def sample_size(n_rows: int, min_size: int, least: int = 600) -> int:
    """Enough rows to judge trials on: the smallest cluster still shows among them."""
    return min(n_rows, max(least, _ROWS_OF_SMALLEST * n_rows // min_size))


def batches(
    points: Array, n_flat_dims: int, n_trials: int, n_near: int, rng: np.random.Generator
) -> Iterator[Trials]:
    """`n_trials` uniform draws, `BATCH` at a time. Degenerate draws are left out.

    With `n_near`, each batch also has as many draws from among some row's `n_near` nearest.
    """
    points = read_only(points)
    for done in range(0, n_trials if len(points) > n_flat_dims else 0, BATCH):
        checkpoint()
        picks = distinct_picks(
            rng.random((min(BATCH, n_trials - done), n_flat_dims + 1)), len(points)
        )
        if n_flat_dims < n_near < len(points):
            picks = np.concatenate([picks, _near_picks(points, n_flat_dims, n_near, rng)])
        axes, is_sound = _span(points, picks)
        if is_sound.any():
            origins, axes = points[picks[is_sound, 0]], axes[is_sound]
            yield Trials(picks[is_sound], origins, axes, squared_distances(points, origins, axes))


def _near_picks(points: Array, n_flat_dims: int, n_near: int, rng: np.random.Generator) -> Array:
    anchors = points[(rng.random(_ANCHORS) * len(points)).astype(np.intp)]
    squares = squared_distances(points, anchors, np.empty((_ANCHORS, 0, points.shape[1])))
    nearest = np.sort(np.argpartition(squares, n_near - 1, axis=1)[:, :n_near], axis=1)
    picks = distinct_picks(rng.random((BATCH, n_flat_dims + 1)), n_near)
    return nearest[np.arange(BATCH)[:, None] % _ANCHORS, picks]


@kernel
def distinct_picks(uniforms: Array, n_rows: int) -> Array:
    """Each row of uniform numbers as a uniform set of distinct positions, by Floyd's method."""
    n_draws, size = uniforms.shape
    picks = np.empty((n_draws, size), np.intp)
    for draw in range(n_draws):
        for slot in range(size):
            last = n_rows - size + slot
            pick = int(uniforms[draw, slot] * (last + 1))
            for earlier in range(slot):
                pick = last if picks[draw, earlier] == pick else pick
            picks[draw, slot] = pick
    return picks


@kernel
def _span(points: Array, picks: Array) -> tuple[Array, Array]:
    """Gram-Schmidt on each draw's offsets from its first row, and whether they are independent."""
    n_columns = points.shape[1]
    axes = np.empty((len(picks), picks.shape[1] - 1, n_columns))
    is_sound = np.ones(len(picks), np.bool_)
    for trial in range(len(picks)):
        for slot in range(axes.shape[1]):
            axis, before, after = axes[trial, slot], 0.0, 0.0
            for dim in range(n_columns):
                axis[dim] = points[picks[trial, slot + 1], dim] - points[picks[trial, 0], dim]
                before += axis[dim] ** 2
            for earlier in range(2 * slot):  # the second round removes what rounding left
                other, along = axes[trial, earlier % slot], 0.0
                for dim in range(n_columns):
                    along += axis[dim] * other[dim]
                for dim in range(n_columns):
                    axis[dim] -= along * other[dim]
            for dim in range(n_columns):
                after += axis[dim] ** 2
            is_sound[trial] &= after > 1e-12 * before
            for dim in range(n_columns):
                axis[dim] /= np.sqrt(after)
    return axes, is_sound
