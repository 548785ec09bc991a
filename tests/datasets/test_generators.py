import numpy as np
import pytest
from pytest import approx
from scipy import stats

from subspacelab import datasets
from subspacelab.metrics import mean_squared_residue

GENERATORS = [name for name in datasets.__all__ if name.startswith("make_")]


def blocks(data):
    return [data.X.to_numpy()[np.ix_(cluster.rows, cluster.dims)] for cluster in data.truth]


def distances(data, rows, flat):
    offsets = data.X.to_numpy()[rows] - flat.origin
    return np.linalg.norm(offsets - offsets @ flat.basis @ flat.basis.T, axis=1)


@pytest.mark.parametrize("name", GENERATORS)
def test_each_is_seeded_and_carries_its_truth(name):
    data, again, other = (getattr(datasets, name)(random_state=seed) for seed in (0, 0, 1))
    assert data.X.equals(again.X)
    assert not data.X.equals(other.X)
    assert data.X.shape == (data.truth.n_rows, data.truth.n_columns)
    assert data.X.columns.equals(data.truth.column_names)
    assert all(data.labels[cluster.rows].nunique() == 1 for cluster in data.truth)
    assert data.labels.nunique() == len(data.truth) + bool(len(data.truth.noise))


def test_unequal_sizes():
    truth = datasets.make_subspace_clusters(n_clusters=3, sizes=[6, 2, 1], random_state=0).truth
    assert [*map(len, truth), len(truth.noise)] == [600, 200, 100, 100]


@pytest.mark.parametrize("seed", range(5))
def test_shared_rows_are_tight_in_both_clusters(seed):
    data = datasets.make_subspace_clusters(1000, 7, overlap=0.25, shape="box", random_state=seed)
    assert [*map(len, data.truth)] == [180, 225, 225, 225, 225]
    assert len(np.intersect1d(data.truth[1].rows, data.truth[2].rows)) == 45
    assert all(np.ptp(block, axis=0).max() <= 3 for block in blocks(data))


def test_heavy_tails():
    def share_far_out(shape):
        block = blocks(datasets.make_subspace_clusters(5000, shape=shape, random_state=0))[0]
        return np.mean(abs(block - np.median(block, axis=0)) > 4 * 1.5)

    assert share_far_out("heavy_tailed") == approx(2 * stats.t(3).sf(4), abs=0.01)
    assert share_far_out("gaussian") < 0.002


@pytest.mark.parametrize(
    ("background", "law"),
    [
        ("uniform", stats.uniform(0, 100)),
        ("gaussian", stats.norm(50, 20)),
        ("skewed", stats.expon(0, 25)),
    ],
)
def test_backgrounds(background, law):
    data = datasets.make_subspace_clusters(background=background, random_state=0)
    assert stats.kstest(data.X.to_numpy()[data.truth.noise].ravel(), law.cdf).statistic < 0.04


def test_flats():
    data = datasets.make_flats(4000, 6, (0, 1, 2, 5), thickness=0.5, width=20, random_state=0)
    for flat, n_along in zip(data.truth, (0, 1, 2, 5), strict=True):
        assert (flat.dims, flat.size) == (None, 900)
        assert flat.basis.T @ flat.basis == approx(np.eye(n_along))
        across = np.mean(distances(data, flat.rows, flat) ** 2) / (6 - n_along)
        assert across == approx(0.25, rel=0.15)
        along = data.X.to_numpy()[flat.rows] @ flat.basis
        assert np.ptp(along, axis=0) == approx(np.full(n_along, 20), rel=0.02)


def test_children_lie_in_their_ancestors():
    data = datasets.make_flat_hierarchy(
        400, 5, (3, 2, 1, 1), (None, 0, 1, None), thickness=0, random_state=0
    )
    space, plane, line, apart = data.truth
    assert [flat.parents for flat in data.truth] == [(), (0,), (1,), ()]
    assert max(distances(data, line.rows, flat).max() for flat in (space, plane, line)) < 1e-9
    assert distances(data, apart.rows, space).mean() > 1
    assert distances(data, plane.rows, line).mean() > 1


# For each pattern, something that is zero on it.
DEPARTURES = {
    "constant": np.ptp,
    "row": lambda block: np.ptp(block, axis=1).max(),
    "column": lambda block: np.ptp(block, axis=0).max(),
    "additive": mean_squared_residue,
    "multiplicative": lambda block: mean_squared_residue(np.log(block)),
    "order": lambda block: np.ptp(block.argsort(axis=1), axis=0).max(),
}
SIMPLER = {"row": "constant", "column": "constant", "additive": "column"}


@pytest.mark.parametrize("overlap", [0, 0.25, 0.75])
@pytest.mark.parametrize("pattern", DEPARTURES)
def test_bicluster_patterns(pattern, overlap):
    data = datasets.make_biclusters(pattern=pattern, overlap=overlap, random_state=0)
    first, second, _ = data.truth
    assert len(np.intersect1d(first.rows, second.rows)) == 40 * overlap
    assert len(np.intersect1d(first.dims, second.dims)) == 8 * overlap
    for block in blocks(data):
        assert block.shape == (40, 8)
        assert DEPARTURES[pattern](block) == approx(0, abs=1e-9)
        assert pattern == "constant" or DEPARTURES[SIMPLER.get(pattern, "additive")](block) > 1


def test_the_planted_order_is_told():
    data = datasets.make_biclusters(pattern="order", random_state=0)
    for cluster in data.truth:
        assert (np.diff(data.X.iloc[cluster.rows, cluster.definition.dims]) > 0).all()


def test_biclusters_share_columns_in_a_narrow_table():
    data = datasets.make_biclusters(3000, 20, 4, (200, 6), random_state=0)
    assert [block.shape for block in blocks(data)] == [(200, 6)] * 4
    assert max(map(mean_squared_residue, blocks(data))) == approx(0, abs=1e-9)


def test_bicluster_noise_and_missing_cells():
    data = datasets.make_biclusters(pattern="constant", noise=0.2, missing=0.1, random_state=0)
    assert data.X.isna().to_numpy().mean() == approx(0.1, abs=0.01)
    background = np.nanstd(data.X.to_numpy()[data.truth.noise])
    assert np.nanstd(blocks(data)[0]) / background == approx(0.2, rel=0.15)


def test_parsons_example():
    data = datasets.make_parsons_example(random_state=0)
    assert [c.dim_names for c in data.truth] == [("a", "b")] * 2 + [("b", "c")] * 2
    groups = data.X.groupby(data.labels)
    means = [[0.5, 0.5, 0], [-0.5, 0.5, 0], [0, -0.5, 0.5], [0, -0.5, -0.5]]
    assert groups.mean().to_numpy() == approx(np.array(means), abs=0.35)
    deviations = [[0.2, 0.2, 1]] * 2 + [[1, 0.2, 0.2]] * 2
    assert groups.std().to_numpy() == approx(np.array(deviations), rel=0.2)


def test_parsons_scalability():
    data = datasets.make_parsons_scalability(2000, 6, random_state=0)
    assert len({cluster.dim_names for cluster in data.truth}) == 5
    assert all(np.ptp(block, axis=0) == approx([10] * 5, abs=0.3) for block in blocks(data))
    assert 0 <= data.X.to_numpy().min() < data.X.to_numpy().max() <= 100


def test_pov2():
    data = datasets.make_pov2(random_state=0)
    groups = (data.X * [1, 100]).groupby(data.labels)
    assert approx(np.array([[10, 28, 65]] * 2), rel=0.1) == groups.mean().to_numpy().T
    assert approx(np.array([[2, 6, 10]] * 2), rel=0.3) == groups.std().to_numpy().T


def test_subspaces_10d():
    data = datasets.make_subspaces_10d(random_state=0)
    assert [block.shape for block in blocks(data)] == [(100, 3), (100, 3), (100, 8)]
    assert len(data.truth.noise) == 50
    assert blocks(data)[0].mean(axis=0) == approx([0.43, 0.12, 0.64], abs=0.01)
    assert blocks(data)[2].std(axis=0) == approx([0.025] * 8, rel=0.25)


def test_control_charts():
    data = datasets.make_control_charts(random_state=0)
    assert data.X.shape == (600, 60)
    means = data.X.groupby(data.labels, sort=False).mean()
    assert means["t59"].drop("Cyclic").tolist() == approx([30, 50.65, 9.35, 43.75, 16.25], abs=2)
    assert means["t19"].drop("Cyclic").tolist() == approx([30, 36.65, 23.35, 30, 30], abs=1.5)
    assert means.loc["Cyclic", "t3"] == approx(42.3, abs=1.5)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("subspace_clusters", {"shape": "ball"}, "shape='ball'"),
        ("subspace_clusters", {"background": "flat"}, "background='flat'"),
        ("subspace_clusters", {"n_dims": 30}, "n_dims=30"),
        ("subspace_clusters", {"n_rows": 3}, "cannot hold 5"),
        ("subspace_clusters", {"noise": 10}, "noise=10 is a share"),
        ("subspace_clusters", {"sizes": [1, 2]}, "each of the 5"),
        ("subspace_clusters", {"sizes": [1, 1, 1e-9, 1, 1]}, "cluster 2 none"),
        ("subspace_clusters", {"subspaces": [[0, 0]]}, "different columns"),
        ("subspace_clusters", {"subspaces": [[0, 20]]}, "Column 20"),
        ("subspace_clusters", {"subspaces": [[0], [0, 1]], "overlap": 0.1}, "cannot overlap"),
        ("parsons_scalability", {"n_columns": 5}, "different subspaces"),
        ("flats", {"n_columns": 2}, "from 0 to 1"),
        ("flats", {"thickness": -1}, "thickness=-1"),
        ("flat_hierarchy", {"parents": (None, 2, 0, None)}, "earlier flat"),
        ("flat_hierarchy", {"flat_dims": (1, 1, 1, 1)}, "Flat 1 lies in 1"),
        ("biclusters", {"n_rows": 100}, "need 120 rows"),
        ("biclusters", {"n_columns": 10, "overlap": 0.5}, "need 16 columns"),
        ("biclusters", {"pattern": "plaid"}, "pattern='plaid'"),
        ("control_charts", {"n_per_class": 0}, "at least 1"),
    ],
)
def test_bad_arguments(name, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(datasets, f"make_{name}")(**options)
