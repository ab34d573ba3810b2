"""The list of runs."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from fastapi import APIRouter, Response

from stretto.engine.client.selection import Selection
from stretto.engine.client.views import Status
from stretto.engine.errors import RunNotFound
from stretto.ops.api.routes.dependencies import Cursor, Name, TheCatalog, TheRuns
from stretto.ops.api.service.runs import SHORT_ID
from stretto.ops.console.web.urls import url
from stretto.ops.console.web.view import TheView, redirect, threaded

router = APIRouter()
_PAGE = 50


@router.get("/runs")
@threaded
def list_runs(
    view: TheView,
    runs: TheRuns,
    catalog: TheCatalog,
    status: Status | Literal[""] = "",
    workflow: Name = "",
    tenant: Name = "",
    since: str = "",
    until: str = "",
    parent: Name = "",
    children: bool = False,
    cursor: Cursor = None,
) -> Response:
    workflow, tenant = (workflow or "").strip(), (tenant or "").strip()
    filters = {
        "status": status,
        "workflow": workflow,
        "tenant": tenant,
        "since": since,
        "until": until,
        "parent": parent,
        "children": "1" * children,
    }
    # Whoever names a workflow wants its runs, whether or not another called them.
    is_folded = not (parent or children or workflow)
    given = {name: value or None for name, value in filters.items() if name != "children"}
    page = runs.latest(Selection.of(given | ({"parent": ""} if is_folded else {})), cursor, _PAGE)
    return view.page(
        "runs.html",
        page=page,
        filters=filters,
        cursor=cursor,
        is_folded=is_folded,
        parent=runs.find(parent).info() if parent else None,
        statuses=list(Status),
        workflows=sorted({*catalog.workflow_names(), *(run.workflow for run in page.items)}),
        tenants=sorted({run.tenant for run in page.items}),
        now=datetime.now(UTC),
    )


@router.get("/find")
@threaded
def find_run(view: TheView, runs: TheRuns, run: Name = "", tenant: Name = "") -> Response:
    """By its ID, its idempotency key, or the start of its ID."""
    text = (run or "").strip()
    with suppress(RunNotFound):
        return redirect(url("runs", runs.find(text).id))
    keyed = runs.latest(Selection((tenant or "").strip() or None, key=text), None, 1).items
    ids = [one.id for one in keyed] or [one.id for one in runs.beginning_with(text.lower())]
    if len(ids) == 1:
        return redirect(url("runs", ids[0]))
    if ids:
        raise RunNotFound(f"Several runs' IDs begin so. Give one of them: {', '.join(ids)}.")
    owner = view.caller.acting_as(tenant or None)
    raise RunNotFound(
        f"{text!r:.80} is no key of the tenant '{owner}', and no run's ID, "
        f"whole or in its first {SHORT_ID} characters or more."
    )
