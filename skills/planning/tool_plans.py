"""A plan that a model hands in as one tool call. It is vetted, and its calls are made in turn."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from stretto.compose.catalog import SkillInfo
from stretto.compose.checks.schemas import value_faults
from stretto.compose.errors import ExpressionError
from stretto.compose.nodes import Block, Dag, Match, SkillStep, Steps, walk
from stretto.skills.errors import BadInput
from stretto.skills.planning.decision import Decision, Finding
from stretto.skills.planning.judging.findings import vet
from stretto.skills.planning.rules.conditions import unmet
from stretto.skills.planning.rules.validity import place
from stretto.skills.planning.work import Action, Work, tree

RUN_PLAN = SkillInfo(
    "run_plan",
    description="""\
Use to make several calls in one turn, where a later one depends on an earlier one. The steps run in
order until one fails, and each result goes to the key that "as" names:
{"skill": TOOL, "with": {ARGUMENT: VALUE}, "as": KEY}
{"dag": [STEP, ...]}, where each step has an "id", and may have "needs": [ID] and "when": CONDITION
{"if": CONDITION, "then": STEP, "else": STEP}
A VALUE reads a result as "${key.field}". Write "$${" for a literal "${". A CONDITION is CEL without
"${}", such as key.ok. `criteria` are the conditions that show that the plan has worked.""",
    parameters={
        "type": "object",
        "properties": {
            "steps": {"type": "array", "items": {"type": "object"}},
            "criteria": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["steps"],
        "additionalProperties": False,
    },
)


class ToolPlan:
    def __init__(self, work: Work, args: Mapping[str, Any]) -> None:
        """`work` has the tools. Raises `BadInput`."""
        if faults := [*value_faults(RUN_PLAN.parameters, dict(args))]:
            raise BadInput(f"Bad argument: {'; '.join(faults)}.")
        self._work = replace(work, steps=args["steps"], criteria=args.get("criteria", ()))
        self._state: dict[str, Any] = {}

    def vet(self) -> Decision:
        return vet(self._work, [_unsupported])

    def run(self, call: Callable[[str, dict[str, Any]], Action | None]) -> tuple[str, bool]:
        """How it has ended, and whether well. `call` gives None for one that may not be made."""
        result = None
        try:
            for step in self._calls(tree(self._work)):
                bindings, tool = self._bindings(), self._work.skills[step.skill]
                args = {name: self._state[name] for name in tool.required if name in self._state}
                args |= {name: value.render(bindings) for name, value in step.arguments.items()}
                if not (action := call(step.skill, args)) or action.error:
                    return f"The plan stopped at {step.skill}. Its earlier calls stand.", False
                self._state[step.target or step.skill] = result = action.result
        except ExpressionError as error:
            return f"The plan stopped: {error}", False
        if failed := unmet(self._work.criteria, self._state, result=result):
            return f"The plan does not meet its criteria: {' '.join(failed)}", False
        return f"The plan has ended{', and meets its criteria' * bool(self._work.criteria)}.", True

    def _calls(self, block: Block) -> Iterator[SkillStep]:
        """Lazily, so that each condition sees the results before it."""
        for step in block:
            match step:
                case SkillStep():
                    yield step
                case Steps():
                    yield from self._calls(step.steps)
                case Match():
                    met = (one.body for one in step.cases if one.when.is_true(self._bindings()))
                    yield from self._calls(next(met, step.otherwise))
                case Dag():
                    yield from self._calls_of_dag(step)

    def _calls_of_dag(self, dag: Dag) -> Iterator[SkillStep]:
        skipped: set[int] = set()
        for index in dag.order:
            vertex = dag.vertices[index]
            reached = not vertex.needs or not skipped.issuperset(vertex.needs)
            if reached and (vertex.when is None or vertex.when.is_true(self._bindings())):
                yield from self._calls((vertex.step,))
            else:
                skipped.add(index)

    def _bindings(self) -> dict[str, Any]:
        return {**self._state, "state": self._state}


def _unsupported(work: Work) -> Iterator[Finding]:
    """What only the engine can run, since it waits, repeats or undoes."""
    for step in walk(tree(work)):
        match step:
            case SkillStep():
                plain = not (step.overrides or step.retry_if)
            case Dag():
                races = any(vertex.join or vertex.start for vertex in step.vertices)
                plain = not (step.target or step.routed or races)
            case _:
                plain = isinstance(step, Steps | Match) and not step.target
        if not plain or step.outputs or step.undo or step.fallback is not None:
            reason = f"{place(step)}: Use only the steps and keys that run_plan describes."
            yield Finding("invalid", reason)
