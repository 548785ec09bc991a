import bz2
import gzip
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from subspacelab.io import read_table, reader, source

CLEAN = """\
name,age,dose,income,class
Zoë,31,-4.5,1200.5,ill
b,45,,980.25,well
c,27,5.25,3100,ill
d,52,0.5,2250.75,well
"""
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
VALUES = [[31, -4.5, 1200.5], [45, np.nan, 980.25], [27, 5.25, 3100], [52, 0.5, 2250.75]]
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("3100", "3.100"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "currency": CLEAN.replace("1200.5", "$1200.5"),
    "accountant": CLEAN.replace("-4.5", "(4.5)"),
    "typographic minus": CLEAN.replace("-4.5", "−4.5"),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "spaces before quotes": re.sub(r"[^,\n]+", r' "\g<0>"', CLEAN),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "windows-1252": CLEAN.encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "separate accents": CLEAN.replace("ë", "e\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode(), 5),
    "separator line": f"sep=;\n{GERMAN}",
    "title": f"Trial 7, second run\n\n{CLEAN}",
    "padded title": f"Trial 7,,,,\n,,,,\n{CLEAN}",
    "export details": f"Exported,2024\nRows,4\n{CLEAN}",
    "group names": f",patient,patient,money,\n{CLEAN}",
    "units": f"{HEADER}\n,years,mg,EUR,\n{BODY}",
    "comments": "# a, b\n" * 300 + CLEAN.replace("c,27", "# 1,2,3,4,5\nc,27"),
    "empty rows": CLEAN.replace("c,27", ",,,,\n  \n\nc,27") + ",,,,\n",
    "empty columns": re.sub(r"(?m)^(.+)$", r",\1,,", CLEAN),
    "separator after data only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "totals": f"{CLEAN}Total,155,1.25,7531.5,\n",
    "footnote": f"{CLEAN}\nSource: the ward\n",
    "short header": CLEAN.removeprefix("name,"),
    "nameless first column": CLEAN.removeprefix("name"),
}


@pytest.mark.parametrize("how", SAVED)
def test_one_table_however_it_was_saved(read, how):
    data = read(SAVED[how])
    np.testing.assert_array_equal(data.X, VALUES)
    assert list(data.X) == ["age", "dose", "income"]
    assert list(data.X.index) == ["Zoë", "b", "c", "d"]
    assert data.labels.to_dict() == {"Zoë": "ill", "b": "well", "c": "ill", "d": "well"}
    assert data.annotations.empty


@pytest.mark.parametrize(
    ("text", "columns", "values"),
    [
        ("1,2\n3,4\n", ["x0", "x1"], [[1, 2], [3, 4]]),
        ("1,2,3\n5,1,9\n", ["x0", "x1", "x2"], [[1, 2, 3], [5, 1, 9]]),
        ("1,5;2,5\n3,5;4\n", ["x0", "x1"], [[1.5, 2.5], [3.5, 4]]),
        ("1,5 2,5\n3,5 4,5\n", ["x0", "x1"], [[1.5, 2.5], [3.5, 4.5]]),
        ("NA,NA\n3,4\n5,6\n", ["x0", "x1"], [[np.nan] * 2, [3, 4], [5, 6]]),
        ("v\n1,5\n2,25\n", ["v"], [[1.5], [2.25]]),
        ("1.5\n2\n", ["x0"], [[1.5], [2]]),
        ("a,b\n1,2", ["a", "b"], [[1, 2]]),
        ("# a b\n1 2\n3 4\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("#a,b\n1,2\n#7,8\n3,4\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("n,a\n#1,2\nb,3\n#3,4\n", ["a"], [[2], [3], [4]]),
        ("a,b\n#N/A,2\n3,4\n5,6\n", ["a", "b"], [[np.nan, 2], [3, 4], [5, 6]]),
        ("0,1,2\n0.5,3.5,1\n2,7,1.5\n", ["0", "1", "2"], [[0.5, 3.5, 1], [2, 7, 1.5]]),
        (",0,1\n0,0.5,3.5\n1,2,7\n", ["0", "1"], [[0.5, 3.5], [2, 7]]),
        ("gene,0,15\na,1,2\nb,3,4\n", ["0", "15"], [[1, 2], [3, 4]]),
        ("country,2019,2020\nFR,1.5,2\nDE,3.5,4\n", ["2019", "2020"], [[1.5, 2], [3.5, 4]]),
        ('"a" "b"\n"1" 0.5 2\n"2" 1.5 4\n', ["a", "b"], [[0.5, 2], [1.5, 4]]),
        ("n\tv\nrun 1\t2.5\nrun 2\t3.5\n", ["v"], [[2.5], [3.5]]),
        ("a,a,b\n1,2,True\n3,4,False\n", ["a", "a.1", "b"], [[1, 2, 1], [3, 4, 0]]),
        ("a,b\n10%,1\n2.5%,2\n", ["a", "b"], [[10, 1], [2.5, 2]]),
        ('a,t\n1,"two\nlines"\n2,x\n', ["a"], [[1], [2]]),
    ],
)
def test_small_layouts(read, text, columns, values):
    X = read(text).X
    assert list(X) == columns
    np.testing.assert_array_equal(X, values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n", "empty"),
        ("a,b\n,\n", "empty"),
        ("a,b\nx,y\nz,w\n", "no numeric column"),
        (CLEAN.replace("5.25", "high"), r"'high' in data row 3 \('c'\), column 'dose'"),
        ("1.5,oops\n2.5,3\n4.5,5\n", "'oops' in data row 1, column 'x1'"),
        ("#REF!,1.5\n2.5,3\n4.5,5\n", "'#REF!' in data row 1"),
        ("a,b\n" + "1,2\n" * 5000 + "1,oops\n", "'oops' in data row 5001, column 'b'"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
        ("a,b\n1,2\n4,5,6\n7,8\n", "Line 3 has 3 cells"),
        ('a,t\n1,x\n2,"y\n3,z\n4,w\n', "quote opened on line 3"),
        ("a;b\n1,234;5\n2,500;6\n", "'1,234'.*decimal="),
        ("a;b\n1,5;2,5\n2,5;3.5\n", "'3.5' in data row 2"),
        ("a,b\n50%,1\n0.5,2\n20%,3\n", "'0.5' in data row 2"),
        (bytes(range(256)) * 4, "not text"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        read(text)


def test_options_settle_what_the_cells_cannot(read):
    text = "a;b\n1,234;5\n2,500;6\n"
    assert read(text, decimal=",").X["a"].tolist() == [1.234, 2.5]
    assert read(text, decimal=".").X["a"].tolist() == [1234, 2500]
    assert list(read("5,7\n1,2\n", header=True).X) == ["5", "7"]
    assert len(read("0,1,2\n0.5,3.5,1\n", header=False).X) == 2
    assert list(read("доза,b\n1,2\n".encode("cp1251"), encoding="cp1251").X) == ["доза", "b"]


def test_another_encoding_far_down_asks_for_the_option(read, monkeypatch):
    monkeypatch.setattr(reader, "_ENCODING_SAMPLE", 100)
    content = ("a,class\n" + "1,x\n" * 9000 + "2,é\n").encode("cp1252")
    with pytest.raises(ValueError, match="encoding="):
        read(content)
    assert read(content, encoding="cp1252").labels.iloc[-1] == "é"


def test_a_decimal_comma_far_down_is_found(read):
    assert read("a;b\n" + "1;2\n" * 1000 + "1,5;2\n").X["a"].sum() == 1001.5


def test_line_breaks_in_cells_survive_in_a_file_of_many_blocks(read):
    data = read("a,t\n" + f'1,"{"x" * 200}\n{"y" * 200}"\n' * 12_000, label=False)
    assert data.X["a"].sum() == 12_000
    assert data.annotations["t"].nunique() == 1


def test_what_is_skipped_is_noted(read):
    notes = " ".join(read(f"Trial 7\n{CLEAN}Total,155,1.25,7531.5,\n").notes)
    assert "'Trial 7'" in notes and "'Total 155" in notes


def test_a_class_called_average_is_no_totals_row(read):
    assert len(read("class,a\naverage,1\ngood,2\naverage,3\n").X) == 3
    assert len(read("class,a\nbad,1\ngood,2\naverage,3\n").X) == 3


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), (" ", ".")]),
)
def test_numbers_are_read_exactly(tmp_path, rows, style):
    frame = pd.DataFrame([(0.5, 0.5, 0.5), *rows], columns=["u", "v", "w"])
    frame.to_csv(tmp_path / "t", sep=style[0], decimal=style[1], index=False)
    np.testing.assert_array_equal(read_table(tmp_path / "t").X, frame)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_past_the_limit_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(source, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 bytes"):
        read(pack(b"1,2\n" * 1000))
