"""From DiSH's ordering to its clusters and their parents."""

from typing import NamedTuple

import numpy as np

from ...core.cluster import Cluster
from ...core.clustering import rows_by_label
from ...core.jit import Array, halted, kernel, read_only
from ...core.ordering import Ordering
from ...core.progress import checkpoint
from ...core.threads import run_kernel
from ...engines import preferences as preferred
from ...engines.hierarchy import direct_parents


def clusters_along(
    ordering: Ordering, points: Array, prefers: Array, min_samples: int, max_cost: float
) -> list[Cluster]:
    groups = _group(points[ordering.order], _shared_columns(ordering, prefers), max_cost)
    return _hierarchy(groups, ordering.order, min_samples, max_cost)


def _shared_columns(ordering: Ordering, prefers: Array) -> Array:
    """Along the ordering, the columns that each row shares with its predecessor."""
    order, predecessors, levels = ordering.order, ordering.predecessors, ordering.levels
    shared = prefers[order] & prefers[predecessors]
    shared[0] = False
    is_drop = np.append(True, levels[2:] < levels[1:-1])[: len(order) - 1]
    openers = np.flatnonzero((predecessors[1:] == order[:-1]) & is_drop)
    shared[openers] = shared[openers + 1]
    return shared


class _Groups(NamedTuple):
    labels: Array  # along the ordering
    dims: Array  # a mask for each group
    centroids: Array


def _group(points: Array, shared: Array, max_cost: float) -> _Groups:
    kinds = preferred.kind_numbers(shared)
    labels, centroids = run_kernel(_join_in_turn, read_only(points), shared, kinds, max_cost)
    founders, labels = np.unique(labels, return_inverse=True)
    return _Groups(labels, shared[founders], centroids[founders])


@kernel
def _join_in_turn(
    halt: Array, points: Array, shared: Array, kinds: Array, max_cost: float
) -> tuple[Array, Array]:
    """Each row joins the nearest group of its columns that is within reach, or founds one.

    A group is known by its founder, and the groups of one kind form a linked list.
    """
    labels, sizes = np.empty(len(points), np.intp), np.zeros(len(points))
    newest, older = np.full(len(points), -1), np.empty(len(points), np.intp)
    centroids = np.zeros(points.shape)
    for row in range(len(points)):
        home, least, group = row, max_cost, newest[kinds[row]]
        while group >= 0 and not halted(halt):
            cost = 0.0
            for dim in range(points.shape[1]):
                cost += shared[row, dim] * (points[row, dim] - centroids[group, dim]) ** 2
            if cost <= least:
                home, least = group, cost
            group = older[group]
        if home == row:
            older[row], newest[kinds[row]] = newest[kinds[row]], row
        labels[row] = home
        sizes[home] += 1
        for dim in range(points.shape[1]):
            centroids[home, dim] += (points[row, dim] - centroids[home, dim]) / sizes[home]
    return labels, centroids


def _hierarchy(groups: _Groups, order: Array, min_samples: int, max_cost: float) -> list[Cluster]:
    """The large groups, largest first, each with the small groups that fold into it."""
    sizes, n_dims = np.bincount(groups.labels), groups.dims.sum(axis=1)
    large = np.flatnonzero((sizes >= min_samples) & (n_dims > 0))
    large = large[np.argsort(-sizes[large], kind="stable")]
    homes = np.full(len(sizes), -1)
    containers: list[list[int]] = [[] for _ in large]
    for position in np.lexsort([sizes[large], n_dims[large]]):
        checkpoint()
        group = large[position]
        dims = groups.dims[group]
        costs = ((groups.centroids[:, dims] - groups.centroids[group, dims]) ** 2).sum(axis=1)
        inside = groups.dims[:, dims].all(axis=1) & (n_dims > n_dims[group]) & (costs <= max_cost)
        homes[inside] = position
        for child in np.flatnonzero(inside[large]):
            containers[child].append(position)
    homes[large] = np.arange(len(large))
    members = rows_by_label(homes[groups.labels], len(large))
    return [
        Cluster(order[positions], groups.dims[group], parents=parents)
        for group, positions, parents in zip(
            large, members, direct_parents(containers), strict=True
        )
    ]
