"""A run as an OSOP run record."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ruamel.yaml import YAML

from stretto.compose.errors import StrettoError
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.run import Run
from stretto.engine.client.views import RunInfo, Status, StepInfo
from stretto.engine.ledger.reports import CALLS

#: Working out a step's values reads the whole journal, so a longer run's record goes without.
_MOST_INSPECTED = 300
_LIMITS = {"timeout": "TIMEOUT", "quota": "COST_LIMIT"}
_STATUSES = {"skipped": "SKIPPED", "cancelled": "SKIPPED", "failed": "FAILED", "retrying": "FAILED"}
#: What the translation adds to a node's id, for the step around it.
_WRAPPER = re.compile(r":(gated|each)$")
#: The skills that it adds, which are no node's work.
_HELPERS = ("osop_recall", "osop_permit")


def osoplog_of(run: Run, *, rehearsed: bool = False) -> str:
    """The text of its `.osoplog` file."""
    writer, text = YAML(pure=True), io.StringIO()
    writer.representer.ignore_aliases = lambda _: True
    writer.dump(_record(run, rehearsed), text)
    return text.getvalue()


def _record(run: Run, rehearsed: bool) -> dict[str, Any]:
    info, steps = run.info(), list(_nodes(run.steps()))
    inspected = isinstance(run, DirectRun) and len(steps) <= _MOST_INSPECTED
    status = _run_status(info, rehearsed)
    record = {
        "osoplog_version": "1.0",
        "run_id": info.id,
        "workflow_id": info.workflow,
        "status": status,
        **_times(info.started_at or info.created_at, info.ended_at or datetime.now(UTC)),
        "cost": {"total_usd": info.usage.usd, "tokens": info.usage.tokens},
        "node_records": [
            _node(step, rehearsed, status == "TIMEOUT") | (_values(run, step) if inspected else {})
            for step in steps
        ],
    }
    return record | ({"error_summary": info.error["message"]} if info.error else {})


def _run_status(info: RunInfo, rehearsed: bool) -> str:
    if info.status is Status.SUCCEEDED:
        return "DRY_RUN" if rehearsed else "COMPLETED"
    if info.error:
        return _LIMITS.get(info.error["kind"], "FAILED")
    return "FAILED" if info.status is Status.CANCELLED else "BLOCKED"


def _nodes(steps: list[StepInfo]) -> Iterator[StepInfo]:
    """The attempts that do a node's work. A race's loser is both skipped and cancelled."""
    skipped = {step.path for step in steps if step.status == "skipped"}
    unlisted = set(skipped)  # A retry skips them again.
    for step in (one for one in steps if ":bars:" not in (one.id or "")):
        works = step.id or (step.kind in CALLS and step.skill not in _HELPERS)
        wraps = _WRAPPER.search(step.id or "")
        ran = works and not (wraps or step.path in skipped or step.status.startswith("undo"))
        if ran:
            yield step
        elif step.status == "skipped" and step.kind != "fail" and step.path in unlisted:
            unlisted.remove(step.path)
            yield step


def _node(step: StepInfo, rehearsed: bool, late: bool) -> dict[str, Any]:
    """In a run that is `late`, what was cancelled was cut off by the deadline."""
    kind = step.error["kind"] if step.error else None
    timed_out = kind == "timeout" or (late and kind == "cancelled")
    done = "DRY_RUN" if rehearsed else "COMPLETED"
    record = {
        "node_id": _WRAPPER.sub("", step.id or step.skill or step.path),
        "attempt": step.attempt,
        "status": "TIMEOUT" if timed_out else _STATUSES.get(step.status, done),
        **_times(step.started_at, step.ended_at),
    }
    if step.error and step.status != "cancelled":
        record["error"] = {"code": step.error["kind"], "message": step.error["message"]}
    if step.tokens or step.usd:
        record["ai_metadata"] = {"total_tokens": step.tokens, "cost_usd": step.usd}
    return record


def _values(run: Run, step: StepInfo) -> dict[str, Any]:
    assert isinstance(run, DirectRun)
    found: dict[str, Any] = {}
    agent = step.skill == "osop_agent"
    if step.status != "skipped":
        # History may have no snapshot of the run, or its arguments may be what failed.
        with suppress(StrettoError, LookupError):
            inspection = run.inspect(step.path)
            if inspection.finished and not step.error:
                result = inspection.result()
                result = result["reply"] if agent else result
                found["outputs"] = result if isinstance(result, dict) else {"result": result}
            inputs = inspection.inputs()
            found = {"inputs": inputs.get("inputs", {}) if agent else inputs} | found
    return found


def _times(start: datetime, end: datetime) -> dict[str, Any]:
    return {
        "started_at": start.isoformat(timespec="milliseconds"),
        "ended_at": end.isoformat(timespec="milliseconds"),
        "duration_ms": round((end - start).total_seconds() * 1000),
    }
