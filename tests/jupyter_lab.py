"""Driving real JupyterLab in Chromium, offline, as `subspacelab lab` starts it."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse

import nbformat
from playwright.sync_api import expect, sync_playwright

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
PATIENCE_MS = 120_000  # a cold cache compiles kernels
expect.set_options(timeout=PATIENCE_MS)

_IS_READY = """() =>
  window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"""
_MAKE_ROOM = """() => {
  jupyterapp.shell.collapseLeft();
  const notebook = jupyterapp.shell.currentWidget.content;
  notebook.notebookConfig = {...notebook.notebookConfig, windowingMode: 'none'};
}"""
_PIXELS = """(pane) => {
  pane.scrollIntoView({block: 'nearest'});
  const canvases = (root) => [...root.querySelectorAll('*')].flatMap(
    (el) => el.tagName == 'CANVAS' ? [el] : el.shadowRoot ? canvases(el.shadowRoot) : []);
  const canvas = canvases(pane)[0];
  if (!canvas?.width) return null;
  const data = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;
  let inked = 0, hash = 0;
  for (let i = 0; i < data.length; i += 4) {
    inked += data[i + 3] > 0;
    hash = (hash * 31 + data[i] + data[i + 2] + data[i + 3]) | 0;
  }
  return inked > 300 ? hash : null;
}"""


def find_chromium():
    names = [os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, (name and shutil.which(name) for name in names)), None)


@contextmanager
def running_lab(root, environment=(), python=sys.executable):
    folder, runtime = root / "notebooks", root / "runtime"
    if python == sys.executable:  # an editable install's copy of the notebooks may be stale
        shutil.copytree(NOTEBOOKS, folder)
    settings = root / "config/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    private = {f"JUPYTER_{name}_DIR": str(root / name.lower()) for name in ("RUNTIME", "CONFIG")}
    command = [
        *(python, "-c", "from subspacelab_widgets.launcher import main; main()", "lab"),
        *(f"--folder={folder}", "--no-browser", "--allow-root", "--expose-app-in-browser"),
        "--LabApp.extension_manager=readonly",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with (root / "server.log").open("w") as log:
        env = {**os.environ, **private, "IPYTHONDIR": str(root / "ipython"), **dict(environment)}
        server = subprocess.Popen(command, env=env, stdout=log, stderr=log, cwd=root)

    def read_info():
        assert server.poll() is None, (root / "server.log").read_text()
        return "".join(path.read_text() for path in runtime.glob("jpserver-*.json"))

    try:
        info = eventually(read_info)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=find_chromium(),
                args=["--enable-precise-memory-info", "--js-flags=--expose-gc"],
            )
            yield Lab(browser, json.loads(info), folder)
    finally:
        server.terminate()
        server.wait(60)


def eventually(read, is_right=bool):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not is_right(value := read()):
        assert time.monotonic() < deadline, f"Gave up waiting; the last value was {value!r}."
        time.sleep(0.1)
    return value


class Lab:
    def __init__(self, browser, info, folder):
        self.browser, self.info, self.folder = browser, info, folder

    @contextmanager
    def page(self):
        """A page that may reach this machine only, and must raise no error in our scripts."""
        page = self.browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(PATIENCE_MS)
        faults = []

        def is_remote(url):
            return url.startswith("http") and urlparse(url).hostname not in (
                "localhost",
                "127.0.0.1",
            )

        page.route(is_remote, lambda route: (faults.append(route.request.url), route.abort()))
        page.on(
            "pageerror",
            lambda error: "/static/lab/" in (error.stack or "") or faults.append(error.stack),
        )
        page.on("dialog", lambda dialog: dialog.accept())
        try:
            yield page
        finally:
            page.close()
        assert not faults, faults

    def write(self, name, cells):
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = list(map(nbformat.v4.new_code_cell, cells))
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / name)

    @contextmanager
    def notebook(self, name, *cells):
        """Open a notebook, first writing it if `cells` are given, and run all of it."""
        if cells:
            self.write(name, cells)
        with self.page() as page:
            workspace = name.split(".")[0]
            page.goto(
                f"{self.info['url']}lab/workspaces/{workspace}/tree/{name}?token={self.info['token']}"
            )
            notebook = Notebook(page)
            notebook.wait_until_ready()
            try:
                notebook.command("notebook:run-all-cells")
                errors = page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
                assert not errors.count(), errors.all_inner_texts()
                yield notebook
                assert not errors.count(), errors.all_inner_texts()
                assert not page.locator(".jupyter-widgets-error-widget").count()
            finally:
                page.evaluate("() => jupyterapp.shell.currentWidget.sessionContext.shutdown()")


class Notebook:
    def __init__(self, page):
        self.page = page

    def wait_until_ready(self):
        self.page.wait_for_function(_IS_READY)
        self.page.evaluate(_MAKE_ROOM)

    def reload(self):
        self.command("docmanager:save")
        self.page.reload()
        self.wait_until_ready()

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }",
            [name, arguments],
        )

    def append(self, code):
        """Run code in a new cell."""
        self.command("notebook:insert-cell-below")
        cell = "jupyterapp.shell.currentWidget.content.activeCell.model.sharedModel"
        self.page.evaluate(f"(code) => {cell}.setSource(code)", code)
        self.command("notebook:run-cell")

    def python(self, expression):
        """The value of an expression in the kernel, by way of JSON."""
        reply = self.page.evaluate(
            """async (code) => {
              const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
              const request = {code: '', silent: true, user_expressions: {value: code}};
              return (await kernel.requestExecute(request).done).content.user_expressions.value;
            }""",
            f"__import__('IPython').display.Pretty(__import__('json').dumps({expression}))",
        )
        assert reply["status"] == "ok", reply["evalue"]
        return json.loads(reply["data"]["text/plain"])

    def widget(self, position=0):
        return Widget(self.page, self.page.locator(".sl-bench").nth(position))


class Widget:
    """A workbench or a demo in the page."""

    def __init__(self, page, root, pane=".sl-pane:visible"):
        self.page, self.root = page, root
        self.status, self.pane = root.locator(".sl-status"), root.locator(pane).first

    def picture(self):
        """A fingerprint of the plot's pixels, once something is drawn."""
        return eventually(lambda: self.pane.evaluate(_PIXELS), lambda value: value is not None)

    def settled_picture(self):
        def twice():
            first = self.picture()
            time.sleep(0.4)
            return first, self.picture()

        return eventually(twice, lambda pair: pair[0] == pair[1])[0]

    @contextmanager
    def changing(self):
        before = self.settled_picture()
        yield
        eventually(self.picture, lambda after: after != before)

    def upload(self, path):
        self.root.get_by_text("Data: ").click()
        self.root.locator("input[type=file]").set_input_files(path)

    def lasso(self, corners):
        self.settled_picture()
        self.page.mouse.move(*self.point(*corners[0]))
        self.page.mouse.down()
        for corner in corners[1:]:
            self.page.mouse.move(*self.point(*corner), steps=5)
        self.page.mouse.up()

    def hover_until_tooltip(self, across, down, text):
        def is_shown():
            self.page.mouse.move(*self.point(across + 0.01, down))
            self.page.mouse.move(*self.point(across, down))
            return text in "".join(self.page.locator(".bk-tooltip-content").all_inner_texts())

        eventually(is_shown)

    def choose(self, algorithm):
        self.root.locator(".sl-side select").first.select_option(label=algorithm)

    def press(self, name):
        self.root.get_by_role("button", name=name, exact=True).click()

    def drag(self, parameter, share):
        """Drag a slider's handle to a share of its track."""
        control = self.root.locator(
            f".sl-parameter-{parameter}" if parameter else ".widget-slider"
        ).first
        track = control.locator(".noUi-target")
        expect(track).not_to_have_attribute("disabled", "")
        control.locator(".noUi-handle").hover()
        box = track.bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + share * box["width"], box["y"], steps=6)
        self.page.mouse.up()

    def point(self, across, down):
        box = eventually(self.pane.bounding_box)
        return box["x"] + across * box["width"], box["y"] + down * box["height"]
