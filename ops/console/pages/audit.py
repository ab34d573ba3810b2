"""The report of `chain_audit`."""

from functools import partial

from fastapi import APIRouter, Response

from stretto.compose.text import storable
from stretto.ops.api.routes.dependencies import Name, TheCatalog, TheOperations
from stretto.ops.audit.render.page import as_fragment
from stretto.ops.audit.render.spreadsheet import as_csv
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
    since: str = "7d",
    until: str = "",
    workflow: Name = "",
    tenant: Name = "",
    csv: bool = False,
) -> Response:
    since = since or "all"
    start = None if since == "all" else since
    report = operations.audit(start, until, workflow or None, tenant or None, {}, None)
    if csv:
        headers = {"Content-Disposition": 'attachment; filename="audit.csv"'}
        return Response(storable(as_csv(report)), 200, headers, "text/csv")
    return view.page(
        "audit.html",
        report=report,
        body=as_fragment(report, _ROWS, partial(url, "runs")),
        filters={"since": since, "until": until, "workflow": workflow, "tenant": tenant},
        workflows=sorted({*catalog.workflow_names(), *(one.name for one in report.workflows)}),
    )
