"""Writes algorithms.md from the estimators' docstrings and declarations: `make docs`."""

from itertools import groupby
from pathlib import Path

import subspacelab as sl
from subspacelab.core.parameters import Parameter

PAGE = Path(__file__).with_name("algorithms.md")
FAMILIES = (
    *("Automatic", "Full space", "Bottom-up", "Projected", "Soft projected", "Density-based"),
    *("Correlation", "Biclustering"),
)
SHARED = ("n_jobs", "random_state")
INTRODUCTION = """\
# Algorithms

`make docs` writes this page from the code. [Choosing an algorithm](choosing.md) is the short guide.

Each is a scikit-learn estimator that runs with no arguments. `fit` sets `clustering_` and
`labels_`, and keeps the value that an `"auto"` parameter took, as in `eps_`. Explicit values are in
the data's own units. All take `n_jobs`, which never changes the result, and
those that draw at random take `random_state`.
"""


def parameter_row(parameter: Parameter) -> str:
    allowed = "" if parameter.kind == "other" else parameter.allowed
    cells = (f"`{parameter.name}`", parameter.symbol, f"`{parameter.default!r}`", allowed)
    return f"| {' | '.join(cell.replace('|', '&#124;') for cell in (*cells, parameter.help))} |"


def section(kind: type[sl.Estimator]) -> str:
    facts = [
        getattr(kind, "pattern", ""),
        "It accepts missing cells." * kind.allows_missing,
        "`predict` places new rows." * hasattr(kind, "predict"),
    ]
    rows = [parameter_row(p) for p in kind.parameters if p.name not in SHARED]
    table = ["| Parameter | Symbol | Default | Values | Meaning |", "|---" * 5 + "|", *rows]
    parts = [
        f"### {kind.__name__}",
        str(kind.__doc__).split("\nParameters\n---")[0].strip(),
        " ".join(filter(None, facts)),
        "\n".join(table) * bool(rows),
    ]
    return "\n\n".join(filter(None, parts))


def reference() -> str:
    kinds = [kind for name, kind in sl.estimators().items() if hasattr(sl, name)]
    kinds.sort(key=lambda kind: (FAMILIES.index(kind.family), kind.__name__.lower()))
    index, sections = ["| Family | Estimators |", "|---|---|"], []
    for family, group in groupby(kinds, lambda kind: kind.family):
        members = list(group)
        links = (f"[{kind.__name__}](#{kind.__name__.lower()})" for kind in members)
        index.append(f"| {family} | {', '.join(links)} |")
        sections += [f"## {family}", *map(section, members)]
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(index), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
