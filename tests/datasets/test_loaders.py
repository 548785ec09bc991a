from unittest.mock import create_autospec
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets
from sklearn.utils import Bunch

import subspacelab as sl
from subspacelab import datasets

BUNDLED = {"pbmc68k_reduced": (700, 765, 10), "khan_srbct": (83, 2308, 4), "mfeat": (2000, 649, 10)}


@pytest.fixture
def fetchers(monkeypatch):
    """Stand-ins for scikit-learn's downloads, which hold callers to the real signatures."""
    mocks = Bunch()
    for name in ("fetch_openml", "fetch_20newsgroups"):
        mocks[name] = create_autospec(getattr(sklearn.datasets, name))
        monkeypatch.setattr(sklearn.datasets, name, mocks[name])
    return mocks


@pytest.mark.parametrize("name", datasets.BUNDLED)
def test_bundled_sets(name):
    data = datasets.load(name)
    assert (*data.X.shape, data.labels.nunique()) == BUNDLED[name]
    assert np.isfinite(data.X.to_numpy()).all()
    assert data.X.index.is_unique and data.X.columns.is_unique
    assert data.labels.index.equals(data.X.index) and "label" not in data.X
    assert data.notes[-1].startswith("Source: ")


def test_an_unknown_set_lists_the_known():
    with pytest.raises(ValueError, match="khan_srbct"):
        datasets.load("iris")


@pytest.mark.parametrize("has_index", [True, False])
def test_control_charts_keep_the_row_index_out(fetchers, tmp_path, has_index):
    frame = pd.DataFrame({"col_1": [28.5, 31.0], "col_2": [30.0, 44.5]})
    if has_index:
        frame.insert(0, "index", pd.Categorical(["1", "2"]))
    classes = pd.Series(["Normal", "Cyclic"], dtype="category", name="class")
    fetchers.fetch_openml.return_value = Bunch(data=frame, target=classes)
    data = datasets.fetch_control_charts(data_home=tmp_path)
    fetchers.fetch_openml.assert_called_once_with(data_id=377, as_frame=True, data_home=tmp_path)
    assert data.X.to_numpy().tolist() == [[28.5, 30.0], [31.0, 44.5]]
    assert data.labels.tolist() == ["Normal", "Cyclic"]
    assert ("index" in data.annotations) == has_index


def test_newsgroups_become_sparse_counts(fetchers):
    posts = ["Orbit, the orbit of 1993 launch", "", "The engine launch engine zebra"]
    groups = ["rec.autos", "sci.space"]
    fetchers.fetch_20newsgroups.return_value = Bunch(
        data=posts, target=np.array([1, 1, 0]), target_names=groups
    )
    data = datasets.fetch_20newsgroups(groups, max_words=3)
    asked = fetchers.fetch_20newsgroups.call_args.kwargs
    assert asked["categories"] == groups and "headers" in asked["remove"]
    assert data.X.columns.tolist() == ["engine", "launch", "orbit"]
    table = sl.Table(data.X)
    assert table.is_sparse and table.values.tolist() == [[0, 1, 2], [2, 1, 0]]
    assert data.labels.to_dict() == {0: "sci.space", 2: "rec.autos"}
    assert data.annotations["text"].to_dict() == {0: posts[0], 2: posts[2]}
    assert data.notes[0].endswith(": 1.")


@pytest.mark.parametrize("fetch", [datasets.fetch_control_charts, datasets.fetch_20newsgroups])
def test_offline_users_are_told_what_to_do(fetchers, fetch):
    for mock in fetchers.values():
        mock.side_effect = URLError("no route")
    with pytest.raises(ConnectionError, match=r"no route.*Without a connection"):
        fetch()
