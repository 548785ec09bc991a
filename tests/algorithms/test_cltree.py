import numpy as np
import pytest
from hypothesis import given

import subspacelab as sl
from subspacelab.core.cut_tree import CutTree
from subspacelab.engines.cuts import best_cut
from support import random_points, seeds, subspaces
from twins import bottom_up as twin


def test_worked_example():
    gain, cut, n_below = best_cut(np.linspace(0, 0.2, 10), 0.0, 1.0, 10.0, 0.0)
    assert (cut, n_below) == (0.2, 10)
    assert gain / np.log(2) / 20 == pytest.approx(0.6100, abs=5e-5)


@given(seeds)
def test_tree_matches_brute_force(seed):
    points = random_points(seed, max_columns=3)
    tree = sl.CLTree(min_size=0.1, min_gain=2, as_published=True).fit(points).tree_
    nodes = [node for node in tree.to_frame(pruned=False).index if tree.dims[node] >= 0]
    cuts = [(tree.dims[node], tree.cuts[node], tree.sizes[node]) for node in nodes]
    assert cuts == twin.cut_tree(points, max(2, len(points) / 10), 2)


def test_published_form_finds_disjoint_boxes_in_their_own_columns():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 100, (1000, 4))
    points[:450, [0, 1]] = rng.uniform(10, 20, (450, 2))
    points[450:900, [0, 2]] = rng.uniform(60, 70, (450, 2))
    found = sl.CLTree(as_published=True).fit(points).clustering_
    assert subspaces(found) == [(0, 1), (0, 2)]
    assert sum(map(len, found)) == 1000 - len(found.noise) == pytest.approx(900, abs=20)


def test_tree_is_printed_and_saved(tmp_path):
    model = sl.CLTree().fit(sl.datasets.make_parsons_example(random_state=0))
    lines = str(model.tree_).splitlines()
    assert lines[0] == "all rows: 400 rows, density 1.00" and len(lines) > 4
    model.clustering_.save(tmp_path / "tree.clustering")
    assert str(sl.load(tmp_path / "tree.clustering").detail(CutTree)) == str(model.tree_)


def test_budget_names_the_parameters():
    points = np.random.default_rng(0).random((500, 3))
    with pytest.raises(sl.BudgetError, match=r"max_nodes=50.*min_gain"):
        sl.CLTree(min_size=0, min_gain=0, max_nodes=50).fit(points)
