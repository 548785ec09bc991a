"""The workbench's state, and the background work that keeps it current. It knows no widgets."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone

import subspacelab as sl
from subspacelab.core.estimator import seeded
from subspacelab.core.progress import Progress, checkpoint, report, working_time

from . import findings
from .recipe import Prepared, Recipe
from .result import Result
from .views.colours import cluster_colours
from .views.scene import Scene
from .worker import Worker

Spans = Mapping[str, tuple[float, float]]

_PAINT_SECONDS = 0.05


class Listener(Protocol):
    """Told of each step, on the worker's thread and with the session's lock held."""

    def work_progressed(self, progress: Progress) -> None: ...
    def work_ended(self, error: Exception | None) -> None: ...
    def data_read(self, recipe: Recipe, dataset: sl.Dataset) -> None: ...
    def settings_known(self, model: sl.Estimator, spans: Spans) -> None: ...
    def result_ready(self, result: Result, scene: Scene) -> None: ...
    def result_painted(self, result: Result, scene: Scene) -> None: ...
    def result_scored(self, result: Result, gain: Any, sentences: str) -> None: ...


class Session:
    """`recipe` and `model` are what was last asked for; `result` and `scene`, what is on show."""

    def __init__(self, recipe: Recipe, model: sl.Estimator, listener: Listener) -> None:
        self.recipe, self.model = recipe, seeded(model)
        self.result: Result | None = None
        self.scene: Scene | None = None
        self.lock = threading.RLock()
        self._listener = listener
        self.worker = Worker(
            self._locked(listener.work_progressed), self._locked(listener.work_ended)
        )
        # Each step's last output, under the input that it was for:
        self._read: tuple[Any, sl.Dataset] | None = None
        self._prepared: tuple[Recipe, Prepared] | None = None
        self._spans_for: Any = None

    def _locked(self, callback: Callable[..., None]) -> Callable[..., None]:
        def call(*arguments: Any) -> None:
            with self.lock:
                callback(*arguments)

        return call

    def refit(self) -> None:
        self.run(lambda model, _table: model)

    def run(self, task: Callable[[sl.Estimator, sl.Table], sl.Estimator | None]) -> None:
        """Do something with the model and the table in the background.

        The model that the task returns, if any, is fitted and shown, and replaces the current one.
        """
        recipe, model = self.recipe, clone(self.model)

        def job() -> None:
            prepared = self._prepare(recipe)
            table = sl.Table.of(prepared.columns.table, allow_missing=model.allows_missing)
            chosen = task(model, table)
            if chosen is None:
                if self._is_shown(prepared, model):
                    return
                chosen = model  # this job took the place of a fit
            with self.lock:
                if not self.worker.is_superseded:
                    self.model = clone(chosen)
            self._fit(prepared, table, chosen)

        self.worker.submit(job)

    def _is_shown(self, prepared: Prepared, model: sl.Estimator) -> bool:
        shown = self.result
        if shown is None or shown.prepared is not prepared:
            return False
        return type(shown.model) is type(model) and shown.model.get_params() == model.get_params()

    def _prepare(self, recipe: Recipe) -> Prepared:
        source = (recipe.origin, recipe.reading)
        if self._read is None or self._read[0] != source:
            report("reading")
            self._read = source, recipe.read()
            self._locked(self._listener.data_read)(recipe, self._read[1])
        if self._prepared is None or self._prepared[0] != recipe:
            report("preparing")
            self._prepared = recipe, recipe.prepare(self._read[1])
        return self._prepared[1]

    def _fit(self, prepared: Prepared, table: sl.Table, model: sl.Estimator) -> None:
        report("fitting")
        # Ranges come first, so that a fit that is slow or fails can be steered away from. They hold
        # still while a slider moves.
        choices = [getattr(model, p.name) for p in model.parameters if p.kind == "choice"]
        context = (prepared.columns, type(model), choices)
        if self._spans_for != context and self._show_settings(model, model.spans(table)):
            self._spans_for = context
        started = working_time()
        result = Result(prepared, model.fit(table), working_time() - started)
        checkpoint()
        with self.lock:
            self.result, self.scene = result, self._scene_for(result)
            self._listener.result_ready(result, self.scene)
        # The page paints before anything else competes with it, and a moving slider skips scores.
        self.worker.pause(_PAINT_SECONDS)
        self._show_settings(model, {})
        self._locked(self._listener.result_painted)(result, self.scene)
        if not self.worker.is_superseded:
            scene = self.scene
            gain = sl.metrics.description_gain(prepared.columns.table, model.clustering_)
            self._locked(self._listener.result_scored)(result, gain, findings.scores(scene, gain))

    def _show_settings(self, model: sl.Estimator, spans: Spans) -> bool:
        with self.lock:
            if self.worker.is_superseded:
                return False
            self._listener.settings_known(model, spans)
            return True

    def _scene_for(self, result: Result) -> Scene:
        found, before = result.model.clustering_, self.scene
        colours = cluster_colours(found, (before.clustering, before.colours) if before else None)
        settings = {p.name: result.model.value_of(p.name) for p in result.model.parameters}
        scene = Scene(
            found,
            result.prepared.columns,
            colours,
            classes=result.prepared.classes,
            settings=settings,
        )
        if before is None or not before.clustering.row_names.equals(found.row_names):
            return scene
        # The pick passes to the cluster that now has most of its rows.
        picked = None
        if before.picked is not None:
            heirs = found.owners[before.clustering[before.picked].rows]
            picked = int(np.bincount(heirs[heirs >= 0]).argmax()) if (heirs >= 0).any() else None
        return replace(scene, picked=picked, selection=before.selection)
