"""Sets of rows, packed 64 to a word."""

from typing import NamedTuple

import numpy as np

from .jit import Array


def n_words(n_rows: int) -> int:
    return (n_rows + 63) // 64


def pack(mask: Array) -> Array:
    """Boolean masks along the last axis as uint64 words; position i is bit i % 64."""
    packed = np.packbits(mask, axis=-1, bitorder="little")
    words = np.zeros((*mask.shape[:-1], n_words(mask.shape[-1])), np.uint64)
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return words


def unpack(words: Array) -> Array:
    """The sorted positions of the set bits."""
    return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))


def count(words: Array) -> Array:
    """The number of set bits along the last axis."""
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int64)


class PackedRows(NamedTuple):
    """Rows as a bitset: how results with thousands of large, overlapping clusters stay small."""

    words: Array
    size: int


def check(rows: PackedRows, n_rows: int) -> None:
    """Refuse a bitset that is not of its stated size, or not of a table of `n_rows`."""
    words = rows.words
    is_sound = words.dtype == np.uint64 and words.shape == (n_words(n_rows),)
    if not is_sound or count(words) != rows.size or int(words[-1]) >> (n_rows % 64 or 64):
        raise ValueError(f"a cluster's rows do not fit a table of {n_rows:,}")
