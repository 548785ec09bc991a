import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import special_ortho_group
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl
from subspacelab.algorithms.correlation.dimension_induced import growth_lines
from support import partition, seeds
from twins import flat_search as twin


def test_radii_that_grow_as_a_root_give_dimension_two():
    shares = np.arange(1, 11) / 100
    slopes, intercepts, _ = growth_lines(np.sqrt(shares)[None], shares)
    assert (slopes[0], intercepts[0]) == pytest.approx((2, 0))


@settings(max_examples=6)
@given(seeds)
def test_dimensions_and_densities_match_their_twin_in_any_unit(seed):
    X = np.random.default_rng(seed).normal(size=(80, 3))
    model = sl.DimensionInduced(n_clusters=2, n_neighbors=15, min_neighbors=3)
    for scale in (1, 1000, 1e-200):
        model.fit(X * scale)
        found = [model.dimensions_, model.densities_]
        np.testing.assert_allclose(found, twin.local_growth(X, 3, 15), rtol=1e-6)
        assert np.cov(found)[0, 1] == pytest.approx(0, abs=1e-9)


def test_flats_of_different_dimensions_are_recovered_over_ten_seeds():
    for seed in range(10):
        data = sl.datasets.make_flats(900, 8, (1, 2, 4), noise=0, random_state=seed)
        found = sl.DimensionInduced().fit(data.X).clustering_
        assert adjusted_rand_score(data.truth.labels, found.labels) > 0.9
        dimensions = sorted(cluster.scores["dimension"] for cluster in found if cluster.size > 150)
        assert dimensions == pytest.approx([1, 2, 4], rel=0.25)


def test_rotating_and_shifting_leaves_the_labels():
    X = sl.datasets.make_flats(500, 5, (1, 3), random_state=0).X.to_numpy()
    moved = X @ special_ortho_group.rvs(5, random_state=0) + 1000
    model = sl.DimensionInduced()
    assert partition(model.fit_predict(moved)) == partition(model.fit_predict(X))


def test_like_sets_share_a_label_unless_split():
    data = sl.datasets.make_flats(800, 8, (2, 2), noise=0, random_state=0)
    together = sl.DimensionInduced().fit_predict(data.X)
    apart = sl.DimensionInduced(split_distant=True).fit_predict(data.X)
    assert adjusted_rand_score(data.truth.labels, together) < 0.1
    assert adjusted_rand_score(data.truth.labels, apart) > 0.95


def test_as_published_parts_a_line_from_a_solid():
    data = sl.datasets.make_flats(600, 5, (1, 4), noise=0, random_state=0)
    labels = sl.DimensionInduced(n_clusters=2, as_published=True).fit_predict(data.X)
    assert adjusted_rand_score(data.truth.labels, labels) > 0.95
