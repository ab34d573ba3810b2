"""The report of `chain_audit`."""

from functools import partial

from fastapi import APIRouter, Response

from stretto.compose.text import storable
from stretto.engine.client.selection import read_labels
from stretto.ops.api.routes.dependencies import Labels, Name, TheCatalog, TheOperations
from stretto.ops.audit.period import InvalidPeriod
from stretto.ops.audit.render.page import as_fragment
from stretto.ops.audit.render.spreadsheet import as_csv
from stretto.ops.console.filters import typed_labels
from stretto.ops.console.web.urls import url
from stretto.ops.console.web.view import TheView, slow

router = APIRouter()
_ROWS = 10


@router.get("/audit")
@slow
def show_audit(
    view: TheView,
    operations: TheOperations,
    catalog: TheCatalog,
    since: str | None = None,
    until: str = "",
    workflow: Name = "",
    tenant: Name = "",
    label: Labels = None,
    group_by: Name = "",
    csv: bool = False,
) -> Response:
    # A week ago may be later than the end that is asked for.
    since = since or ("7d" if since is None and not until else "all")
    workflow, tenant = (workflow or "").strip(), (tenant or "").strip()
    labels, group_by = typed_labels(label), (group_by or "").strip()
    named = {"workflow": workflow, "tenant": tenant, "label": labels, "group_by": group_by}
    filters = {"since": since, "until": until, **named}
    try:
        report = operations.audit(
            None if since == "all" else since,
            until,
            workflow or None,
            tenant or None,
            read_labels(labels),
            group_by or None,
        )
    except InvalidPeriod as error:  # With the filters, so that they can be mended.
        page = view.page(
            "audit.html", report=None, problem=str(error), filters=filters, workflows=()
        )
        page.status_code = 422
        return page
    if csv:
        headers = {"Content-Disposition": 'attachment; filename="audit.csv"'}
        return Response(storable(as_csv(report)), 200, headers, "text/csv")
    return view.page(
        "audit.html",
        report=report,
        body=as_fragment(report, _ROWS, partial(url, "runs")),
        filters=filters,
        workflows=sorted({*catalog.workflow_names(), *(one.name for one in report.workflows)}),
    )
