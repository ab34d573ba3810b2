"""The report, which is also its JSON. Times are seconds, and shares and rates run from 0 to 1.

docs/reference/audit.md defines each figure.
"""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class AuditFinding:
    kind: Literal["worse", "runaway", "loop", "swelling_state", "bottleneck"]
    #: A skill or a workflow.
    subject: str
    message: str
    #: The ID of a run that shows it.
    run: str | None = None


@dataclass(frozen=True, slots=True)
class Outcomes:
    count: int
    share: float
    success_rate: float
    failed: int
    cancelled: int
    latency_p50: float | None
    latency_p95: float | None
    tokens: int
    usd: float
    usd_per_run: float
    #: How many requests `usd` leaves out, since their models' prices are unknown.
    unpriced: int


@dataclass(frozen=True, slots=True)
class ChainFigures(Outcomes):
    #: One for each link. A fan-out that called several skills joins their names with `+`.
    skills: list[str]
    #: The places in `skills` that are fan-outs.
    fan_outs: list[int]


@dataclass(frozen=True, slots=True)
class WorkflowFigures(Outcomes):
    name: str


@dataclass(frozen=True, slots=True)
class Length:
    links: int
    count: int
    share: float


@dataclass(frozen=True, slots=True)
class Transition:
    source: str
    target: str
    count: int
    #: Of the transitions from its source.
    share: float


@dataclass(frozen=True, slots=True)
class SkillFigures:
    name: str
    calls: int
    failures: int
    retries: int
    cache_hits: int
    queue_wait_p50: float | None
    queue_wait_p95: float | None
    run_time_p50: float | None
    run_time_p95: float | None
    run_time_total: float
    tokens: int
    usd: float
    unpriced: int


@dataclass(frozen=True, slots=True)
class ModelFigures:
    #: Empty for all that was spent otherwise.
    name: str
    requests: int
    tokens: int
    usd: float
    unpriced: int


@dataclass(frozen=True, slots=True)
class TenantFigures:
    name: str
    count: int
    tokens: int
    usd: float
    unpriced: int


@dataclass(frozen=True, slots=True)
class LabelFigures:
    """Of the runs that have one value of the label that the report is grouped by."""

    #: The value. Empty for the runs that have none.
    name: str
    count: int
    failed: int
    tokens: int
    usd: float
    unpriced: int


@dataclass(frozen=True, slots=True)
class Errors:
    kind: str
    skill: str
    count: int


@dataclass(frozen=True, slots=True)
class Fallback:
    workflow: str
    #: Empty for the workflow's own fallback.
    step: str
    count: int
    recovered: int


@dataclass(frozen=True, slots=True)
class PlanDepth:
    depth: int
    count: int
    #: Of the runs that planned.
    share: float


@dataclass(frozen=True, slots=True)
class Branch:
    workflow: str
    step: str
    #: The condition that held, or `else`.
    branch: str
    count: int
    #: Of that step's decisions.
    share: float


@dataclass(frozen=True, slots=True)
class Tier:
    tier: str
    count: int
    share: float
    #: How often it chose each skill.
    skills: dict[str, int]


@dataclass(frozen=True, slots=True)
class Comparison:
    """Of the runs from `since` to `until` with those from `before` to `since`."""

    before: str
    since: str
    until: str
    runs_before: int
    runs: int


@dataclass(frozen=True, slots=True)
class AuditReport:
    since: str | None
    until: str | None
    workflow: str | None
    tenant: str | None
    runs: int
    succeeded: int
    failed: int
    cancelled: int
    calls: int
    tokens: int
    usd: float
    unpriced: int
    comparison: Comparison
    findings: list[AuditFinding]
    #: `chains` has only the commonest.
    distinct_chains: int
    chains: list[ChainFigures]
    lengths: list[Length]
    transitions: list[Transition]
    workflows: list[WorkflowFigures]
    skills: list[SkillFigures]
    models: list[ModelFigures]
    tenants: list[TenantFigures]
    errors: list[Errors]
    refusals: list[Errors]
    fallbacks: list[Fallback]
    plan_depths: list[PlanDepth]
    branches: list[Branch]
    routing: list[Tier]
    #: Those that its runs were chosen by.
    labels: dict[str, str] = field(default_factory=dict)
    #: The name of the label whose values `groups` has.
    group_by: str | None = None
    groups: list[LabelFigures] = field(default_factory=list)
