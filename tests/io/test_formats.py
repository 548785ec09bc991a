import datetime
import gzip
import sys

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from scipy import sparse

import subspacelab as sl
from subspacelab.io import read_table, source

MATRIX = "%%MatrixMarket matrix coordinate integer general\n% remark\n3 2 2\n1 2 5\n3 1 -7\n"
ARFF = """\
% a remark
@RELATION trial of two
@attribute row {1,2,3}
@attribute\t'daily dose'\tinteger
@attribute seen date "yyyy-MM-dd"
@attribute outcome{well,'very ill'}
@DATA
1,2.5,2024-01-05,'very ill'
2,?,2024-01-06,well
3,4,?,?
"""
GEO = """\
!Series_title\t"A trial"

!Sample_title\t"first"\t"second"
!Sample_characteristics_ch1\t"tissue: liver"\t"tissue: lung"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"
{}!series_matrix_table_end
"""


def test_arff(read):
    data = read(ARFF)
    np.testing.assert_array_equal(data.X["daily dose"], [2.5, np.nan, 4])
    assert data.labels.tolist()[:2] == ["very ill", "well"]
    assert list(data.annotations) == ["row", "seen"]
    with pytest.raises(ValueError, match="line 9"):
        read(ARFF.replace("2,?", "2,high"))
    with pytest.raises(ValueError, match="empty"):
        read(ARFF[: ARFF.index("1,2.5")])


@pytest.mark.parametrize("dense_up_to", [100, 1])
def test_sparse_arff_omits_zeros_and_the_first_class(read, monkeypatch, dense_up_to):
    monkeypatch.setattr(source, "DENSE_UP_TO", dense_up_to)
    attributes = ["id numeric", "label numeric", "title string", "class {a,b}"]
    header = "".join(f"@attribute {attribute}\n" for attribute in attributes)
    data = read(f"@relation words\n{header}@data\n{{0 2,2 'x y',3 b}}\n{{1 ?}}\n{{}}\n")
    np.testing.assert_array_equal(data.X, [[2, 0], [0, np.nan], [0, 0]])
    assert data.labels.tolist() == ["b", "a", "a"]
    assert data.annotations["title"][0] == "x y"


def test_matrix_market_takes_names_from_beside_it(read, tmp_path):
    (tmp_path / "features.tsv").write_text("e1\tA\ne2\tNA\ne3\tC\n")
    (tmp_path / "barcodes.tsv.gz").write_bytes(gzip.compress(b"c1\nc2\n"))
    X = read(gzip.compress(MATRIX.encode()), "matrix.mtx.gz", transpose=True).X
    assert X.to_dict("list") == {"A": [0, 5], "NA": [0, 0], "C": [-7, 0]}
    assert list(X.index) == ["c1", "c2"]


def test_matrix_market_numbers_are_read_whole_or_refused(read):
    assert read(MATRIX.replace("-7\n", "-7.5 ")).X.iloc[2, 0] == -7.5
    with pytest.raises(ValueError, match="Line 4 holds something other"):
        read(MATRIX.replace("1 2 5", "1 2 5,5"))
    with pytest.raises(ValueError, match="too short"):
        read(MATRIX.replace("3 2 2", "3 2 400000000"))
    with pytest.raises(ValueError, match="cannot be 3 x 2"):
        read(MATRIX.replace("general", "symmetric"))


def test_a_large_sparse_matrix_stays_sparse(read):
    large = MATRIX.replace("3 2 2", "600000 1000 2")
    table = sl.Table(read(large, missing=-7), allow_missing=True)
    assert table.is_sparse and table.has_missing and table.stored[0, 1] == 5
    with pytest.raises(ValueError, match="limit"):
        _ = table.values
    with pytest.raises(ValueError, match="columns; the limit"):
        read(MATRIX.replace("3 2 2", "3 9000000000 2"))


def test_gct(read):
    text = "#1.2\t\t\n2\t2\t\nName\tDescription\tA\tB\n10\t7\t1\t2\n11\t8\t3\t\n"
    data = read(text)
    np.testing.assert_array_equal(data.X, [[1, 2], [3, np.nan]])
    assert (list(data.X.index), list(data.annotations)) == ([10, 11], ["Description"])
    with pytest.raises(ValueError, match="promises 3 rows"):
        read(text.replace("2\t2", "3\t2"))
    with pytest.raises(ValueError, match=r"'x' in data row 2.*column 'A'"):
        read(text.replace("\t3\t", "\tx\t"))


def test_gct_with_sample_fields(read):
    text = "#1.3\n2\t2\t1\t1\nid\tsymbol\tA\tB\nkind\tna\till\twell\ng\tG\t1\t2\nh\tH\t3\t4\n"
    data = read(text, transpose=True, label="kind")
    assert data.X.to_dict("list") == {"g": [1, 2], "h": [3, 4]}
    assert data.labels.to_dict() == {"A": "ill", "B": "well"}


def test_geo(read):
    text = GEO.format("1\t0.5\tnull\n2\t1.5\t2\n")
    np.testing.assert_array_equal(read(text).X, [[0.5, np.nan], [1.5, 2]])
    data = read(text.replace("\n", "\r\n"), transpose=True, label="tissue")
    assert data.labels.to_dict() == {"GSM1": "liver", "GSM2": "lung"}
    assert data.annotations["title"].tolist() == ["first", "second"]
    with pytest.raises(ValueError, match="no rows"):
        read(GEO.format(""))
    with pytest.raises(ValueError, match="the end of its table"):
        read(text[:-30])


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_npy_stays_mapped(tmp_path, transpose, dtype):
    values = np.random.default_rng(0).uniform(0, 90, (20, 3)).astype(dtype)
    np.save(tmp_path / "t.npy", values)
    array = read_table(tmp_path / "t.npy", transpose=transpose).X.to_numpy()
    np.testing.assert_array_equal(array, values.T if transpose else values)
    while not isinstance(array, np.memmap | None):
        array = array.base
    assert isinstance(array, np.memmap)


@pytest.mark.parametrize(
    ("array", "message"),
    [(np.zeros((2, 2, 2)), "3 dim"), (np.zeros((0, 2)), "empty"), (np.array([{}]), "objects")],
)
def test_npy_that_is_no_table(tmp_path, array, message):
    np.save(tmp_path / "t.npy", array)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "t.npy")


def test_parquet(tmp_path):
    columns = {
        "id": [7, 3, 9],
        "a": pd.array([1, None, 3], dtype="Int64"),
        "b": ["1.5", "2", "3"],
        "seen": pd.date_range("2024-01-01", periods=3),
        "tags": [[1], [], [2, 3]],
        "class": pd.Categorical(["x", "y", "x"]),
    }
    pd.DataFrame(columns, index=list("cab")).to_parquet(tmp_path / "t")
    data = read_table(tmp_path / "t")
    np.testing.assert_array_equal(data.X, [[1, 1.5], [np.nan, 2], [3, 3]])
    assert data.labels.to_dict() == {"c": "x", "a": "y", "b": "x"}
    assert list(data.annotations) == ["id", "seen", "tags"]


def test_excel(tmp_path, read):
    rows = [
        ["A trial"],
        [],
        ["id", "a", 2020, "seen", "class"],
        ["007", 1.234, "2,5", datetime.date(2024, 1, 5), 1],
        ["008", 1 / 3, 4, datetime.date(2024, 1, 6), 2],
    ]
    path = tmp_path / "t.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes").write_column(0, 0, ["Made in", 2024])
        sheet = book.add_worksheet("Data")
        for position, row in enumerate(rows):
            sheet.write_row(position + 1, 1, row)
    data = read_table(path)
    assert data.X.to_dict("list") == {"a": [1.234, 1 / 3], "2020": [2.5, 4]}
    assert data.labels.to_dict() == {"007": 1, "008": 2}
    assert "'Notes'" in data.notes[0]
    assert read_table(path, sheet=0).X.to_dict("list") == {"Made in": [2024]}
    with pytest.raises(ValueError, match="no sheet 'Other'"):
        read_table(path, sheet="Other")
    with pytest.raises(ValueError, match="not a workbook"):
        read(path.read_bytes()[:500])


@pytest.mark.filterwarnings("ignore")
def test_h5ad(tmp_path, monkeypatch):
    anndata = pytest.importorskip("anndata")
    cells = pd.DataFrame(
        {"cell_type": pd.Categorical.from_codes([0, 1], pd.Index(["B", "T"], dtype=object))},
        pd.Index(["c1", "c2"], dtype=object),
    ).assign(depth=[5, 6])
    genes = pd.DataFrame(index=pd.Index(["g", "h"], dtype=object))
    path = tmp_path / "t.h5ad"
    anndata.AnnData(sparse.csr_matrix([[0, 1.0], [2, 0]]), cells, genes).write_h5ad(path)
    data = read_table(path)
    assert data.X.to_dict("list") == {"g": [0, 2], "h": [1, 0]}
    assert data.labels.to_dict() == {"c1": "B", "c2": "T"}
    assert list(data.annotations) == ["depth"]
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match="pip install anndata"):
        read_table(path)
