"""Works out how a run begins, whether it is submitted, called, retried or forked."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stretto.compose.errors import ExpressionError
from stretto.compose.expressions.conversion import as_text
from stretto.compose.labels import as_labels
from stretto.compose.nodes import GraphStep, Limits
from stretto.engine.interpreter.outline import Outline
from stretto.engine.interpreter.positions import step_of
from stretto.engine.interpreter.program import Program
from stretto.engine.ledger import threads
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.new_run import NewRun, Turn
from stretto.engine.ledger.records import Header, budget
from stretto.engine.ledger.values import Values

DEFAULT_LIMITS = Limits(steps=1_000_000, depth=5, calls=50, repeats=4)


def limit(limits: Limits, name: str) -> int:
    declared: int | None = getattr(limits, name)
    return getattr(DEFAULT_LIMITS, name) if declared is None else declared


def first_header(
    id: str, program: Program, tenant: str, permissions: list[str], **more: Any
) -> Header:
    main = program.bundle.main
    limits = program.bundle.flows[main].limits
    depth, calls, repeats = (limit(limits, name) for name in ("depth", "calls", "repeats"))
    budgets = [(id, budget(limits.tokens, limits.usd))]
    bounds = (budgets, depth, calls, repeats)
    return Header(
        id, program.digest, main, tenant, permissions, *bounds, max_tool_calls=limits.calls, **more
    )


def new_run(outline: Outline, inputs: Mapping[str, Any], ledger: Ledger, values: Values) -> NewRun:
    """Raises `ValueError` if an input cannot be stored, or a label or key be made."""
    header, flow = outline.header, outline.flow
    times = [one for one in (flow.limits.time, header.timeout) if one is not None]
    thread = _first_thread(outline, inputs)
    return NewRun(
        header=_labelled(outline, inputs),
        workflow=flow.name,
        turn=_turn(outline, inputs),
        inputs={name: values.store(value) for name, value in inputs.items()},
        target=outline.target(outline.root.first()),
        max_steps=limit(flow.limits, "steps"),
        undoable=header.flow in outline.program.undoable,
        time_limit=min(times) if times and not header.undoing else None,
        thread=ledger.threads.line(header.tenant, thread) if thread else None,
    )


def _labelled(outline: Outline, inputs: Mapping[str, Any]) -> Header:
    """The labels that it was given come first, so that no child leaves its parent's quota."""
    header, own = outline.header, outline.flow.labels
    if not own or outline.rehearsed:
        return header
    try:
        made = {name: one.render(inputs) for name, one in own.items() if name not in header.labels}
    except ExpressionError as error:
        raise ValueError(f"A label cannot be made from these inputs: {error}") from None
    return replace(header, labels=as_labels(made | header.labels))


def _turn(outline: Outline, inputs: Mapping[str, Any]) -> Turn | None:
    rule = outline.flow.concurrency
    if rule is None or (outline.rehearsed and outline.header.lineage):
        return None
    try:
        name = as_text(rule.key.render(inputs)) if rule.key else outline.flow.name
    except ExpressionError as error:
        raise ValueError(f"The concurrency key cannot be made from these inputs: {error}") from None
    return Turn(name, rule.max, rule.full == "replace")


def _first_thread(outline: Outline, inputs: Mapping[str, Any]) -> str | None:
    node = step_of(outline.root.first()).node
    if isinstance(node, GraphStep) and node.thread:
        with suppress(ExpressionError, ValueError):  # The step will say what is wrong.
            return threads.name_from(node.thread.render(inputs))
    return None
