"""Follows a path that may be anyone's text. `positions.resolve` trusts the path that it gets."""

import re
from collections.abc import Callable

from stretto.compose import nodes
from stretto.compose.nodes import Block, Node
from stretto.engine.interpreter import positions
from stretto.engine.interpreter.positions import Frame, Position, Step

#: The step that each kind of frame is in.
_OWNERS: dict[str, type[Node]] = {
    "steps": nodes.Steps,
    "branch": nodes.Parallel,
    "each": nodes.Each,
    "case": nodes.Match,
    "turn": nodes.While,
    "plan": nodes.Plan,
    "route": nodes.Route,
    "replace": nodes.SkillStep,
    "node": nodes.Dag,
    "fallback": Node,
    "undo": Node,
    "await": nodes.FunctionStep,
}
_UNNUMBERED = ("steps", "route", "fallback", "undo", "await")
#: Python would take it to count from the end of a list.
_NEGATIVE = re.compile(r"(?:^|[/\[])-")


def find(root: Step, path: str, plan: Callable[[str], Block]) -> Position | None:
    """None if no run could come there.

    A function may await any step, so only its run's events say whether it has.
    """
    try:
        position = positions.resolve(root, path, plan)
    except (AssertionError, LookupError, ValueError):
        return None
    fits = all(map(_can_be, positions.frames(position)))
    return position if fits and position.path == path and not _NEGATIVE.search(path) else None


def _can_be(frame: Frame) -> bool:
    is_numbered = frame.kind not in ("steps", "await") and frame.path.endswith("]")
    is_owned = isinstance(frame.owner.node, _OWNERS.get(frame.kind, ()))
    return is_owned and is_numbered != (frame.kind in _UNNUMBERED)
