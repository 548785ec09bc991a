"""From "lies in" to a hierarchy in which a cluster may have several parents."""

from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter


def direct_parents(containers: Sequence[Iterable[int]]) -> list[tuple[int, ...]]:
    """For each cluster, those of its containers that are no ancestor of another of them."""
    links = {child: set(map(int, found)) for child, found in enumerate(containers)}
    ancestors: dict[int, set[int]] = {}
    for child in TopologicalSorter(links).static_order():
        implied = set().union(*(ancestors[container] for container in links[child]))
        ancestors[child] = implied | links[child]
        links[child] -= implied
    return [tuple(sorted(parents)) for parents in links.values()]
