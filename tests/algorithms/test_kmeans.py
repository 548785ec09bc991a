import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import subspacelab as sl


@pytest.mark.parametrize("seed", range(10))
def test_recovers_full_space_clusters(seed):
    data = sl.datasets.make_subspace_clusters(500, 5, noise=0, random_state=seed)
    model = sl.KMeans(5, random_state=seed).fit(data)
    assert adjusted_rand_score(data.labels, model.labels_) == 1
    np.testing.assert_allclose(model.cluster_centers_, data.X.groupby(model.labels_).mean())


def test_labels_have_no_gaps_when_rows_repeat():
    model = sl.KMeans(4, random_state=0).fit([[0.0], [0], [5], [5], [5]])
    assert sorted(set(model.labels_)) == [0, 1] and len(model.cluster_centers_) == 2


def test_more_clusters_than_rows_is_refused():
    with pytest.raises(ValueError, match="n_clusters=4 is more than the table's 3 rows"):
        sl.KMeans(4).fit(np.eye(3))
