"""Gathers what the model reads first: code, its impact, architecture rules and past cases."""

from collections.abc import Mapping
from typing import Any, TypedDict

from stretto import Context
from stretto.skills.code.agent.order import FixRequest
from stretto.skills.code.context.build import BuiltContext, build_context
from stretto.skills.code.context.impact import change_impact, render
from stretto.skills.code.context.pieces import Piece
from stretto.skills.code.context.shares import Shares
from stretto.skills.code.errors import UnusableFile
from stretto.skills.code.fulltext.roles import role_of
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.memory.conventions.learn import commit_style
from stretto.skills.code.memory.memory import Memory
from stretto.skills.code.retrieval.tuning import Tuning
from stretto.skills.code.workspace.lifecycle import build_index
from stretto.skills.code.workspace.workspace import Workspace

#: More failing tests than this say little about the task.
_TELLING = 10
_OUTPUT = 3000
#: The share of the budget for the code that failing tests point to, and the least that helps.
_FOR_FAILURES, _LEAST = 0.3, 200
#: For how many of the best hits the impact is shown, and the most lines of each of its lists.
_SUSPECTS, _AFFECTED = 3, 8


class PlannerBrief(TypedDict):
    code: str
    tokens: int
    paths: list[str]
    #: The best hits, as `path:start-end`.
    places: list[str]
    rules: str
    remembered: str
    #: A line for each similar case.
    cases: list[str]
    commit_style: str
    notes: list[str]


def brief(
    ctx: Context,
    space: Workspace,
    order: FixRequest,
    baseline: Mapping[str, Any],
    budget: int,
    shares: Shares,
    tuning: Tuning,
) -> PlannerBrief:
    rules = space.rules.describe()
    build_index(space, ctx.progress)
    telling = order["kind"] != "refactoring" and 0 < baseline["failed"] <= _TELLING
    failures = baseline["output"][-_OUTPUT:] if telling else ""
    with space.reader() as reader:
        parts = _retrieve(reader, order["task"], failures, budget, shares, tuning)
        pieces = [piece for part in parts for piece in part.pieces if piece.form != "earlier"]
        hits = [one for one in pieces if one.section == "hits"]
        impact = _impact(reader, hits)
    paths = [*dict.fromkeys(piece.path for piece in pieces)]
    found = PlannerBrief(
        code="\n\n# What the failing tests point to\n\n".join(part.text for part in parts) + impact,
        tokens=sum(part.tokens for part in parts),
        paths=paths,
        places=[f"{one.path}:{one.start_line}-{one.end_line}" for one in hits],
        rules=rules,
        remembered="",
        cases=[],
        commit_style=commit_style(space.repo),
        notes=[*parts[0].notes],
    )
    if order["memory"]:
        try:
            memory = Memory(space.repo, ctx.tenant)
            recall = memory.recall(order["task"], paths, at=space.origin.base)
        except UnusableFile as error:
            found["notes"].append(str(error))
        else:
            found["remembered"] = recall.text
            found["cases"] = [f"{one.outcome}: {one.patch.task[:100]}" for one in recall.cases]
    return found


def _impact(reader: Reader, hits: list[Piece]) -> str:
    suspects = [one.symbol for one in hits if one.symbol and role_of(one.path) == "source"]
    if not suspects:
        return ""
    impact = change_impact(reader, suspects[:_SUSPECTS], depth=2, limit=_AFFECTED)
    return f"\n\n## What a change to the best hits would reach, and its coverage\n{render(impact)}"


def _retrieve(
    reader: Reader, task: str, failures: str, budget: int, shares: Shares, tuning: Tuning
) -> list[BuiltContext]:
    """In two searches, since a traceback in the query would outweigh the task's words."""
    spare = int(budget * _FOR_FAILURES)
    if spare < _LEAST or not any(map(str.isalnum, failures)):
        return [build_context([reader], task, budget=budget, shares=shares, tuning=tuning)]
    first = build_context([reader], task, budget=budget - spare, shares=shares, tuning=tuning)
    second = build_context(
        [reader],
        failures,
        budget=spare,
        shares=Shares(map=0, history=0),
        earlier=first.conversation,
        tuning=tuning,
    )
    return [first, second] if any(one.form != "earlier" for one in second.pieces) else [first]
