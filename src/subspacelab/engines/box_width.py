"""The width at which boxes around pivots hold the most rows beyond chance.

Samples are shaped (column, row), and NaN is near nothing.
"""

import numpy as np

from ..core.jit import Array, kernel
from ..core.progress import checkpoint
from ..core.threads import run_each
from .lattice import count_common
from .pivots import near_words

PILOT_ROWS = 1024
USUAL_WIDTH = 0.06  # as a share of a range, for when there is nothing to go by
_PILOT_PIVOTS = 48
_PILOT_DIMS = 12
_MIN_SURPRISE = 1.5  # times that of shuffled columns
_WIDTH_MARGIN = 1.2  # the least likely boxes clip a cluster's tails


def telling_width(columns: Array, widths: Array) -> float:
    """The half-width at which boxes around the first rows are the least likely by chance.

    It is 0 if no columns go together: if shuffling each would give boxes about as unlikely.
    """

    def surprise(width: float, sample: Array = columns) -> float:
        checkpoint()
        pivots, n_rows = sample[:, :_PILOT_PIVOTS].T, sample.shape[1]
        return sum(_surprise(near_words(sample, pivot, width), n_rows) for pivot in pivots)

    surprises = np.array(run_each(surprise, list(widths)))
    width, shuffled = widths[surprises.argmax()], np.random.default_rng(0).permuted(columns, axis=1)
    is_telling = surprises.max() > _MIN_SURPRISE * surprise(width, shuffled)
    return _WIDTH_MARGIN * width if is_telling else 0


@kernel
def _surprise(words: Array, n_rows: int) -> float:
    """The greatest log-likelihood ratio, against independent columns, as a box gains columns."""
    sizes = np.empty(len(words))
    for dim in range(len(words)):
        sizes[dim] = count_common(words[dim], words[dim]) - 1  # the pivot is no evidence
    inside = ~np.zeros(words.shape[1], np.uint64)
    expected, greatest = n_rows - 1.0, 0.0
    for _ in range(_PILOT_DIMS):
        best, most, support = -1, -1.0, 0
        for dim in range(len(words)):
            size = count_common(inside, words[dim]) - 1
            if sizes[dim] > 0 and size > 0:
                chance = expected * sizes[dim] / (n_rows - 1)
                ratio = size * np.log(max(size / chance, 1)) - max(size - chance, 0)
                if ratio + 1e-6 * size > most:
                    best, most, support = dim, ratio + 1e-6 * size, size
        if best < 0:
            break
        expected *= sizes[best] / (n_rows - 1)
        sizes[best], greatest = 0, max(greatest, most - 1e-6 * support)
        for word in range(len(inside)):
            inside[word] &= words[best, word]
    return greatest
