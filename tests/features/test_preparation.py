import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import subspacelab as sl
from subspacelab.features.preparation import IMPUTATIONS, SCALINGS, preparation

COUNTS = pd.DataFrame([[0, 1, 3], [2, 0, 3], [4, 0, 3.0]], list("cab"), ["u", 2020, "w"])


@pytest.mark.parametrize(
    "choices",
    [{}, {"log": True}, {"tfidf": True}, {"one_hot": True}]
    + [{"scale": name} for name in SCALINGS]
    + [{"impute": name} for name in IMPUTATIONS],
    ids=str,
)
def test_every_step_keeps_names_and_treats_all_inputs_alike(choices):
    before = COUNTS.copy()
    result = clone(preparation(**choices)).fit_transform(COUNTS)
    assert result.index.equals(COUNTS.index) and result.columns.equals(COUNTS.columns)
    assert COUNTS.equals(before)
    for other in (COUNTS.to_numpy(), COUNTS.astype(pd.SparseDtype(float, 0)), sl.Dataset(COUNTS)):
        np.testing.assert_allclose(preparation(**choices).fit_transform(other), result)


def test_values():
    assert preparation(scale="range").fit_transform(COUNTS)["u"].tolist() == [0, 0.5, 1]
    logs = preparation(log=True).fit_transform([[np.e - 1, 1 - np.e, np.nan]])
    np.testing.assert_allclose(logs, [[1, -1, np.nan]])
    weights = np.array([0, np.log(4 / 2) + 1, 3])
    first = preparation(tfidf=True).fit_transform(COUNTS).iloc[0]
    np.testing.assert_allclose(first, weights / np.linalg.norm(weights))


def test_imputation_keeps_an_empty_column():
    X = pd.DataFrame({"a": [1, np.nan, 2, 9], "b": np.nan})
    assert preparation(impute="median").fit_transform(X).iloc[1].tolist() == [2, 0]


def test_one_hot_takes_nominal_annotations_and_leaves_identifiers():
    X = pd.DataFrame({"a": [1.0, 2, 3, 4]})
    notes = pd.DataFrame({"smokes": ["no", "yes", None, "no"], "code": list("pqrs")})
    pipeline = preparation(one_hot=True)
    assert pipeline.fit_transform(sl.Dataset(X, annotations=notes)).to_dict("list") == {
        "a": [1, 2, 3, 4],
        "smokes=no": [1, 0, 0, 1],
        "smokes=yes": [0, 1, 0, 0],
    }
    unseen = pd.DataFrame({"a": [5.0], "smokes": ["pipe"]})
    assert pipeline.transform(unseen).iloc[0].tolist() == [5, 0, 0]


def test_sparse_input_stays_sparse_or_is_refused():
    X = sparse.eye_array(30_000, format="csr")
    assert preparation(log=True, tfidf=True).fit_transform(X).nnz == 30_000
    with pytest.raises(ValueError, match="limit"):
        preparation(scale="standard").fit_transform(X)


def test_faults_are_named():
    with pytest.raises(ValueError, match="one of 'standard'"):
        preparation(scale="z")
    with pytest.raises(ValueError, match="negative values in 'u'"):
        preparation(tfidf=True).fit(COUNTS.assign(u=-1))
    with pytest.raises(ValueError, match="row 'c', column 'w'"):
        preparation(tfidf=True).fit(COUNTS.assign(w=np.nan))
    with pytest.raises(ValueError, match="same names"):
        preparation(log=True).fit(COUNTS).transform(COUNTS.iloc[:, ::-1])


def test_rules_return_to_the_original_units():
    X = pd.DataFrame({"dose": [100, 101, 102, 900, 950.0]})
    model = make_pipeline(preparation(log=True, scale="standard"), sl.KMeans(2, random_state=0))
    rules = {cluster.rule for cluster in model.fit(X)[-1].clustering_.described_on(X)}
    assert rules == {"100 <= dose <= 102", "900 <= dose <= 950"}
