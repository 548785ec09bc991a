import time

import joblib
import pandas as pd
import pytest
from distributed import Client

import subspacelab as sl
from subspacelab.core.progress import checkpoint

FEW = {"n_trials": 24, "time_limit": None}


class _Endless(sl.Estimator):
    def _find(self, table):
        while True:
            time.sleep(0.01)
            checkpoint()


@pytest.fixture(scope="module")
def data():
    return sl.datasets.make_subspace_clusters(800, 10, 3, 3, random_state=4)


def untimed(frame):
    return frame.drop(columns="seconds")


@pytest.mark.parametrize("start", [sl.PROCLUS(7, 6), sl.CLIQUE(n_bins=3)], ids=repr)
def test_the_label_free_choice_is_near_the_best_trial(start, data):
    best, trials = sl.tune(start, data.X, time_limit=None)
    names = trials.columns[: trials.columns.get_loc("score")]
    tried = trials[trials["status"] == "ok"][names].astype(object).to_dict("records")
    refits = (type(start)(**{**best.get_params(), **settings}).fit(data) for settings in tried)
    ceiling = max(sl.metrics.e4sc(data.truth, model.clustering_) for model in refits)
    assert sl.metrics.e4sc(data.truth, best.clustering_) >= ceiling - 0.05
    assert trials["score"].iloc[0] == sl.metrics.description_gain(data.X, best.clustering_)
    assert not hasattr(start, "clustering_")


def test_tuning_with_labels_uses_the_measure_and_the_ranges_given(data):
    ranges = {"n_clusters": (2, 5), "n_dims": (2, 4)}
    best, trials = sl.tune("PROCLUS", data, data.truth, measure="e4sc", parameters=ranges, **FEW)
    assert [cluster.n_dims for cluster in best.clustering_] == [3, 3, 3]
    assert trials["score"].iloc[0] == sl.metrics.e4sc(data.truth, best.clustering_)
    assert trials.drop(index=0)["n_clusters"].between(2, 5).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "ari"}, "needs labels"),
        ({"labels": [1, 2]}, "2 labels for 800 rows"),
        ({"parameters": ["k"]}, "no parameter 'k'"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_options_are_named(options, message, data):
    with pytest.raises(ValueError, match=message):
        sl.tune("KMeans", data.X, **options)


def test_a_search_in_which_nothing_finishes_says_so(data):
    with pytest.raises(ValueError, match="ran out of time"):
        sl.tune(_Endless(), data.X, time_limit=0.2)


def test_failures_and_timeouts_are_rows(data):
    models = {"good": sl.PROCLUS(3, 3), "bad": sl.KMeans(9999)}
    table = sl.compare(data.X, models, data.truth)
    assert table.loc["good", "e4sc"] > 0.9 and table.loc["good", "n_found"] == 3
    assert table.loc["bad", "status"].startswith("failed: n_clusters=9999")
    assert sl.compare(data.X, [_Endless()], time_limit=0.1)["status"].item() == "ran out of time"


def test_progress_is_reported_and_a_cancel_stops_the_search(data):
    stages = []

    def cancel_at_the_third(progress):
        stages.append(progress.stage)
        if progress.stage.startswith("trial 3 "):
            monitor.cancel()

    with sl.Monitor(cancel_at_the_third) as monitor, pytest.raises(sl.Cancelled):
        sl.tune("KMeans", data.X)
    assert stages[-1] == "trial 3 of 64"


def test_threads_and_a_dask_cluster_give_the_same_results(data):
    def run(n_jobs=None):
        compared = sl.compare(data, ["KMeans", "MAFIA"], data.labels, n_jobs=n_jobs)
        return compared, sl.tune("MAFIA", data, n_jobs=n_jobs, **FEW).trials

    alone, threaded = run(1), run(3)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        with joblib.parallel_config(backend="dask"):
            spread = run()
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    for expected, *others in zip(alone, threaded, spread, strict=True):
        for other in others:
            pd.testing.assert_frame_equal(untimed(other), untimed(expected))
