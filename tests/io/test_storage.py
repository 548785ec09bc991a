import dataclasses
import datetime
import decimal
import json
import os
import uuid
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import subspacelab as sl
from subspacelab.core import bitsets, storage
from subspacelab.core.clustering import load
from subspacelab.core.details import Centres, Detail, Grid, Radius, SoftMemberships
from subspacelab.core.encoding import UnknownDetail
from subspacelab.core.rules import Box, Boxes, ColumnOrder, Equations

FORMAT_1 = Path(__file__).with_name("format-1.clustering")  # never write this file again


@dataclasses.dataclass(frozen=True, eq=False)
class Remarks(Detail):
    content: object


def example():
    """What `FORMAT_1` holds."""
    words = bitsets.pack(np.array([True, True, False, False]))
    box = Box(np.array([0]), np.array([30.0]), np.array([32.0]), np.array([False]), words)
    line = Equations(np.array([1]), np.array([0]), np.array([[2.0]]), np.array([-3.1]))
    clusters = [
        sl.Cluster(
            bitsets.PackedRows(words, 2),
            [0, 1],
            definition=Boxes((box,)),
            spanned_dims=(1,),
            weights=np.array([0.75, 0.25]),
            scores={"density": 0.5, "gain": np.inf},
        ),
        sl.Cluster([1, 2], origin=np.zeros(2), basis=np.array([[0.6], [0.8]]), definition=line),
        sl.Cluster(
            [1, 2],
            [0, 1],
            definition=ColumnOrder(np.array([1, 0])),
            parents=(1,),
            inverted_rows=np.array([2]),
        ),
    ]
    details = [
        Grid((np.array([0.0, 1]), np.array([2.0, 3, 4])), (np.zeros((1, 2), np.uint8),)),
        Centres(np.ones((3, 2))),
        Radius(1.5, "euclidean"),
        SoftMemberships(np.full((4, 3), 0.25, np.float32)),
    ]
    rows = pd.Index(["c", "a", "=1+1", "é"], name="sample")
    return sl.Clustering(clusters, rows, ["age", "dose"], details=details, hint="Raise eps.")


def assert_same(found, expected):
    assert type(found) is type(expected) or np.isscalar(expected)
    if isinstance(expected, sl.Clustering):
        assert (found.hint, list(found.row_names)) == (expected.hint, list(expected.row_names))
        assert_same((*found, *found.details), (*expected, *expected.details))
    elif dataclasses.is_dataclass(expected):
        for field in dataclasses.fields(expected):
            assert_same(getattr(found, field.name), getattr(expected, field.name))
    elif isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        np.testing.assert_equal(found, expected)


@pytest.fixture
def path(tmp_path):
    example().save(tmp_path / "found")
    return tmp_path / "found"


def edit(path, change):
    with zipfile.ZipFile(path) as archive:
        text, block = archive.read("clustering.json"), archive.read("arrays.bin")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("clustering.json", change(text.decode()))
        archive.writestr("arrays.bin", block)


def test_everything_returns(path):
    assert_same(load(path), example())


def test_format_1_opens():
    assert_same(load(FORMAT_1), example())


def test_a_fit_returns_without_its_trace(path):
    X = sl.datasets.make_subspace_clusters(200, 4, 2, 2, random_state=0).X
    found = sl.CLIQUE().fit(X).clustering_
    found.save(path)
    assert load(path).summary().equals(found.summary())
    assert found.detail(sl.SubspaceTrace) and not load(path).detail(sl.SubspaceTrace)


@pytest.mark.parametrize(
    "names",
    [
        pd.RangeIndex(3, 9, 2, name=("a", 1)),
        pd.Index([2**63 + 1, 5], dtype="uint64"),
        pd.Index([0.1, np.nan, np.inf]),
        pd.Index(["a", None, "a", "\0"]),
        pd.Index(["a", None], dtype="string"),
        pd.Index([1, None], dtype="Int64"),
        pd.Index([True, False]),
        pd.Index([1, "1", (1, "a"), None, b"\xff", decimal.Decimal("1.10"), uuid.UUID(int=1)]),
        pd.Index([datetime.date(2024, 1, 5), datetime.time(3), pd.Timestamp(1), Path("a/b")]),
        pd.Index([(1, 2), (3, 4)], tupleize_cols=False),
        pd.date_range("2024-03-30", periods=3),
        pd.date_range("2024-03-30", periods=3, tz="Europe/Berlin"),
        pd.to_datetime(["2024-03-30T10:00+02:00"]),
        pd.to_timedelta([1, 2], unit="s"),
        pd.period_range("2024-01", periods=2, freq="M"),
        pd.interval_range(0, 2),
        pd.CategoricalIndex(["b", "a"], categories=["b", "z", "a"], ordered=True),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["site", None]),
    ],
    ids=lambda names: str(names.dtype),
)
def test_names_of_any_ordinary_type(path, names):
    sl.Clustering([sl.Cluster([0])], names, names).save(path)
    for loaded in (load(path).row_names, load(path).column_names):
        assert loaded.equals(names) and loaded.dtype == names.dtype and loaded.names == names.names


def test_a_new_kind_of_detail_is_saved_and_survives_where_it_is_unknown(path):
    content = (np.float32(0.5), np.nan, None, ("a", (np.array(["b"]), np.empty((0, 2)))), True)
    found = sl.Clustering([], 1, 1, details=[Remarks(content)])
    found.save(path)
    assert_same(load(path), found)
    edit(path, lambda text: text.replace("Remarks", "Elsewhere"))
    assert load(path).detail(UnknownDetail).kind == "Elsewhere"
    load(path).save(path)
    edit(path, lambda text: text.replace("Elsewhere", "Remarks"))
    assert_same(load(path), found)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    with pytest.raises(TypeError, match="cannot be saved"):
        sl.Clustering([], 1, 1, details=[Remarks(object())]).save(path)

    def full_disk(_descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    empty = sl.Clustering([], 1, 1)
    for write in (empty.save, empty.to_csv, empty.to_excel):
        with pytest.raises(OSError, match="No space"):
            write(path)
    assert_same(load(path), example())
    assert list(path.parent.iterdir()) == [path]


def test_saving_again_keeps_permissions(path):
    path.chmod(0o600)
    mode = path.stat().st_mode
    example().save(path)
    assert path.stat().st_mode == mode


def test_damage_is_an_error_or_harmless(path):
    content = path.read_bytes()
    for at in range(0, len(content), 7):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 85]) + content[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert_same(load(path), example())
            except ValueError as error:
                assert str(error).startswith(("found is damaged", "found: The result takes"))


def test_a_newer_format_asks_for_an_upgrade(path):
    edit(path, lambda text: json.dumps({**json.loads(text), "version": 2}))
    with pytest.raises(ValueError, match="format 2 by a newer subspacelab"):
        load(path)


def test_a_result_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_BYTES", 100)
    for act in (load, example().save):
        with pytest.raises(ValueError, match="limit is 100"):
            act(path)
