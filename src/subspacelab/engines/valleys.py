"""How far a histogram is from having one hump, in bits."""

import numpy as np
from scipy.special import xlogy

from ..core.jit import Array, kernel
from .coding import BITS_PER_NAT


def valley_bits(counts: Array, widths: Array) -> Array:
    """For each histogram, what it saves over the best density with one hump, beyond chance."""
    rising = np.zeros((2 * len(counts), counts.shape[1] + 1))
    both_ways = np.vstack([counts, counts[:, ::-1]]), np.vstack([widths, widths[:, ::-1]])
    _fit_rising(*map(np.ascontiguousarray, both_ways), np.empty((3, counts.shape[1] + 1)), rising)
    one_hump = (rising[: len(counts)] + rising[len(counts) :, ::-1]).max(axis=1)
    nats = xlogy(counts, counts / widths).sum(axis=1) - one_hump
    return BITS_PER_NAT * np.maximum(nats - (counts > 0).sum(axis=1) / 2, 0)


@kernel
def _fit_rising(counts: Array, widths: Array, blocks: Array, fits: Array) -> None:
    """The log likelihood of the best rising density over each prefix: pool adjacent violators."""
    for row in range(len(counts)):
        top = 0
        blocks[2, 0] = 0.0
        for level in range(counts.shape[1]):
            count, width = counts[row, level], widths[row, level]
            while top and blocks[0, top] * width >= count * blocks[1, top]:
                count += blocks[0, top]
                width += blocks[1, top]
                top -= 1
            top += 1
            blocks[0, top], blocks[1, top] = count, width
            blocks[2, top] = blocks[2, top - 1] + (count * np.log(count / width) if count else 0.0)
            fits[row, level + 1] = blocks[2, top]
