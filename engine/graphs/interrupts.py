"""A graph's interrupts as questions, and their answers as the values that resume it."""

from collections.abc import Iterable, Iterator
from typing import Any

from langgraph._internal._constants import CONFIG_KEY_CHECKPOINTER
from langgraph.constants import START
from langgraph.types import Command, StateSnapshot

from stretto.compose.expressions.conversion import as_text
from stretto.compose.hints import shorten
from stretto.engine.calls.call import GuardedCall, Paused
from stretto.engine.graphs.codec import with_messages
from stretto.engine.graphs.saver import is_spent
from stretto.engine.ledger.questions import Asking
from stretto.skills.values import plain

#: Where a mapping that is given to `interrupt` may have its text.
_TEXT_KEYS = ("question", "text", "message", "prompt")


def resumption(call: GuardedCall, graph: Any, state: StateSnapshot) -> Command[Any] | None:
    """What to resume with. Raises `Paused` at a breakpoint, since any resumption passes those."""
    thread, values = call.site.thread, call.services.values(call.site.header.family)
    assert thread
    pending = {id: one for id, one in _questions(call, state) if not is_spent(thread, id)}
    refs = {id: _answer(call, question) for id, question in pending.items()}
    if held := _holding(call, graph, state):
        raise Paused([*(pending[id] for id, ref in refs.items() if not ref), *held])
    answers = {id: with_messages(values.load(ref)) for id, ref in refs.items() if ref}
    return Command(resume=answers) if answers else None


def unanswered(call: GuardedCall, graph: Any, state: StateSnapshot) -> list[Asking]:
    """Of a graph that has just stopped. It may be in a subgraph that cannot be looked into."""
    questions = [question for _, question in _questions(call, state)]
    return questions + _holding(call, graph, state) or [_breakpoint(call, state)]


def _holding(call: GuardedCall, graph: Any, state: StateSnapshot) -> list[Asking]:
    questions = (_breakpoint(call, stopped) for stopped in _at_breakpoints(graph, state))
    return [question for question in questions if not _answer(call, question)]


def _at_breakpoints(graph: Any, state: StateSnapshot) -> Iterator[StateSnapshot]:
    """Its state and those of its subgraphs, where they stand at a static interrupt."""

    def names_any(stops: Any, nodes: Iterable[str]) -> bool:
        return any(node != START and (stops == "*" or node in stops) for node in nodes)

    stopped = names_any(graph.interrupt_before_nodes, state.next)
    if graph.interrupt_after_nodes and state.next and state.parent_config:
        last_round = _state_at(graph, state.parent_config).tasks
        stopped |= names_any(graph.interrupt_after_nodes, (task.name for task in last_round))
    if stopped:
        yield state
    for task in state.tasks:
        if isinstance(task.state, StateSnapshot):
            inner = next(graph.get_subgraphs(namespace=task.name))[1]
            yield from _at_breakpoints(inner.copy({"checkpointer": graph.checkpointer}), task.state)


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


def _state_at(graph: Any, config: Any) -> StateSnapshot:
    """With a checkpointer in the config, a subgraph takes the namespace for its own."""
    place = {**config["configurable"], CONFIG_KEY_CHECKPOINTER: graph.checkpointer}
    state: StateSnapshot = graph.get_state({"configurable": place})
    return state
