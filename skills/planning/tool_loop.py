"""A conversation in which a model calls skills, and the monitor judges each call."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from stretto.compose.expressions.conversion import as_text
from stretto.skills.context import BuiltinContext
from stretto.skills.errors import CallFailed, Fatal, OutcomeUnknown
from stretto.skills.llm.messages import Message, ToolCall
from stretto.skills.planning.decision import Decision
from stretto.skills.planning.judging.findings import monitor
from stretto.skills.planning.work import Action, Work
from stretto.skills.updates import Update
from stretto.skills.values import plain

NOT_CALLED = "Not called, because of an earlier call's outcome."
#: How many characters of a result the model reads, and how many are kept once room is short.
_FRESH, _OLD = 16_000, 300
#: Failures that no other call can mend.
_FINAL = ("quota", "recursion", "cancelled")
_ADVICE = {
    "adjust": "Correct that as you go on.",
    "reflect": "Say what went wrong, and then take a different approach.",
}


class ToolLoop:
    def __init__(self, context: BuiltinContext, work: Work, messages: list[Message]) -> None:
        self._context, self._work, self._messages = context, work, messages
        self._actions: list[Action] = []
        self._decisions: list[Decision] = []

    def tell(self, text: str) -> None:
        """Add a message for the model's next turn."""
        self._messages.append(Message(role="user", content=text))

    def call(self, name: str, args: Mapping[str, Any]) -> Any:
        """Make a call that the model has chosen. A `CallFailed` goes back to the model."""
        result = self._context.call_chosen(name, args)
        return plain(result.values if isinstance(result, Update) else result)

    def show(self, action: Action) -> str:
        """What the model reads of a call that has ended."""
        text = f"Error: {action.error['message']}" if action.error else as_text(action.result)
        return _cut(text, _FRESH)

    def _attempt(self, call: ToolCall) -> Action:
        action = Action(call.name, call.args)
        try:
            return replace(action, result=self.call(call.name, call.args))
        except CallFailed as error:
            # Told of an unknown outcome, the model would call the `once` tool again.
            if error.kind in _FINAL or isinstance(error, OutcomeUnknown):
                raise
            return replace(action, error=failure_of(error))

    def _judge(self, **facts: Any) -> Decision:
        """Of the latest action. Raises `Fatal` if the work must end."""
        work = replace(self._work, actions=self._actions, decisions=self._decisions, **facts)
        self._decisions.append(decision := monitor(work))
        self._context.record(asdict(decision))
        if decision.action == "abort":
            raise Fatal(f"The agent gave up. {decision}")
        return decision

    def _advise(self, setback: Decision) -> None:
        self.tell(f"{setback} {_ADVICE[setback.action]}")

    def _size(self, start: int = 0) -> int:
        return sum(len(message.content) for message in self._messages[start:])


def failure_of(error: CallFailed) -> dict[str, str]:
    return {"kind": error.kind, "type": error.type, "message": error.message}


def shortened(message: Message) -> Message:
    if message.role != "tool":
        return message
    return message.model_copy(update={"content": _cut(message.content, _OLD)})


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}\n[The rest is cut.]"
