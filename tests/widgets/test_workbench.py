import gc
import threading
import time
import weakref

import numpy as np
import pandas as pd
import pytest
from bokeh.events import Tap

import subspacelab as sl
from subspacelab.core.progress import report
from subspacelab_widgets.views import VIEWS
from support import each, row_sets, rows_and_dims


def click(canvas, x, y):
    canvas.figure._trigger_event(Tap(canvas.figure, x=x, y=y))


@each()
def test_every_algorithm_has_controls_and_draws_in_every_view_that_applies(kind, open_bench):
    data = sl.datasets.make_subspace_clusters(300, 5, 3, 3, random_state=1)
    bench = open_bench(data, kind).wait()
    for parameter in kind.parameters:
        if parameter.kind in ("real", "integer"):
            assert bench.controls[parameter.name].stops
    assert bench.clustering.headline in bench.status.text
    assert len(bench.cluster_list.content["rows"]) == len(bench.clustering)
    for picked in [None, *range(len(bench.clustering))[-1:]]:
        bench.picked = picked
        for title, view in VIEWS.items():
            if view.applies(bench.stage.view.scene):
                bench.view = title
                drawn = bench.stage.view
                has_marks = any(
                    len(r.data_source.data[c])
                    for r in drawn.figure.renderers
                    for c in r.data_source.data
                )
                assert bench.view == title and (has_marks or drawn.message.text), title


def test_opens_on_discovered_clusters(planted, open_bench):
    bench = open_bench(planted)
    assert isinstance(bench.model, sl.Discover)
    assert sl.metrics.e4sc(planted.truth, bench.clustering) > 0.9
    assert "ARI" in bench.scores


def test_a_slider_refits_and_redraws_the_same_figure(planted, open_bench):
    bench = open_bench(planted, sl.PROCLUS(3, 3)).wait()
    figure = bench.stage.view.figure
    control = bench.controls["n_clusters"]
    control.slider.value = control.stops.index(5)
    assert bench.model.n_clusters == 5 == len(bench.clustering)
    assert (
        bench.stage.view.figure is figure and len(bench.stage.view.frames.source.data["top"]) == 5
    )


def test_slider_ranges_fit_the_data_and_show_what_auto_chose(planted, open_bench):
    metres, millimetres = (open_bench(planted.X * unit, "DBSCAN").wait() for unit in (1, 1000))
    for bench in (metres, millimetres):
        control = bench.controls["eps"]
        assert control.is_blank.value and bench.model.eps == "auto"
        assert control.input.value == pytest.approx(bench.model.eps_, rel=1e-3)
        assert control.stops[0] < bench.model.eps_ < control.stops[-1]
    assert millimetres.controls["eps"].stops[0] == pytest.approx(
        1000 * metres.controls["eps"].stops[0]
    )


def test_the_latest_request_wins(planted, open_bench):
    bench = open_bench(planted, "CLIQUE")
    for n_bins in range(4, 20):
        bench.set(n_bins=n_bins)
    assert bench.model.n_bins == 19 == bench.controls["n_bins"].input.value
    assert rows_and_dims(bench.clustering) == rows_and_dims(
        sl.CLIQUE(n_bins=19).fit(planted).clustering_
    )


def test_colours_follow_clusters_through_a_refit(planted, open_bench):
    bench = open_bench(planted, sl.PROCLUS(3, 3, random_state=0)).wait()
    before = bench.stage.view.scene.row_colours
    for seed in range(1, 4):
        bench.set(random_state=seed).wait()
        assert np.mean(bench.stage.view.scene.row_colours == before) > 0.95


def test_an_error_is_shown_and_the_last_result_survives(planted, open_bench):
    bench = open_bench(planted, "PROCLUS").wait()
    last = bench.stage.view.scene
    with pytest.raises(ValueError, match="n_clusters=5000"):
        bench.set(n_clusters=5000).wait()
    assert "n_clusters=5000" in bench.status.text and bench.stage.view.scene is last
    assert len(bench.set(n_clusters=3).clustering) == 3


def test_cancel_stops_a_fit_that_shows_its_progress(planted, open_bench):
    bench = open_bench(planted, "KMeans")
    last, running = bench.clustering, threading.Event()

    class _Endless(sl.Estimator):
        def _find(self, table):
            while True:
                report("level 3, 1,234 candidates")
                running.set() if "1,234 candidates" in bench.status.text else time.sleep(0.01)

    bench.algorithm = _Endless()
    assert running.wait(30)
    bench.buttons["Cancel"].click()
    assert bench.clustering is last and "Cancelled" in bench.status.text


def test_a_degenerate_result_says_what_to_move(planted, open_bench):
    bench = open_bench(planted, sl.DBSCAN(eps=1e-6)).wait()
    assert "Raise eps" in bench.status.text and "Raise eps" in bench.stage.view.message.text


def test_a_click_on_the_k_distance_curve_sets_eps(planted, open_bench):
    bench = open_bench(planted, "DBSCAN").wait()
    bench.view = "k-distance"
    click(bench.stage.view, 50, 33.0)
    assert bench.model.eps == 33


def test_a_click_on_a_panel_picks_its_cluster_in_every_view(planted, open_bench):
    bench = open_bench(planted, sl.PROCLUS(3, 3)).wait()
    click(bench.stage.view, 0.5, 0.5)
    assert bench.picked == 1 == bench.cluster_list.picked
    bench.view = "Projection"
    assert set(bench.stage.view.plane.dims) <= set(bench.clustering[1].dims)


def test_a_selection_is_explained_by_its_tight_columns(planted, open_bench):
    bench, cluster = open_bench(planted, "KMeans"), planted.truth[0]
    bench.selection = cluster.rows
    np.testing.assert_array_equal(bench.selection, cluster.rows)
    named = {name for name in planted.X.columns if f"{name} (" in bench.about_selection}
    assert named == set(cluster.dim_names)
    bench.selection = planted.truth.noise
    assert "not tight in any column" in bench.about_selection


def test_a_selection_takes_names_and_masks_and_refuses_unknown_rows(planted, open_bench):
    X = planted.X.rename(index="r{}".format)
    bench = open_bench(X, "KMeans")
    bench.selection = ["r7", "r3"]
    assert bench.selection.tolist() == [3, 7]
    bench.selection = X["x0"] > 90
    np.testing.assert_array_equal(bench.selection, np.flatnonzero(X["x0"] > 90))
    for rows in (["nobody"], [600], [True]):
        with pytest.raises(ValueError, match="row"):
            bench.selection = rows


def test_suggest_moves_the_controls_to_a_better_result(planted, open_bench):
    bench = open_bench(planted, sl.PROCLUS(8, 6))
    before = sl.metrics.e4sc(planted.truth, bench.clustering)
    bench.suggest(time_limit=300)
    assert sl.metrics.e4sc(planted.truth, bench.clustering) > max(before, 0.9)
    assert bench.controls["n_clusters"].input.value == bench.model.n_clusters_


def test_a_click_on_the_landscape_goes_there(planted, open_bench):
    bench = open_bench(planted, sl.PROCLUS(8, 3)).map("n_clusters").wait()
    plot = bench.landscape.plot
    best = plot.best.source.data
    click(plot, (best["left"][0] + best["right"][0]) / 2, best["bottom"][0] + 0.01)
    assert bench.model.n_clusters == 3


def test_a_pinned_result_stays_beside_the_next(planted, open_bench):
    bench = open_bench(planted, sl.PROCLUS(3, 3)).wait()
    bench.buttons["Pin"].click()
    bench.set(n_clusters=4).wait()
    bench.view = "Relevance"
    screens = (bench.stage.pinned, bench.stage.current)
    assert [len(s.views["Relevance"][0].scene.clustering) for s in screens] == [3, 4]


@pytest.fixture
def messy_file(planted, tmp_path):
    frame = planted.X.rename(columns={"x0": 'it\'s "x"\\'}).assign(kind=planted.labels)
    frame.iloc[5, 1], frame.iloc[9, 2] = np.nan, -200
    frame.to_csv(tmp_path / "o'clock.csv", index=False)
    return tmp_path / "o'clock.csv"


@pytest.mark.parametrize("missing", ["drop rows", "drop columns", "median"])
def test_code_reproduces_the_result_with_its_preparation(messy_file, missing, open_bench):
    bench = open_bench(messy_file, "PROCLUS")
    panel = bench.data_panel
    with pytest.raises(ValueError, match="is missing"):
        bench.wait()
    panel.markers.value, panel.missing.value, panel.scale.value = "-200", missing, "standard"
    panel.label.value, panel.without.value = "kind", ["x7"]
    namespace = {}
    exec(bench.code, namespace)
    pd.testing.assert_frame_equal(namespace["clustering"].summary(), bench.clustering.summary())
    assert rows_and_dims(namespace["clustering"]) == rows_and_dims(bench.clustering)
    assert not {"x7", "kind"} & set(bench.clustering.column_names)


def test_rules_are_in_the_original_units_after_scaling(planted, open_bench):
    bench = open_bench(planted.X + 5000, "PROCLUS", scale="range")
    assert all(cluster.definition.boxes[0].low.min() > 4900 for cluster in bench.clustering)


def test_the_reader_s_notes_are_shown_as_text(tmp_path, open_bench):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.random(50), "b": rng.random(50), "<b>": list("xy") * 25})
    frame.assign(**{"<i>": [f"note {n}" for n in range(50)]}).to_csv("t.csv", index=False)
    notes = open_bench("t.csv", "KMeans").wait().data_panel.notes.value
    assert "&lt;b&gt;" in notes and "<b>" not in notes


def test_buttons_export_without_overwriting(planted, open_bench, tmp_path):
    bench = open_bench(planted, "MAFIA").wait()
    for name in ("CSV", "CSV", "Excel", "Report"):
        bench.buttons[name].click()
    written = {"clusters.csv", "clusters-2.csv", "clusters.xlsx", "report.html"}
    assert {path.name for path in tmp_path.iterdir()} == written
    assert bench.clustering[0].rule.replace("<", "&lt;") in (tmp_path / "report.html").read_text()


def test_every_example_opens(open_bench):
    bench = open_bench(np.eye(3), sl.KMeans(2, n_init=1))
    for name, origin in bench.data_panel.example.options:
        bench.data_panel.example.value = origin
        assert len(bench.clustering) == 2 and name in bench.data_panel.titles[0]


def test_refits_let_go_of_earlier_results(planted, open_bench):
    bench, results = open_bench(planted, "KMeans"), []
    for step in range(12):
        results.append(weakref.ref(bench.set(n_clusters=2 + step).model))
    gc.collect()
    assert sum(result() is not None for result in results) <= 2


def test_two_workbenches_keep_apart(planted, open_bench):
    first, second = open_bench(planted, sl.KMeans(2)), open_bench(planted, sl.KMeans(4))
    first.set(n_clusters=3)
    assert (len(row_sets(first.clustering)), len(row_sets(second.clustering))) == (3, 4)
