"""Damaged files give a result or a ValueError that names the file, and never anything else."""

import io
import json
import random
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import subspacelab as sl

N_TRIALS = 100
TEXTS = {
    "csv": 'Title\n\nid,age,dose,class\ns1,30,1.5,a\ns2,41,"2.5",b\n# x\ns3,,3.25,a\nTotal,7,7,\n',
    "semicolons": "sep=;\r\nName;t;p\r\n;(s);(bar)\r\nü;1.200,5;12%\r\né;-200;(3%)\r\n",
    "spaces": "# a b\n 1 2.5 x\n 2 3.5 y\n 3 4.5 x\n",
    "short header": "c1\tc2\ng1\t1\t2\nkind\till\twell\ng2\t3\t4\n",
    "arff": "@relation r\n@attribute a real\n@attribute 'b c' {x,y}\n@data\n1,x\n?,y\n",
    "sparse arff": (
        "@relation r\n@attribute a real\n@attribute s string\n@attribute c {x,y}\n"
        "@data\n{0 2,1 'p q',2 y}\n{}\n"
    ),
    "gct": "#1.3\n2\t2\t1\t1\nid\tsym\tA\tB\nkind\tna\till\twell\ng\tG\t1\t2\nh\tH\t3\t4\n",
    "geo": (
        '!Series_title\t"T"\n!Sample_characteristics_ch1\t"tissue: a"\t"tissue: b"\n'
        '!series_matrix_table_begin\n"ID_REF"\t"S1"\t"S2"\n1\t0.5\t2\n2\t1\t3\n'
        "!series_matrix_table_end\n"
    ),
    "mtx": "%%MatrixMarket matrix coordinate integer general\n3 2 2\n1 2 5\n3 1 -7\n",
}
PIECES = [
    *(piece.encode() for piece in "\n\r\t,; \"'#%{}-.0?(\\|\0é"),
    *(b"", b"\xff", b"NA", b"inf", b"1e999", b"9" * 25, b"-1", b"1,234", b"TRUE", b"id", b"x0"),
]
OPTIONS = [
    *[{}] * 4,
    *({"transpose": True}, {"header": False}, {"header": True}, {"label": 0}, {"decimal": ","}),
    *({"missing": [-1, "x"]}, {"keep": -1}, {"annotate": 1}, {"transpose": True, "label": -1}),
]
VALUES = [
    *(None, True, -1, 0, 3, 70, 10**12, 10**30, 1.5, "", "x", "O", "<f8", "<U0", "|b1"),
    *([], [0], [[1]], [2, 2], [10**12, 0], {}, {"float": "nan"}, {"mapping": []}),
]


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        parts = re.split(rng.choice([rb"(?<=\n)", rb"\b", rb"(?s)(?<=.)"]), content)
        at = rng.randrange(len(parts))
        choices = [rng.choice(PIECES), rng.choice(PIECES) + parts[at], rng.choice(parts), b""]
        parts[at] = rng.choice([*choices, parts[at] * 2])
        content = b"".join(parts[: at + 1] if rng.random() < 0.1 else parts)
    return content


def binary_file(kind):
    frame, file = pd.DataFrame({"id": ["a", "b", "c"], "u": [1.5, 2, 3], "v": 4}), io.BytesIO()
    if kind == "npy":
        np.save(file, frame[["u", "v"]].to_numpy())
    else:
        (frame.to_parquet if kind == "parquet" else frame.to_excel)(file)
    return file.getvalue()


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@pytest.mark.parametrize("kind", [*TEXTS, "npy", "parquet", "xlsx"])
def test_tables(read, kind):
    rng, n_read = random.Random(0), 0
    sound = TEXTS[kind].encode() if kind in TEXTS else binary_file(kind)
    for trial in range(N_TRIALS):
        content, options = mutated(sound, rng) if trial else sound, rng.choice(OPTIONS)
        try:
            data = read(content, f"table{trial}", **options)
        except ValueError as error:
            assert str(error).startswith(f"table{trial}: ")
            continue
        n_read += 1
        assert data.X.size and all(dtype.kind in "fiub" for dtype in data.X.dtypes), content
        assert len(data.annotations) == len(data.X), content
        assert data.labels is None or data.labels.index.equals(data.X.index), content
    assert 0 < n_read < N_TRIALS


def places(value):
    """Each (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
def test_saved_results_with_sound_checksums(tmp_path):
    rng, path, n_read = random.Random(0), tmp_path / "found", 0
    with zipfile.ZipFile(Path(__file__).with_name("format-1.clustering")) as archive:
        text, block = archive.read("clustering.json"), archive.read("arrays.bin")
    for _ in range(5 * N_TRIALS):
        document, arrays = json.loads(text), bytearray(block)
        (container, key), (donor, other) = rng.sample(list(places(document)), 2)
        if (chance := rng.random()) < 0.15:
            del container[key]
        elif chance < 0.3:
            arrays[rng.randrange(len(arrays))] = rng.randrange(256)
        else:
            container[key] = rng.choice([*VALUES, *[json.loads(json.dumps(donor[other]))] * 9])
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("clustering.json", json.dumps(document))
            archive.writestr("arrays.bin", arrays)
        try:
            found = sl.load(path)
        except ValueError as error:
            assert str(error).startswith("found")
            continue
        n_read += 1
        assert len(found.labels) == found.n_rows <= len(found.to_frame())
        assert len(found.summary()) == len(found)
        assert found.headline in repr(found) and found.headline in found._repr_html_()
    assert 0 < n_read < 5 * N_TRIALS
