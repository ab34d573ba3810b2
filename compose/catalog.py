"""What is known of the skills without their code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

#: That of a run that is given none. A workflow that is deployed for it is shared by all.
DEFAULT_TENANT = "default"
#: A pool's name. `control` is the queue of decisions and joins.
POOL_PATTERN = r"(?!control$)[A-Za-z0-9_-]+"
#: A skill with this tag, as routers and planners have, is picked only where a step names it.
UNROUTED = "unrouted"


@dataclass(frozen=True, slots=True)
class SkillInfo:
    """A skill's public face, as workers publish it."""

    name: str
    version: str = "1"
    description: str = ""
    pool: str = "default"
    #: A JSON Schema of the arguments, as one object. The `Context` parameter is not in it.
    parameters: dict[str, Any] = field(default_factory=dict)
    #: A JSON Schema of the result.
    returns: dict[str, Any] = field(default_factory=dict)
    #: Whether it may return `Update`, and so write keys that no workflow names.
    updates: bool = False
    requires: list[str] = field(default_factory=list)
    side_effect: str | None = None
    risk: str | None = None
    examples: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    #: What one call reserves, in `tokens` and `usd`.
    estimate: dict[str, float] | None = None
    #: If it has one: the `failures` in a row that open it, and the seconds of its `reset`.
    breaker: dict[str, float] | None = None
    #: For a planner: the check skills that it adds to a plan, which need not be in `among`.
    brings: list[str] = field(default_factory=list)
    #: Whether it comes with Stretto.
    built_in: bool = False
    #: Or `graph`, which only a `graph` step can run, or `workflow` for a `@workflow` function.
    kind: str = "skill"
    #: For a graph: its nodes and those of its subgraphs, by which their questions are named.
    nodes: list[str] = field(default_factory=list)
    #: The keys that its code names in an `Update`. It may write others too.
    writes: list[str] = field(default_factory=list)
    #: For a workflow: its inputs, limits and so on, as a file would have them.
    definition: dict[str, Any] | None = None
    once: bool = False
    #: For a graph: the keys of its state under "", and of each subgraph's under its `node|node`.
    state_keys: dict[str, list[str]] = field(default_factory=dict)

    @property
    def step_key(self) -> str:
        """The kind of step that runs it."""
        return "call" if self.kind == "workflow" else self.kind

    @property
    def required(self) -> list[str]:
        """The parameters that have no default."""
        return list(self.parameters.get("required", ()))

    @property
    def routable(self) -> bool:
        return self.kind == "skill" and UNROUTED not in self.tags

    @property
    def takes_requests(self) -> bool:
        """Whether a `route` step with no `among` may pick it. A built-in could run text as code."""
        return self.routable and not self.built_in

    @property
    def implied(self) -> list[str]:
        """The arguments that a step may take from the state by name."""
        return (
            list(self.parameters.get("properties", ())) if self.kind == "graph" else self.required
        )

    def accepts(self, argument: str) -> bool:
        """Whether the skill has this parameter, or takes any."""
        named = argument in self.parameters.get("properties", ())
        return named or self.parameters.get("additionalProperties", True) is not False


@dataclass(frozen=True, eq=False)
class Deployment:
    """One version of a named workflow, with the files that it calls."""

    name: str
    #: 0 for a function that workers publish, and that no one has deployed.
    version: int
    #: Definitions by key, that of `name` first, and for each the keys of the files that it names.
    flows: Mapping[str, Any]
    links: Mapping[str, Mapping[str, str]]
    #: What its scheduled runs are submitted with.
    tenant: str = DEFAULT_TENANT
    permissions: Sequence[str] = ()
    #: The keys of those that passed the ambiguity checks, as their inputs and plans then must.
    strict: Sequence[str] = ()

    @property
    def owner(self) -> str | None:
        """The tenant to which it is private."""
        return None if self.tenant == DEFAULT_TENANT else self.tenant

    def is_seen_by(self, tenant: str | None) -> bool:
        """None stands for someone who sees all."""
        return tenant is None or self.owner in (None, tenant)


@dataclass(frozen=True)
class Catalog:
    """The skills, the user's reducers and the deployed workflows that workflows may name."""

    skills: Mapping[str, SkillInfo] = field(default_factory=dict)
    reducers: frozenset[str] = frozenset()
    #: The latest version of each.
    workflows: Mapping[str, Deployment] = field(default_factory=dict)

    def __post_init__(self) -> None:
        functions = {
            name: _published(name, skill.definition, self.workflows.get(name))
            for name, skill in self.skills.items()
            if skill.definition
        }
        object.__setattr__(self, "workflows", {**self.workflows, **functions})

    def seen_by(self, tenant: str | None) -> "Catalog":
        """Without other tenants' workflows. It is the same object each time."""
        views = self._views
        if tenant is None or not views:
            return self
        tenant = tenant if tenant in views else DEFAULT_TENANT
        views[tenant] = view = views.get(tenant) or self._without_others(tenant)
        return view

    @cached_property
    def _views(self) -> dict[str, "Catalog | None"]:
        """By each tenant that owns a workflow. All others see what the default one does."""
        return {one.owner: None for one in self.workflows.values() if one.owner}

    def _without_others(self, tenant: str) -> "Catalog":
        workflows = {name: one for name, one in self.workflows.items() if one.is_seen_by(tenant)}
        skills = {
            name: one
            for name, one in self.skills.items()
            if name in workflows or not one.definition
        }
        return Catalog(skills, self.reducers, workflows)

    def has_skill(self, name: str) -> bool:
        """A workflow function is published among the skills, but is not one."""
        return name in self.skills and self.skills[name].kind != "workflow"


def _published(name: str, definition: dict[str, Any], deployed: Deployment | None) -> Deployment:
    """A function is what the workers' code says. Only its schedule waits for a `deploy`."""
    deployed = deployed or Deployment(name, 0, {name: {"function": {}}}, {name: {}})
    stored = deployed.flows[name]
    if "function" not in stored:  # A file has been deployed under its name.
        return deployed
    return replace(deployed, flows={name: definition | {"schedule": stored.get("schedule")}})
