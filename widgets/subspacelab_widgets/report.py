"""A result as one HTML page that needs no kernel and no network."""

from bokeh.embed import components
from bokeh.resources import Resources
from jinja2 import Environment

from .bridge import static_text
from .result import Result, estimator_text
from .views import VIEWS, drawn
from .views.colours import PALETTE
from .views.scene import Scene

_MAX_LISTED = 2000


def report_html(result: Result, scene: Scene, title: str, findings: list[str]) -> str:
    views = [view for view in VIEWS.values() if view.applies(scene)]
    script, divs = components([drawn(view(), scene) for view in views])
    found = result.clustering
    summary = found.summary().head(_MAX_LISTED).reset_index()
    template = Environment(autoescape=True).from_string(static_text("report.html"))
    return template.render(
        title=title,
        method=estimator_text(result.model),
        found=found,
        notes=[*findings, *result.prepared.dataset.notes],
        is_rescaled=result.prepared.is_rescaled,
        headings=summary.columns,
        rows=zip(
            summary.itertuples(index=False), (PALETTE[c] for c in scene.colours), strict=False
        ),
        max_listed=_MAX_LISTED,
        figures=zip(views, divs, strict=True),
        code=result.code,
        library=Resources(mode="inline", components=["bokeh"]).render_js(),
        script=script,
    )
