"""The report as one HTML page, which has no script and loads nothing."""

from datetime import datetime

from stretto.ops.audit import words
from stretto.ops.audit.figures import Report
from stretto.ops.audit.render.charts import charts, templates
from stretto.ops.audit.render.sheets import sheets
from stretto.ops.cli.output import escaped
from stretto.ops.cli.phrases import moment

_HEADINGS = {
    "worse": "Got worse",
    "runaway": "Runaway",
    "loop": "Loop",
    "swelling_state": "Swelling state",
    "bottleneck": "Bottleneck",
}


def as_html(report: Report, top: int) -> str:
    """With the first `top` rows of each table."""
    page = templates().get_template("page.html")
    html = page.render(
        report=report,
        sheets=sheets(report),
        charts=charts(report),
        top=top,
        words=words,
        headings=_HEADINGS,
        made=moment(datetime.now()),
    )
    return escaped(html)
