"""What only a real page can show. Everything else about the widgets is tested from Python."""

import numpy as np
from playwright.sync_api import expect

import subspacelab as sl
from jupyter_lab import Widget, eventually
from subspacelab_widgets.launcher import main

IMPORTS = "import subspacelab as sl\nfrom subspacelab_widgets import demos, explore"
HOSTILE = '<img src=x onerror="window.injected=1"></script><script>window.injected=1</script>$$x$$'


def test_the_tour_s_sliders_change_its_plots(lab):
    with lab.notebook("01_tour.ipynb") as notebook:
        bench = notebook.widget(1)
        for algorithm, parameter, share in [
            ("Bottom-up: CLIQUE", "n_bins", 0.4),
            ("Full space: DBSCAN", "eps", 0.3),
            ("Projected: PROCLUS", "n_dims", 0.1),
        ]:
            bench.choose(algorithm)
            eventually(lambda a=algorithm: a.endswith(notebook.python("bench.model.title")))
            before = notebook.python(f"bench.model.value_of({parameter!r})")
            with bench.changing():
                bench.drag(parameter, share)
            assert notebook.python(f"bench.model.{parameter}") != before
        # The page must not send back what it was shown as if the user had chosen it.
        assert notebook.python("bench.model.n_clusters") == "auto"


def test_from_an_upload_to_a_report_with_a_hostile_column_name(lab, tmp_path):
    data = sl.datasets.make_subspace_clusters(500, 4, subspaces=[(0, 1), (0, 2)], random_state=0)
    table = data.X.rename(columns={"x0": HOSTILE}).rename(index=f"{HOSTILE}{{}}".format)
    table.assign(label=data.labels.map(f"{HOSTILE}{{}}".format).to_numpy()).to_csv(
        tmp_path / "t.csv"
    )
    cell = "bench = explore(sl.datasets.make_pov2(), 'MAFIA')\nbench"
    with lab.notebook("file.ipynb", IMPORTS, cell) as notebook:
        bench, page = notebook.widget(), notebook.page
        bench.upload(tmp_path / "t.csv")
        expect(bench.root.locator(".sl-list")).to_contain_text(HOSTILE)
        bench.root.locator(".sl-list tbody tr").nth(1).click()
        eventually(lambda: notebook.python("bench.picked") == 1)
        for tab in bench.root.locator(".sl-tabs button:visible").all_inner_texts()[1:]:
            with bench.changing():
                bench.press(tab)
            for across in np.linspace(0.1, 0.6, 4):
                page.mouse.move(*bench.point(across, 0.12))
        with bench.changing():
            bench.press("Relevance")
        bench.hover_until_tooltip(0.19, 0.12, HOSTILE)
        bench.press("Code")
        bench.press("Report")
        expect(bench.status).to_contain_text("Saved report.html")
        assert page.evaluate("window.injected") is None

    with lab.page() as page:
        page.goto((lab.folder / "report.html").as_uri())
        expect(page.locator("table")).to_contain_text(HOSTILE)
        assert Widget(page, page.locator("body"), "[data-root-id]").picture()
        assert page.evaluate("window.injected") is None


def test_two_workbenches_a_lasso_and_a_reload(lab):
    cells = [
        f"{IMPORTS}\ndata = sl.datasets.make_subspaces_10d(random_state=0)",
        "first = explore(data, sl.KMeans(2)).wait()\nfirst",
        "second = explore(data, 'MAFIA').wait()\nsecond",
    ]
    with lab.notebook("two.ipynb", *cells) as notebook:
        first, second = notebook.widget(0), notebook.widget(1)
        untouched = second.settled_picture()
        with first.changing():
            first.drag("n_clusters", 0.5)
        assert second.picture() == untouched

        with second.changing():
            second.press("Projection")
        second.lasso([(0.1, 0.05), (0.9, 0.05), (0.9, 0.5), (0.1, 0.5)])
        expect(second.root).to_contain_text("selected rows")
        assert 0 < notebook.python("len(second.selection)") < 350
        assert notebook.python("len(first.selection)") == 0

        status = first.status.inner_text()
        notebook.reload()
        expect(first.status).to_have_text(status)
        with first.changing():
            first.drag("n_clusters", 0.1)
        assert second.picture()


def test_a_large_upload_arrives_and_a_demo_follows_its_slider(lab, tmp_path):
    row = ",".join(["0.123456789"] * 9)
    n_rows = 480_000
    lines = (f"{row},{position % 977 / 7:.2f}\n" for position in range(n_rows))
    (tmp_path / "large.csv").write_text("".join(lines))
    assert (tmp_path / "large.csv").stat().st_size > 50e6
    cells = [IMPORTS, "bench = explore(algorithm=sl.KMeans(2, n_init=1))\nbench", "demos.Hubs()"]
    with lab.notebook("large.ipynb", *cells) as notebook:
        notebook.widget(0).upload(tmp_path / "large.csv")
        expect(notebook.widget(0).status).to_contain_text(f"of {n_rows:,} rows")
        demo = notebook.widget(1)
        with demo.changing():
            demo.drag(None, 0.8)


def test_a_rendered_lesson_shows_its_plots_with_no_kernel(lab, tmp_path):
    cells = [IMPORTS, "demos.BallAndShell()", "explore(sl.datasets.make_pov2(), 'KMeans')"]
    lab.write("static.ipynb", cells)
    main(["render", str(tmp_path), f"--folder={lab.folder}", "--only=static"])
    with lab.page() as page:
        page.goto((tmp_path / "static.html").as_uri())
        pictures = [Widget(page, page.locator("body"), f".sl-pane >> nth={n}") for n in (0, 1)]
        assert pictures[0].picture() != pictures[1].picture()
