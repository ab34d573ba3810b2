"""What the judges are shown."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from stretto.compose.catalog import SkillInfo
from stretto.compose.errors import InvalidWorkflow
from stretto.compose.nodes import Block, SkillStep, walk
from stretto.compose.parse import parse_steps
from stretto.skills.planning.decision import Decision
from stretto.skills.planning.thresholds import Thresholds


@dataclass(frozen=True, slots=True)
class Action:
    """A call that has ended."""

    skill: str
    #: The arguments or, in a plan, a digest of them.
    args: Any = None
    result: Any = None
    #: With `kind`, `type` and `message`, if it failed.
    error: Mapping[str, str] | None = None
    _: KW_ONLY
    tokens: int = 0
    usd: float = 0
    #: Which plan it belongs to, from 1.
    plan_number: int = 1
    #: Whether it is for one item of an `each`, where sameness is no sign of trouble.
    in_each: bool = False

    @property
    def fingerprint(self) -> str:
        """Equal for calls of one skill with equal arguments."""
        return json.dumps([self.skill, self.args], sort_keys=True, default=str)


@dataclass(frozen=True, kw_only=True)
class Work:
    """A goal, its plan, and what has come of it so far. Values are JSON."""

    goal: str = ""
    #: The plan, in a workflow's syntax.
    steps: Sequence[Mapping[str, Any]] = ()
    #: Which plan it is, from 1.
    plan_number: int = 1
    #: What it may use, with `workflows`.
    skills: Mapping[str, SkillInfo] = field(default_factory=dict)
    workflows: Collection[str] = ()
    state: Mapping[str, Any] = field(default_factory=dict)
    #: The `tokens` and `usd` that are left. One without a limit is left out.
    budget: Mapping[str, float] = field(default_factory=dict)
    #: None if they are not known.
    permissions: Collection[str] | None = None

    #: CEL conditions on the state as it is now.
    expects: Sequence[str] = ()
    #: CEL conditions on the state and `result` at the end.
    criteria: Sequence[str] = ()
    #: The facts that the plan's author lacked.
    missing: Sequence[str] = ()
    #: How sure that author is.
    confidence: float = 1

    #: Of this plan and those before it, oldest first.
    actions: Sequence[Action] = ()
    #: The earlier ones. The judges keep no memory, so they escalate by these.
    decisions: Sequence[Decision] = ()
    earlier_plans: Sequence[Sequence[Mapping[str, Any]]] = ()
    #: Whether the failure of the last action has stopped the work.
    halted: bool = False
    #: How many characters the model has to read at its next turn.
    context_size: int = 0
    result: Any = None

    #: For checks of your own.
    evidence: Mapping[str, Any] = field(default_factory=dict)
    thresholds: Thresholds = field(default_factory=Thresholds)

    @cached_property
    def _block(self) -> Block:
        return parsed(self.steps)


def parsed(steps: Sequence[Mapping[str, Any]]) -> Block:
    """Empty if they cannot be parsed, which the rule `invalid` reports."""
    try:
        return parse_steps(list(steps))
    except InvalidWorkflow:
        return ()


def tree(work: Work) -> Block:
    return work._block


def calls_in(work: Work, block: "Block | None" = None) -> list[tuple[SkillStep, SkillInfo]]:
    """The steps that call a known skill, at any depth of the plan or of a part of it."""
    steps = walk(tree(work) if block is None else block)
    return [
        (step, work.skills[step.skill])
        for step in steps
        if isinstance(step, SkillStep) and step.skill in work.skills
    ]


def is_empty(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in ([], {})
