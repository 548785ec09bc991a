"""The workbench: controls, views and results, wired to one session."""

import html
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
from sklearn.base import clone

import subspacelab as sl
from subspacelab.core.atomic import replacing
from subspacelab.core.estimator import as_estimator, seeded
from subspacelab.core.jit import Array, read_only
from subspacelab.core.progress import Progress

from . import findings
from .bridge import styled
from .cluster_list import ClusterList
from .controls import Controls
from .data_panel import DataPanel
from .landscape import Landscape
from .quiet import Quiet
from .recipe import Origin, Recipe
from .report import report_html
from .result import Result, estimator_text
from .session import Session, Spans
from .stage import Stage
from .status import Status
from .upload import unused_path
from .views import VIEWS
from .views.scene import Scene

_EXPORTS = {"Report": "report.html", "Excel": "clusters.xlsx", "CSV": "clusters.csv"}


def explore(
    data: Any = "pbmc68k_reduced",
    algorithm: Any = "Discover",
    *,
    columns: Iterable[Any] = (),
    scale: str | None = None,
) -> "Workbench":
    """Open the live workbench.

    Parameters
    ----------
    data : a `Dataset`, a DataFrame, an array, a file's path, or the name of a bundled set.
    algorithm : a name such as "CLIQUE", or an estimator with the parameters to start from.
    columns : the only columns to cluster.
    scale : "standard", "range", "robust" or "unit_rows".
    """
    names = (columns,) if isinstance(columns, str) else tuple(map(str, columns))
    recipe = Recipe(Origin.of(data), only=names, steps={"scale": scale} if scale else {})
    return Workbench(recipe, as_estimator(algorithm))


class Workbench(widgets.VBox):
    """Made by `explore`. Fits run in the background; the properties that need one wait for it."""

    def __init__(self, recipe: Recipe, model: sl.Estimator) -> None:
        super().__init__()
        self._session = Session(recipe, model, self)
        self._models: dict[type, sl.Estimator] = {}  # settings survive a visit to another algorithm
        self._controls: dict[type, Controls] = {}
        self._quiet = Quiet()
        act = self._guarded(self._act)
        self.status = Status()
        self.data_panel = DataPanel(recipe, self._guarded(self._set_recipe), self.status.fail)
        self.stage = Stage(self._session.lock, act)
        self.cluster_list = ClusterList(lambda position: act("pick", position))
        self.landscape = Landscape(
            self._guarded(lambda names: self.map(*names)), lambda point: act("set", point)
        )
        self.scores = self.about_selection = ""
        self._findings, self._about_selection, self._code = (widgets.HTML() for _ in range(3))

        kinds = sorted(sl.estimators().values(), key=lambda kind: (kind.family, kind.title.lower()))
        options = [(f"{kind.family}: {kind.title}", kind) for kind in kinds]
        self.chooser = widgets.Dropdown(
            options=options, value=None, layout={"width": "auto", "margin": "2px 0"}
        )
        self._controls_box, self._about_algorithm = (
            widgets.Box(layout={"display": "block"}),
            widgets.HTML(),
        )
        self.buttons = {
            "Suggest": self._button("Suggest", "Search for the best parameters.", self.suggest),
            "Landscape": self._button("Landscape", "Map the score.", self._toggle_landscape),
            "Cancel": self._button("Cancel", "Stop the running fit.", self.cancel),
            "Pin": self._button("Pin", "Keep this result beside the next ones.", self._toggle_pin),
            "Code": self._button("Code", "Python that reproduces this result.", self._toggle_code),
            **{
                name: self._button(name, f"Write {file}.", lambda file=file: self._save_as(file))
                for name, file in _EXPORTS.items()
            },
        }
        self._code.layout.display = "none"
        buttons = widgets.HBox(list(self.buttons.values())).add_class("sl-buttons")
        side = widgets.VBox([self.chooser, self._controls_box, buttons, self._about_algorithm])
        main = widgets.VBox(
            [self.status, self.stage, self.landscape, self._about_selection, self._findings]
        )
        body = widgets.HBox([side.add_class("sl-side"), main.add_class("sl-main")])
        self.children = [
            self.data_panel,
            self.data_panel.notes,
            body,
            self.cluster_list,
            self._code,
        ]
        styled(self)

        self.algorithm = self._session.model
        self.chooser.observe(lambda change: self._guarded(self._choose)(change.new), "value")

    # What code reads and writes

    def wait(self, timeout: float | None = None) -> "Workbench":
        """Block until the latest request has ended, and raise its error if it failed."""
        self._session.worker.wait(timeout)
        return self

    def cancel(self) -> None:
        self._session.worker.cancel()

    def _latest(self) -> tuple[Result, Scene]:
        self.wait()
        return self._shown()

    def _shown(self) -> tuple[Result, Scene]:
        with self._session.lock:
            if self._session.result is None or self._session.scene is None:
                raise ValueError("There is no result yet.")
            return self._session.result, self._session.scene

    @property
    def clustering(self) -> sl.Clustering:
        """The result, with its rules in the original units."""
        return self._latest()[0].clustering

    @property
    def model(self) -> sl.Estimator:
        """The fitted estimator."""
        return self._latest()[0].model

    @property
    def seconds(self) -> float:
        """How long the fit took."""
        return self._latest()[0].seconds

    @property
    def code(self) -> str:
        """Python that reproduces the result, preparation included."""
        return self._latest()[0].code

    @property
    def algorithm(self) -> sl.Estimator:
        """The estimator as it is set. Assign a name or an estimator to change it."""
        return clone(self._session.model)

    @algorithm.setter
    def algorithm(self, algorithm: Any) -> None:
        with self._session.lock:
            before, model = self._session.model, seeded(as_estimator(algorithm))
            self._models[type(before)], self._session.model = before, model
            kind = type(model)
            with self._quiet:
                if kind not in dict(self.chooser.options).values():
                    self.chooser.options = [*self.chooser.options, (kind.title, kind)]
                self.chooser.value = kind
            self._show_controls(model)
            self._refit()

    def set(self, **parameters: Any) -> "Workbench":
        """Change parameters, as their controls would."""
        with self._session.lock:
            self._session.model = seeded(self.algorithm.set_params(**parameters))
            self._refit()
        return self

    def suggest(self, time_limit: float = 15) -> "Workbench":
        """Move the controls to the parameters that `tune` finds within so many seconds."""
        self._session.run(lambda model, table: sl.tune(model, table, time_limit=time_limit).best)
        return self

    def map(self, *parameters: str) -> "Workbench":
        """Plot the score over one or two parameters."""
        tunable = [p.name for p in self._session.model.parameters if p.tunable]
        if not 1 <= len(parameters) <= 2 or not set(parameters) <= set(tunable):
            raise ValueError(f"Give one or two of the parameters: {', '.join(tunable) or 'none'}.")
        self.landscape.choose(parameters)
        self.landscape.layout.display = None
        self._session.run(lambda model, table: self.landscape.map(model, table, parameters))
        return self

    @property
    def view(self) -> str:
        """The title of the view on show."""
        return self.stage.title

    @view.setter
    def view(self, title: str) -> None:
        if title not in VIEWS:
            raise ValueError(f"There is no view {title!r}. Choose from {', '.join(VIEWS)}.")
        self._act("view", title)

    @property
    def picked(self) -> int | None:
        """The position of the cluster that the views feature."""
        return self._latest()[1].picked

    @picked.setter
    def picked(self, position: int | None) -> None:
        n_clusters = len(self._latest()[1].clustering)
        if position is not None and not 0 <= position < n_clusters:
            raise ValueError(f"There is no cluster {position}; there are {n_clusters}, from 0.")
        self._act("pick", position)

    @property
    def selection(self) -> Array:
        """Positions of the lassoed rows. Assign positions, a Boolean mask or row names."""
        return read_only(self._latest()[1].selection)

    @selection.setter
    def selection(self, rows: Any) -> None:
        self._act("select", _row_positions(rows, self._latest()[1].clustering.row_names))

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write the result as a standalone .html report, or as an .xlsx or .csv table."""
        self.wait()
        return self._export(Path(path))

    def _export(self, path: Path) -> Path:
        result, scene = self._shown()
        suffix = path.suffix.lower()
        if suffix == ".html":
            page = report_html(
                result, replace(scene, picked=None), result.prepared.title, [self.scores]
            )
            with replacing(path) as file:
                file.write(page.encode())
        elif suffix == ".xlsx":
            result.clustering.to_excel(path)
        elif suffix == ".csv":
            result.clustering.to_csv(path)
        else:
            raise ValueError(f"{path.name}: the name must end in .html, .xlsx or .csv.")
        return path

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.worker.close()
        super().close()

    # What the user does in the page

    def _guarded(self, callback: Callable[..., object]) -> Callable[..., None]:
        """Jupyter hides errors in callbacks from the page, so these show them."""

        @wraps(callback)
        def call(*arguments: Any) -> None:
            try:
                callback(*arguments)
            except Exception as error:  # noqa: BLE001
                self.status.fail(error)

        return call

    def _button(self, name: str, tooltip: str, action: Callable[..., object]) -> Any:
        button = widgets.Button(description=name, tooltip=tooltip)
        button.on_click(lambda _button: self._guarded(action)())
        return button

    def _refit(self) -> None:
        self.status.begin()
        self._session.refit()

    def _set_recipe(self, recipe: Recipe) -> None:
        with self._session.lock:
            self._session.recipe = recipe
            self.landscape.layout.display = "none"
            self._refit()

    def _choose(self, kind: type[sl.Estimator]) -> None:
        if not self._quiet:
            self.algorithm = self._models.get(kind, kind)

    def _show_controls(self, model: sl.Estimator) -> None:
        kind = type(model)
        if kind not in self._controls:
            self._controls[kind] = Controls(
                kind, self._guarded(lambda name, value: self.set(**{name: value}))
            )
        self.controls = self._controls[kind]
        self.controls.show(model, {})
        self.landscape.offer(model)
        self._controls_box.children = [self.controls]
        about = f"{str(kind.__doc__).splitlines()[0]} {getattr(kind, 'pattern', '')}"
        self._about_algorithm.value = f'<div class="sl-about">{html.escape(about)}</div>'
        for name in ("Suggest", "Landscape"):
            self.buttons[name].disabled = not any(p.tunable for p in kind.parameters)
        if self.stage.title in ("Subspaces", "Heatmap"):
            self.stage.title = "Heatmap" if issubclass(kind, sl.Biclusterer) else "Subspaces"

    def _act(self, action: str, value: Any) -> None:
        with self._session.lock:
            scene = self._session.scene
            if action == "set":
                self.set(**value)
                return
            if action == "view":
                self.stage.title = value
            elif action == "plane":
                self.stage.plane = value
            elif action == "pick" and scene:
                self.stage.plane = None if value is not None else self.stage.plane
                scene = replace(scene, picked=value)
            elif action == "select" and scene:
                scene = replace(scene, selection=np.asarray(value, np.intp))
            if scene:
                self._session.scene = scene
                self._draw(scene)

    def _toggle_pin(self) -> None:
        with self._session.lock:
            result, scene = self._shown()
            button = self.buttons["Pin"]
            is_pinning = button.description == "Pin"
            self.stage.pin(
                scene if is_pinning else None, f"Pinned: {_caption(result)}" * is_pinning
            )
            button.description = "Unpin" if is_pinning else "Pin"
            self._draw(scene)

    def _toggle_landscape(self) -> None:
        if self.landscape.layout.display:
            self.map(*self.landscape.names)
        else:
            self.landscape.layout.display = "none"

    def _toggle_code(self) -> None:
        self._code.layout.display = None if self._code.layout.display else "none"

    def _save_as(self, name: str) -> None:
        self.status.say(f"Saved {self._export(unused_path(Path(name)))} beside this notebook.")

    def _draw(self, scene: Scene) -> None:
        self.stage.show(scene)
        is_pinned = self.buttons["Pin"].description != "Pin"
        self.stage.current.set_caption(f"Now: {_caption(self._shown()[0])}" if is_pinned else "")
        self.cluster_list.picked = scene.picked
        self.about_selection = findings.about_selection(scene)
        self._about_selection.value = html.escape(self.about_selection)

    # What the session reports

    def work_progressed(self, progress: Progress) -> None:
        self.status.progress(progress)

    def work_ended(self, error: Exception | None) -> None:
        if error:
            self.status.fail(error)
        elif result := self._session.result:
            self._announce(result)

    def data_read(self, recipe: Recipe, dataset: sl.Dataset) -> None:
        self.data_panel.show(recipe, dataset)

    def settings_known(self, model: sl.Estimator, spans: Spans) -> None:
        self._controls[type(model)].show(model, spans)

    def result_ready(self, result: Result, scene: Scene) -> None:
        self._draw(scene)

    def result_painted(self, result: Result, scene: Scene) -> None:
        self._announce(result)
        self.cluster_list.show(scene, result.clustering)
        self._show_scores("")
        self._code.value = f"<pre>{html.escape(result.code)}</pre>"

    def result_scored(self, result: Result, gain: Any, sentences: str) -> None:
        self.cluster_list.show_bits(gain.clusters)
        self._show_scores(sentences)

    def _show_scores(self, sentences: str) -> None:
        self.scores = sentences
        self._findings.value = f'<span class="sl-faint">{html.escape(sentences)}&nbsp;</span>'

    def _announce(self, result: Result) -> None:
        found = result.model.clustering_
        units = (
            " Plots show prepared values; rules, the original ones." * result.prepared.is_rescaled
        )
        self.status.say(f"{found.headline} ({result.seconds:.2g} s).{units}", found.hint)


def _caption(result: Result) -> str:
    return f"{estimator_text(result.model)}; {result.model.clustering_.headline}"


def _row_positions(rows: Any, names: pd.Index) -> Array:
    wanted = np.asarray([] if rows is None else rows if hasattr(rows, "dtype") else list(rows))
    if wanted.dtype == bool:
        if wanted.shape != names.shape:
            raise ValueError(f"The mask has {wanted.size} entries for {len(names)} rows.")
        return np.flatnonzero(wanted)
    if wanted.dtype.kind in "iu" or not wanted.size:
        unknown = wanted[(wanted < 0) | (wanted >= len(names))]
        positions = np.unique(wanted)
    else:
        unknown = wanted[~pd.Index(wanted).isin(names)]
        positions = np.flatnonzero(names.isin(wanted))
    if unknown.size:
        raise ValueError(f"There is no row {unknown.tolist()[0]!r}.")
    return positions
