"""Letting patterns that were found one at a time come to terms with each other."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from ...core.jit import Array
from ...engines.coding import subset_bits
from ...engines.line_patterns import Lines
from ._description import Description, Pattern
from ._growth import MIN_COLUMNS, grow, place_rows

_MAX_HEIRS = 3
_MOST = 0.8
_SIMILAR_NOISE = 8  # a ratio of variances


def settle_overlaps(description: Description) -> None:
    _join_blended_rows(description)
    _refit_each(description)
    n_patterns = len(description.patterns)
    for position in reversed(range(n_patterns)):
        _drop_if_others_can_cover(description, position)
    if len(description.patterns) < n_patterns:
        _join_blended_rows(description)
        _refit_each(description)


def _refit_each(description: Description) -> None:
    """Grow each again, given all the others; one that no longer saves anything goes."""
    patterns = list(description.patterns)
    for position in reversed(range(len(patterns))):
        lines = patterns.pop(position).lines
        description.use(patterns)
        if refitted := grow(description, lines):
            patterns.insert(position, refitted)
    description.use(patterns)


def _with_rows(pattern: Pattern, rows: Array) -> Pattern:
    """The pattern with a claim on more rows, which its next refit confirms or gives up."""
    rows = np.setdiff1d(rows, pattern.rows)
    factors = np.append(pattern.factors, np.zeros(len(rows)))
    return replace(pattern, rows=np.append(pattern.rows, rows), factors=factors)


def _join_blended_rows(description: Description) -> None:
    """Where two patterns add up in the cells that they share, those cells fit neither.

    Offer to both the rows that fit each in the columns that are its alone.
    """
    patterns = list(description.patterns)
    for pair in combinations(range(len(patterns)), 2):
        first, second = (patterns[at] for at in pair)
        shared = set(first.columns.tolist()) & set(second.columns.tolist())
        if not 0 < len(shared) <= min(len(first.columns), len(second.columns)) - MIN_COLUMNS:
            continue
        saved = [_saved_without(description, pattern, shared) for pattern in (first, second)]
        likely = np.minimum(*saved) > 0
        likely[np.intersect1d(first.rows, second.rows)] = False
        rows = np.flatnonzero(likely)
        if (saved[0] + saved[1])[rows].sum() > subset_bits(len(rows), len(likely)):
            for at in pair:
                patterns[at] = _with_rows(patterns[at], rows)
    description.use(patterns)


def _saved_without(description: Description, pattern: Pattern, columns: set[int]) -> Array:
    kept = np.array([column not in columns for column in pattern.columns.tolist()])
    return place_rows(description, Lines(*(field[kept] for field in pattern.lines))).saved


def _drop_if_others_can_cover(description: Description, position: int) -> None:
    """The rows that two patterns share can pass for a third. Hand such rows back to the two."""
    before = description.patterns
    suspect, patterns = before[position], before[:position] + before[position + 1 :]
    own = set(suspect.columns.tolist())
    heirs = [
        at
        for at, pattern in enumerate(patterns)
        if len(own & set(pattern.columns.tolist())) >= _MOST * min(len(own), len(pattern.columns))
        and pattern.noise <= _SIMILAR_NOISE * suspect.noise
    ]
    heirs = sorted(heirs, key=lambda at: -patterns[at].volume)[:_MAX_HEIRS]
    if _covered_share(suspect, [_with_rows(patterns[at], suspect.rows) for at in heirs]) < _MOST:
        return
    for at in heirs:
        patterns[at] = _with_rows(patterns[at], suspect.rows)
    for at in heirs:
        description.use(patterns[:at] + patterns[at + 1 :])
        refitted = grow(description, patterns[at].lines)
        if not refitted:
            description.use(before)
            return
        patterns[at] = refitted
    is_covered = _covered_share(suspect, [patterns[at] for at in heirs]) >= _MOST
    description.use(patterns if is_covered else before)


def _covered_share(pattern: Pattern, others: list[Pattern]) -> float:
    covered = np.zeros((len(pattern.rows), len(pattern.columns)), bool)
    for other in others:
        covered |= np.outer(
            np.isin(pattern.rows, other.rows), np.isin(pattern.columns, other.columns)
        )
    return float(covered.mean())
