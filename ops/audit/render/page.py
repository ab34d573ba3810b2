"""The report as one HTML page, which has no script and loads nothing."""

from collections.abc import Callable
from datetime import datetime

from markupsafe import Markup

from stretto.ops import phrases
from stretto.ops.audit import words
from stretto.ops.audit.figures import AuditReport
from stretto.ops.audit.render.charts import charts, templates
from stretto.ops.audit.render.sheets import sheets
from stretto.ops.escaping import escaped

_HEADINGS = {
    "worse": "Got worse",
    "runaway": "Runaway",
    "loop": "Loop",
    "swelling_state": "Swelling state",
    "bottleneck": "Bottleneck",
}


def as_html(report: AuditReport, top: int) -> str:
    """Each table is folded after `top` rows."""
    return escaped(_render("page.html", report, top, None))


def as_fragment(report: AuditReport, top: int, run_url: Callable[[str], str]) -> Markup:
    """The same for another page, which has its own styles and a page for each run."""
    return Markup(_render("report.html", report, top, run_url))


def _render(name: str, report: AuditReport, top: int, run_url: Callable[[str], str] | None) -> str:
    template = templates().get_template(name)
    return template.render(
        report=report,
        sheets=sheets(report),
        charts=charts(report),
        top=top,
        run_url=run_url,
        words=words,
        headings=_HEADINGS,
        phrases=phrases,
        made=phrases.moment(datetime.now()),
    )
