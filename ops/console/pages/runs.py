"""The list of runs."""

from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

from fastapi import APIRouter, Response

from stretto.engine.client.bulk import BulkAction
from stretto.engine.client.selection import Selection
from stretto.engine.client.views import Status
from stretto.engine.errors import RunNotFound
from stretto.ops.api.routes.dependencies import Cursor, Name, TheCatalog, TheRuns
from stretto.ops.api.service.runs import SHORT_ID
from stretto.ops.console.attention import MOST_COUNTED
from stretto.ops.console.filters import ListFilters, TheFilters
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
    filters: TheFilters,
    parent: Name = "",
    children: bool = False,
    erased: Name = "",
    cursor: Cursor = None,
) -> Response:
    # Whoever names a workflow wants its runs, whether or not another called them.
    is_folded = not (parent or children or filters.workflow)
    selection = filters.selection()._replace(parent="" if is_folded else parent or None)
    page = runs.latest(selection, cursor, _PAGE)
    if is_folded and filters.label and not (page.items or cursor):  # Only children may have it.
        page = runs.latest(selection._replace(parent=None), None, _PAGE)
        children, is_folded = bool(page.items), not page.items
    return view.page(
        "runs.html",
        page=page,
        filters=asdict(filters) | {"parent": parent, "children": "1" * children},
        cursor=cursor,
        is_folded=is_folded,
        parent=runs.find(parent).info() if parent else None,
        forks_left=runs.forks(erased) if erased else [],
        statuses=list(Status),
        workflows=sorted({*catalog.workflow_names(), *(run.workflow for run in page.items)}),
        tenants=sorted({run.tenant for run in page.items}),
        now=datetime.now(UTC),
        needy=view.site.attention.of(runs, view.caller.tenant),
        most_needy=MOST_COUNTED,
        bulk=filters.query() and url("bulk", _likeliest(filters), **filters.query()),
    )


def _likeliest(filters: ListFilters) -> BulkAction:
    if filters.attention:
        return BulkAction.RETRY_UNDO
    if filters.status == Status.SUCCEEDED:
        return BulkAction.RETRY_TOLERATED
    is_stopped = filters.status in (Status.FAILED, Status.CANCELLED)
    return BulkAction.RETRY if is_stopped else BulkAction.CANCEL


@router.get("/find")
@threaded
def find_run(view: TheView, runs: TheRuns, run: Name = "", tenant: Name = "") -> Response:
    """By its ID, the start of its ID, or any part of its key."""
    text, owner = (run or "").strip(), (tenant or "").strip() or None
    with suppress(RunNotFound):
        return redirect(url("runs", runs.find(text).id))
    alike = runs.latest(Selection(owner, key_contains=text), None, _PAGE).items if text else []
    # The run with just this key may be older than a page of those that contain it.
    keyed = runs.latest(Selection(owner, key=text), None, 1).items
    ids = {one.id for one in (*keyed, *alike) if one.key == text}
    ids = ids or {one.id for one in alike} | {one.id for one in runs.beginning_with(text.lower())}
    if len(ids) == 1:
        return redirect(url("runs", *ids))
    if alike:
        return redirect(url("runs", key_contains=text, tenant=owner))
    if ids:
        raise RunNotFound(
            f"Several runs' IDs begin so. Give one of them: {', '.join(sorted(ids))}."
        )
    among = f" of the tenant '{owner}'" if (owner := view.caller.visible(owner)) else ""
    raise RunNotFound(
        f"{text!r:.80} is in no key{among}, and is no run's ID, "
        f"whole or in its first {SHORT_ID} characters or more."
    )
