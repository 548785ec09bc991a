import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import subspacelab as sl
from subspacelab.core.subspace_scores import SubspaceScores
from support import random_points, rows_and_dims, seeds
from twins import bottom_up as twin

XOR = np.array([[a, b, a ^ b] for a in (0, 1) for b in (0, 1)])


@pytest.mark.parametrize("criterion", ["significant", "interesting"])
def test_worked_example(criterion):
    model = sl.ENCLUS(2, 2.5, 0.5, criterion, as_published=True).fit(XOR)
    assert model.subspaces_ == [(0, 1, 2)]
    trace = model.clustering_.detail(sl.SubspaceTrace).to_frame()
    np.testing.assert_allclose(trace["entropy"], [1, 1, 1, 2, 2, 2, 2])
    np.testing.assert_allclose(trace["interest"], [0, 0, 0, 0, 0, 0, 1])
    np.testing.assert_allclose(trace["gain"], [0, 0, 0, 0, 0, 0, 1])


def test_entropy_must_be_below_the_ceiling():
    assert sl.ENCLUS(2, 2, 0.5).fit(XOR).subspaces_ == []


@given(seeds, st.sampled_from(["significant", "interesting"]), st.sampled_from([2.7, 4.1, 6.3]))
def test_published_form_matches_brute_force(seed, criterion, max_entropy):
    points, arguments = random_points(seed), (4, max_entropy, 0.31, criterion, 0.053)
    model = sl.ENCLUS(*arguments, ignore_background=False, as_published=True).fit(points)
    reported, clusters = twin.enclus(points, *arguments)
    scores = model.clustering_.detail(SubspaceScores)
    assert set(scores.subspaces) == set(reported)
    for subspace, figures in zip(scores.subspaces, scores.scores, strict=True):
        np.testing.assert_allclose(figures, reported[subspace], atol=1e-9)
    assert rows_and_dims(model.clustering_) == clusters


def test_a_ceiling_that_prunes_nothing_meets_the_budget():
    points = np.random.default_rng(0).random((50, 60))
    with pytest.raises(sl.BudgetError, match=r"max_subspaces=5,000.*Lower|lower max_entropy"):
        sl.ENCLUS(2, max_entropy=50, min_interest=9, max_subspaces=5000).fit(points)
