import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from subspacelab import Cluster, Clustering
from subspacelab.core import bitsets, export
from subspacelab.core.details import Centres, SoftMemberships
from subspacelab.core.rules import Box, Boxes, ColumnOrder

OVERLAPPING = Clustering.from_pairs([([0, 1], [0]), ([1], [0, 1])], list("cab"), ["age", "dose"])
AWKWARD = ["=1+1", "<b>", "@x", "-a", "{=A1}", "<r>x</r>", "http://example.org", "007", "a;=1"]


def packed(rows, n_rows):
    return bitsets.PackedRows(bitsets.pack(np.isin(np.arange(n_rows), rows)), len(rows))


def sheets(path):
    book = CalamineWorkbook.from_path(str(path))
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }


@pytest.mark.parametrize("form", [lambda rows: rows, lambda rows: packed(rows, 8)])
def test_overlap_goes_to_most_directions_then_largest_then_first(form):
    pairs = [([0, 1], [0]), ([1, 2, 3], [0]), ([3, 4], [0, 1]), ([5, 6], [0]), ([5, 6], [1])]
    found = Clustering.from_pairs([(form(rows), dims) for rows, dims in pairs], 8, 2)
    assert found.owners.tolist() == [0, 1, 1, 2, 2, 3, 3, -1]
    assert found.noise.tolist() == [7]


def test_labels_have_no_gaps():
    found = Clustering.from_pairs([([0], [0]), ([0, 1], [0, 1]), ([2], [1])], 4, 2)
    assert found.labels.tolist() == [0, 0, 1, -1]
    assert found.label_clusters.tolist() == [1, 2]


def test_from_labels():
    found = Clustering.from_labels(pd.Series(["y", None, "x", "y"], list("pqrs")), ["a", "b"])
    assert found.labels.tolist() == [1, -1, 0, 1]
    assert (list(found.row_names), found[0].dim_names) == (list("pqrs"), ("a", "b"))
    assert Clustering.from_labels([7, -1, 3]).labels.tolist() == [1, -1, 0]


def test_a_cluster_takes_positions_sets_and_masks():
    for rows in ([2, 0, 2], {0, 2}, [True, False, True]):
        assert Cluster(rows).rows.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        (([], [0]), "at least one row"),
        (([3], [0]), "Row 3 is outside"),
        (([0], [2]), "Column 2 is outside"),
        (([-1], [0]), "negative"),
        (([0.5], [0]), "positions"),
    ],
)
def test_impossible_clusters_are_refused(pair, message):
    with pytest.raises(ValueError, match=message):
        Clustering.from_pairs([pair], 3, 2)


def test_a_result_cannot_be_changed():
    with pytest.raises(AttributeError):
        OVERLAPPING.hint = "other"
    for array in (OVERLAPPING.labels, OVERLAPPING[0].rows):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


def test_boxes_are_restated_by_name():
    X = pd.DataFrame({"age": [30, 32, 60, 61], "dose": [5, 5, 1, 2]}, list("pqrs"))
    unit = np.array([0]), np.array([0.0]), np.array([1.0]), np.array([False])
    boxes = Boxes(tuple(Box(*unit, packed(rows, 4).words) for rows in ([0, 1], [2, 3])))
    clusters = [
        Cluster([0, 1], [0, 1]),
        Cluster([0, 1, 2, 3], [0], definition=boxes),
        Cluster([0], [0, 1], definition=ColumnOrder(np.array([1, 0]))),
    ]
    details = [Centres(np.zeros((3, 2))), SoftMemberships(np.ones((4, 3)))]
    found = Clustering(clusters, X.index, X.columns, details=details)
    restated = found.described_on(X.iloc[::-1, ::-1])
    assert [cluster.rule for cluster in restated] == [
        "30 <= age <= 32 and dose = 5",
        "(30 <= age <= 32) or (60 <= age <= 61)",
        "dose < age",
    ]
    assert restated.details == (details[1],)
    with pytest.raises(ValueError, match="4 rows x 2 columns"):
        found.described_on(X.iloc[:3])


def test_flats_are_restated_as_equations():
    x = np.linspace(0, 10, 20)
    X = pd.DataFrame({"x": x, "y": 2 * x - 3.1, "z": 7.0})
    line = Cluster(range(20), origin=np.zeros(3), basis=np.eye(3)[:, :1])
    (cluster,) = Clustering([line], 20, X.columns).described_on(X)
    assert cluster.rule == "y = 2 x - 3.1 and z = 7"
    assert (cluster.dims, cluster.n_dims) == (None, 2)
    np.testing.assert_allclose(np.abs(cluster.basis[:, 0]), [5**-0.5, 2 * 5**-0.5, 0], atol=1e-12)


def test_summary_with_parents_and_scores():
    clusters = [Cluster([0, 1], [1], scores={"size": 0.5}), Cluster([0], [0, 1], parents=(0,))]
    summary = Clustering(clusters, 2, ["a", "b"]).summary()
    assert summary["size"].tolist() == [2, 1] and summary["size score"][0] == 0.5
    assert summary[["columns", "parents"]].iloc[1].tolist() == ["a, b", "0"]


def test_names_stay_text_in_html():
    found = Clustering([Cluster([0], scores={"<u>": 1})], 1, ["<script>"], hint="<i>")
    page = found.described_on([[1.0]])._repr_html_()
    assert "&lt;script&gt; = 1" in page
    assert not any(tag in page for tag in ("<script>", "<i>", "<u>"))


def test_names_overlaps_and_columns_survive_export(tmp_path):
    expected = [["c", 0, "age"], ["a", 0, "age"], ["a", 1, "age, dose"], ["b", -1, ""]]
    assert OVERLAPPING.to_frame().reset_index().to_numpy().tolist() == expected
    OVERLAPPING.to_csv(tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv", na_filter=False).to_numpy().tolist() == expected
    OVERLAPPING.to_excel(tmp_path / "t.xlsx")
    book = sheets(tmp_path / "t.xlsx")
    assert book["Memberships"] == [["row", "cluster", "columns"], *expected]
    assert book["Subspaces"][1:] == [[0, "age"], [1, "age"], [1, "dose"]]
    assert [row[1] for row in book["Summary"]] == ["size", 2, 1]


def test_names_stay_text_in_spreadsheets(tmp_path):
    found = Clustering([Cluster([0])], pd.Index(AWKWARD, name="=A1"), AWKWARD)
    found.to_excel(tmp_path / "t.xlsx")
    book = sheets(tmp_path / "t.xlsx")
    assert [row[0] for row in book["Memberships"]] == ["=A1", *AWKWARD]
    assert [row[1] for row in book["Subspaces"][1:]] == AWKWARD
    for table in ("summary", "subspaces", "memberships"):
        found.to_csv(tmp_path / "t.csv", table)
        cells = pd.read_csv(tmp_path / "t.csv", header=None, dtype=str, na_filter=False).to_numpy()
        assert {cell for cell in cells.ravel() if cell.startswith(tuple("=+-@"))} <= {"-1"}
    assert cells[:4, 0].tolist() == ["'=A1", "'=1+1", "<b>", "'@x"]


def test_what_outgrows_a_sheet_or_a_cell_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_SHEET_ROWS", 2)
    name = "n" * 40_000
    Clustering([Cluster([0])], [1, 2, 2**60], [name]).to_excel(tmp_path / "t.xlsx")
    book = sheets(tmp_path / "t.xlsx")
    assert "".join(book["Subspaces"][1][1:]) == name
    assert book["Memberships 2"][1][:2] == [str(2**60), -1]


def test_an_empty_result_with_two_levels_of_names_exports(tmp_path):
    found = Clustering([], pd.MultiIndex.from_tuples([("a", 1)], names=["cluster", None]), 1)
    found.to_excel(tmp_path / "t.xlsx")
    assert sheets(tmp_path / "t.xlsx")["Memberships"][1] == ["a", 1, -1, ""]
    found.to_csv(tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv").iloc[0, :3].tolist() == ["a", 1, -1]
