"""The workbench in JupyterLab and Chromium: `python -m benchmarks.workbench`."""

import statistics
import tempfile
import time
from pathlib import Path

from tests.jupyter_lab import Lab, Notebook, Widget, running_lab

N_MOVES = 9
IMPORTS = """
import gc, ipywidgets, numpy as np, psutil, subspacelab as sl
from subspacelab_widgets import explore, views
"""
BARE = """
from bokeh.plotting import figure
plot, rng = figure(height=380, sizing_mode="stretch_width"), np.random.default_rng(0)
source = plot.scatter(rng.random(1000), rng.random(1000)).data_source
pane, slider = views.show(plot), ipywidgets.IntSlider()
def update(_):
    with pane.updating():
        source.data = {"x": rng.random(1000), "y": rng.random(1000)}
slider.observe(update, "value")
ipywidgets.VBox([slider, pane]).add_class("sl-bench")
"""
PLANTED = "sl.datasets.make_subspace_clusters({}, 10, random_state=0)"
PROCLUS = "sl.PROCLUS(5, 5, n_init=1)"
BICLUSTERS = (
    "sl.datasets.make_biclusters(4000, 100, 5, (300, 15), random_state=0), sl.ChengChurch(3)"
)
OTHER_VIEWS = ("Pairs", "Parallel", "Histograms", "Relevance", "Classes")
WORKLOADS = {
    **{
        f"{n_rows:,} x 10": (
            f"{PLANTED.format(n_rows)}, {PROCLUS}",
            ("Subspaces", "Projection", *more),
        )
        for n_rows, more in ((1000, ()), (50_000, ()), (1_000_000, OTHER_VIEWS))
    },
    "4,000 x 100": (BICLUSTERS, ("Heatmap",)),
    "700 x 765": ("'pbmc68k_reduced', sl.PROCLUS(5, 10)", ("Subspaces",)),
}
# From a key press on the slider to the frame after the one in which Bokeh paints.
MOVE = """(root, key) => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error("The move changed nothing.")), 30_000);
  const started = performance.now();
  const afterFrames = (n) => n ? requestAnimationFrame(() => afterFrames(n - 1))
                               : resolve(performance.now() - started);
  root.addEventListener("patched", () => afterFrames(2), {once: true});
  root.querySelector(".noUi-handle").dispatchEvent(new KeyboardEvent("keydown", {key}));
})"""


def milliseconds(notebook: Notebook, widget: Widget, fit_seconds: str, n_moves: int) -> float:
    widget.settled_picture()
    times = []
    for move in range(n_moves):
        total = widget.root.evaluate(MOVE, "ArrowLeft" if move % 2 else "ArrowRight")
        times.append(total - 1000 * notebook.python(fit_seconds))
        time.sleep(0.15)
    return statistics.median(times)


def repaints(lab: Lab) -> None:
    print("| Table | View | Milliseconds | Against the bare scatter |\n|---|---|---|---|")
    with lab.notebook("bare.ipynb", IMPORTS, BARE) as notebook:
        bare = milliseconds(notebook, notebook.widget(), "0", 3 * N_MOVES)
    print(f"| 1,000 points | A bare Bokeh scatter | {bare:.0f} | |")
    for number, (name, (arguments, titles)) in enumerate(WORKLOADS.items()):
        cell = f"bench = explore({arguments}).wait()\nbench"
        with lab.notebook(f"repaint{number}.ipynb", IMPORTS, cell) as notebook:
            for title in titles:
                notebook.widget().press(title)
                notebook.python(f"setattr(bench, 'view', {title!r})")
                taken = milliseconds(notebook, notebook.widget(), "bench.seconds", N_MOVES)
                print(f"| {name} | {title} | {taken:.0f} | {taken / bare:.1f}x |", flush=True)


def memory(lab: Lab) -> None:
    cell = f"bench = explore({PLANTED.format(50_000)}, {PROCLUS}).wait()\nbench"
    with lab.notebook("memory.ipynb", IMPORTS, cell) as notebook:
        for n_refits in (20, 120):
            milliseconds(notebook, notebook.widget(), "bench.seconds", min(n_refits, 100))
            kernel = notebook.python("(gc.collect(), psutil.Process().memory_info().rss)[1]")
            page = notebook.page.evaluate("() => (gc(), performance.memory.usedJSHeapSize)")
            print(
                f"After {n_refits} refits: kernel {kernel / 1e6:.0f} MB, page {page / 1e6:.1f} MB"
            )


def first_picture(lab: Lab) -> None:
    with lab.notebook("cold.ipynb", "") as notebook:
        started = time.perf_counter()
        notebook.append("from subspacelab_widgets import explore\nexplore()")
        notebook.widget().status.get_by_text("Compiling").wait_for()
        notebook.widget().picture()
        print(f"First picture, with an empty cache: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        running_lab(Path(folder), {"NUMBA_CACHE_DIR": f"{folder}/cache"}) as lab,
    ):
        first_picture(lab)
        repaints(lab)
        memory(lab)
