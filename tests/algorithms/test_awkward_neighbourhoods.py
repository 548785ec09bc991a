"""Changes to a table that must not change the defaults' groups, where rows have local subspaces."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl

each_method = pytest.mark.parametrize(
    "kind", [sl.PreDeCon, sl.HiSC, sl.DiSH, sl.FourC, sl.COPAC, sl.ERiC, sl.HiCO]
)
CHANGES = {
    "tiny": lambda X: X * 1e-150,
    "huge": lambda X: X * 1e150,
    "offset": lambda X: X + 1e9,
    "constant column": lambda X: np.column_stack([X, np.full(len(X), 0.1)]),
    "one wild row": lambda X: np.vstack([X, X[:1] * 1e6]),
}


def planted(kind):
    if kind.family == "Correlation":
        return sl.datasets.make_flats(500, 6, (1, 2, 2), random_state=0).X.to_numpy()
    return sl.datasets.make_subspace_clusters(500, 6, 3, 4, random_state=0).X.to_numpy()


@pytest.mark.parametrize("change", CHANGES)
@each_method
def test_groups_survive(kind, change):
    X = planted(kind)
    before, after = kind().fit_predict(X), kind().fit_predict(CHANGES[change](X))
    assert before.max() >= 2 and adjusted_rand_score(before, after[: len(X)]) > 0.9


@each_method
def test_absurd_values_fit_or_are_refused_by_name(kind):
    X = planted(kind)[:80]
    for parameter in kind.parameters:
        for value in {"integer": [10**30], "real": [1e-300, 1e300]}.get(parameter.kind, []):
            try:
                assert len(kind(**{parameter.name: value}).fit_predict(X)) == len(X)
            except ValueError as error:
                assert f"{parameter.name}=" in str(error)


@pytest.mark.parametrize(
    "model",
    [
        sl.PreDeCon(1, 3),
        sl.DiSH(0.1, 4),
        sl.HiSC(4, 0.01, 0.1, 4),
        sl.FourC(1, 3),
        sl.COPAC(4, 0.85, 0.1, 3),
    ],
    ids=repr,
)
def test_three_hundred_parallel_segments(model):
    points = np.array([(x / 4 + 3 * y, 10 * y) for y in range(300) for x in range(5)])
    assert adjusted_rand_score(points[:, 1].astype(int), model.fit_predict(points)) == 1
