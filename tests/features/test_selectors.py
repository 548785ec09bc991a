import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import subspacelab as sl
from subspacelab.features import EntropyRanking, FeatureSimilarity, ForwardSelection
from subspacelab.features.wrapper import log_scatter
from support import seeds
from twins import selection as twin

each_selector = pytest.mark.parametrize(
    "selector",
    [
        EntropyRanking(),
        FeatureSimilarity(),
        ForwardSelection(cluster.KMeans(3, n_init=1), max_features=2, random_state=0),
    ],
    ids=lambda selector: type(selector).__name__,
)


def blobs_in_noise(seed=0, law="normal", n_rows=300):
    """Three clusters that need both of the columns b and e."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=n_rows)
    X = pd.DataFrame(getattr(rng, law)(size=(n_rows, 6)), columns=list("abcdef"))
    X[["b", "e"]] = rng.normal(np.array([[0, 0], [9, 0], [9, 9]])[labels])
    return X, labels


def test_entropy_of_the_worked_example():
    ranking = EntropyRanking().fit(list(itertools.product([0, 1], [0, 1 / 3, 2 / 3, 1])))
    np.testing.assert_allclose(ranking.scores_, [22.326, 14.047], atol=1e-3)
    assert list(ranking.ranking_) == ["x0", "x1"]


@given(seeds)
def test_entropy_matches_its_twin(seed):
    points = np.random.default_rng(seed).lognormal(size=(20, 5))
    ranking = EntropyRanking(2, search="backward").fit(points)
    np.testing.assert_allclose(ranking.scores_, twin.entropies_without(points))
    left = list(range(5))
    while len(left) > 2:
        del left[twin.entropies_without(points[:, left]).argmin()]
    assert ranking.get_support(indices=True).tolist() == left


@pytest.mark.parametrize("seed", range(10))
def test_entropy_keeps_the_clustered_columns_in_any_row_order(seed):
    X = blobs_in_noise(seed, "uniform", 600)[0]
    ranking = EntropyRanking().fit(X)
    assert list(ranking.transform(X)) == ["b", "e"]
    np.testing.assert_allclose(EntropyRanking().fit(X[::-1]).scores_, ranking.scores_)


@pytest.mark.parametrize("measure", ["correlation", "compression", "regression"])
@pytest.mark.parametrize("k", [2, None])
def test_similarity_of_the_worked_example(measure, k):
    x, u, v = np.random.default_rng(0).normal(size=(3, 50))
    X = pd.DataFrame({"x": x, "double": 2 * x + 3, "minus": -x, "u": u, "v": v})
    selector = FeatureSimilarity(k, measure).fit(X)
    assert list(selector.get_feature_names_out()) == ["x", "u", "v"]
    assert selector.representatives_.to_dict() == {"double": "x", "minus": "x"}


@given(seeds, st.integers(1, 9), st.sampled_from(["correlation", "compression", "regression"]))
def test_similarity_matches_its_twin(seed, k, measure):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(30, 3))[:, rng.integers(3, size=12)] + rng.normal(0, 0.3, (30, 12))
    selector = FeatureSimilarity(k, measure).fit(points)
    kept = twin.dissimilar_columns(points, k, measure)
    np.testing.assert_array_equal(selector.get_support(indices=True), kept)
    assert set(selector.representatives_) <= {f"x{dim}" for dim in kept}


def test_similarity_finds_copies_across_a_wide_table():
    half = np.random.default_rng(0).normal(size=(100, 1500))
    kept = FeatureSimilarity().fit(np.hstack([half, half * 1e3])).get_support(indices=True)
    np.testing.assert_array_equal(kept, np.arange(1500))


def test_scatter_of_the_worked_example():
    score = log_scatter(np.array([[0.0], [2], [10], [12]]), np.eye(2)[[0, 0, 1, 1]])
    assert np.exp(score) == pytest.approx(25, rel=0.002)


@pytest.mark.parametrize("seed", range(10))
def test_the_wrapper_finds_the_columns_and_the_clusters(seed):
    X, labels = blobs_in_noise(seed, ["normal", "uniform", "lognormal"][seed % 3])
    selector = ForwardSelection(random_state=seed).fit(X)
    assert sorted(selector.steps_.index) == ["b", "e"]
    assert adjusted_rand_score(labels, selector.labels_) > 0.95
    assert {c.dim_names for c in selector.clustering_} == {("b", "e")}


@pytest.mark.parametrize("clusterer", [sl.KMeans(3), cluster.DBSCAN(0.3), None])
def test_the_wrapper_as_published_takes_any_clusterer(clusterer):
    X, labels = blobs_in_noise(n_rows=1200)
    selector = ForwardSelection(clusterer, as_published=True, random_state=0).fit(X)
    assert list(selector.transform(X)) == ["b", "e"]
    assert adjusted_rand_score(labels, selector.labels_) > 0.95


def test_a_column_that_gives_the_same_clusters_loses_the_tie():
    rng = np.random.default_rng(0)
    X = rng.normal(20 * rng.integers(2, size=(100, 1)), size=(100, 3))
    selector = ForwardSelection(sl.KMeans(2), "scatter", min_gain=0, random_state=0)
    assert selector.fit(X).support_.sum() == 1


def test_the_wrapper_says_when_it_has_nothing_to_go_on():
    selector = ForwardSelection(random_state=0).fit(np.random.default_rng(0).normal(size=(200, 3)))
    assert selector.support_.all()
    assert "all were kept" in selector.clustering_.hint


@each_selector
def test_scikit_learn_checks(selector):
    check_estimator(selector, on_skip=None)


@each_selector
def test_units_constants_and_storage_do_not_matter(selector):
    X = blobs_in_noise()[0].assign(constant=7.0).to_numpy()
    expected = selector.fit(X).get_support()
    assert not expected[-1]
    for form in (X * 1e150, X * 1e-150, X + 1e9, X.astype(np.float32), sparse.csr_array(X)):
        np.testing.assert_array_equal(selector.fit(form).get_support(), expected)


@each_selector
def test_names_reach_the_next_step(selector):
    X = blobs_in_noise()[0].rename(index="row {}".format)
    found = make_pipeline(selector, sl.KMeans(3, random_state=0)).fit(sl.Dataset(X))[-1].clustering_
    assert list(found.column_names) == list(selector.get_feature_names_out())
    assert found.row_names.equals(X.index)
    with pytest.raises(ValueError, match="same names and order"):
        selector.transform(X.iloc[:, ::-1])


@each_selector
def test_faults_are_named_and_cancel_acts(selector):
    with pytest.raises(ValueError, match="No column varies"):
        selector.fit(np.ones((5, 3)))
    with pytest.raises(ValueError, match="row '1', column 'x0'"):
        selector.fit([[1, 2], [np.nan, 3]])
    with sl.Monitor(time_limit=-1), pytest.raises(sl.Cancelled):
        selector.fit(np.eye(5))


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (EntropyRanking(0), "n_features=0"),
        (EntropyRanking(search="backward"), 'Use search="once"'),
        (FeatureSimilarity(600), "n_neighbors=600"),
        (ForwardSelection("k-means"), "clusterer='k-means'"),
        (ForwardSelection(), "Put EntropyRanking before it"),
    ],
)
def test_quick_refusals(selector, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(np.eye(600))
