"""A run's summary, as it is stored. docs/reference/audit.md defines its terms."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

from stretto.engine.archive.summary.use import StoredUse

#: A skill's name or, for a fan-out, the sorted names of the skills called in it.
Link: TypeAlias = str | list[str]
#: What is counted, and by which two names: `error` and `refusal` by skill and kind, `fallback` by
#: step and outcome, `branch` by step and condition, `route` by skill and tier, and `unpriced`
#: requests by skill alone.
Topic: TypeAlias = Literal["error", "refusal", "fallback", "branch", "route", "unpriced"]


class Growth(NamedTuple):
    """Of a run's state, in bytes of JSON."""

    start: int
    peak: int
    #: The most that one write added.
    leap: int
    #: The key that grew most.
    key: str


class Facts(TypedDict, total=False):
    """What is zero or empty is left out. Tuples are read back as plain lists."""

    skills: list[StoredUse]
    counts: list[tuple[Topic, str, str, int]]
    #: That of its deepest plan.
    depth: int
    #: Whether a limit on steps, depth, calls, repeats or turns stopped anything in it.
    overran: bool
    growth: Growth
    #: By model, its own steps' `requests`, `tokens`, `usd` and `unpriced`.
    models: dict[str, dict[str, Any]]
    #: As in its record, and so with its children's.
    unpriced: int
    labels: dict[str, str]


class Summary(NamedTuple):
    chain: list[Link]
    facts: Facts


class Audited(NamedTuple):
    """A run as the audit reads it."""

    #: Empty if it has been erased.
    id: str
    tenant: str
    workflow: str
    status: str
    started_at: float | None
    ended_at: float
    tokens: int
    usd: float
    #: Whether its parent, whose usage includes its own, is among the runs that were asked for.
    covered: bool
    #: As JSON, left unparsed because many runs share one.
    chain: str
    facts: Facts
    #: Empty unless they were asked for.
    parent_labels: Mapping[str, str] = {}
