"""What a step is called, in a drawing and in lists."""

from typing import NamedTuple

from stretto.compose import nodes
from stretto.compose.expressions import Template
from stretto.compose.expressions.conversion import as_text
from stretto.engine.archive.shape import Shape
from stretto.engine.interpreter.functions.entries import CLEANUP, name_in
from stretto.engine.interpreter.positions import Frame, awaited_around, step_of
from stretto.ops.console.run.canvases import celery_name, is_task
from stretto.ops.console.run.progress import StepProgress
from stretto.ops.phrases import count


class Caption(NamedTuple):
    #: The key that a workflow writes it with.
    kind: str
    title: str
    note: str


def caption(node: nodes.Node) -> Caption:
    kind, title, note = _plain(node)
    if is_task(node):
        return Caption(kind, title, "task")
    if name := celery_name(node):
        return Caption(kind, name, "of tasks")
    if node.target:
        note = f"{note} → {node.target}".strip()
    if node.id and node.id != title:
        title, note = node.id, note if title == kind and note else f"{title} {note}".strip()
    return Caption(kind, title, note or kind)


def planner_caption(frame: Frame) -> Caption:
    node = frame.owner.node
    assert isinstance(node, nodes.Plan)
    if frame.kind == "route":
        return Caption("route", node.planner, "picks a skill")
    return Caption("plan", node.planner, "plans" if frame.number == 1 else "plans again")


def caption_at(path: str, shape: Shape | None, step: StepProgress | None = None) -> Caption:
    """Of a step that a workflow function awaits, only its `step` in the run knows the kind."""
    position = shape.find(path) if shape else None
    if position is None:
        if step and step.items:
            return Caption("each", f"{step.items.total:,} branches", "side by side")
        return Caption("skill", f"step {path}", "")
    if awaited := awaited_around(position):
        return _awaited(awaited.segment, step or StepProgress(path))
    if shape and shape.flow.function is not None:
        return Caption("function", shape.flow.name, "workflow function")
    if isinstance(position, Frame) and isinstance(position.owner.node, nodes.Plan):
        return planner_caption(position)
    return caption(step_of(position).node)


def _awaited(segment: str, step: StepProgress) -> Caption:
    kind, name = step.label.get("kind", "skill"), name_in(segment)
    title = name.partition(":")[2] if name.startswith("flow.") and ":" in name else name
    note = {"call": "child run", "receive": "signal"}.get(kind, kind)
    if kind in ("sleep", "ask"):
        title = "timeout" if step.detail.get("deadline") else kind
    if step.label.get("id", title) != title:
        title, note = step.label["id"], title
    if "/undo/" in step.path:
        note = "undo"
    return Caption(kind, title, f"{note}, cleaning up" if segment[1] == CLEANUP else note)


def name_of(path: str, shape: Shape | None, step: StepProgress | None = None) -> str:
    kind, title, note = caption_at(path, shape, step)
    return f"set {note}" if kind == title == "set" else title


def source(template: Template) -> str:
    """As it was written, without the `${}` around a whole expression."""
    text = as_text(template.source).strip()
    return (
        text[2:-1] if text.startswith("${") and text.count("${") == 1 and text[-1] == "}" else text
    )


def _plain(node: nodes.Node) -> tuple[str, str, str]:
    match node:
        case nodes.GraphStep():
            return "graph", node.skill, ""
        case nodes.SkillStep():
            return "skill", node.skill, ""
        case nodes.SetStep():
            return "set", "set", ", ".join(node.values)
        case nodes.ValueStep():
            return "set", "value", ""
        case nodes.Now():
            return "set", "now", "for `expires`"
        case nodes.Each():
            return "each", f"each {node.item}", f"in {source(node.items)}"
        case nodes.Match():
            word = "if" if isinstance(node, nodes.If) else "match"
            return "if", word, ""
        case nodes.While():
            return "while", "while", source(node.condition)
        case nodes.Route():
            return "route", "route", source(node.text)
        case nodes.Plan():
            return "plan", "plan", f"among {', '.join(node.among)}"
        case nodes.CallStep():
            return "call", node.workflow, ""
        case nodes.Ask():
            return "ask", "ask", as_text(node.text.source)
        case nodes.Receive():
            return "receive", node.signal, "signal"
        case nodes.Sleep():
            return "sleep", "sleep", source(node.until)
        case nodes.Fail():
            return "fail", "fail", source(node.message)
        case nodes.Dag():
            return "dag", "dag", count(len(node.vertices), "step")
        case nodes.Steps():
            return "steps", "steps", count(len(node.steps), "step")
    kind = type(node).__name__.lower()
    return kind, kind, ""
