"""What ORCLUS, CASH, LMCLUS and RANSACFlats all promise."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from scipy.stats import special_ortho_group
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from support import partition

KINDS = [sl.ORCLUS, sl.CASH, sl.LMCLUS, sl.RANSACFlats]
FOR_THREE_PLANES = {
    sl.ORCLUS: {"n_clusters": 3, "n_dims": 3},
    sl.CASH: {"min_samples": 60, "jitter": 0.6, "min_flat_dims": 2, "max_flat_dims": 2},
    sl.LMCLUS: {"min_samples": 60, "min_flat_dims": 1, "max_flat_dims": 2},
    sl.RANSACFlats: {"min_samples": 60, "max_distance": 0.5, "max_flat_dims": 2},
}
each = pytest.mark.parametrize("kind", KINDS)


def fit(kind, X, seed=0, **options):
    return kind(**options, **({} if kind is sl.CASH else {"random_state": seed})).fit(X)


def three_planes(seed=0, **options):
    return sl.datasets.make_flats(400, 5, (2, 2, 2), random_state=seed, **options)


def assert_recovered(found, truth, degrees=2):
    assert len(found) == len(truth)
    assert adjusted_rand_score(truth.labels, found.labels) > 0.95
    for planted in truth:
        cluster = max(found, key=lambda c: np.isin(c.rows, planted.rows).sum())
        assert cluster.basis.shape == planted.basis.shape
        assert np.degrees(subspace_angles(cluster.basis, planted.basis)).max() < degrees
        gap = cluster.origin - planted.origin
        assert np.linalg.norm(gap - planted.basis @ (planted.basis.T @ gap)) < 0.2


@each
@pytest.mark.parametrize("has_arguments", [True, False])
def test_planted_flats_are_recovered_over_ten_seeds(kind, has_arguments):
    for seed in range(10):
        data, options = three_planes(seed), FOR_THREE_PLANES[kind] if has_arguments else {}
        assert_recovered(fit(kind, data.X, seed, **options).clustering_, data.truth)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_each_flat_gets_its_own_dimension(kind):
    for seed in range(3):
        data = sl.datasets.make_flats(600, 6, (1, 2, 3), random_state=seed)
        assert_recovered(fit(kind, data.X, seed).clustering_, data.truth)


@each
def test_rotating_and_shifting_leaves_the_labels(kind):
    for seed in range(3):
        X = three_planes(seed).X.to_numpy()
        moved = X @ special_ortho_group.rvs(5, random_state=seed) + 1000
        assert partition(fit(kind, moved).labels_) == partition(fit(kind, X).labels_)


@each
def test_parallel_lines_come_with_equations_in_the_column_names(kind):
    rng = np.random.default_rng(0)
    height = rng.uniform(150, 200, 200)
    people = pd.DataFrame({"height": height, "weight": 0.9 * height - np.tile([85, 75], 100)})
    rules = {cluster.rule for cluster in fit(kind, people).clustering_}
    assert rules == {"weight = 0.9 height - 85", "weight = 0.9 height - 75"}
    people["weight"] += rng.normal(0, 1, 200)
    assert adjusted_rand_score(np.arange(200) % 2, fit(kind, people).labels_) > 0.9


@each
def test_exactly_flat_rows_are_recovered_exactly(kind):
    data = three_planes(thickness=0, noise=0)
    found = fit(kind, data.X).clustering_
    assert partition(found.labels) == partition(data.truth.labels)
    assert_recovered(found, data.truth, degrees=1e-4)


AWKWARD = {
    "huge": lambda X: X * 1e148,
    "tiny": lambda X: X * 1e-150,
    "offset": lambda X: X + 1e9,
    "whole numbers": np.round,
    "constant and repeated columns": lambda X: np.column_stack([X, X[:, 0], np.ones(len(X))]),
    "repeated rows": lambda X: np.tile(X, (3, 1)),
    "a wild row": lambda X: np.vstack([X, np.full(5, -1e9)]),
    "seventy columns": lambda X: np.tile(X, 14),
}


@each
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_versions_of_a_table_give_the_same_flats(kind, case):
    data = three_planes()
    found = fit(kind, AWKWARD[case](data.X.to_numpy())).clustering_
    assert [cluster.basis.shape[1] for cluster in found] == [2, 2, 2]
    assert adjusted_rand_score(data.truth.labels, found.labels[:400]) > 0.95


@each
@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_values_whose_squares_are_out_of_range_are_refused(kind, scale):
    with pytest.raises(ValueError, match="Rescale"):
        fit(kind, three_planes().X * scale)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_impossible_dimensions_are_refused(kind):
    with pytest.raises(ValueError, match="Lower max_flat_dims"):
        fit(kind, three_planes().X, max_flat_dims=5)
    with pytest.raises(ValueError, match="min_flat_dims=3 is more than"):
        fit(kind, three_planes().X, min_flat_dims=3, max_flat_dims=2)


@each
def test_predict_places_new_rows(kind):
    data = three_planes()
    labels = fit(kind, data.X[:300]).predict(data.X[300:])
    assert adjusted_rand_score(data.truth.labels[300:], labels) > 0.95


def test_thickness_is_in_the_units_of_the_table_described():
    X = three_planes().X
    found = fit(sl.RANSACFlats, X).clustering_
    for scale, clusters in [(1, found), (1000, found.described_on(X * 1000))]:
        assert clusters.summary()["thickness"].tolist() == pytest.approx(
            [0.1 * scale] * 3, rel=0.15
        )


def test_defaults_notice_many_small_flats():
    data = sl.datasets.make_flats(2500, 8, (1,) * 25, random_state=0)
    assert_recovered(fit(sl.LMCLUS, data.X).clustering_, data.truth)
