"""Awkward tables, hostile parameters, threads, forks and cancels, for every estimator.

`make test` runs these with numba's bounds checking on.
"""

import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import subspacelab as sl
from support import each, groups, make, random_points, row_sets, seeds

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def X():
    """On a grid of 1/1024, so that a large offset loses nothing."""
    values = sl.datasets.make_subspace_clusters(240, 5, 3, 3, random_state=5).X.to_numpy()
    return np.round(values * 1024) / 1024


def assert_is_whole(found, shape):
    assert (found.n_rows, found.n_columns) == shape and len(found.summary()) == len(found)
    assert len(found) or found.hint
    for cluster in found:
        assert "nan" not in cluster.rule and "inf" not in cluster.rule
        for values in (cluster.origin, cluster.basis, cluster.weights):
            assert values is None or np.isfinite(values).all()


@each()
def test_no_rows_or_no_columns_are_refused(kind):
    for shape in ((0, 3), (3, 0)):
        with pytest.raises(ValueError, match=r"0 (sample|feature)"):
            make(kind).fit(np.empty(shape))


@each()
def test_the_smallest_tables_fit(kind, X):
    for shape in ((1, 1), (1, 4), (2, 1), (2, 2), (3, 5)):
        table = X[: shape[0], : shape[1]]
        assert_is_whole(make(kind).fit(table).clustering_, shape)


@each()
@settings(max_examples=6)
@given(seeds)
def test_any_small_table_gives_a_whole_result(kind, seed):
    points = random_points(seed, max_rows=80)
    assert_is_whole(make(kind).fit(points).clustering_, points.shape)


@each()
def test_extreme_units_give_the_same_groups(kind, X):
    expected = groups(kind, X)
    for unit in (2.0**-500, 2.0**490):  # about 1e-150 and 1e150, and exact
        assert groups(kind, X * unit) == expected, unit


@each()
def test_a_large_offset_changes_next_to_nothing(kind, X):
    near, far = (make(kind).fit(X + offset).clustering_ for offset in (1000, 1e9))
    assert min(sl.metrics.recovery(*pair, on="rows") for pair in ((near, far), (far, near))) > 0.9


@each()
def test_duplicate_columns_and_odd_names_fit(kind, X):
    frame = pd.DataFrame(X[:, [0, 0, 1, 2, 3, 4]], [7] * len(X), ["a", "a", 3, None, (1, 2), 2.5])
    found = make(kind).fit(frame).clustering_
    assert_is_whole(found, frame.shape)
    assert row_sets(found) == groups(kind, frame.to_numpy())


@each()
def test_strided_and_read_only_arrays_give_the_same_groups(kind, X):
    strided = np.repeat(np.repeat(X[::-1], 2, axis=0), 2, axis=1)[::-2, ::2]
    strided.flags.writeable = False
    assert groups(kind, strided) == groups(kind, np.asfortranarray(X)) == groups(kind, X)


@each(lambda kind: kind.family in ("Bottom-up", "Projected", "Density-based", "Automatic"))
def test_columns_past_the_64th_count(kind, X):
    found = make(kind).fit(np.column_stack([np.zeros((len(X), 66)), X])).clustering_
    assert_is_whole(found, (len(X), 71))
    assert bool(found) == bool(make(kind).fit(X).clustering_)
    assert all(cluster.dims.max() > 65 for cluster in found if len(cluster.dims))


@each(lambda kind: "n_clusters" in kind().get_params() and not issubclass(kind, sl.Biclusterer))
def test_more_than_255_clusters_keep_their_labels(kind):
    rng = np.random.default_rng(0)
    points = np.repeat(rng.uniform(0, 1000, (260, 2)), 3, axis=0) + rng.normal(0, 0.01, (780, 2))
    model = make(kind, n_clusters=260)
    model.set_params(**{"n_init": 1} if "n_init" in model.get_params() else {}).fit(points)
    assert_is_whole(model.clustering_, points.shape)
    assert len(set(model.labels_) - {-1}) == len(model.clustering_.label_clusters)


def extremes(parameter):
    huge, tiny = (10**18, 0) if parameter.kind == "integer" else (1e300, 1e-300)
    candidates = (huge, -huge, tiny, 1 - 1e-12, parameter.at_least, parameter.at_most)
    return {value for value in candidates if value is not None}


@each()
def test_hostile_parameters_fit_or_are_refused_by_name(kind, X):
    table = sl.Table(X[:40])
    for parameter in kind.parameters:
        for value in extremes(parameter) if parameter.kind in ("real", "integer") else ():
            model = make(kind, **{parameter.name: value})
            try:
                with sl.Monitor(time_limit=30):  # only so that a hang fails the test
                    model.fit(table)
            except sl.BudgetError as error:
                assert "now" in str(error), model
            except ValueError as error:
                assert parameter.name in str(error), model
            else:
                assert model.clustering_.n_rows == 40


class CancelAt(sl.Monitor):
    """Cancels at the fit's nth look at it."""

    def __init__(self, look):
        super().__init__()
        self.looks, self.fatal_look = count(), look

    @property
    def cancelled(self):
        return next(self.looks) >= self.fatal_look


@each()
def test_cancels_at_any_moment_and_fits_on_two_threads_leave_all_usable(kind, X):
    model = make(kind)
    with CancelAt(np.inf) as counter:
        expected = row_sets(model.fit(X).clustering_)
    n_cancelled = 0
    for look in np.linspace(0, next(counter.looks) - 1, 5).astype(int):
        last = model.clustering_
        try:
            with CancelAt(look):
                model.fit(X)
        except sl.Cancelled:
            n_cancelled += 1
            assert model.clustering_ is last
        else:  # a thread that waits also looks, so a quicker run has fewer looks
            assert row_sets(model.clustering_) == expected
    assert n_cancelled
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(groups, [kind] * 2, [X] * 2)) == [expected] * 2


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="No fork here.")
def test_a_forked_worker_fits_as_its_parent_did(X):
    jobs = [(kind, X) for kind in (sl.KMeans, sl.DBSCAN, sl.MAFIA, sl.PROCLUS, sl.Discover)]
    jobs.append((sl.KMeans, np.tile(X, (200, 1))))  # large enough for OpenMP's threads
    expected = [groups(*job) for job in jobs]
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # forking threads
        pool = multiprocessing.get_context("fork").Pool(1)
    with pool:
        assert pool.starmap_async(groups, jobs).get(timeout=120) == expected
