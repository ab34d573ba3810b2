"""A graph's interrupts as questions, and their answers as the values that resume it."""

from collections.abc import Iterator
from typing import Any

from langgraph.types import StateSnapshot

from stretto.compose.expressions.conversion import as_text
from stretto.compose.hints import shorten
from stretto.engine.calls.call import GuardedCall
from stretto.engine.graphs.codec import with_messages
from stretto.engine.ledger.questions import Asking
from stretto.skills.values import plain

#: Where a mapping that is given to `interrupt` may have its text.
_TEXT_KEYS = ("question", "text", "message", "prompt")


def answers(call: GuardedCall, state: StateSnapshot) -> dict[str, Any]:
    """By interrupt. Each has an ID of its own, so an answer given again cannot reach the next."""
    values = call.services.values(call.site.header.family)
    refs = {id: _answer(call, question) for id, question in _questions(call, state)}
    return {id: with_messages(values.load(ref)) for id, ref in refs.items() if ref}


def unanswered(call: GuardedCall, state: StateSnapshot) -> list[Asking]:
    """Of a graph that has stopped. One that a node has refused is asked again."""
    return [question for _, question in _questions(call, state)] or [_breakpoint(call, state)]


def is_held(call: GuardedCall, graph: Any, state: StateSnapshot) -> bool:
    """Whether it stands before a node of its `interrupt_before`, and no one has let it go on."""
    stops = graph.interrupt_before_nodes
    waits = any(stops == "*" or node in stops for node in state.next)
    return waits and not _answer(call, _breakpoint(call, state))


def _answer(call: GuardedCall, question: Asking) -> str | None:
    values = call.services.values(call.site.header.family)
    return question.answer(call.services.ledger, values, call.run_id)


def _questions(call: GuardedCall, state: StateSnapshot) -> Iterator[tuple[str, Asking]]:
    for task in state.tasks:
        for interrupt in task.interrupts:
            value = plain(interrupt.value)
            given = value if isinstance(value, dict) else {}
            texts = (given[key] for key in _TEXT_KEYS if isinstance(given.get(key), str))
            text = value if isinstance(value, str) else next(texts, shorten(as_text(value), 200))
            choices, schema = given.get("choices"), interrupt.response_schema
            question = Asking(
                f"{call.step}/{interrupt.id[:12]}",
                [*call.site.names, task.name],
                text,
                choices if isinstance(choices, list) and choices else None,
                schema if isinstance(schema, dict) else None,
                None if isinstance(value, str) else value,
            )
            yield interrupt.id, question


def _breakpoint(call: GuardedCall, state: StateSnapshot) -> Asking:
    """For `interrupt_before` and `interrupt_after`, which ask nothing and take any answer."""
    path = f"{call.step}/{state.config['configurable']['checkpoint_id']}"
    return Asking(path, [*call.site.names, *state.next], f"Go on with {', '.join(state.next)}?")
