"""The bits that clusters save in each column, beyond those of their own cells."""

import numpy as np

from ..core.jit import Array
from .levels import Levels
from .profiles import Profiles
from .valleys import valley_bits


class Ledger:
    """Keeps count of the cells that clusters take from columns whose histograms are `counts`."""

    def __init__(self, levels: Levels, counts: Array, profiles: Profiles, valleys: Array) -> None:
        self._levels, self._counts, self._profiles = levels, counts, profiles
        self._valleys = valleys
        self._unresolved = np.zeros(len(counts))
        self._taken, self._own_bits = np.zeros_like(counts), np.zeros(len(counts))

    def take(self, dims: Array, counts: Array, bits: Array) -> None:
        """Enter one cluster's histograms in its columns, and the bits that its code saves there."""
        self._taken[dims] += counts
        self._own_bits[dims] += bits
        if (has_valley := self._valleys[dims] > 0).any():
            dims = dims[has_valley]
            self._unresolved[dims] += valley_bits(counts[has_valley], self._levels.widths[dims])

    def shared_bits(self) -> Array:
        """What the other cells save by being narrowed down, and what parting humps saves.

        The columns' own code already knows their humps, though one hump is all that chance gives.
        So the clusters are credited with the valleys that they resolve, up to what else they save
        in that column: a random labelling earns nothing by it.
        """
        bits, dims = np.zeros(len(self._counts)), np.flatnonzero(self._taken.any(axis=1))
        whole, taken = self._counts[dims], self._taken[dims]
        bits[dims] = self._profiles.remainder_bits(whole, taken, dims)
        resolved = self._valleys[dims] - self._unresolved[dims]
        resolved -= valley_bits(whole - taken, self._levels.widths[dims])
        bits[dims] += np.maximum(np.minimum(resolved, (bits + self._own_bits)[dims]), 0)
        return bits
