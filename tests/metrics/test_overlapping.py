import bcubed
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import subspacelab as sl
from subspacelab import metrics
from subspacelab.metrics import overlapping
from support import seeds
from twins.measures import memberships


def clustering(*row_sets, n_rows=4):
    return sl.Clustering(map(sl.Cluster, row_sets), n_rows, 1)


TRUTH, FOUND = clustering({0, 1}, {2, 3}), clustering({0, 1, 2}, {2, 3})


def test_extended_example():
    assert metrics.extended_bcubed(TRUTH, FOUND) == approx((0.67708, 1, 0.80745), abs=1e-5)
    twice = clustering({0, 1}, {2, 3}, {0, 1}, {2, 3})
    assert metrics.extended_bcubed(TRUTH, twice)[:2] == approx((0.5, 1))


@given(seed=seeds, noise=st.sampled_from(["cluster", "singletons", "exclude"]))
def test_extended_matches_the_bcubed_package(random_clusters, seed, noise):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(6, 90))
    sets, clusterings = zip(
        *(random_clusters(rng, n_rows, count) for count in rng.integers(0, 7, 2)), strict=True
    )
    true, found = (memberships(side, n_rows, noise) for side in sets)
    kept = [row for row in true if true[row] and found[row]]
    if not kept:
        with pytest.raises(ValueError, match="no rows"):
            metrics.extended_bcubed(*clusterings, noise=noise)
        return
    true, found = ({row: side[row] for row in kept} for side in (true, found))
    expected = bcubed.precision(found, true), bcubed.recall(found, true)
    assert metrics.extended_bcubed(*clusterings, noise=noise)[:2] == approx(expected)


def test_extended_is_exact_on_a_million_rows():
    def stretched(source):
        masks = [np.isin(np.arange(4), cluster.rows).repeat(250_000) for cluster in source]
        return clustering(*masks, n_rows=1_000_000)

    assert metrics.extended_bcubed(stretched(TRUTH), stretched(FOUND)).precision == approx(65 / 96)


@pytest.mark.parametrize("noise", ["cluster", "singletons"])
def test_the_estimate_is_close_and_says_so(monkeypatch, noise):
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 4, 6000)
    large = [rng.random(6000) < np.where(labels == i % 4, 0.3, 0.02) for i in range(30)]
    small = [rng.choice(np.flatnonzero(labels == i % 4), 6) for i in range(100)]
    found = clustering(*large, *small, n_rows=6000)
    monkeypatch.setattr(overlapping, "MAX_EXACT_STEPS", 0)
    monkeypatch.setattr(overlapping, "_SAMPLED_STEPS", 0)
    monkeypatch.setattr(overlapping, "_PARTNERS_IN_ALL", 2000)
    monkeypatch.setattr(overlapping, "_PARTNERS_PER_CLUSTER", 200)
    exact = metrics.extended_bcubed(labels, found, noise=noise, exact=True)
    with pytest.warns(metrics.EstimateWarning, match="exact=True"):
        estimate = metrics.extended_bcubed(labels, found, noise=noise)
    assert estimate != exact
    assert estimate == approx(exact, abs=0.015)


def test_elki_example():
    swapped = metrics.elki_bcubed([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2])
    assert swapped == approx((5 / 9, 5 / 6, 2 / 3))
    assert metrics.elki_bcubed(TRUTH, FOUND) == approx((11 / 15,) * 3)


def test_elki_charges_nothing_for_unassigned_rows():
    assert metrics.elki_bcubed(TRUTH, clustering({0, 1}), noise="unassigned").f == 1
    assert metrics.elki_bcubed(TRUTH, clustering({0}), noise="unassigned").f == 1
    assert metrics.elki_bcubed(TRUTH, clustering({0})).f < 1
    assert metrics.elki_bcubed(TRUTH, clustering(), noise="unassigned").f == 0


def test_elki_pools_labels_that_occur_once():
    assert metrics.elki_bcubed([*"aabcd"], [0, 0, 1, 1, 1]).f == approx(1)


@given(seed=seeds)
def test_elki_counts_a_row_once_for_each_class_and_cluster(random_clusters, seed):
    rng = np.random.default_rng(seed)
    (true_sets, truth), (found_sets, found) = (random_clusters(rng, 40, k) for k in (3, 5))
    true, seen = (memberships(sets, 40, "cluster") for sets in (true_sets, found_sets))
    copies = [(str(t), str(f)) for row in range(40) for t in true[row] for f in seen[row]]
    classes, clusters = zip(*copies, strict=True)
    assert metrics.elki_bcubed(truth, found) == approx(metrics.bcubed(clusters, classes))
