"""Dimension voting: comparing rows by the number of columns in which they are near.

Values are shares of their column's range, and NaN is near nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..core.jit import Array, halted, kernel
from ..core.threads import run_chunks, run_kernel

HAIR = 1 + 1e-9  # whole-number data put many gaps exactly on a tolerance
_KEY_LEVEL = 0.0005
_KEY_SHARE = 0.95


class Votes(NamedTuple):
    keys: Array  # (medoid, column): whether enough voters are near
    members: Array  # rows near a medoid in all its keys, and near no medoid with more keys


def votes_needed(n_voters: int, tolerance: float) -> int:
    """The fewest votes that uniform values would rarely give a column; at most all of them."""
    tails = special.bdtrc(np.arange(n_voters) - 1, n_voters, min(1, 2 * tolerance))
    return max(1, int(np.count_nonzero(tails > _KEY_LEVEL)))


def vote(columns: Array, n_medoids: int, n_voters: int, step: float, n_steps: int) -> list[Votes]:
    """The votes at tolerances of 1, 2, ... steps. The medoids are the first rows."""
    n_voters = min(int(n_voters), columns.shape[1] - 1)
    needed = np.array([votes_needed(n_voters, step * (level + 1)) for level in range(n_steps)])
    keys = np.zeros((n_steps, n_medoids, len(columns)), bool)
    arguments = (columns, step * HAIR, n_voters, needed, keys)
    grain = max(n_medoids // 16, 300_000 // columns.size)
    claims = np.maximum.reduce(run_chunks(_vote, n_medoids, *arguments, grain=grain, stage="votes"))
    return [
        Votes(own_keys, np.bincount(-own[own > 0] % n_medoids, minlength=n_medoids))
        for own_keys, own in zip(keys, claims, strict=True)
    ]


def merge_medoids(
    medoids: Array, keys: Array, members: Array, tolerance: float, limit: float
) -> list[tuple[Array, Array]]:
    """Groups by member-weighted average linkage: the medoids of each, and a mask of its columns."""
    if not len(medoids):
        return []
    distances = run_kernel(_medoid_distances, medoids.T.copy(), keys.T.copy(), tolerance * HAIR)
    roots = run_kernel(_average_linkage, distances, members.astype(float), limit * HAIR)
    order = np.argsort(roots, kind="stable")
    starts = np.flatnonzero(np.diff(roots[order], prepend=-1))
    weights = members[order, None]
    shares = np.add.reduceat(keys[order] * weights, starts) / np.add.reduceat(weights, starts)
    return list(zip(np.split(order, starts[1:]), shares >= _KEY_SHARE, strict=True))


@kernel
def _vote(
    start: int,
    stop: int,
    halt: Array,
    columns: Array,
    step: float,
    n_voters: int,
    needed: Array,
    keys: Array,
) -> Array:
    """Fills `keys`. Gives each row's strongest claim: keys x medoids, less the medoid, or 0."""
    claims = np.zeros((len(needed), columns.shape[1]), np.int32)
    n_columns, n_rows = columns.shape
    steps = np.empty((n_columns, n_rows), np.uint8)  # whole steps between the medoid and a row
    agreements, voters = np.empty(n_rows, np.int32), np.empty(n_voters, np.intp)
    for medoid in range(start, stop):
        for dim in range(n_columns):
            values, out, centre = columns[dim], steps[dim], columns[dim, medoid]
            for row in range(n_rows):
                gap = abs(values[row] - centre) * (1 / step)
                out[row] = np.int32(gap if gap < 255 else 255)
        for level in range(len(needed)):
            if halted(halt):
                return claims
            _count_agreements(steps, np.uint8(level), agreements)
            agreements[medoid] = -1
            _greatest(agreements, voters)
            for dim in range(n_columns):
                votes = 0
                for voter in voters:
                    votes += steps[dim, voter] <= level
                keys[level, medoid, dim] = votes >= needed[level]
            strength = np.count_nonzero(keys[level, medoid]) * keys.shape[1] - medoid
            _claim(steps, keys[level, medoid], np.uint8(level), np.int32(strength), claims[level])
    return claims


@kernel
def _claim(steps: Array, keys: Array, level: int, strength: int, claims: Array) -> None:
    farthest = np.zeros(len(claims), np.uint8)
    for dim in range(len(steps)):
        if keys[dim]:
            line = steps[dim]
            for row in range(len(claims)):
                farthest[row] = max(farthest[row], line[row])
    for row in range(len(claims)):
        claims[row] = max(claims[row], strength if farthest[row] <= level else np.int32(0))


@kernel
def _count_agreements(steps: Array, level: int, agreements: Array) -> None:
    tally = np.empty(len(agreements), np.uint8)  # bytes, so that many rows share an instruction
    for first in range(0, len(steps), 255):
        tally[:] = 0
        for dim in range(first, min(first + 255, len(steps))):
            line = steps[dim]
            for row in range(len(tally)):
                tally[row] += np.uint8(line[row] <= level)
        for row in range(len(tally)):
            agreements[row] = tally[row] + (agreements[row] if first else 0)


@kernel
def _greatest(counts: Array, chosen: Array) -> None:
    """Fill `chosen` with the positions of the greatest counts; of equals, the first."""
    low, high = np.int32(0), np.int32(0)
    for row in range(len(counts)):
        high = max(high, counts[row])
    n_above = 0
    while low < high:  # to the greatest count that enough reach
        middle, n_reaching = np.int32((low + high + 1) // 2), np.int32(0)
        for row in range(len(counts)):
            n_reaching = np.int32(n_reaching + (counts[row] >= middle))
        if n_reaching >= len(chosen):
            low = middle
        else:
            high, n_above = np.int32(middle - 1), int(n_reaching)
    n_chosen, n_equal = 0, len(chosen) - n_above
    for row in range(len(counts)):
        if counts[row] >= low and (counts[row] > low or n_equal):
            n_equal -= counts[row] == low
            chosen[n_chosen] = row
            n_chosen += 1


@kernel
def _medoid_distances(halt: Array, columns: Array, keys: Array, tolerance: float) -> Array:
    """The dimension-oriented distance; more than any other for medoids that agree nowhere."""
    n_columns, n_medoids = columns.shape
    distances, n_keys = np.zeros((n_medoids, n_medoids)), np.zeros(n_medoids)
    for dim in range(n_columns):
        for one in range(n_medoids):
            n_keys[one] += keys[dim, one]
    for one in range(n_medoids):
        line = distances[one]  # counts agreements at first
        for dim in range(n_columns):
            if keys[dim, one] and not halted(halt):
                values, is_key, own = columns[dim], keys[dim], columns[dim, one]
                for other in range(n_medoids):
                    line[other] += is_key[other] & (abs(values[other] - own) <= tolerance)
        for other in range(n_medoids):
            most = max(n_keys[one], n_keys[other])
            line[other] = most - line[other] if line[other] else n_columns + 1
    return distances


@kernel
def _average_linkage(halt: Array, distances: Array, weights: Array, limit: float) -> Array:
    """Each item's group once no two are within `limit`, by chains of nearest neighbours.

    SciPy's linkage takes no weights. Both arrays are overwritten.
    """
    roots, chain, length = np.arange(len(weights)), np.empty(len(weights), np.intp), 0
    for first in range(len(weights)):
        while (length or weights[first]) and not halted(halt):
            if not length:
                chain[0], length = first, 1
            one = chain[length - 1]
            previous = nearest = chain[length - 2] if length > 1 else -1
            least = distances[one, previous] if length > 1 else np.inf
            for other in range(len(weights)):
                if distances[one, other] < least and weights[other] and other != one:
                    nearest, least = other, distances[one, other]
            if least > limit:  # averages cannot come nearer later
                weights[one], length = 0, length - 1
            elif nearest != previous:
                chain[length], length = nearest, length + 1
            else:
                share = weights[one] / (weights[one] + weights[nearest])
                for other in range(len(weights)):
                    distances[nearest, other] += share * (
                        distances[one, other] - distances[nearest, other]
                    )
                    distances[other, nearest] = distances[nearest, other]
                    roots[other] = nearest if roots[other] == one else roots[other]
                weights[nearest] += weights[one]
                weights[one], length = 0, length - 2
    return roots
