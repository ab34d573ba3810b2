"""Knows the steps that a Celery canvas was translated into, so that it is shown as it was written.

`compose/celery/translation.py` makes them.
"""

from collections.abc import Mapping
from typing import Any

from stretto.compose import nodes
from stretto.compose.celery import FAILED, MESSAGE, PREVIOUS
from stretto.compose.celery.slots import MEMBER
from stretto.engine.interpreter.positions import Step, frames


def is_task(node: nodes.Node | None) -> bool:
    return isinstance(node, nodes.SkillStep) and MESSAGE in node.arguments


def celery_name(node: nodes.Node) -> str | None:
    """What Celery calls a step that holds tasks."""
    if isinstance(node, nodes.Each | nodes.Parallel) and node.settles:
        return "group" if node.target else "links"
    is_map = isinstance(node, nodes.Each) and node.item == MEMBER and any(map(is_task, node.body))
    return "map" if is_map else None


def only_keeps_a_value(node: nodes.Node) -> bool:
    return isinstance(node, nodes.ValueStep | nodes.Now)


def is_aside(node: nodes.Node) -> bool:
    """Whether it only wraps a link or an errback, whose failure is not the canvas's."""
    wraps = isinstance(node, nodes.Steps) and node.fallback == ()
    return wraps and any(map(is_task, nodes.walk(node.blocks()[0])))


def errbacks_of(step: Step) -> Step | None:
    """The `parallel` that has them, inside the step's fallback."""
    match step.node.fallback:
        case (nodes.If(cases=(case,)), nodes.Fail()) if len(case.body) == 2:
            if only_keeps_a_value(case.body[0]):
                return step.enter("fallback").step(0).enter("case", 0).step(1)
    return None


def is_plumbing(step: Step) -> bool:
    """Whether the canvas's author wrote nothing that it stands for."""
    if only_keeps_a_value(step.node) or is_aside(step.node):
        return True
    fallback = next((one for one in frames(step) if one.kind == "fallback"), None)
    errbacks = fallback and errbacks_of(fallback.owner)
    return bool(errbacks and not step.path.startswith(f"{errbacks.path}/"))


def as_call(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """A task's inputs as its `args`, `kwargs` and options. Another step's stay as they are."""
    if not isinstance(message := inputs.get(MESSAGE), dict):
        return dict(inputs)
    args = [*([inputs[PREVIOUS]] if PREVIOUS in inputs else ()), *message.get("args", ())]
    return {**message, "args": args} | ({"failed": inputs[FAILED]} if FAILED in inputs else {})
