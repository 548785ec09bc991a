"""Notebooks as static HTML pages, with a picture in the place of each live widget."""

import re
import uuid
from collections.abc import Iterable
from pathlib import Path

import nbformat
from IPython import get_ipython
from IPython.display import HTML, display
from jinja2 import Environment
from nbconvert import HTMLExporter
from nbconvert.preprocessors import ExecutePreprocessor
from tqdm import tqdm

from .bridge import BokehPane, bokeh_library
from .demos.base import Demo
from .workbench import Workbench

_LIBRARY = "bokeh.min.js"
_TEMPLATES = Environment(autoescape=True)
_TEMPLATES.policies["json.dumps_kwargs"] = {}  # sorted keys would put references before models
_PICTURE = _TEMPLATES.from_string(
    '<p>{{ caption }}</p><div id="{{ target }}" class="sl-pane" style="width: 100%"></div>'
    "<script>Bokeh.embed.embed_item({{ item | tojson }}, {{ target | tojson }})</script>"
)


def render(notebooks: Iterable[Path], output: Path) -> None:
    """Run each notebook in its own folder. The pages need no kernel and no network."""
    output.mkdir(parents=True, exist_ok=True)
    (output / _LIBRARY).write_bytes(bokeh_library())
    exporter = HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)
    for path in tqdm(notebooks, unit="notebook"):
        notebook = nbformat.read(path, 4)
        set_up = f"import {__name__}; {__name__}.display_as_pictures()"
        notebook.cells.insert(0, nbformat.v4.new_code_cell(set_up))
        runner = ExecutePreprocessor(timeout=None, store_widget_state=False)
        runner.preprocess(notebook, {"metadata": {"path": path.parent}})
        del notebook.cells[0]
        page = exporter.from_notebook_node(notebook, {"metadata": {"name": path.stem}})[0]
        page = re.sub(r'<script[^>]* src="https:[^>]*>\s*</script>', "", page)
        page = page.replace("</head>", f'<script src="{_LIBRARY}"></script></head>', 1)
        page = re.sub(r'(href="[\w-]+)\.ipynb"', r'\1.html"', page)
        (output / f"{path.stem}.html").write_text(page, encoding="utf-8")


def display_as_pictures() -> None:
    """Make this kernel show each widget as it stands once its work has ended."""
    shell = get_ipython()
    assert shell and shell.display_formatter
    for kind in (BokehPane, Demo, Workbench):
        shell.display_formatter.ipython_display_formatter.for_type(kind, _display)


def _display(widget: BokehPane | Demo | Workbench) -> None:
    if isinstance(widget, Workbench):
        pane, caption = widget.wait().stage.pane, f"{widget.status.text} {widget.scores}"
    elif isinstance(widget, Demo):
        widget.set()
        pane, caption = widget.pane, widget.status.text
    else:
        pane, caption = widget, ""
    target = f"picture-{uuid.uuid4().hex}"
    display(HTML(_PICTURE.render(caption=caption, item=pane.snapshot(), target=target)))
