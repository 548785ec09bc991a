import numpy as np
import pandas as pd
import pytest

import subspacelab as sl

N_ROWS = 30
CODES = np.arange(N_ROWS) % 3


def table(first=None, last=None, **options):
    rng = np.random.default_rng(0)
    features = {name: rng.uniform(1, 9, N_ROWS).round(2) for name in "uvw"}
    return pd.DataFrame({**(first or {}), **features, **(last or {})}).to_csv(
        index=False, **options
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", np.arange(N_ROWS) * 7 % 31 + 100),
        ("PatientID", np.arange(N_ROWS) // 2),
        ("Unnamed: 0", np.arange(N_ROWS) * 3),
        ("sample_no", np.arange(N_ROWS)[::-1] * 3),
        ("anything", np.arange(N_ROWS) + 501),
        ("shuffled", np.arange(N_ROWS) * 7 % N_ROWS),
        ("postcode", [f"{code:05}" for code in range(990, 990 + 2 * N_ROWS, 2)]),
        ("visit_date", np.arange(N_ROWS) * 2 + 45_000),
    ],
)
def test_an_identifier_is_no_feature(read, name, values):
    text = table({name: values})
    data = read(text)
    assert list(data.X) == ["u", "v", "w"]
    assert name in " ".join(data.notes)
    assert list(data.annotations.get(name, data.X.index)) == list(values)
    assert read(text, keep=name).X[name].tolist() == [float(value) for value in values]


@pytest.mark.parametrize("name", ["class", "Label", "true_cluster", "target", "y", "cell.type"])
def test_a_numeric_class_is_no_feature(read, name):
    data = read(table(last={name: CODES}))
    assert list(data.X) == ["u", "v", "w"]
    assert data.labels.tolist() == CODES.tolist()


def test_class_codes_in_a_file_without_a_header(read):
    assert read(table(last={"c": CODES}, header=False)).labels.tolist() == CODES.tolist()
    ratings = "\n".join(",".join(map(str, np.roll(CODES, row)[:4])) for row in range(1, N_ROWS))
    assert read(ratings).X.shape[1] == 4


def test_a_doubtful_column_stays_and_is_noted(read):
    text = table(last={"quality": CODES})
    assert "label='quality'" in " ".join(read(text).notes)
    for label in ("quality", "QUALITY", -1):
        assert read(text, label=label).labels.tolist() == CODES.tolist()
    assert list(read(text, annotate="quality").annotations) == ["quality"]
    with pytest.raises(ValueError, match=r"no column 'kind'.*'quality'"):
        read(text, label="kind")


def test_measurements_with_misleading_names_stay(read):
    values = np.linspace(0.1, 2, N_ROWS)
    data = read(table({"acid": values, "index": values}, {"target": values, "width": values}))
    assert data.X.shape[1] == 7
    assert "'target'" in " ".join(data.notes)


def test_a_second_class_and_a_declined_one_become_annotations(read):
    text = table({"group": CODES[::-1]}, {"class": CODES})
    assert (read(text).labels.name, list(read(text).annotations)) == ("class", ["group"])
    data = read(text, label=False)
    assert (data.labels, list(data.annotations)) == (None, ["group", "class"])


def test_names_that_look_missing_are_names(read):
    data = read("name,a,class\nNA,1,None\n007,2,x\nnull,3,NA\n")
    assert list(data.X.index) == ["NA", "007", "null"]
    assert data.labels.isna().tolist() == [False, False, True]


def test_labels_that_look_alike_are_noted(read):
    assert "'Ill', 'ill'" in " ".join(read("a,class\n1,Ill\n2,ill\n3,well\n").notes)


@pytest.mark.parametrize("marker", [-200, -1, -999, 9999])
def test_a_marker_is_read_as_written_and_named(read, marker):
    text = table(last={"z": np.where(CODES == 0, marker, np.linspace(3, 20, N_ROWS))})
    data = read(text)
    assert (data.X["z"] == marker).sum() == 10
    assert f"missing={marker}" in " ".join(data.notes)
    for missing in (marker, str(marker), [marker, "n.d."]):
        data = read(text, missing=missing)
        assert data.X["z"].isna().sum() == 10
        assert "missing=" not in " ".join(data.notes)


def test_an_ordinary_minimum_is_no_marker(read):
    text = table({"sign": CODES - 1}, {"z": np.linspace(-200, 200, N_ROWS)})
    assert "missing=" not in " ".join(read(text).notes)


def test_a_word_can_mark_gaps(read):
    X = read("a,b\n1,n.d.\n2,n.d.\n3,4\n", missing="n.d.").X
    np.testing.assert_array_equal(X["b"], [np.nan, np.nan, 4])


@pytest.mark.parametrize("classes", ["class,,ill,ill,well", "class,,1,1,2"])
def test_transposing(read, classes):
    text = f"gene,about,s1,s2,s3\n{classes}\ng1,kinase,1.5,2,3\ng2,ligase,4,5,6\ng3,,7,8,9\n"
    data = read(text, transpose=True)
    assert data.X.to_dict("split") == {
        "index": ["s1", "s2", "s3"],
        "columns": ["g1", "g2", "g3"],
        "data": [[1.5, 4, 7], [2, 5, 8], [3, 6, 9]],
    }
    assert data.labels["s1"] == data.labels["s2"] != data.labels["s3"]
    assert "'about'" in " ".join(data.notes)


def test_a_word_among_word_counts_is_a_feature_whatever_it_spells():
    words = [*(f"word{n}" for n in range(10)), "class", "date", *(f"term{n}" for n in range(10))]
    counts = pd.DataFrame(np.random.default_rng(0).poisson(0.1, (60, 22)), columns=words)
    data = sl.as_dataset(counts.assign(label=["physics", "medicine"] * 30))
    assert data.X.columns.tolist() == words and data.labels.name == "label"
    assert any("'class', 'date'" in note for note in data.notes)
