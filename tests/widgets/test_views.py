import numpy as np
import pytest
from bokeh.embed import json_item

import subspacelab as sl
from subspacelab_widgets import views
from subspacelab_widgets.views.plane_view import Projection
from subspacelab_widgets.views.points import MAX_MARKERS
from subspacelab_widgets.views.scene import Scene

FUNCTIONS = [getattr(views, name) for name in views.__all__ if name != "show"]
RESULTS = {
    "none": [],
    "one row": [([4], [1])],
    "overlapping": [(range(50), [0, 1]), (range(30, 90), [1, 2])],
    "five hundred": [([row, row + 1], [row % 8]) for row in range(500)],
}


def marks(figure):
    return sum(len(next(iter(r.data_source.data.values()))) for r in figure.renderers)


def message(figure):
    return figure.center[-1].text


@pytest.mark.parametrize("pairs", RESULTS.values(), ids=RESULTS)
@pytest.mark.parametrize("view", FUNCTIONS, ids=lambda view: view.__name__)
def test_every_view_draws_awkward_results(view, pairs, planted):
    figure = view(sl.Clustering.from_pairs(pairs, 600, 8), planted)
    assert marks(figure) or message(figure)
    assert json_item(figure)["doc"]["roots"]


@pytest.mark.parametrize("table", ["one column", "all equal", "holes"])
@pytest.mark.parametrize("view", FUNCTIONS, ids=lambda view: view.__name__)
def test_every_view_draws_awkward_tables(view, table, planted):
    X = {
        "one column": planted.X[["x0"]],
        "all equal": planted.X * 0,
        "holes": planted.X.mask(planted.X > 60).assign(x0=np.nan),
    }[table]
    found = sl.Clustering.from_pairs([(range(50), range(min(2, X.shape[1])))], *X.shape)
    figure = view(found, X)
    assert marks(figure) or message(figure)


def test_a_large_table_is_an_image_of_fixed_size():
    X = np.random.default_rng(0).normal(size=(200_000, 2))
    view = Projection()
    view.show(Scene.of(sl.Clustering.from_labels(X[:, 0] > 0, 2), X))
    assert marks(view.figure) <= MAX_MARKERS + 1
    assert np.count_nonzero(view.points.image.source.data["image"][0]) > 10_000


def test_a_lasso_takes_every_row_inside_it_drawn_or_not():
    X = np.random.default_rng(0).random((50_000, 2))
    view = Projection()
    view.choice = 0, 1
    view.show(Scene.of(sl.Clustering([], 50_000, 2), X))
    triangle = view.rows_within([0, 1, 0], [0, 0, 1])
    np.testing.assert_array_equal(triangle, np.flatnonzero(X.sum(axis=1) < 1))


def test_an_oriented_cluster_is_drawn_along_and_across_its_flat():
    data = sl.datasets.make_flats(400, 5, (1, 2), random_state=0)
    view = Projection()
    view.show(Scene.of(data.truth, data.X, 0))
    along, across = view.plane.locate(view.scene.columns, data.truth[0].rows)
    assert np.ptp(along) > 45 and across.max() < 0.6


def test_the_projection_overlays_the_grid_and_its_dense_cells(planted):
    view = Projection()
    view.show(Scene.of(sl.CLIQUE(n_bins=7).fit(planted).clustering_, planted, 0))
    assert len(view.grid_lines.source.data["x0"]) == 16 and len(view.cells.source.data["left"])


def test_a_table_of_another_shape_is_refused(planted):
    with pytest.raises(ValueError, match="600 rows x 8 columns"):
        views.gallery(planted.truth, planted.X[:10])
