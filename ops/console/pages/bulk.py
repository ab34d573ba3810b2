"""Acting on all the runs that the list's filters admit."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from fastapi import APIRouter, Response

from stretto.engine.client.bulk import BulkAction, BulkPage
from stretto.ops.api.routes.dependencies import TheRuns
from stretto.ops.api.service.runs import scope_for
from stretto.ops.console.filters import ListFilters, TheFilters
from stretto.ops.console.web.carried import dump_carried, read_carried
from stretto.ops.console.web.view import TheFields, TheView, View, slow
from stretto.ops.phrases import BULK_WORDS

router = APIRouter(prefix="/bulk")
#: A page counts no further, so that it opens at once.
_MOST_COUNTED = 20_000


@dataclass(slots=True)
class BulkProgress:
    """The page holds it between two requests, so that the server need not."""

    cursor: str | None = None
    total: int = 0
    is_total_more: bool = False
    matched: int = 0
    done: int = 0
    #: How many runs, by the reason.
    skipped: dict[str, int] = field(default_factory=dict)
    failed: dict[str, int] = field(default_factory=dict)

    def add(self, page: BulkPage) -> None:
        self.cursor = page.next
        self.matched += page.matched
        self.done += page.done
        for ours, reasons in ((self.skipped, page.skipped), (self.failed, page.failed)):
            ours.update(Counter(_alike(reasons)) + Counter(ours))


def _alike(reasons: dict[str, str]) -> dict[str, int]:
    """How many runs have each reason, once the IDs are taken out of it."""
    texts = (reason.replace(f"Run {id}", "It") for id, reason in reasons.items())
    return dict(Counter(re.sub("run [0-9a-f]{32}", "another run", text) for text in texts))


@router.get("/{action}")
@slow
def count_runs(view: TheView, runs: TheRuns, action: BulkAction, filters: TheFilters) -> Response:
    selection = filters.selection()
    page = runs.bulk(action, selection, None, dry_run=True)
    progress = BulkProgress(page.start, page.matched, skipped=_alike(page.skipped))
    while page.next and progress.total < _MOST_COUNTED:
        page = runs.bulk(action, selection, page.next, dry_run=True)
        progress.total += page.matched
    progress.is_total_more = bool(page.next)
    # Not what was typed: `7d` would have moved on by the time that it is confirmed.
    times = {name: selection.filters().get(name, "") for name in ("since", "until")}
    return _page(view, action, filters, progress, fixed=replace(filters, **times), has_begun=False)


@router.post("/{action}")
@slow
def act_on_runs(
    view: TheView, runs: TheRuns, action: BulkAction, filters: TheFilters, fields: TheFields
) -> Response:
    progress = read_carried(BulkProgress, fields)
    progress.add(runs.bulk(action, filters.selection(), progress.cursor, dry_run=False))
    return _page(view, action, filters, progress, fixed=filters, has_begun=True)


def _page(
    view: View, action: BulkAction, filters: ListFilters, progress: BulkProgress, **more: Any
) -> Response:
    return view.page(
        "bulk.html",
        action=action,
        actions={one: BULK_WORDS[one] for one in BulkAction if view.may(scope_for(one))},
        filters=filters.query(),
        selection=filters.selection(),
        progress=progress,
        state=dump_carried(progress),
        **more,
    )
