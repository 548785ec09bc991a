import pickle

import numpy as np
import pytest

import subspacelab as sl
from subspacelab.metrics import description_gain

COLUMNS = {
    "uniform": lambda rng, size: rng.random(size),
    "skewed": lambda rng, size: rng.lognormal(0, 2, size),
    "binary": lambda rng, size: (rng.random(size) < 0.3) * 1.0,
    "counts": lambda rng, size: rng.poisson(1, size) * 1.0,
    "mostly zero": lambda rng, size: (rng.random(size) < 0.3) * rng.normal(5, 1, size),
}


@pytest.fixture(scope="module")
def data():
    return sl.datasets.make_subspace_clusters(600, 12, 3, 4, random_state=0)


def like(data, pairs):
    return sl.Clustering.from_pairs(pairs, *data.X.shape)


def pairs_of(clustering):
    return [(cluster.rows, cluster.dims) for cluster in clustering]


def test_shares_add_up_and_lie_in_the_subspaces(data):
    gain = description_gain(data.X, data.truth)
    assert gain > 0 and gain == pytest.approx(gain.clusters.sum())
    for cluster, bits, share in zip(data.truth, gain.columns, gain.clusters, strict=True):
        np.testing.assert_array_equal(np.flatnonzero(bits), cluster.dims)
        assert 0 < share < bits.sum()
    copy = pickle.loads(pickle.dumps(gain))
    assert copy == gain and (copy.columns == gain.columns).all()


def test_shares_do_not_depend_on_the_clusters_order(data):
    backwards = description_gain(data.X, like(data, pairs_of(data.truth)[::-1]))
    np.testing.assert_allclose(
        backwards.clusters[::-1], description_gain(data.X, data.truth).clusters
    )


def test_every_fault_costs_bits(data):
    (rows, dims), second, third = pairs_of(data.truth)
    spare = np.setdiff1d(np.arange(12), dims)[:2]
    faults = {
        "missed": [second, third],
        "split": [(rows[::2], dims), (rows[1::2], dims), second, third],
        "joined": [(np.union1d(rows, second[0]), np.union1d(dims, second[1])), third],
        "with noise": [(np.union1d(rows, data.truth.noise), dims), second, third],
        "column short": [(rows, dims[1:]), second, third],
        "columns over": [(rows, np.union1d(dims, spare)), second, third],
        "repeated": [(rows, dims), (rows, dims), second, third],
        "projection too": [(rows, dims[:2]), (rows, dims), second, third],
    }
    best = description_gain(data.X, data.truth)
    for name, pairs in faults.items():
        assert description_gain(data.X, like(data, pairs)) < best, name


def test_a_redundant_cluster_has_the_negative_share(data):
    pairs = pairs_of(data.truth)
    gain = description_gain(data.X, like(data, [(pairs[0][0], pairs[0][1][:2]), *pairs]))
    assert gain.clusters[0] < 0 < gain.clusters[1:].min()


def test_units_and_copies_of_rows_change_nothing(data):
    flats = sl.datasets.make_flats(600, 12, random_state=0)
    for planted in (data, flats):
        gain, rescaled = (
            description_gain(planted.X, planted.truth),
            planted.X * 10.0 ** np.arange(-6, 6) + 5,
        )
        assert description_gain(rescaled, planted.truth.described_on(rescaled)) == pytest.approx(
            gain, rel=1e-4
        )
    thrice = description_gain(np.tile(data.X, (3, 1)), np.tile(data.labels, 3))
    assert thrice == pytest.approx(description_gain(data.X, data.labels))


@pytest.mark.parametrize("kind", COLUMNS)
def test_independent_columns_give_nothing_to_any_labelling(kind):
    rng = np.random.default_rng(0)
    X = COLUMNS[kind](rng, (500, 6))
    above = np.median(X, axis=0) < X
    labellings = [rng.integers(-1, k, 500) for k in (1, 3, 100)]
    labellings += [
        above[:, 0] * 1,
        above[:, 0] * 2 + above[:, 1],
        sl.KMeans(4, random_state=0).fit(X).labels_,
    ]
    for labels in labellings:
        assert description_gain(X, labels) < 0
        assert description_gain(X, sl.Clustering.from_labels(labels, 6)) < 0
    on_an_axis = sl.Cluster(~above[:, :3].any(axis=1), origin=np.zeros(6), basis=np.eye(6)[:, 3:])
    assert description_gain(X, sl.Clustering([on_an_axis], 500, 6)) < 0


def test_a_random_labelling_earns_nothing_from_real_humps():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=1000)
    X = 10 * classes[:, None] + rng.normal(size=(1000, 30))
    assert all(description_gain(X, rng.integers(k, size=1000)) < 0 for k in (1, 2, 20, 400))
    assert description_gain(X[:, :1], classes) > 0


def test_a_flat_scores_best_with_its_own_dimension():
    flats = sl.datasets.make_flats(500, 6, (2,), random_state=0)
    rows, origin = flats.truth[0].rows, flats.truth[0].origin
    bases = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
    gains = [
        description_gain(
            flats.X, sl.Clustering([sl.Cluster(rows, origin=origin, basis=bases[:, :q])], 500, 6)
        )
        for q in range(7)
    ]
    assert np.argmax(gains) == 2 and gains[2] > description_gain(flats.X, flats.labels)


def test_missing_cells_lower_the_gain_in_proportion(data):
    for planted in (data, sl.datasets.make_flats(600, 12, random_state=0)):
        holed = planted.X.mask(np.random.default_rng(0).random(planted.X.shape) < 0.1)
        assert (
            0.75
            < description_gain(holed, planted.truth) / description_gain(planted.X, planted.truth)
            < 0.95
        )


@pytest.mark.parametrize(
    "X",
    [
        np.ones((1, 1)),
        np.ones((30, 3)),
        np.full((5, 2), np.nan),
        np.eye(6) * 1e150,
        np.eye(4, 90) * 1e-150,
    ],
    ids=["one cell", "all equal", "all missing", "huge", "tiny and wide"],
)
def test_any_result_on_any_table_has_a_finite_score(X):
    n_rows, n_columns = X.shape
    line = sl.Cluster(np.arange(n_rows), origin=np.zeros(n_columns), basis=np.eye(n_columns, 1))
    assert description_gain(X, sl.Clustering([], n_rows, n_columns)) == 0
    for clusters in ([line], [sl.Cluster([0], [0]), line, sl.Cluster(np.arange(n_rows), [])]):
        assert -np.inf < description_gain(X, sl.Clustering(clusters, n_rows, n_columns)) < 0
    assert -np.inf < description_gain(X, np.arange(n_rows)) < 0


def test_rows_are_paired_by_name_and_a_wrong_table_is_refused(data):
    X = data.X.rename(index=str)
    found = sl.Clustering(data.truth, X.index, X.columns)
    assert description_gain(X[::-1], found) == description_gain(X, found)
    with pytest.raises(ValueError, match="600 rows"):
        description_gain(data.X[:100], data.truth)


def test_a_bicluster_is_credited_for_its_pattern_and_not_for_chance():
    data = sl.datasets.make_biclusters(pattern="additive", noise=0.1, random_state=1)
    planted = sl.FLOC(3, 20, random_state=0).fit(data.X).clustering_
    assert (sl.metrics.description_gain(data.X, planted).clusters > 200).all()
    noise = np.random.default_rng(0).random((300, 40))
    forced = sl.ChengChurch(random_state=0).fit(noise).clustering_
    assert len(forced) and sl.metrics.description_gain(noise, forced) < 0
