"""Which columns belong to which group of rows."""

import numpy as np

from ...core.jit import Array
from .sample import Sample

_MIN_BITS_PER_CELL = 0.1  # a weaker column may be significant, but defines no cluster
_CAUTION_BITS = 4
_TIGHT = 0.4  # of the column's spread


def claim_columns(
    sample: Sample, counts: Array, bits: Array, *, is_loose: bool
) -> tuple[Array, Array]:
    """Groups x columns, where a group's own profile pays; and the counts of the other cells.

    `counts` holds each group's histograms, and `bits` what its profiles save. A tight group makes
    a broad one look unusual too, so groups leave the pool of other cells tightest first.
    """
    dims, pool = sample.dims, sample.counts.copy()
    claims = np.zeros(bits.shape, bool)
    if not len(counts):
        return claims, pool
    sizes, spreads, whole = (
        counts.sum(axis=2),
        sample.spreads(counts, dims),
        sample.spreads(pool, dims),
    )
    price = np.log2(claims.size) + _CAUTION_BITS
    prices = np.maximum(_MIN_BITS_PER_CELL * np.minimum(sizes, sample.n_rows - sizes), price)
    may_claim = sample.avoids_background(counts, dims) & (sizes > 0)
    may_claim &= is_loose | (spreads < 2.5 * whole) | ~sample.levels.is_continuous
    is_tight = spreads < (1 if is_loose else _TIGHT) * whole
    is_peer = spreads < np.clip(2 * spreads.min(axis=0), 0.1 * whole, 0.75 * whole)
    # A tight majority hardly differs from its column. It shows in that other rows are far broader.
    broadest = _broadest(sample, counts, spreads * (bits > price), price) * (not is_loose)
    is_dwarfed = (4 * spreads < broadest) & (2 * whole < broadest)
    open_dims = dims
    for _ in range(2):
        for groups in np.argsort(spreads.round(9), axis=0, kind="stable"):
            at = open_dims[(may_claim & ~claims)[groups[open_dims], open_dims]]
            cell = groups[at], at
            saved = bits[cell] + sample.profiles.arranged_bits(pool[at], counts[cell], at)
            # Where no broad cells are left in the pool, a group has nothing to differ from.
            is_last = is_tight[cell] & (sizes[cell] > 0.75 * pool[at].sum(axis=1))
            is_last = (is_last | is_peer[cell]) & claims[:, at].any(axis=0) & (bits[cell] > 0)
            at = at[(saved > prices[cell]) | is_last | is_dwarfed[cell]]
            claims[groups[at], at] = True
            pool[at] -= counts[groups[at], at]
        open_dims = np.flatnonzero(claims.any(axis=0))
    return claims, pool


def _broadest(sample: Sample, counts: Array, spreads: Array, price: float) -> Array:
    """Each column's greatest spread in a group, or in the noise, that differs from the column."""
    noise = sample.counts - counts.sum(axis=0)
    differs = sample.profiles.fit(noise, sample.dims).bits > price
    return np.maximum(spreads.max(axis=0), sample.spreads(noise, sample.dims) * differs)
