"""Submitting, finding and changing runs."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Body, Header, Query

from stretto.compose.durations import parse_duration
from stretto.compose.errors import InvalidInput, Problem
from stretto.engine.client.selection import Selection, read_labels
from stretto.engine.client.views import RunInfo, Status
from stretto.engine.client.wire import LONGEST_WAIT, RunDocument
from stretto.ops.api.http.middleware import PREFIX
from stretto.ops.api.http.openapi import problem
from stretto.ops.api.http.responses import JsonResponse
from stretto.ops.api.http.tracing import trace_of
from stretto.ops.api.routes import bodies
from stretto.ops.api.routes.dependencies import (
    NAME,
    Cursor,
    Labels,
    Limit,
    Name,
    Tenant,
    TheBackend,
    TheRuns,
    When,
)
from stretto.ops.api.service.paging import Page

router = APIRouter(prefix=f"{PREFIX}/runs", tags=["runs"])
NOT_FOUND: dict[int | str, dict[str, object]] = {404: problem("There is no such run or step.")}
_REWINDING = NOT_FOUND | {409: problem("The run cannot be retried, or forked there.")}
_DELETING = NOT_FOUND | {409: problem("The run has not ended, or is a child.")}


@router.post("", status_code=202, response_model=RunDocument)
def submit_run(
    runs: TheRuns,
    body: bodies.Submission,
    idempotency_key: Annotated[
        str | None, Header(description="The same gives the same run.")
    ] = None,
    traceparent: Annotated[str | None, Header(description="The trace to continue.")] = None,
    tracestate: Annotated[str | None, Header(description="Goes with `traceparent`.")] = None,
) -> JsonResponse:
    """Check a workflow and its inputs, and start a run.

    It needs the scope `submit` or, for a definition, `submit-definitions`. A definition cannot
    name a file on the server. An idempotency key that is reused with other content is a 422.
    """
    run = runs.submit(
        body.workflow if isinstance(body.workflow, str) else body.package(body.workflow),
        body.tagged(body.inputs),
        key=one_key(idempotency_key, body.key),
        tenant=body.tenant,
        permissions=body.permissions,
        at=body.at,
        priority=body.priority,
        labels=body.labels,
        trace=trace_of({"traceparent": traceparent, "tracestate": tracestate}),
    )
    return accepted(run)


@router.get("", response_model=Page[RunInfo])
def list_runs(
    runs: TheRuns,
    status: Status | None = None,
    workflow: Name = None,
    label: Labels = None,
    key: Name = None,
    key_contains: Annotated[
        str | None, Query(pattern=NAME, description="A part of the key, in any case.")
    ] = None,
    attention: Annotated[bool, Query(description="Only those that need attention.")] = False,
    fork_of: Annotated[
        str | None, Query(pattern=NAME, description="Only the forks of the run with this ID.")
    ] = None,
    tenant: Tenant = None,
    since: When = None,
    until: When = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> JsonResponse:
    """Newest first, by when they were submitted.

    With `key`, those that were submitted with that idempotency key. Keys are a tenant's own,
    so for an administrator of all tenants, `tenant` is then `default` unless it is given.
    """
    selection = Selection.of(
        {"tenant": tenant, "status": status, "workflow": workflow, "attention": attention}
        | {"labels": read_labels(label or ()), "key": key, "key_contains": key_contains}
        | {"since": since or None, "until": until or None, "fork_of": fork_of or None}
    )
    return JsonResponse(runs.latest(selection, cursor, limit))


@router.get("/{id}", response_model=RunDocument, responses=NOT_FOUND)
async def get_run(
    backend: TheBackend,
    runs: TheRuns,
    id: str,
    wait: Annotated[
        str, Query(description=f"Seconds, up to {LONGEST_WAIT}, to wait for it to end.")
    ] = "0",
    output: Annotated[bool, Query(description="If false, `output` is left null.")] = True,
    tenant: Tenant = None,
) -> JsonResponse:
    """With its output or its error, and its open questions.

    `types` says, as in a submission, where the output has values that JSON has no type for.
    """
    try:
        seconds = min(parse_duration(wait), LONGEST_WAIT)
    except ValueError as error:
        raise InvalidInput([Problem(str(error), where="query.wait")]) from None
    if seconds:
        await to_thread.run_sync(runs.find, id, tenant)
        await backend.watcher.wait(id, seconds)
    return await to_thread.run_sync(lambda: JsonResponse(runs.get(id, tenant, output=output)))


@router.delete("/{id}", response_model=bodies.Deleted, responses=_DELETING)
def delete_run(runs: TheRuns, id: str) -> JsonResponse:
    """Erase an ended run and its children everywhere, for good. It needs the scope `admin`."""
    result = runs.delete(id)
    return JsonResponse(bodies.Deleted(id=id, deleted=result.deleted, forks=result.forks))


@router.post("/{id}/cancel", response_model=bodies.Cancelled, responses=NOT_FOUND)
def cancel_run(runs: TheRuns, id: str) -> JsonResponse:
    """Ask a run to stop and undo its work. It needs the scope `submit`."""
    cancelled, status = runs.cancel(id)
    return JsonResponse(bodies.Cancelled(id=id, status=status, cancelled=cancelled))


@router.post("/{id}/answer", response_model=bodies.Answered, responses=NOT_FOUND)
def answer_question(runs: TheRuns, id: str, body: bodies.AnswerBody) -> JsonResponse:
    """It needs the scope `answer`. The key's name and permissions say who answers."""
    typed = body.text is not None
    counted, status = runs.answer(
        id, body.text if typed else body.tagged(body.value), body.question, typed=typed
    )
    return JsonResponse(bodies.Answered(id=id, status=status, counted=counted))


@router.post("/{id}/signals/{name:path}", response_model=bodies.Signalled, responses=NOT_FOUND)
def signal_run(
    runs: TheRuns,
    id: str,
    name: str,
    body: Annotated[
        bodies.Value, Body(description="The signal's value. Without one, null.")
    ] = None,
    envelope: Annotated[
        bool, Query(description="If true, the body is `{value, types, key}`, each optional.")
    ] = False,
    idempotency_key: Annotated[
        str | None, Header(description="A run drops a signal whose key it has seen.")
    ] = None,
) -> JsonResponse:
    """Send a signal, which waits until the run receives it. It needs the scope `answer`.

    Percent-encode the name, and its dots too if it has a part that is `.` or `..`. Repeat a
    request only if it has an idempotency key, or the run may receive the signal twice.
    """
    sent = bodies.SignalEnvelope.of(body if envelope else {"value": body})
    kept, status = runs.signal(
        id, name, sent.tagged(sent.value), one_key(idempotency_key, sent.key)
    )
    return JsonResponse(bodies.Signalled(id=id, status=status, kept=kept))


@router.post("/{id}/retry", status_code=202, response_model=RunDocument, responses=_REWINDING)
def retry_run(
    runs: TheRuns,
    id: str,
    tolerated: Annotated[
        bool, Query(description="Also the items that an `each` tolerated, and what followed them.")
    ] = False,
) -> JsonResponse:
    """Repeat the failed, cancelled and undone steps, and go on.

    It needs the scope `submit`, and the run's permissions.
    """
    return accepted(runs.retry(id, tolerated=tolerated))


@router.post("/{id}/retry-undo", status_code=202, response_model=RunDocument, responses=_REWINDING)
def retry_undos(runs: TheRuns, id: str) -> JsonResponse:
    """Run the undos that failed again. It needs what a retry does."""
    return accepted(runs.retry_undo(id))


@router.post("/{id}/dismiss", status_code=202, response_model=RunDocument, responses=_REWINDING)
def dismiss_attention(runs: TheRuns, id: str) -> JsonResponse:
    """End its need for attention, without running an undo again. It needs what a retry does."""
    return accepted(runs.dismiss(id))


@router.post("/{id}/fork", status_code=202, response_model=RunDocument, responses=_REWINDING)
def fork_run(runs: TheRuns, id: str, body: bodies.ForkBody) -> JsonResponse:
    """Start a new run that goes on after a step.

    It needs the run's permissions, and the scope `submit` or, with `state`, `submit-definitions`.
    """
    return accepted(runs.fork(id, body.at, body.tagged(body.state or {}), body.checkpoint))


def accepted(run: RunDocument) -> JsonResponse:
    return JsonResponse(run, 202, {"Location": f"{router.prefix}/{run.id}"})


def one_key(header: str | None, field: str | None) -> str | None:
    if header is None:
        return field
    # A header's bytes arrive as Latin-1. Those that are not UTF-8 become text that is refused.
    key = header.encode("latin-1").decode(errors="surrogateescape")
    if field not in (None, key):
        raise InvalidInput([Problem("`key` and `Idempotency-Key` differ.", "Give one of them.")])
    return key
