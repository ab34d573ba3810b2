"""The report as flat tables, which the terminal, the CSV and the page all show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from stretto.compose.hints import shorten
from stretto.ops import phrases
from stretto.ops.audit import words
from stretto.ops.audit.figures import AuditReport

#: Longer texts are cut for people. The JSON and the CSV have them whole.
_LONGEST_TEXT = 200


@dataclass(frozen=True, slots=True)
class Column:
    #: As in the JSON.
    name: str
    title: str
    #: How to write a figure. None for text.
    figure: Callable[[Any], str] | None = None

    def show(self, row: Mapping[str, Any]) -> str:
        value = row[self.name]
        if self.name.startswith("usd"):
            return phrases.dollars(value, row["unpriced"])
        return self.figure(value) if self.figure else shorten(value, _LONGEST_TEXT)


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Mapping[str, Any]]
    #: How many rows there are, with those that the report leaves out.
    total: int


_WORKFLOW = Column("workflow", "Workflow")
_STEP = Column("step", "Step")
_COUNT = Column("count", "Count", phrases.number)
_RUNS = Column("count", "Runs", phrases.number)
_SHARE = Column("share", "Share", phrases.percent)
_SPENT = (Column("tokens", "Tokens", phrases.number), Column("usd", "Cost", phrases.dollars))
_OUTCOMES = (
    _RUNS,
    _SHARE,
    Column("success_rate", "Success", phrases.percent),
    Column("failed", "Failed", phrases.number),
    Column("cancelled", "Cancelled", phrases.number),
    Column("latency_p50", "p50", phrases.duration),
    Column("latency_p95", "p95", phrases.duration),
    *_SPENT,
    Column("usd_per_run", "Per run", phrases.dollars),
)
_BY_KIND = (Column("kind", "Kind"), Column("skill", "Skill"), _COUNT)
_LAYOUT: Mapping[str, tuple[str, Sequence[Column]]] = {
    # The chain comes last, so that a long one moves no other column.
    "chains": ("Commonest chains", (*_OUTCOMES, Column("chain", "Chain"))),
    "workflows": ("Workflows", (Column("name", "Workflow"), *_OUTCOMES)),
    "skills": (
        "Skills",
        (
            Column("name", "Skill"),
            Column("calls", "Calls", phrases.number),
            Column("failures", "Failures", phrases.number),
            Column("retries", "Retries", phrases.number),
            Column("cache_hits", "Cached", phrases.number),
            Column("queue_wait_p50", "Wait p50", phrases.duration),
            Column("queue_wait_p95", "Wait p95", phrases.duration),
            Column("run_time_p50", "Run p50", phrases.duration),
            Column("run_time_p95", "Run p95", phrases.duration),
            Column("run_time_total", "Run total", phrases.duration),
            *_SPENT,
        ),
    ),
    "models": (
        "Models",
        (Column("name", "Model"), Column("requests", "Requests", phrases.number), *_SPENT),
    ),
    "tenants": ("Tenants", (Column("name", "Tenant"), _RUNS, *_SPENT)),
    "lengths": ("Chain lengths", (Column("links", "Links", phrases.number), _RUNS, _SHARE)),
    "transitions": (
        "Transitions",
        (Column("source", "From"), Column("target", "To"), _COUNT, _SHARE),
    ),
    "errors": ("Failures", _BY_KIND),
    "refusals": ("Guard refusals", _BY_KIND),
    "fallbacks": (
        "Fallbacks",
        (_WORKFLOW, _STEP, _COUNT, Column("recovered", "Recovered", phrases.number)),
    ),
    "plan_depths": ("Re-plan depth", (Column("depth", "Depth", phrases.number), _RUNS, _SHARE)),
    "branches": ("Branches", (_WORKFLOW, _STEP, Column("branch", "Branch"), _COUNT, _SHARE)),
    "routing": ("Routing", (Column("tier", "Tier"), _COUNT, _SHARE, Column("chose", "Chose"))),
}


def sheets(report: AuditReport) -> list[Sheet]:
    made, layout = [], _LAYOUT
    if label := report.group_by:
        figures = Column("name", label), _RUNS, Column("failed", "Failed", phrases.number), *_SPENT
        layout = {"groups": (f"By {label}", figures), **layout}
    for name, (title, columns) in layout.items():
        rows = [_row(name, one) for one in getattr(report, name)]
        total = report.distinct_chains if name == "chains" else len(rows)
        made.append(Sheet(name, title, columns, rows, total))
    return made


def _row(sheet: str, figures: Any) -> dict[str, Any]:
    row = {field.name: getattr(figures, field.name) for field in fields(figures)}
    if sheet == "chains":
        row["chain"] = words.chain(figures.skills, figures.fan_outs)
    elif sheet == "routing":
        row["chose"] = ", ".join(f"{name or 'none'} {n:,}" for name, n in figures.skills.items())
    elif sheet == "models":
        row["name"] = figures.name or "(other charges)"
    elif sheet == "groups":
        row["name"] = figures.name or "(none)"
    elif sheet == "fallbacks":
        row["step"] = figures.step or "(whole workflow)"
    return row
