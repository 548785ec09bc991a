import numpy as np
import pytest
from hypothesis import given

import subspacelab as sl
from subspacelab.core.bicluster_details import Tiling
from subspacelab.engines.residue import line_means
from support import rows_and_dims, seeds
from twins import biclusters as twins


def staircase(seed):
    """Four blocks of different levels, with their rows and columns shuffled."""
    rng = np.random.default_rng(seed)
    low, left = rng.permutation(60) < 25, rng.permutation(20) < 8
    levels = np.array([[1.0, 4], [9, 15]])[low.astype(int)][:, left.astype(int)]
    pairs = [(rows, columns) for rows in (low, ~low) for columns in (left, ~left)]
    return levels + rng.normal(0, 0.3, levels.shape), sl.Clustering.from_pairs(pairs, 60, 20)


def test_worked_example():
    matrix = np.array([[1.0, 1, 5, 5], [1, 1, 5, 5], [9, 9, 9, 9]])
    found = sl.BlockClustering(10).fit(matrix).clustering_
    assert rows_and_dims(found) == [((0, 1), (0, 1)), ((0, 1), (2, 3)), ((2,), (0, 1, 2, 3))]
    assert [cluster.scores["residue"] for cluster in found] == [0, 0, 0]
    tiling = found.detail(Tiling)
    np.testing.assert_allclose(tiling.split_gains, [96, 32])
    assert tiling.split_axes.tolist() == [0, 1]
    np.testing.assert_allclose(tiling.fitted_values(), matrix)


@given(seeds)
def test_split_is_the_best_of_all_divisions(seed):
    matrix = np.random.default_rng(seed).normal(size=(6, 5))
    matrix[seed % 6, seed % 5] = matrix[0, 0] = np.nan
    tiling = sl.BlockClustering(2).fit(matrix).clustering_.detail(Tiling)
    assert tiling.split_gains[0] == pytest.approx(twins.best_split_gain(matrix))
    means, counts, squares = line_means(
        sl.Table(matrix, allow_missing=True).points, *map(np.arange, matrix.shape)
    )
    np.testing.assert_allclose(means, [*np.nanmean(matrix, axis=1), *np.nanmean(matrix, axis=0)])
    assert counts.sum() == 2 * np.isfinite(matrix).sum()
    assert squares == pytest.approx(np.nansum(twins.residues(matrix) ** 2))


@pytest.mark.parametrize("seed", range(10))
def test_recovers_blocks_and_stops_by_itself(seed):
    matrix, truth = staircase(seed)
    assert sl.metrics.consensus(truth, sl.BlockClustering().fit(matrix).clustering_) == 1


@pytest.mark.parametrize("effects", ["none", "rows", "columns", "both"])
def test_noise_is_not_split(effects):
    noise = np.random.default_rng(0).normal(size=(200, 30))
    assert len(sl.BlockClustering(effects=effects).fit(noise).clustering_) == 1


@pytest.mark.parametrize("multiplicative", [False, True])
@pytest.mark.parametrize("effects", ["rows", "columns", "both"])
def test_effects_of_whole_lines_are_taken_out_and_restored(effects, multiplicative):
    (blocks, truth), rng = staircase(0), np.random.default_rng(1)
    matrix = blocks + (effects != "columns") * rng.normal(0, 20, (60, 1))
    matrix += (effects != "rows") * rng.normal(0, 20, 20)
    model = sl.BlockClustering(4, effects, multiplicative)
    found = model.fit(np.exp(matrix) if multiplicative else matrix).clustering_
    assert sl.metrics.consensus(truth, found) == 1
    fitted = found.detail(Tiling).fitted_values()
    np.testing.assert_allclose(np.log(fitted) if multiplicative else fitted, matrix, atol=1.5)


def test_an_outer_product_is_one_flat_block_in_logarithms():
    product = np.outer([1.0, 2, 5, 7], [3, 4, 10])
    (block,) = sl.BlockClustering(3, "both", True).fit(product).clustering_
    assert block.scores["residue"] == pytest.approx(0, abs=1e-25)


def test_logarithms_name_the_row_that_is_zero():
    matrix = np.arange(1.0, 17).reshape(4, 4) * [[1], [1], [0], [1]]
    with pytest.raises(ValueError, match="positive values, and row '2'"):
        sl.BlockClustering(multiplicative=True).fit(matrix)


def test_a_block_of_ones_among_zeros_is_the_only_bicluster(tmp_path):
    matrix = np.zeros((50, 10))
    matrix[:15, :4] = 1
    sl.BlockClustering().fit(matrix).clustering_.save(tmp_path / "blocks.clustering")
    found = sl.load(tmp_path / "blocks.clustering")
    assert rows_and_dims(found) == [(tuple(range(15)), (0, 1, 2, 3))]
    np.testing.assert_allclose(found.detail(Tiling).fitted_values(), matrix)
