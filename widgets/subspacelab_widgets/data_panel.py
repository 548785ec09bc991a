"""Choosing a table, and how it is read and prepared."""

import html
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ipywidgets as widgets

import subspacelab as sl
from subspacelab.features.preparation import IMPUTATIONS, SCALINGS

from .quiet import Quiet
from .recipe import DROP_COLUMNS, DROP_ROWS, Origin, Recipe
from .upload import Upload

_GENERATORS = [name for name in sl.datasets.__all__ if name.startswith("make_")]
_MAX_LABEL_CHOICES = 300


def _field(kind: Any, description: str, width: int = 230, **options: Any) -> Any:
    style = {"description_width": "initial"}
    return kind(description=description, style=style, layout={"width": f"{width}px"}, **options)


def _row(*children: Any) -> Any:
    return widgets.HBox(children, layout={"flex_flow": "row wrap", "align_items": "center"})


class DataPanel(widgets.Accordion):
    """Reports each change as a whole new `Recipe`. `notes` is for the workbench to place."""

    def __init__(
        self,
        recipe: Recipe,
        on_recipe: Callable[[Recipe], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self._recipe, self._on_recipe = recipe, on_recipe
        self._quiet = Quiet()
        examples = [(name, Origin.of(name)) for name in sl.datasets.BUNDLED]
        examples += [(name, Origin.generated(name)) for name in _GENERATORS]
        self.example = _field(widgets.Dropdown, "Example", 260, options=examples, value=None)
        self.path = _field(
            widgets.Text, "File", 300, placeholder="a path, then Enter", continuous_update=False
        )
        self.upload = Upload(lambda path: self._load(Origin.of(path)), on_error)
        self.example.observe(lambda change: self._load(change.new), "value")
        self.path.observe(lambda change: self._load_path(change.new), "value")

        self.label = _field(widgets.Dropdown, "Label", options=[("as found", None)])
        self.markers = _field(
            widgets.Text, "Missing marker", placeholder="such as -200", continuous_update=False
        )
        self.transpose = _field(widgets.Checkbox, "Transpose", 100, indent=False)
        fills = [(f"fill: {name.replace('_', ' ')}", name) for name in IMPUTATIONS]
        gaps = [("leave", None), (DROP_ROWS, DROP_ROWS), (DROP_COLUMNS, DROP_COLUMNS), *fills]
        self.missing = _field(widgets.Dropdown, "Missing cells", options=gaps)
        self.scale = _field(
            widgets.Dropdown, "Scaling", options=[("none", None), *((s, s) for s in SCALINGS)]
        )
        self.logarithm = _field(widgets.Checkbox, "Log", 70, indent=False)
        self.tfidf = _field(widgets.Checkbox, "tf-idf", 70, indent=False)
        self.only, self.without, self.keep = (
            widgets.TagsInput(
                allow_duplicates=False, placeholder=hint, layout={"width": "auto", "flex": "1"}
            )
            for hint in ("all; or type names", "none", "none")
        )
        self._keep_row = _row(widgets.Label("Use after all"), self.keep)
        for control in (self.label, self.markers, self.transpose, self.keep):
            control.observe(self._changed, "value")
        for control in (
            self.missing,
            self.scale,
            self.logarithm,
            self.tfidf,
            self.only,
            self.without,
        ):
            control.observe(self._changed, "value")

        self.notes = widgets.HTML()
        rows = [
            _row(self.example, self.path, self.upload),
            _row(self.label, self.markers, self.transpose),
            _row(self.missing, self.scale, self.logarithm, self.tfidf),
            _row(widgets.Label("Columns"), self.only, widgets.Label("Leave out"), self.without),
            self._keep_row,
        ]
        super().__init__([widgets.VBox(rows)], titles=["Data"])
        self._show_recipe(recipe)

    def _load_path(self, text: str) -> None:
        if path := text.strip().strip('"'):  # Windows copies a path with quotes
            self._load(Origin.of(path))

    def _load(self, origin: Origin) -> None:
        if self._quiet:
            return
        with self._quiet:  # so that an example can be chosen again after a file
            self.example.value = origin if origin is self.example.value else None
        self._recipe = Recipe(origin)
        self._show_recipe(self._recipe)
        self._on_recipe(self._recipe)

    def _show_recipe(self, recipe: Recipe) -> None:
        with self._quiet:
            self.label.value, self.markers.value, self.transpose.value = None, "", False
            self.keep.value, self.missing.value = [], None
            self.only.allowed_tags = self.without.allowed_tags = []
            self.only.value, self.without.value = list(recipe.only), list(recipe.without)
            self.scale.value = recipe.steps.get("scale")
            self.logarithm.value = self.tfidf.value = False

    def _changed(self, change: Any) -> None:
        if self._quiet:
            return
        if change.owner is self.transpose:  # the names that were chosen are no longer columns
            with self._quiet:
                self.label.value = None
                self.only.value, self.without.value, self.keep.value = [], [], []
        is_dropped = self.missing.value in (DROP_ROWS, DROP_COLUMNS)
        reading = {
            "missing": [
                marker.strip() for marker in self.markers.value.split(";") if marker.strip()
            ],
            "transpose": self.transpose.value,
            "keep": list(self.keep.value),
        }
        steps = {
            "impute": None if is_dropped else self.missing.value,
            "log": self.logarithm.value,
            "tfidf": self.tfidf.value,
            "scale": self.scale.value,
        }
        label = {} if self.label.value is None else {"label": self.label.value}
        self._recipe = replace(
            self._recipe,
            reading=label | {name: value for name, value in reading.items() if value},
            only=tuple(self.only.value),
            without=tuple(self.without.value),
            drop_missing=self.missing.value if is_dropped else None,
            steps={name: value for name, value in steps.items() if value},
        )
        self._on_recipe(self._recipe)

    def show(self, recipe: Recipe, dataset: sl.Dataset) -> None:
        """Offer the columns of the table as it was read, and say what the reader set aside."""
        names = list(map(str, dataset.X.columns))
        aside = list(map(str, dataset.annotations.columns))
        numeric = list(map(str, dataset.annotations.select_dtypes("number").columns))
        current = [] if dataset.labels is None else [str(dataset.labels.name or "label")]
        labels = dict.fromkeys([*current, *aside, *names[:_MAX_LABEL_CHOICES]])

        with self._quiet:
            chosen = self.label.value
            self.label.options = [("as found", None), ("none", False), *((n, n) for n in labels)]
            self.label.value = chosen if chosen is False or chosen in labels else None
            for tags, offered in ((self.only, names), (self.without, names), (self.keep, numeric)):
                tags.allowed_tags = list(dict.fromkeys([*offered, *tags.value]))
        self._keep_row.layout.display = None if self.keep.allowed_tags else "none"
        n_rows, n_columns = dataset.X.shape
        self.titles = (f"Data: {recipe.origin.title}, {n_rows:,} rows x {n_columns:,} columns",)
        self.notes.value = f'<div class="sl-notes">{html.escape(" ".join(dataset.notes))}</div>'
