"""The root of the tree: a workflow's steps, and what it declares beside them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from stretto.compose.expressions import Template
from stretto.compose.nodes.steps import Block, FunctionStep, Node, walk
from stretto.compose.schedule import Schedule


@dataclass(frozen=True, slots=True)
class Limits:
    """A workflow's `limits`, as written. None is a limit that it does not set."""

    tokens: int | None = None
    usd: float | None = None
    time: float | None = None
    steps: int | None = None
    depth: int | None = None
    calls: int | None = None
    repeats: int | None = None


@dataclass(frozen=True, slots=True)
class Input:
    #: A JSON Schema. Its `default`, if it has one, makes the input optional.
    schema: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Concurrency:
    """How many of a tenant's runs with one key may go at once."""

    #: It sees the inputs. None stands for the workflow's name.
    key: Template | None = None
    max: int = 1
    full: str = "wait"


@dataclass(frozen=True, kw_only=True, eq=False)
class Flow:
    """A parsed workflow."""

    steps: Block
    name: str = "workflow"
    description: str = ""
    #: None accepts any inputs.
    inputs: Mapping[str, Input] | None = None
    #: Whether it also takes inputs that it does not declare.
    other_inputs: bool = False
    #: The name of each declared key's reducer.
    reducers: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = Limits()
    fallback: "Block | None" = None
    output: Template | None = None
    allowed_compositions: frozenset[tuple[str, str]] | None = None
    concurrency: Concurrency | None = None
    schedule: Schedule | None = None
    #: They see the inputs.
    labels: Mapping[str, Template] = field(default_factory=dict)

    @property
    def required_inputs(self) -> list[str]:
        return [name for name, one in (self.inputs or {}).items() if "default" not in one.schema]

    @property
    def function(self) -> FunctionStep | None:
        """Its one step, if it is a Python function. That has the workflow's name."""
        return next((step for step in self.steps[:1] if isinstance(step, FunctionStep)), None)

    def nodes(self) -> Iterator[Node]:
        return walk((*self.steps, *(self.fallback or ())))
