"""One run's workflow, as far as it is known: the pinned tree and the plans made since."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Literal

from stretto.compose import nodes
from stretto.compose.nodes import Block
from stretto.engine.interpreter import positions
from stretto.engine.interpreter.positions import Awaited, Frame, Load, Phase, Position, Step
from stretto.engine.interpreter.program import Program
from stretto.engine.ledger.records import CONTROL, Freedom, Header, Target, dump
from stretto.skills.values import decode

_KINDS: dict[type[nodes.Node], str] = {
    nodes.SkillStep: "skill",
    nodes.GraphStep: "graph",
    nodes.SetStep: "set",
    nodes.ValueStep: "value",
    nodes.CallStep: "call",
    nodes.FunctionStep: "function",
}
#: The steps that count towards the `steps` limit, besides planner calls.
_COUNTED = (nodes.SkillStep, nodes.SetStep, nodes.CallStep, nodes.Ask, nodes.Receive, nodes.Sleep)
#: The steps that may name their pool.
_PLACED = (nodes.SkillStep, nodes.FunctionStep)
_COUNTS: dict[Freedom, bool | Literal["exempt"]] = {
    Freedom.NONE: True,
    Freedom.TIME_AND_STEPS: "exempt",
    Freedom.ALL: False,
}
#: The steps that are over as soon as they begin, and so report only their end.
_INSTANT = (nodes.SetStep, nodes.ValueStep, nodes.Now, nodes.Match, nodes.Fail, nodes.Steps)


class Outline:
    def __init__(
        self, header: Header, program: Program, plan: Callable[[str], Block] = lambda _: ()
    ) -> None:
        self.id = header.id
        self.header = header
        self.program = program
        self.flow = program.bundle.flows[header.flow]
        self.is_function = self.flow.function is not None
        self.rehearsed = program.rehearsal is not None
        self.root = Step.root(self.flow)
        self._load_plan = plan
        self._plans: dict[str, Block] = {}

    def resolve(
        self, path: str, specs: Mapping[str, Any] | None = None, load: Load = decode
    ) -> Position:
        return positions.resolve(self.root, path, self.plan, specs, load)

    def plan(self, path: str) -> Block:
        if path not in self._plans:
            self._plans[path] = self._load_plan(path)
        return self._plans[path]

    def pool(self, position: Position) -> str:
        skill, node = position.skill, positions.step_of(position).node
        if self.rehearsed:
            return CONTROL
        if isinstance(node, _PLACED) and node.pool:
            return node.pool
        return self.program.pins[skill].pool if skill and not self.is_function else CONTROL

    def freedom(self, position: Position) -> Freedom:
        return Freedom.ALL if self.header.undoing else position.setting.freedom

    def depth(self, position: Position) -> int:
        return self.header.depth + position.setting.depth

    def chooser(self, step: Step) -> tuple[str, str] | None:
        """The run and path of the outermost plan that chose a step, if any did."""
        plans = step.setting.plans
        return self.header.chooser or ((self.id, plans[0].path) if plans else None)

    def implied(self, node: nodes.Node) -> list[str]:
        """The arguments that a step takes by name: those that it needs, and `with` leaves out."""
        bundle, pins = self.program.bundle, self.program.pins
        if isinstance(node, nodes.CallStep):
            called = bundle.resolve(self.header.flow, node.workflow)
            required: Sequence[str] = bundle.flows[called].required_inputs if called else ()
        elif isinstance(node, nodes.SkillStep) and node.skill in pins:
            required = pins[node.skill].required
        else:
            return []
        return [name for name in required if name not in node.arguments]

    def target(self, position: Position) -> Target:
        target: Target = {"at": position.path, "pool": self.pool(position)}
        node = position.node if isinstance(position, Step) else None
        kind: type = type(node)
        has_start, is_counted = _traits(kind) if node else (bool(position.skill),) * 2
        if has_start:
            target["label"] = dump(label(position))
        if is_counted:
            target["counts"] = _COUNTS[self.freedom(position)]
        if type(node) is nodes.Receive:
            target["receives"] = self.header.mailbox or self.id, node.signal
        return target


@cache
def _traits(kind: type) -> tuple[bool, bool]:
    """Whether such a step reports its start, and whether it is counted."""
    return not issubclass(kind, _INSTANT), issubclass(kind, _COUNTED)


def label(position: Position) -> dict[str, Any]:
    """What every event of a step says about it."""
    step = positions.step_of(position)
    node = step.node
    found: dict[str, Any] = {"kind": _KINDS.get(type(node)) or type(node).__name__.lower()}
    if position.skill:
        found["skill"] = position.skill
    if node.id and not isinstance(position, Frame):
        found["id"] = node.id
    if type(step.frame) is Awaited:
        found |= step.frame.spec.place
    return found


def title(position: Position) -> str:
    """The name of a position's task in Flower."""
    if isinstance(position, Phase):
        return f"stretto.{position.name}"
    return position.skill or f"stretto.{label(position)['kind']}"
