"""The part of the workbench that shows one view at a time, and a pinned result beside it."""

import html
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ipywidgets as widgets

from .bridge import BokehPane
from .quiet import Quiet
from .views import VIEWS
from .views.base import View
from .views.plane_view import PlaneChoice, Projection
from .views.scene import Scene

_OWN, _PCA, _COLUMNS = "The cluster's own plane", "Principal components", "Two columns"


class _Screen(widgets.VBox):
    """Makes each view when it is first wanted, and draws only the one on show."""

    def __init__(self, lock: Any, on_action: Callable[[str, Any], None] | None) -> None:
        super().__init__(layout={"flex": "1 1 0", "min_width": "0", "overflow": "hidden"})
        self._lock, self._on_action = lock, on_action
        self.views: dict[str, tuple[View, BokehPane]] = {}
        self.caption = widgets.HTML(layout={"display": "none"})

    def show(self, title: str, scene: Scene, plane: PlaneChoice) -> None:
        if title not in self.views:
            view = VIEWS[title]()
            if self._on_action:
                view.connect(self._on_action)
            self.views[title] = view, BokehPane(view.figure, self._lock)
        view, pane = self.views[title]
        if isinstance(view, Projection):
            view.choice = plane
        with pane.updating():
            view.show(scene)
        self.children = [self.caption, pane]

    def set_caption(self, text: str) -> None:
        self.caption.value = f'<div class="sl-caption">{html.escape(text)}</div>'
        self.caption.layout.display = None if text else "none"


class Stage(widgets.VBox):
    """Call its methods with `lock` held. `on_action` hears of clicks, lassos and choices."""

    def __init__(self, lock: Any, on_action: Callable[[str, Any], None]) -> None:
        super().__init__()
        self.title = next(iter(VIEWS))
        self.plane: PlaneChoice = None
        self.current, self.pinned = _Screen(lock, on_action), _Screen(lock, None)
        self._pinned_scene: Scene | None = None
        self._on_action = on_action
        self._quiet = Quiet()

        self._tabs = {
            title: widgets.Button(description=title, tooltip=view.__doc__)
            for title, view in VIEWS.items()
        }
        for tab in self._tabs.values():
            tab.layout.display = "none"
            tab.on_click(lambda tab: on_action("view", tab.description))
        self._mode = widgets.Dropdown(options=[_OWN, _PCA, _COLUMNS], layout={"width": "190px"})
        self._axes = [widgets.Dropdown(layout={"width": "150px"}) for _ in "xy"]
        self._mode.observe(lambda _: self._plane_chosen(self._mode.value), "value")
        for axis in self._axes:
            axis.observe(lambda _: self._plane_chosen(_COLUMNS), "index")
        self._plane_bar = widgets.HBox([self._mode, *self._axes], layout={"display": "none"})
        self._screens = widgets.HBox([self.current], layout={"min_height": "384px"})
        tabs = widgets.HBox(list(self._tabs.values()), layout={"flex_flow": "row wrap"})
        self.children = [tabs.add_class("sl-tabs"), self._plane_bar, self._screens]

    @property
    def view(self) -> View:
        return self.current.views[self.title][0]

    @property
    def pane(self) -> BokehPane:
        return self.current.views[self.title][1]

    def show(self, scene: Scene) -> None:
        offered = [title for title, view in VIEWS.items() if view.applies(scene)]
        self.title = self.title if self.title in offered else offered[0]
        self.current.show(self.title, scene, self.plane)
        pinned = self._pinned_scene
        if pinned:
            comparable = pinned.clustering.n_rows == scene.clustering.n_rows
            selection = scene.selection if comparable else pinned.selection
            self.pinned.show(self.title, replace(pinned, selection=selection), self.plane)
        for title, tab in self._tabs.items():
            tab.layout.display = None if title in offered else "none"
            tab.button_style = "primary" if title == self.title else ""
        self._show_plane(scene)

    def pin(self, scene: Scene | None, caption: str = "") -> None:
        self._pinned_scene = scene and replace(scene, selection=scene.selection[:0])
        self.pinned.set_caption(caption)
        self._screens.children = [self.current, self.pinned] if scene else [self.current]

    def _show_plane(self, scene: Scene) -> None:
        view = self.view
        self._plane_bar.layout.display = None if isinstance(view, Projection) else "none"
        if not (isinstance(view, Projection) and view.plane):
            return
        with self._quiet:
            self._mode.value = (
                _COLUMNS if isinstance(self.plane, tuple) else _PCA if self.plane else _OWN
            )
            for axis, dim in zip(self._axes, view.plane.dims or (None, None), strict=True):
                axis.options = tuple(scene.columns.names)
                axis.index = dim

    def _plane_chosen(self, mode: str) -> None:
        if not self._quiet:
            first, second = (axis.index for axis in self._axes)
            pair = (
                first or 0,
                min(1, len(self._axes[1].options) - 1) if second is None else second,
            )
            self._on_action("plane", {_OWN: None, _PCA: "pca", _COLUMNS: pair}[mode])
