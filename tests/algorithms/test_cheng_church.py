import numpy as np
import pytest
from hypothesis import given

import subspacelab as sl
from subspacelab.engines.residue import line_residues
from subspacelab.metrics import mean_squared_residue
from support import rows_and_dims, seeds


def planted(seed, noise=0.1):
    rng = np.random.default_rng(seed)
    matrix = rng.uniform(0, 100, (200, 12))
    matrix[:80, :8] = rng.uniform(20, 40, (80, 1)) + rng.uniform(0, 50, 8)
    return matrix + noise * rng.normal(size=matrix.shape)


def test_worked_examples():
    assert mean_squared_residue(np.array([[1.0, 2], [3, 5]])) == 0.0625
    matrix = np.array([[1.0, 2, 3], [2, 3, 4], [3, 4, 5], [9, 0, 4]])
    assert mean_squared_residue(matrix) == pytest.approx(3.2917, abs=1e-4)
    model = sl.ChengChurch(1, 0.01, random_state=0).fit(matrix)
    assert rows_and_dims(model.clustering_) == [((0, 1, 2), (0, 1, 2))]
    assert model.clustering_[0].scores.items() >= {"residue": 0, "volume": 9}.items()
    np.testing.assert_array_equal(model.get_submatrix(0, matrix), matrix[:3])


def test_shifted_rows_have_no_residue():
    block = np.array([[1.0, 3, 6], [11, 13, 16], [21, 23, 26]])
    assert mean_squared_residue(block) == pytest.approx(0, abs=1e-20)
    assert "shift" in sl.ChengChurch.pattern and "squared" in sl.ChengChurch.pattern


@given(seeds)
def test_line_residues_match_numpy(seed):
    rng = np.random.default_rng(seed)
    matrix, rows, columns = rng.normal(size=(30, 20)), rng.permutation(30)[:9], np.arange(3, 14)
    block = matrix[np.ix_(rows, columns)]
    squares = (block - block.mean(axis=0) - block.mean(axis=1, keepdims=True) + block.mean()) ** 2
    by_row, by_column = line_residues(matrix, rows, columns)
    np.testing.assert_allclose(by_row, squares.mean(axis=1))
    np.testing.assert_allclose(by_column, squares.mean(axis=0))


@given(seeds)
def test_every_bicluster_meets_the_ceiling_on_the_real_cells(seed):
    matrix = np.random.default_rng(seed).normal(size=(120, 10))
    for cluster in sl.ChengChurch(4, 0.3, random_state=seed).fit(matrix).clustering_:
        signs = np.where(np.isin(cluster.rows, cluster.inverted_rows), -1, 1)[:, None]
        residue = mean_squared_residue(matrix[np.ix_(cluster.rows, cluster.dims)] * signs)
        assert residue == pytest.approx(cluster.scores["residue"]) and residue <= 0.3


@pytest.mark.parametrize("seed", range(10))
def test_recovers_a_planted_pattern(seed):
    (cluster,) = sl.ChengChurch(1, 0.05, random_state=seed).fit(planted(seed)).clustering_
    assert cluster.dims.tolist() == list(range(8))
    assert cluster.rows.max() < 80 and cluster.size >= 60


def test_mirrored_rows_join_as_inverted():
    matrix = planted(0, noise=0)
    matrix[:5] = 100 - matrix[:5]
    (cluster,) = sl.ChengChurch(1, 0, random_state=0).fit(matrix).clustering_
    assert cluster.rows.tolist() == list(range(80))
    assert cluster.inverted_rows.tolist() == list(range(5))
    (upright,) = sl.ChengChurch(1, 0, inverted_rows=False, random_state=0).fit(matrix).clustering_
    assert upright.rows.tolist() == list(range(5, 80))


def test_missing_cells_outside_the_pattern_cost_no_row():
    matrix = planted(1, noise=0)
    matrix[3, 10] = matrix[150] = np.nan
    (cluster,) = sl.ChengChurch(1, 0, random_state=0).fit(matrix).clustering_
    assert cluster.rows.tolist() == list(range(80))
