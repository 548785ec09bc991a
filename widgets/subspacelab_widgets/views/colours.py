"""Colour-blind-safe colours that follow clusters from one fit to the next."""

import numpy as np

from subspacelab import Clustering
from subspacelab.core.jit import Array

TEXT = "#888888"  # reads on light and dark themes alike
# Okabe & Ito's six chromatic colours, then four of Tol's.
_HUES = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"]
_HUES += ["#8866CC", "#999933", "#AA4466", "#44AA99"]

NOISE, SELECTED, FIRST = 0, 1, 2
FADED = len(_HUES)  # added to a cluster's colour while another cluster is picked
PALETTE = ["#99999970", "#FF1F8F", *_HUES, *(f"{hue}38" for hue in _HUES)]
RGBA = np.array([list(bytes.fromhex(f"{colour[1:]:f<8}")) for colour in PALETTE])

_MATCHED_ROWS = 20_000


def cluster_colours(found: Clustering, before: tuple[Clustering, Array] | None = None) -> Array:
    """Each cluster's place in `PALETTE`: that of the earlier cluster that it most resembles."""
    colours = np.full(len(found), -1)
    if before is not None and before[0].n_rows == found.n_rows:
        step = 1 + found.n_rows // _MATCHED_ROWS
        new, old = found.owners[::step], before[0].owners[::step]
        both = (new >= 0) & (old >= 0)
        pairs, shared = np.unique(new[both] * len(before[0]) + old[both], return_counts=True)
        claimed = set()
        for pair in pairs[np.argsort(-shared, kind="stable")].tolist():
            position, earlier = divmod(pair, len(before[0]))
            if colours[position] < 0 and earlier not in claimed:
                colours[position] = before[1][earlier] - FIRST
                claimed.add(earlier)
    uses = np.bincount(colours[colours >= 0], minlength=len(_HUES))
    for position in np.flatnonzero(colours < 0):
        colours[position] = uses.argmin()
        uses[colours[position]] += 1
    return (colours + FIRST).astype(np.uint8)
