"""The `subspacelab` command."""

import argparse
import os
from collections.abc import Sequence
from importlib.resources import as_file, files
from pathlib import Path

import nbformat

FIRST_NOTEBOOK = "01_tour.ipynb"


def copy_notebooks(folder: Path) -> None:
    """Copy those of the course's files that the folder does not have yet."""
    with as_file(files("subspacelab_notebooks") / FIRST_NOTEBOOK) as first:
        for source in first.parent.rglob("*"):
            relative = source.relative_to(first.parent)
            is_hidden = any(part.startswith((".", "__")) for part in relative.parts)
            if source.is_file() and not is_hidden and not (folder / relative).exists():
                (folder / relative).parent.mkdir(parents=True, exist_ok=True)
                (folder / relative).write_bytes(source.read_bytes())


def notebook_for(table: Path, folder: Path) -> Path:
    """A notebook that opens the table: the one made for it earlier, or a new one."""
    table = table.resolve()
    path, number = folder / f"{table.name}.ipynb", 1
    while path.exists():
        if nbformat.read(path, 4).metadata.get("subspacelab", {}).get("table") == str(table):
            return path
        number += 1
        path = folder / f"{table.name}-{number}.ipynb"
    code = f"from subspacelab_widgets import explore\n\nbench = explore({str(table)!r})\nbench"
    notebook = nbformat.v4.new_notebook(
        cells=[
            nbformat.v4.new_markdown_cell(
                "Press Shift+Enter in the next cell to open the workbench."
            ),
            nbformat.v4.new_code_cell(code),
        ],
        metadata={
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "subspacelab": {"table": str(table)},
        },
    )
    nbformat.write(notebook, path)
    return path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="subspacelab")
    commands = parser.add_subparsers(dest="command", required=True)
    lab = commands.add_parser(
        "lab",
        help="open JupyterLab on the notebooks, or on a file",
        epilog="Other options go to JupyterLab; write them as --port=8890.",
        allow_abbrev=False,
    )
    lab.add_argument("file", nargs="?", type=Path, help="a table to open in the workbench")
    render = commands.add_parser("render", help="run the notebooks, and write them as HTML pages")
    render.add_argument("output", type=Path, help="the folder for the pages")
    render.add_argument("--only", default="*", help="a pattern for the notebooks' names: '04*'")
    for command in (lab, render):
        command.add_argument(
            "--folder",
            type=Path,
            default=Path.home() / "subspacelab-notebooks",
            help="where your copy of the notebooks lives (default: %(default)s)",
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    options, for_jupyter = parser.parse_known_args(arguments)
    file, folder = getattr(options, "file", None), options.folder.expanduser().resolve()
    if for_jupyter and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(for_jupyter)}")
    if file and not file.is_file():
        parser.error(f"there is no file {file}")
    try:
        copy_notebooks(folder)
        notebook = notebook_for(file, folder) if file else folder / FIRST_NOTEBOOK
    except OSError as error:
        parser.error(f"cannot write to {folder}: {error.strerror}")

    # These are slow to import, and each command needs only one.
    if options.command == "render":
        from .pages import render

        notebooks = sorted(folder.glob(f"{options.only.removesuffix('.ipynb')}.ipynb"))
        if not notebooks:
            parser.error(f"no notebook in {folder} matches {options.only}")
        render(notebooks, options.output)
    else:
        from jupyterlab.labapp import LabApp

        os.chdir(folder)
        LabApp.launch_instance([f"--ServerApp.root_dir={folder}", str(notebook), *for_jupyter])
