"""What the agent is asked to do. It is checked before any slow work starts."""

import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from pydantic import ValidationError

from stretto.planning import Thresholds
from stretto.skills.code.agent.templates import Kind
from stretto.skills.code.analysis.rules.file import load_rules
from stretto.skills.code.context.shares import Shares
from stretto.skills.code.errors import BadRequest
from stretto.skills.code.git import why_not_new
from stretto.skills.code.retrieval.tuning import Tuning
from stretto.skills.code.workspace.lifecycle import base_commit

#: Code takes many calls and much reading, and a person may accept a doubt about correctness.
_THRESHOLDS = {"calls": 100, "errors": 5, "context_size": 200_000, "correctness": 0.8}
_NAME = 40


class FixRequest(TypedDict):
    task: str
    kind: Kind
    #: Only a kind that was declared excuses it, and none that was told from the task's words.
    needs_no_test: NotRequired[bool]
    branch: str
    approval: Literal["ask", "auto"]
    allow_failing: bool
    memory: bool
    plans: int
    thresholds: dict[str, float]


def check(
    repo: Path,
    base: str,
    branch: str | None,
    thresholds: Mapping[str, float],
    shares: Mapping[str, float],
    tuning: Mapping[str, float],
) -> None:
    """Raises a `StrettoError` for the first of these that cannot be used."""
    thresholds_of(thresholds)
    shares_of(shares)
    Tuning().changed(tuning)
    base_commit(repo, base)
    load_rules(repo)
    if branch is not None and (fault := why_not_new(repo, branch)):
        raise BadRequest(fault)


def thresholds_of(given: Mapping[str, float]) -> Thresholds:
    try:
        return Thresholds.model_validate({**_THRESHOLDS, **given})
    except ValidationError as error:
        first = error.errors()[0]
        known = f"There are only {', '.join(Thresholds.model_fields)}"
        cause = known if first["type"] == "extra_forbidden" else first["msg"]
        raise BadRequest(f"The threshold {first['loc'][0]!r} cannot be used. {cause}.") from None


def shares_of(given: Mapping[str, float]) -> Shares:
    known = [one.name for one in fields(Shares)]
    if unknown := sorted(given.keys() - {*known}):
        raise BadRequest(f"There is no share {unknown[0]!r}. There are {', '.join(known)}.")
    return Shares(**given)


def branch_for(task: str, mark: str) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", task.lower()))
    if len(words) > _NAME:
        words = words[: _NAME + 1].rpartition("-")[0]
    return f"stretto/{words or 'change'}-{mark}"
