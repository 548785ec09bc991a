"""Disjoint sets in one int64 array of parents, which threads may share."""

from ..core.jit import Array, inline, kernel, swap_if


@inline
def find(parents: Array, member: int) -> int:
    current, parent = member, parents[member]
    while parent != current:
        grandparent = parents[parent]
        if grandparent != parent:  # needless writes would bounce cache lines between cores
            parents[current] = grandparent
        current, parent = parent, grandparent
    return current


@inline
def unite(parents: Array, first: int, second: int) -> None:
    """Join two sets. A set's root is always its lowest member, whatever the order of joins."""
    one, other = find(parents, first), find(parents, second)
    while one != other and not swap_if(parents, max(one, other), max(one, other), min(one, other)):
        one, other = find(parents, one), find(parents, other)


@kernel
def flatten(parents: Array) -> None:
    """Point every member at its root."""
    for member in range(len(parents)):
        parents[member] = parents[parents[member]]
