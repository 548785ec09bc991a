import pytest

from subspacelab_widgets import demos


@pytest.mark.parametrize(
    ("demo", "reading", "rises"),
    [
        (demos.PointsPerCell, "share_alone", True),
        (demos.DistanceConcentration, "contrast", False),
        (demos.BallAndShell, "ball", False),
        (demos.BallAndShell, "shell", True),
        (demos.Hubs, "skewness", True),
    ],
)
def test_more_columns_show_the_curse(demo, reading, rises):
    shown = demo()
    few, many = (shown.set(n_columns=count)[reading] for count in (2, 12))
    assert many > 2 * few if rises else many < few / 2


def test_the_ball_of_two_dimensions_is_a_quarter_of_pi():
    assert demos.BallAndShell().set(n_columns=2)["ball"] == pytest.approx(0.785398)


def test_noise_columns_drown_k_means_but_not_proclus():
    demo = demos.NoiseColumns()
    assert demo.set(n_noise=0)["kmeans"] > 0.95
    readings = demo.set(n_noise=100)
    assert readings["kmeans"] < readings["proclus"] - 0.2 and readings["proclus"] > 0.9


def test_four_clusters_need_their_subspaces():
    demo = demos.FourClusters()
    assert demo.set(colouring="k-means")["ari"] < 0.5 < demo.set(colouring="PROCLUS")["ari"]


def steps(player):
    return [dict(player.set(step=step)) for step in range(player.controls["step"].max + 1)]


def test_clique_s_levels_reach_the_planted_subspace():
    levels = steps(demos.CliqueLevels())
    assert [level["level"] for level in levels] == [1, 2, 3] and levels[-1]["clusters"] == 1


def test_proclus_s_best_cost_falls():
    trials = steps(demos.ProclusIterations())
    assert trials[-1]["best"] < trials[0]["best"]


def test_cheng_church_s_deletions_end_at_its_bicluster():
    player = demos.ChengChurchDeletions()
    first, *_, last = steps(player)
    found = player.model.clustering_[0]
    assert (first["rows"], first["columns"]) == (60, 14)
    assert (last["rows"], last["columns"]) == (found.size, len(found.dims))
