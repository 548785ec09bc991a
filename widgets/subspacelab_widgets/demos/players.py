"""Step-through replays of real fits, from the traces that the algorithms keep."""

from dataclasses import replace
from typing import Any

import ipywidgets as widgets
import numpy as np

import subspacelab as sl
from subspacelab.core.clustering import rows_by_label
from subspacelab.core.details import Centres
from subspacelab.core.steps import EditTrace, MedoidTrace
from subspacelab.engines.segmental import assign_segmental

from ..views.base import View
from ..views.colours import FIRST, cluster_colours
from ..views.matrix import Heatmap
from ..views.scatters import Gallery
from ..views.scene import Scene
from .base import Demo, slider


class _Player(Demo):
    def __init__(self, view: View, model: sl.Estimator, X: Any, n_steps: int) -> None:
        self.model = model
        self._scene = Scene.of(model.clustering_, X)
        step = slider("step", 0, 0, max(0, n_steps - 1))
        play = widgets.Play(max=step.max, interval=700 if n_steps < 40 else 150)
        widgets.jslink((play, "value"), (step, "value"))
        super().__init__(view, step=step)
        self.children[0].children = [play, step]

    def _show(self, clusters: list[sl.Cluster], colours: Any = None, details: Any = ()) -> None:
        found = self._scene.clustering
        state = sl.Clustering(clusters, found.row_names, found.column_names, details=details)
        colours = cluster_colours(state) if colours is None else colours
        self.canvas.show(replace(self._scene, clustering=state, colours=colours, _contrasts={}))


class CliqueLevels(_Player):
    """CLIQUE's clusters at each level, from single columns upwards."""

    def __init__(self, X: Any = None, **parameters: Any) -> None:
        if X is None:
            X = sl.datasets.make_subspace_clusters(
                800, 5, subspaces=[(0, 1, 2), (2, 3)], random_state=3
            )
        model = sl.CLIQUE(**{**parameters, "keep": "all"}).fit(X)
        self._trace = model.clustering_.detail(sl.SubspaceTrace)
        assert self._trace is not None
        super().__init__(Gallery(), model, X, len(self._trace.levels))

    def draw(self, step: int = 0, **_: Any) -> str:
        assert self._trace is not None
        clusters = [c for c in self.model.clustering_ if len(c.dim_names or ()) == step + 1]
        self._show(clusters)
        n_kept = len(self._trace.levels[step].kept) if self._trace.levels else 0
        self.readings = {"level": step + 1, "subspaces": n_kept, "clusters": len(clusters)}
        return (
            f"Level {step + 1}: {n_kept} subspaces have dense cells, which join into "
            f"{len(clusters)} clusters. The next level tries only subspaces whose every "
            "projection is among these."
        )


class ProclusIterations(_Player):
    """Each set of medoids that PROCLUS tried, with the columns and rows that it led to."""

    def __init__(self, X: Any = None, **parameters: Any) -> None:
        if X is None:
            X = sl.datasets.make_subspace_clusters(600, 8, 3, 2, random_state=0)
            parameters = {"n_clusters": 3, "n_dims": 2, "as_published": True, **parameters}
        model = sl.PROCLUS(**{"random_state": 0, **parameters}).fit(X)
        trace = model.clustering_.detail(MedoidTrace)
        assert trace is not None
        self._trials = trace.trials
        super().__init__(Gallery(), model, X, len(self._trials))

    def draw(self, step: int = 0, **_: Any) -> str:
        trial, points = self._trials[step], self._scene.columns.table.points
        labels = assign_segmental(points, points[trial.medoids], trial.subspaces).labels
        members = rows_by_label(labels)
        used = np.flatnonzero(list(map(len, members)))
        self._show(
            [sl.Cluster(members[k], trial.subspaces[k]) for k in used],
            (FIRST + used % 10).astype(np.uint8),
            [Centres(points[trial.medoids[used]])],
        )
        best = min(earlier.cost for earlier in self._trials[: step + 1])
        self.readings = {"cost": trial.cost, "best": best}
        verdict = (
            "the best so far, so it is kept" if trial.is_better else f"no better than {best:.3g}"
        )
        return f"Trial {step + 1}, with medoids as diamonds: cost {trial.cost:.3g}, {verdict}."


class ChengChurchDeletions(_Player):
    """Cheng & Church's first bicluster, from the whole table down and then out again."""

    def __init__(self, X: Any = None, **parameters: Any) -> None:
        if X is None:
            X = sl.datasets.make_biclusters(60, 14, 1, (30, 9), noise=0.03, random_state=0)
        model = sl.ChengChurch(**{"random_state": 0, **parameters, "n_clusters": 1}).fit(X)
        trace = model.clustering_.detail(EditTrace)
        if trace is None:
            raise ValueError("The table needs at least two rows and two columns with values.")
        self._edits = trace.edits
        super().__init__(Heatmap(), model, X, len(self._edits))

    def draw(self, step: int = 0, **_: Any) -> str:
        found = self.model.clustering_
        rows, dims = np.zeros(found.n_rows, bool), np.zeros(found.n_columns, bool)
        for edit in self._edits[: step + 1]:
            rows[edit.rows] = dims[edit.dims] = edit.action != "drop"
        self._show([sl.Cluster(rows, dims)])
        is_last = step + 1 == len(self._edits) and found
        residue = (
            found[0].scores["residue"]
            if is_last
            else self._edits[min(step + 1, len(self._edits) - 1)].score
        )
        self.readings = {"rows": int(rows.sum()), "columns": int(dims.sum()), "residue": residue}
        ceiling = self.model.value_of("max_residue")
        verb = {"start": "Start with", "drop": "Drop", "add": "Add"}[edit.action]
        counts = {"row": len(edit.rows), "column": len(edit.dims)}
        lines = " and ".join(f"{n} {line}{'s' * (n > 1)}" for line, n in counts.items() if n)
        return (
            f"{verb} {lines or 'nothing'}: {rows.sum()} x "
            f"{dims.sum()}, with residue {residue:.3g} against a ceiling of {ceiling:.3g}."
        )
