"""Letting patterns that were found one at a time come to terms with each other."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from ...core.jit import Array
from ...engines.coding import subset_bits
from ...engines.line_patterns import Lines
from ._description import Description, Pattern
from ._growth import MIN_COLUMNS, MIN_ROWS, grow, lines_through, place_rows

_MAX_HEIRS = 3
_REGROUPING_ROUNDS = 2
_BAR_FOR_FEWER, _BAR_FOR_AS_MANY = 0.95, 1.01  # ratios of gains; a near tie goes to fewer patterns
_MOST = 0.8
_SIMILAR_NOISE = 8  # a ratio of variances


def settle_overlaps(description: Description) -> None:
    """Improve the patterns together, as far as the budget goes."""
    _join_blended_rows(description)
    _refit_each(description)
    for _ in range(_REGROUPING_ROUNDS):
        if not sum(_regroup(description, pattern) for pattern in list(description.patterns)):
            break
    n_patterns = len(description.patterns)
    for position in reversed(range(n_patterns)):
        if not description.is_spent:
            _drop_if_others_can_cover(description, position)
    if len(description.patterns) < n_patterns and not description.is_spent:
        _join_blended_rows(description)
        _refit_each(description)


def _regroup(description: Description, inner: Pattern) -> bool:
    """Try another division of the cells of a pattern and of one that it lies within on one side.

    The columns that two patterns share can pass for a third, which leaves stumps of the two: so
    offer the inner one the outer one's columns. And one pattern can be found as two sets of rows.
    """
    if inner not in description.patterns or description.is_spent:
        return False
    alike = [
        pattern
        for pattern in description.patterns
        if pattern is not inner
        and 1 / _SIMILAR_NOISE <= pattern.noise / inner.noise <= _SIMILAR_NOISE
    ]
    if around := [p for p in alike if _share_within(inner.rows, p.rows) >= _MOST]:
        outer = min(around, key=lambda pattern: len(pattern.rows))
        widened = np.intersect1d(inner.rows, outer.rows), np.union1d(inner.columns, outer.columns)
        rest = np.setdiff1d(outer.rows, inner.rows), outer.columns
        return _replace_if_better(description, [outer, inner], [widened, rest])
    if around := [p for p in alike if _share_within(inner.columns, p.columns) >= _MOST]:
        outer = min(around, key=lambda pattern: len(pattern.columns))
        joined = np.union1d(inner.rows, outer.rows), np.intersect1d(inner.columns, outer.columns)
        return _replace_if_better(description, [outer, inner], [joined])
    return False


def _share_within(lines: Array, others: Array) -> float:
    return len(np.intersect1d(lines, others, assume_unique=True)) / len(lines)


def _replace_if_better(
    description: Description, pair: list[Pattern], blocks: list[tuple[Array, Array]]
) -> bool:
    others = [pattern for pattern in description.patterns if pattern not in pair]
    guesses = [lines_through(description, *block) for block in blocks if len(block[0]) >= MIN_ROWS]
    new = _in_turn(description, others, guesses)
    old = _in_turn(description, others, [pattern.lines for pattern in pair])
    bar = _BAR_FOR_FEWER if len(new) < len(old) else _BAR_FOR_AS_MANY
    is_better = sum(p.gain for p in new) > bar * sum(p.gain for p in old)
    description.use(others + (new if is_better else old))
    return is_better or len(old) < len(pair)


def _in_turn(
    description: Description, others: list[Pattern], guesses: list[Lines]
) -> list[Pattern]:
    """What the guesses grow into, each given the others and those before it."""
    grown: list[Pattern] = []
    for lines in guesses:
        description.use(others + grown)
        if pattern := grow(description, lines):
            grown.append(pattern)
    return grown


def _refit_each(description: Description) -> None:
    """Grow each again, given all the others; one that no longer saves anything goes."""
    patterns = list(description.patterns)
    for position in reversed(range(len(patterns))):
        if description.is_spent:
            break
        lines = patterns.pop(position).lines
        description.use(patterns)
        if refitted := grow(description, lines):
            patterns.insert(position, refitted)
    description.use(patterns)


def _with_rows(pattern: Pattern, rows: Array) -> Pattern:
    """The pattern with a claim on more rows, which its next refit confirms or gives up."""
    rows = np.setdiff1d(rows, pattern.rows)
    factors = np.append(pattern.factors, np.zeros(len(rows)))
    fits = np.vstack([pattern.fits, np.zeros((len(rows), len(pattern.columns)), bool)])
    return replace(pattern, rows=np.append(pattern.rows, rows), factors=factors, fits=fits)


def _join_blended_rows(description: Description) -> None:
    """Where two patterns add up in the cells that they share, those cells fit neither.

    Offer to both the rows that fit each in the columns that are its alone.
    """
    patterns = list(description.patterns)
    for pair in combinations(range(len(patterns)), 2):
        if description.is_spent:
            break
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
