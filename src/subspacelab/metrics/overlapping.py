"""BCubed for clusters that share rows."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ..core import bitsets
from ..core.bitsets import PackedRows
from ..core.cluster import Cluster
from ..core.clustering import Clustering
from ..core.jit import Array, halted, inline, kernel
from ..core.parameters import check_choice
from ..core.threads import run_chunks
from ._inputs import NoisePolicy, Scores, clustered_in_both, clusterings
from ._members import add_to_rows, incidence, rows_of, shared_rows, union
from .partitions import bcubed, bcubed_of_table

ElkiNoise = Literal["cluster", "unassigned"]

# A step counts one cluster that two kinds of row have in common, and takes a few nanoseconds.
MAX_EXACT_STEPS = 2_000_000_000
_SAMPLED_STEPS = 500_000_000
_MIN_SCORED_ROWS = 2_000
_PARTNERS_IN_ALL = 20_000
_PARTNERS_PER_CLUSTER = 500
_STEPS_PER_CHUNK = 1_000_000


class EstimateWarning(UserWarning):
    """A measure was estimated from a sample of the rows."""


class _Kinds(NamedTuple):
    """Rows in exactly the same clusters score alike: one row of each kind, and its kind's size."""

    rows: Array
    sizes: Array


class _Links(NamedTuple):
    """One side's memberships as compressed lists, both ways."""

    kind_starts: Array
    clusters: Array
    cluster_starts: Array
    kinds: Array


def extended_bcubed(
    truth: Any, found: Any, *, noise: NoisePolicy = "cluster", exact: bool = False
) -> Scores:
    """Extended BCubed (Amigó et al. 2009), which is BCubed where nothing overlaps.

    Two rows that share c clusters and t classes earn precision min(c, t) / c and recall
    min(c, t) / t. Noise is one more "cluster", or "singletons", or rows to "exclude".

    The work is quadratic in the number of different sets of memberships, not in the rows. Past
    `MAX_EXACT_STEPS`, some seconds' worth, the result is estimated from a fixed sample, to about
    0.01 and with an `EstimateWarning`, unless `exact` is set.
    """
    check_choice("noise", noise, get_args(NoisePolicy))
    if not (_overlaps(truth) or _overlaps(found)):
        return bcubed(truth, found, noise=noise)
    truth, found = clusterings(truth, found)
    sides = [_with_noise(side) if noise == "cluster" else list(side) for side in (truth, found)]
    both, n_rows = sides[0] + sides[1], truth.n_rows
    rows = np.arange(n_rows)
    if noise == "exclude":
        rows = rows[clustered_in_both(truth.owners, found.owners)]
    kinds = _kinds_of_rows(both, rows, n_rows)

    is_exact = exact or _is_affordable(both, kinds, n_rows)
    weights = kinds.sizes.astype(float)
    if not is_exact:
        kinds, weights = _sample_partners(both, kinds, n_rows)
    true_links, found_links = (_links(side, kinds, n_rows) for side in sides)
    steps = _steps(true_links) + _steps(found_links) + 1
    scored, shares = (
        (np.arange(len(steps)), weights) if is_exact else _sample_scored(weights, steps)
    )
    grain = int(_STEPS_PER_CHUNK / steps.mean())
    arguments = scored, true_links, found_links, kinds.sizes, weights
    scores = np.concatenate(run_chunks(_score_kinds, len(scored), *arguments, grain=grain))
    if not is_exact:
        message = (
            "These clusters overlap in so many ways that extended BCubed was estimated from a "
            "sample, to about 0.01. `extended_bcubed(..., exact=True)` counts every pair of rows."
        )
        warnings.warn(message, EstimateWarning, stacklevel=2)
    return Scores.of(*np.average(scores, axis=0, weights=shares))


def elki_bcubed(truth: Any, found: Any, *, noise: ElkiNoise = "cluster") -> Scores:
    """BCubed as ELKI 0.7.1 reports it; use it only to compare with figures from that release.

    Precision and recall come under each other's names. A row in u classes and v clusters counts
    as u x v rows. If `truth` is labels, those that occur once are pooled into one class. True
    noise is a class. Found noise is a "cluster", or else "unassigned" and free of cost, as it is
    after ELKI's CLIQUE.
    """
    check_choice("noise", noise, get_args(ElkiNoise))
    is_labels = not isinstance(truth, Clustering)
    truth, found = clusterings(truth, found)
    classes = _with_noise(truth)
    if is_labels and (lone := [cluster for cluster in classes if cluster.size == 1]):
        classes = [cluster for cluster in classes if cluster.size > 1]
        classes.append(union(lone, truth.n_rows))
    clusters = _with_noise(found) if noise == "cluster" else list(found)
    return bcubed_of_table(shared_rows(clusters, classes, truth.n_rows))


def _overlaps(side: Any) -> bool:
    return isinstance(side, Clustering) and sum(map(len, side)) + len(side.noise) > side.n_rows


def _with_noise(clustering: Clustering) -> list[Cluster]:
    noise = clustering.noise
    return [*clustering, Cluster(noise)] if len(noise) else list(clustering)


def _kinds_of_rows(clusters: Sequence[Cluster], rows: Array, n_rows: int) -> _Kinds:
    """Tell kinds apart by a sum of random 64-bit keys; a million collide once in 10**7 times."""
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, len(clusters))
    sums = np.zeros(n_rows, np.int64)
    for cluster, key in zip(clusters, keys, strict=True):
        add_to_rows(sums, cluster, key)
    _, first, sizes = np.unique(sums[rows], return_index=True, return_counts=True)
    return _Kinds(rows[first], sizes)


def _kinds_in_each(clusters: Sequence[Cluster], kinds: _Kinds, n_rows: int) -> Iterator[Array]:
    kind_of = np.full(n_rows, -1)
    kind_of[kinds.rows] = np.arange(len(kinds.rows))
    stands_for_kind = kind_of >= 0
    words = bitsets.pack(stands_for_kind)
    for members in (cluster.members for cluster in clusters):
        if isinstance(members, PackedRows):
            yield kind_of[bitsets.unpack(members.words & words)]
        else:
            yield kind_of[members[stands_for_kind[members]]]


def _is_affordable(clusters: Sequence[Cluster], kinds: _Kinds, n_rows: int) -> bool:
    steps = 0
    for members in _kinds_in_each(clusters, kinds, n_rows):
        steps += len(members) ** 2
        if steps > MAX_EXACT_STEPS:
            return False
    return True


def _sample_partners(
    clusters: Sequence[Cluster], kinds: _Kinds, n_rows: int
) -> tuple[_Kinds, Array]:
    """Some kinds, enough in even the smallest cluster, and the rows that each stands for."""
    least_chance = _PARTNERS_IN_ALL / kinds.sizes.sum()
    chances = np.full(n_rows, least_chance)
    for cluster in sorted(clusters, key=len, reverse=True):
        if (chance := _PARTNERS_PER_CLUSTER / cluster.size) > least_chance:
            chances[rows_of(cluster)] = chance
    chances = np.minimum(chances[kinds.rows] * kinds.sizes, 1)
    kept = np.random.default_rng(0).random(len(chances)) < chances
    return _Kinds(kinds.rows[kept], kinds.sizes[kept]), kinds.sizes[kept] / chances[kept]


def _sample_scored(weights: Array, steps: Array) -> tuple[Array, Array]:
    """The kinds of evenly spaced rows, in order of how much they overlap, and how many of each."""
    n_scored = int(np.clip(_SAMPLED_STEPS / steps.mean(), _MIN_SCORED_ROWS, weights.sum()))
    order = np.argsort(steps, kind="stable")
    ends = np.cumsum(weights[order])
    marks = (np.arange(n_scored) + 0.5) * ends[-1] / n_scored
    return np.unique(order[np.searchsorted(ends, marks)], return_counts=True)


def _links(clusters: Sequence[Cluster], kinds: _Kinds, n_rows: int) -> _Links:
    by_kind = incidence([*_kinds_in_each(clusters, kinds, n_rows)], len(kinds.rows)).tocsc()
    by_cluster = by_kind.tocsr()
    parts = by_kind.indptr, by_kind.indices, by_cluster.indptr, by_cluster.indices
    return _Links(*(part.astype(np.uint32) for part in parts))


def _steps(links: _Links) -> Array:
    """For each kind, the summed lengths of its clusters' lists."""
    lengths = np.diff(links.cluster_starts).astype(np.int64)
    return np.diff(np.append(0, np.cumsum(lengths[links.clusters]))[links.kind_starts])


@inline
def _count_common(links: _Links, kind: int, counts: Array, partners: Array) -> int:
    """Count the clusters that each kind shares with this one, and list those that share any."""
    n_partners = 0
    for slot in range(links.kind_starts[kind], links.kind_starts[kind + 1]):
        cluster = links.clusters[slot]
        for member in range(links.cluster_starts[cluster], links.cluster_starts[cluster + 1]):
            other = links.kinds[member]
            partners[n_partners] = other
            n_partners += counts[other] == 0
            counts[other] += 1
    return n_partners


@inline
def _mean_credit(
    kind: int, size: int, partners: Array, weights: Array, counts: Array, against: Array
) -> float:
    """One row's mean of min(counts, against) / counts over its partners, itself among them."""
    own = max(counts[kind], 1)  # a noise row is a singleton here
    credit, total = min(own, max(against[kind], 1)) / own, 1.0
    for other in partners:
        weight = size - 1.0 if other == kind else weights[other]
        credit += weight * min(counts[other], against[other]) / counts[other]
        total += weight
    return credit / total


@kernel
def _score_kinds(
    start: int,
    stop: int,
    halt: Array,
    scored: Array,
    true: _Links,
    found: _Links,
    sizes: Array,
    weights: Array,
) -> Array:
    scores = np.empty((stop - start, 2))
    classes, clusters = np.zeros(len(sizes), np.int32), np.zeros(len(sizes), np.int32)
    true_list, found_list = np.empty(len(sizes) + 1, np.uint32), np.empty(len(sizes) + 1, np.uint32)
    for position in range(start, stop):
        if halted(halt):
            break
        kind = scored[position]
        in_class = true_list[: _count_common(true, kind, classes, true_list)]
        in_cluster = found_list[: _count_common(found, kind, clusters, found_list)]
        size, out = sizes[kind], position - start
        scores[out, 0] = _mean_credit(kind, size, in_cluster, weights, clusters, classes)
        scores[out, 1] = _mean_credit(kind, size, in_class, weights, classes, clusters)
        for other in in_class:
            classes[other] = 0
        for other in in_cluster:
            clusters[other] = 0
    return scores
