"""The course's form. nbval runs the lessons, and the solutions with the right answers."""

import re
import runpy
from collections import Counter
from pathlib import Path

import nbformat
import numpy as np
import pytest

import subspacelab as sl

FOLDER = Path(__file__).parents[1] / "notebooks"
LESSONS = sorted(FOLDER.glob("[0-9][0-9]_*.ipynb"))
SOLUTIONS = FOLDER / "solutions" / "solutions.ipynb"
EXERCISES = runpy.run_path(str(FOLDER / "exercises.py"))


def own_neighbour(points, k):
    order = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)
    return np.bincount(order[:, :k].ravel(), minlength=len(points))


# Mistakes that a student might make.
WRONG = {
    "1.1": ["x0", "x1", "x6"],
    "1.2": 50,
    "2.1": 43,
    "2.2": own_neighbour,
    "3.1": sl.KMeans(4),
    "3.2": np.random.default_rng(0).normal(np.repeat([[0, 0], [9, 0]], 100, axis=0)),
    "4.1": ["abc", "abd", "acd"],
    "4.2": sl.CLIQUE(10, 0.2),
    "5.1": lambda rows, bandwidth: np.exp(-rows.var(axis=0) / bandwidth),
    "5.2": (7, 6),
    "6.1": 25,
    "6.2": ["a", "d"],
    "7.1": (1.0, 0.25),
    "7.2": 125,
    "8.1": lambda block: block.var(),
    "8.2": np.sqrt,
    "9.1": (0.75, 0.78),
    "9.2": sl.Clustering.from_labels(np.zeros(900, int), 18),
    "10.1": lambda k: 1 / k,
    "10.2": "t59",
    "11.1": 0.15,
    "11.2": ["x0"],
    "12.1": "CD3D",
    "12.2": [],
    "13.1": lambda a, b: a @ b / np.linalg.norm(a) / np.linalg.norm(b),
    "13.2": lambda X, labels, label: X[labels == label].mean().idxmax(),
    "14.1": (7, 7),
    "14.2": lambda shares, goal: shares.index[: (shares.cumsum() < goal).sum() + 1],
}


def cells(path, kind):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def text(path, kind):
    return "\n".join(cell.source for cell in cells(path, kind))


def checked(path):
    return re.findall(r'check\(\s*"([\d.]+)"', text(path, "code"))


@pytest.mark.parametrize("path", [*LESSONS, SOLUTIONS], ids=lambda path: path.stem)
def test_notebook_is_stored_without_outputs(path):
    assert not any(cell.outputs or cell.execution_count for cell in cells(path, "code"))
    assert "widgets" not in nbformat.read(path, 4).metadata


def test_each_exercise_is_in_one_lesson_and_in_the_solutions():
    once_each = Counter(list(EXERCISES["CHECKS"]))
    assert Counter(number for path in LESSONS for number in checked(path)) == once_each
    assert Counter(checked(SOLUTIONS)) == once_each
    assert not re.search(r'check\("[\d.]+", \.\.\.\)', text(SOLUTIONS, "code"))


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_lesson_asks_its_own_exercises_and_leaves_them_open(path):
    assert checked(path)
    for number in checked(path):
        assert int(number.split(".")[0]) == int(path.name[:2])
        assert f"**{number}**" in text(path, "markdown")
        assert f'check("{number}", ...)' in text(path, "code")


def test_links_lead_through_the_course():
    index = (FOLDER / "README.md").read_text(encoding="utf-8")
    for position, path in enumerate(LESSONS):
        links = re.findall(r"\]\(([^):]+)\)", text(path, "markdown"))
        assert all((FOLDER / link).exists() for link in links), path.name
        assert path == LESSONS[-1] or links[-1] == LESSONS[position + 1].name
        assert f"({path.name})" in index


@pytest.mark.parametrize("number", EXERCISES["CHECKS"])
def test_check_refuses_a_wrong_answer(number):
    with pytest.raises(AssertionError, match=f"Exercise {number}: not yet"):
        EXERCISES["check"](number, WRONG[number])
