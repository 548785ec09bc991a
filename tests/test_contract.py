"""What every estimator promises. A new algorithm's module is found and held to all of this."""

import importlib
import pickle
import pkgutil
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import subspacelab as sl
from support import each, groups, make, row_sets

for module in pkgutil.walk_packages(sl.__path__, "subspacelab."):
    importlib.import_module(module.name)


@pytest.fixture(scope="module")
def X():
    data = sl.datasets.make_subspace_clusters(300, 5, 3, 3, random_state=1)
    return data.X.set_axis(list("abcde"), axis=1).set_axis([f"r{i}" for i in range(300)])


@each()
def test_is_exported(kind):
    assert getattr(sl, kind.__name__) is kind


@each()
def test_scikit_learn_checks(kind):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_estimator(make(kind), expected_failed_checks=kind.expected_failed_checks)


@each()
def test_result_is_named_and_consistent(kind, X):
    model = make(kind).fit(X)
    found = model.clustering_
    assert len(found) or found.hint
    assert found.row_names.equals(X.index) and found.column_names.equals(X.columns)
    np.testing.assert_array_equal(model.labels_, found.labels)
    assert set(model.labels_) - {-1} == set(range(len(found.label_clusters)))
    for label, position in enumerate(found.label_clusters):
        assert set(np.flatnonzero(model.labels_ == label)) <= set(found[position].rows)
    in_clusters = {row for cluster in found for row in cluster.rows}
    assert set(found.noise) == set(range(len(X))) - in_clusters
    assert found.summary()["size"].tolist() == [len(cluster.rows) for cluster in found]
    assert all(cluster.rule for cluster in found)
    assert row_sets(found.described_on(X * 10 + 3)) == row_sets(found)


@each()
def test_is_documented_and_declared(kind, X):
    assert kind.family != "Other"
    model, table = make(kind).fit(X), sl.Table(X)
    assert {parameter.name for parameter in kind.parameters} == set(model.get_params())
    for parameter in kind.parameters:
        assert parameter.help.endswith(".") and parameter.name in kind.__doc__
        if parameter.auto:
            parameter.check(getattr(model, f"{parameter.name}_"))
        with pytest.raises(ValueError, match=parameter.name):
            clone(model).set_params(**{parameter.name: "nonsense"}).fit(table)


@each()
def test_both_ends_of_every_slider_fit_or_give_advice(kind, X):
    model, table = make(kind).fit(X[:120]), sl.Table(X[:120])
    for parameter in kind.parameters:
        if parameter.tunable and parameter.kind in ("real", "integer"):
            low, high = parameter.span_on(model, table)
            assert low <= high and (low > 0 or not parameter.log), parameter.name
            for end in (low, high):
                try:
                    moved = clone(model).set_params(**{parameter.name: end}).fit(table)
                except sl.BudgetError as error:
                    assert "now" in str(error)
                else:
                    assert moved.value_of(parameter.name) == end


@each()
def test_thread_count_does_not_matter(kind):
    X = sl.datasets.make_subspace_clusters(700, 5, 3, 3, random_state=2).X
    assert groups(kind, X, n_jobs=1) == groups(kind, X, n_jobs=3)


@each()
def test_metres_and_millimetres_give_the_same_groups(kind, X):
    assert groups(kind, X * 1000) == groups(kind, X) == groups(kind, X / 1000)


@each(lambda kind: "random_state" not in kind().get_params())
def test_row_order_does_not_matter_without_a_seed(kind, X):
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = kind().fit(X.iloc[order]).clustering_
    assert sorted(tuple(np.sort(order[c.rows])) for c in shuffled) == groups(kind, X)


@each()
def test_every_form_of_input_gives_the_same_groups(kind, X, tmp_path):
    values = np.ascontiguousarray((X * 1000).round())  # exact in float32 too
    np.save(tmp_path / "table.npy", values)
    before = values.copy()
    expected = groups(kind, values)
    np.testing.assert_array_equal(values, before)
    for form in (
        values.astype(np.float32),
        values.astype(np.int64),
        np.load(tmp_path / "table.npy", mmap_mode="r"),
        pd.DataFrame(values).astype("Int64"),
        sl.Dataset(pd.DataFrame(values)),
        sparse.csr_array(values),
    ):
        assert groups(kind, form) == expected, type(form)


@each()
def test_missing_cell_is_handled_or_named(kind, X):
    holed = X.copy()
    holed.loc["r7", "d"] = np.nan
    if kind.allows_missing:
        assert len(make(kind).fit(holed).labels_) == len(X)
    else:
        with pytest.raises(ValueError, match="row 'r7', column 'd'"):
            make(kind).fit(holed)
    with pytest.raises(ValueError, match="row 'r7', column 'd' is infinite"):
        make(kind).fit(holed.fillna(np.inf))


@pytest.mark.parametrize(
    "case", ["one column", "constant", "duplicates", "all equal", "wide", "4x4"]
)
@each()
def test_ordinary_awkward_tables_fit(kind, X, case):
    table = {
        "one column": X[["a"]],
        "constant": X[:100].assign(f=7.0, g=0.0),
        "duplicates": pd.concat([X[:20]] * 5),
        "all equal": np.ones((40, 3)),
        "wide": np.random.default_rng(0).normal(size=(20, 70)),
        "4x4": np.arange(1.0, 17).reshape(4, 4) * [[1], [1], [0], [1]],
    }[case]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = make(kind).fit(table).clustering_
    assert found.n_rows == len(table) and len(found.summary()) == len(found)


@each()
def test_background_makes_no_column_relevant(kind, X):
    zeros = np.where(np.arange(len(X)) % 20, 0, X["a"])
    for cluster in make(kind).fit(X.assign(constant=7.0, zeros=zeros)).clustering_:
        if cluster.dims is not None and len(cluster.dims) < 7:
            assert "constant" not in cluster.dim_names
            assert "zeros" not in cluster.dim_names or (zeros[cluster.rows] != 0).mean() >= 0.5


@each()
def test_pickle_and_pipeline(kind, X):
    pipeline = make_pipeline(StandardScaler(), make(kind)).fit(X)
    copy = pickle.loads(pickle.dumps(pipeline))[-1]
    assert row_sets(copy.clustering_) == groups(kind, StandardScaler().fit_transform(X))


@each()
def test_the_result_is_saved_whole(kind, X, tmp_path):
    found = make(kind).fit(X).clustering_
    found.save(tmp_path / "found")
    loaded = sl.load(tmp_path / "found")
    assert row_sets(loaded) == row_sets(found)
    assert loaded.summary().equals(found.summary())
    assert [*map(type, loaded.details)] == [type(d) for d in found.details if d.is_saved]


@each()
def test_cancelled_fit_leaves_the_last_result(kind, X):
    model = make(kind).fit(X)
    last = model.clustering_
    with sl.Monitor() as monitor, pytest.raises(sl.Cancelled):
        monitor.cancel()
        model.fit(X[:100])
    assert model.clustering_ is last


@each(lambda kind: hasattr(kind, "predict"))
def test_predict_places_the_fitted_rows_as_fit_did(kind, X):
    model = make(kind).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    with pytest.raises(ValueError, match="same names and order"):
        model.predict(X[X.columns[::-1]])
