"""A workflow function, as workers register and publish it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypedDict

from stretto.compose.builders import (
    ConcurrencyOptions,
    LimitOptions,
    ScheduleOptions,
    SkillRef,
    Workflow,
)
from stretto.compose.catalog import SkillInfo
from stretto.compose.documents.document import Document
from stretto.compose.errors import InvalidWorkflow, Problem
from stretto.compose.hints import choices
from stretto.compose.parse import read_workflow
from stretto.skills.errors import InvalidSkill
from stretto.skills.options import SkillKeywords
from stretto.skills.skill import Skill

#: The queue that every worker serves.
ANY_WORKER = "control"


class WorkflowKeywords(TypedDict, total=False):
    """The keywords that `@workflow` takes. All but `pool` are as in a workflow file."""

    name: str
    pool: str
    limits: LimitOptions
    concurrency: ConcurrencyOptions
    schedule: ScheduleOptions
    labels: Mapping[str, Any]
    allowed_compositions: Sequence[tuple[SkillRef, SkillRef]]


class DeclaredWorkflow(Skill):
    kind = "workflow"

    def __init__(self, function: Callable[..., Any], keywords: WorkflowKeywords) -> None:
        own: SkillKeywords = {"name": keywords.get("name") or function.__name__}
        super().__init__(function, own | ({"pool": keywords["pool"]} if "pool" in keywords else {}))
        if not self.is_async:
            raise InvalidSkill(f"{self} must be `async def`, so that it can await its steps.")
        for name in keywords.keys() - (known := WorkflowKeywords.__annotations__.keys()):
            raise InvalidSkill(f"{self} has no option '{name}'. {choices(name, known, 'It has')}")
        if "pool" not in keywords:
            self.options = self.options.model_copy(update={"pool": ANY_WORKER})
        self._declared = self._read(keywords)

    @cached_property
    def definition(self) -> dict[str, Any]:
        """Not at declaration, since annotations may name classes further down the module."""
        if self.signature.context:
            raise InvalidSkill(f"{self} takes no Context. `flow.run_info()` tells of its run.")
        schema = self.signature.parameters_schema()
        shared = {"$defs": schema["$defs"]} if "$defs" in schema else {}
        inputs = {
            name: one | (shared if "$ref" in str(one) else {})
            for name, one in schema["properties"].items()
        }
        return self._declared | {"inputs": inputs, "other_inputs": schema["additionalProperties"]}

    @cached_property
    def info(self) -> SkillInfo:
        return replace(super().info, definition=self.definition)

    def _read(self, keywords: WorkflowKeywords) -> dict[str, Any]:
        written: dict[str, Any] = {**keywords, "name": self.name}
        function = {"pool": written.pop("pool")} if "pool" in written else {}
        description = inspect.cleandoc(self.function.__doc__ or "") or None
        data = Workflow((), description=description, **written).to_data()
        del data["steps"]
        read_workflow(document := Document(data | {"function": function}))
        for problem in document.problems:
            raise InvalidSkill(f"{self}: {problem}")
        return dict(document.data)


def declaration_of(function: object) -> DeclaredWorkflow:
    """Raises `InvalidWorkflow`."""
    if isinstance(declared := getattr(function, "__stretto__", None), DeclaredWorkflow):
        return declared
    cause = f"{getattr(function, '__name__', function)!r:.80} is not a workflow."
    raise InvalidWorkflow([Problem(cause, "Decorate an async function with @workflow.")])
