"""Codes for a group's cells in one column, and the bits that they save over the column's own code.

A profile reweights the column's levels by one of a fixed family of humps. Where the group has rows
enough to show that no hump fits, its own histogram corrects the hump, at the price of stating it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from ..core.jit import Array
from .coding import BITS_PER_NAT

_CORRECTION_BITS = 4.0  # saying that there is a correction, and how strong
_PLAIN_BITS = 2.0  # saying that a group is like the rest of the column
_BLOCK = 128
_LOG_FACTORIALS = gammaln(np.arange(1.0, 4097))
_TINY = 1e-30


class Fit(NamedTuple):
    """For each histogram: the net bits saved, its hump, and the weight of its correction."""

    bits: Array
    hump: Array
    trust: Array

    def at(self, positions: Array) -> "Fit":
        return Fit(*(part[positions] for part in self))


class Profiles:
    """The profiles over columns whose levels have these `shares` (columns x levels).

    Unless they must be `pure`, some humps stand on a floor that holds half of the cells.
    """

    def __init__(self, shares: Array, *, pure: bool = False) -> None:
        self.shares = shares
        self.log_shares = np.log2(np.maximum(shares, _TINY))
        self._humps, self._hump_bits = _humps(shares.shape[1], pure)
        self._log_humps = np.log2(self._humps)
        self._log_totals = np.log2(np.maximum(shares.astype(np.float32) @ self._humps.T, _TINY))
        self._freedom = np.maximum((shares > 0).sum(axis=1) - 1, 1)

    @classmethod
    def of(cls, counts: Array) -> "Profiles":
        return cls(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))

    def fit(self, counts: Array, dims: Array) -> Fit:
        """The best profile for each row of `counts`, a histogram of the column in `dims`."""
        sizes = counts.sum(axis=1)
        hump, bits = np.empty(len(dims), np.intp), np.empty(len(dims))
        for start in range(0, len(dims), _BLOCK):
            block = slice(start, start + _BLOCK)
            saved = counts[block].astype(np.float32) @ self._log_humps.T
            totals = self._log_totals[dims[block]]
            totals *= sizes[block, None].astype(np.float32)
            saved -= totals
            saved -= self._hump_bits
            hump[block] = saved.argmax(axis=1)
            bits[block] = saved[np.arange(len(saved)), hump[block]]
        misfit = self.own_bits(counts, dims) - bits - self._hump_bits[hump]
        # Empirical Bayes: chance alone leaves a misfit of half a nat for each level.
        by_chance = 0.5 * BITS_PER_NAT * self._freedom[dims]
        excess = np.maximum(misfit / by_chance, 1)
        correction = by_chance * (excess - 1 - np.log(excess)) - _CORRECTION_BITS
        return Fit(bits + np.maximum(correction, 0), hump, (correction > 0) * (1 - 1 / excess))

    def own_bits(self, counts: Array, dims: Array) -> Array:
        """What each histogram would save as its own code, if stating it were free."""
        sizes = counts.sum(axis=-1)
        saved = (counts * (np.log2(np.maximum(counts, 1)) - self.log_shares[dims])).sum(axis=-1)
        return saved - sizes * np.log2(np.maximum(sizes, 1))

    def probabilities(self, counts: Array, dims: Array, fit: Fit) -> Array:
        """Each fitted profile, as the probability of each level."""
        smooth = self.shares[dims] * self._humps[fit.hump]
        smooth /= np.maximum(smooth.sum(axis=1, keepdims=True), _TINY)
        rough = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return smooth + fit.trust[:, None] * (rough - smooth)

    def remainder_bits(self, whole: Array, taken: Array, dims: Array) -> Array:
        """What the other cells of each column save once the cells in `taken` are known.

        They have a profile of their own, or are coded as an arrangement of the levels left.
        """
        arranged = self.arranged_bits(whole, taken, dims)
        return np.maximum(np.maximum(arranged, self.fit(whole - taken, dims).bits) - 1, 0)

    def arranged_bits(self, whole: Array, taken: Array, dims: Array) -> Array:
        """What the other cells save if the column is coded as an arrangement of known counts."""
        fewer = _arrangement_bits(whole) - _arrangement_bits(whole - taken)
        return fewer + (taken * self.log_shares[dims]).sum(axis=1)


def _arrangement_bits(counts: Array) -> Array:
    if counts.max(initial=0) < len(_LOG_FACTORIALS):
        within = _LOG_FACTORIALS[counts.astype(np.intp)]
    else:
        within = gammaln(counts + 1)
    return BITS_PER_NAT * (gammaln(counts.sum(axis=1) + 1) - within.sum(axis=1))


@cache
def _humps(n_levels: int, pure: bool) -> tuple[Array, Array]:
    """Humps x levels, and the bits that name each: first its kind, then its place."""
    cuts = np.arange(n_levels + 1.0)
    kinds = []
    for width in 0.5 * 1.5 ** np.arange(np.log(n_levels / 2.5) / np.log(1.5)):
        centres = np.linspace(0.5, n_levels - 0.5, min(n_levels, round(1.4 * n_levels / width)))
        kinds.append(np.diff(ndtr((cuts - centres[:, None]) / width)))
    # Shifts of the column's normal scores: the loose humps of real tables, and those at either end.
    shifts = np.array([0.2, 0.4, 0.6, 0.8, 1.05, 1.3, 1.6, 2.0, 2.5])
    shifts = np.concatenate([-shifts, [0], shifts])[:, None]
    kinds += [np.diff(ndtr((ndtri(cuts / n_levels) - shifts) / s)) for s in (1, 0.75, 0.5)]
    # A cluster that has a stretch of the column to itself fills those levels evenly.
    ramps = ndtr((cuts[:-1] + 0.5 - np.linspace(0, n_levels, 17)[:, None]) / (n_levels / 64))
    ramps[0], ramps[-1] = 1, 0
    start, stop = np.triu_indices(17, 2)
    stretches = ramps[start] - ramps[stop]
    kinds = [kind / kind.mean(axis=1, keepdims=True) for kind in (*kinds, stretches)]
    impure = [kind + 1 for kind in kinds[1:-4:2]]
    kinds = [kind + (0.003 if pure else 0.01) for kind in kinds] + impure  # no cell is impossible
    sizes = [len(kind) for kind in kinds]
    bits = np.log2(len(kinds) * np.repeat(sizes, sizes) / (1 - 2**-_PLAIN_BITS))
    humps = np.vstack([np.ones(n_levels), *kinds[: -len(impure) if pure else None]])
    bits = bits[: len(humps) - 1]
    return humps.astype(np.float32), np.append(_PLAIN_BITS, bits).astype(np.float32)
