from pathlib import Path

import nbformat
import pytest

from subspacelab_widgets.launcher import FIRST_NOTEBOOK, copy_notebooks, main, notebook_for


def test_copying_never_overwrites_an_edit(tmp_path):
    copy_notebooks(tmp_path)
    (tmp_path / FIRST_NOTEBOOK).write_text("my notes")
    (tmp_path / "exercises.py").unlink()
    copy_notebooks(tmp_path)
    assert (tmp_path / FIRST_NOTEBOOK).read_text() == "my notes"
    assert (tmp_path / "exercises.py").exists()


def test_a_file_gets_one_notebook_that_opens_it(tmp_path, planted):
    table, namesake = Path("it's.csv"), Path("other/it's.csv")
    planted.X.to_csv(table, index=False)
    path = notebook_for(table, tmp_path)
    assert notebook_for(table, tmp_path) == path != notebook_for(namesake, tmp_path)
    namespace = {}
    exec(nbformat.read(path, 4).cells[1].source, namespace)
    assert namespace["bench"].clustering.n_rows == 600


def test_a_missing_file_is_named(capsys):
    with pytest.raises(SystemExit):
        main(["lab", "nowhere.csv"])
    assert "there is no file nowhere.csv" in capsys.readouterr().err
