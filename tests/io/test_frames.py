import decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import subspacelab as sl
from subspacelab.io import roles


@pytest.fixture
def frame():
    values = np.random.default_rng(0).random((12, 2))
    return pd.DataFrame(values, columns=["a", "b"]).assign(
        id=range(100, 112), group=[1, 2] * 6, label=list("xyz") * 4
    )


def test_a_frame_is_read_as_its_file_is_and_is_not_changed(frame, read):
    before = frame.copy()
    data, expected = sl.as_dataset(frame), read(frame.to_csv(index=False))
    pd.testing.assert_frame_equal(data.X, expected.X)
    assert (list(data.labels), data.notes) == (list(expected.labels), expected.notes)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.astype(object),
        lambda frame: frame.astype(str),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.assign(a=frame["a"].map(decimal.Decimal)),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_records(index=False),
    ],
)
def test_numbers_in_any_container_are_features(frame, convert):
    data = sl.as_dataset(convert(frame))
    np.testing.assert_array_equal(data.X, frame[["a", "b"]])
    assert list(data.labels) == list(frame["label"])


def test_a_word_among_numbers_is_named_or_marks_a_gap(frame):
    frame["b"] = [*frame["b"][:-1], "n.d."]
    with pytest.raises(ValueError, match=r"'n\.d\.' in data row 12, column 'b'"):
        sl.as_dataset(frame)
    assert sl.as_dataset(frame, missing="n.d.").X["b"].isna().sum() == 1


def test_arrays(frame):
    values = frame[["a", "b", "group"]].to_numpy()
    whole = sl.as_dataset(values)
    assert np.shares_memory(whole.X, values)
    assert "pass label='x2'" in whole.notes[0]
    assert list(sl.as_dataset(values, label=-1).labels) == list(frame["group"])
    assert list(sl.as_dataset(frame[["a", "label"]].to_numpy()).labels) == list(frame["label"])
    assert list(sl.as_dataset(sl.Table(frame[["a", "b"]])).X) == ["a", "b"]


def test_large_sparse_columns_stay_sparse(monkeypatch):
    monkeypatch.setattr(roles, "DENSE_UP_TO", 10)
    counts = pd.DataFrame.sparse.from_spmatrix(sparse.eye(12, dtype=int)).add_prefix("word")
    data = sl.as_dataset(counts.assign(label=list("xy") * 6))
    assert sl.Table(data).is_sparse
    assert data.X.shape == (12, 12)


def test_a_dataset_is_rearranged_and_its_notes_follow(frame):
    data = sl.as_dataset(frame)
    assert sl.as_dataset(data) is data
    kept = sl.as_dataset(data, keep="GROUP", annotate="a")
    assert (list(kept.X), list(kept.annotations)) == (["b", "group"], ["a"])
    assert list(kept.labels) == list(data.labels)
    assert "group" not in " ".join(kept.notes)
    relabelled = sl.as_dataset(data, label="group")
    assert (relabelled.labels.name, list(relabelled.annotations)) == ("group", ["label"])
    assert "gives the labels" not in " ".join(relabelled.notes)
    turned = sl.as_dataset(data, transpose=True)
    pd.testing.assert_frame_equal(turned.X, data.X.T)
    assert "Left out on transposing: 'group', 'label'." in turned.notes


def test_the_truth_stays_while_it_fits_the_table():
    data = sl.datasets.make_pov2(random_state=0)
    assert sl.as_dataset(data, missing=-1).truth is data.truth
    assert sl.as_dataset(data, annotate="x0").truth is None


def test_faults_are_named(frame):
    with pytest.raises(ValueError, match="no rows"):
        sl.as_dataset(frame[:0])
    with pytest.raises(ValueError, match="label=True"):
        sl.as_dataset(frame, label=True)
    with pytest.raises(ValueError, match="no column 'c'"):
        sl.as_dataset(frame, keep="c")
