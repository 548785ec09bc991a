import numpy as np
import pytest
from hypothesis import given

import subspacelab as sl
from subspacelab.algorithms.biclustering import _floc_moves as moves
from subspacelab.engines.residue import residues
from support import rows_and_dims, seeds
from twins import biclusters as twins


def test_worked_example():
    block = np.array([[1, 2, 3], [2, 3, 4], [3, 4, np.nan]])
    assert np.nanmean(np.abs(residues(block))) == pytest.approx(0.25)
    (cluster,) = sl.FLOC(1, 0.1, occupancy=2 / 3, random_state=0).fit(block).clustering_
    assert cluster.scores["volume"] == 8 and cluster.scores["residue"] == pytest.approx(0.0625)
    assert not sl.FLOC(1, 0.1, occupancy=0.7, random_state=0).fit(block).clustering_


@given(seeds)
def test_gains_match_a_recount(seed):
    rng = np.random.default_rng(seed)
    matrix, ceiling = rng.normal(size=(9, 7)), rng.uniform(0.2, 1.5)
    member = np.concatenate([rng.permutation(9) < 5, rng.permutation(7) < 4])
    grid = moves.Grid.of(matrix)
    gains = moves.action_gains(grid, moves.state_of(grid, member), moves.Limits(ceiling, 1.0, 2, 2))
    expected = [twins.floc_gain(matrix, member, line, ceiling) for line in range(16)]
    np.testing.assert_allclose(gains, expected, atol=1e-12)


def test_weighted_order_favours_gain():
    lines, draws = np.arange(500), np.random.default_rng(0).random((1000, 3))
    moves.swap_towards_gain(lines, lines / 499, draws)
    assert sorted(lines) == list(range(500)) and lines[:250].mean() > lines[250:].mean() + 30


@pytest.mark.parametrize("as_published", [False, True])
def test_every_bicluster_keeps_the_limits_on_its_observed_cells(as_published):
    checked = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        matrix = np.where(rng.random((60, 12)) < 0.2, np.nan, rng.normal(size=(60, 12)))
        model = sl.FLOC(4, 0.5, 0.75, 5, 4, as_published=as_published, random_state=seed)
        for cluster in model.fit(matrix).clustering_:
            block = matrix[np.ix_(cluster.rows, cluster.dims)]
            seen, residue = ~np.isnan(block), np.nanmean(twins.residues(block) ** 2)
            assert cluster.scores["residue"] == pytest.approx(residue) and residue <= 0.5
            assert cluster.scores["volume"] == seen.sum()
            assert min(seen.mean(axis=0).min(), seen.mean(axis=1).min()) >= 0.75
            assert block.shape[0] >= 5 and block.shape[1] >= 4
            checked += 1
    assert checked >= 10


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("options", [{}, {"missing": 0.1}, {"overlap": 0.25}], ids=str)
def test_recovers_planted_shifts(seed, options):
    data = sl.datasets.make_biclusters(noise=0.1, random_state=seed, **options)
    found = sl.FLOC(3, max_residue=20, random_state=seed).fit(data.X).clustering_
    assert sl.metrics.consensus(data.truth, found) >= 0.9


@pytest.mark.parametrize("seed", range(10))
def test_finds_three_shifted_rows_in_a_small_matrix(seed):
    matrix = np.random.default_rng(seed).uniform(0, 30, (8, 6))
    matrix[np.ix_([1, 4, 6], [0, 2, 5])] = [[1, 3, 6], [11, 13, 16], [21, 23, 26]]
    found = sl.FLOC(max_residue=1e-6, random_state=seed).fit(matrix).clustering_
    assert rows_and_dims(found) == [((1, 4, 6), (0, 2, 5))]
    assert found[0].scores["residue"] == pytest.approx(0, abs=1e-20)


def test_a_few_wild_cells_do_not_set_the_ceiling():
    matrix = np.random.default_rng(0).normal(size=(2000, 10))
    matrix[:3, 0] = 1e3
    assert sl.FLOC(random_state=0).fit(matrix).max_residue_ < 0.2


@pytest.mark.parametrize("kind", [sl.FLOC, sl.ChengChurch])
def test_an_absurd_count_is_refused(kind):
    with pytest.raises(ValueError, match="n_clusters=1000000000"):
        kind(10**9).fit(np.eye(5))
