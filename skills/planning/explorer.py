"""`Explorer`: the agent's loop for long work, a turn at a time, with a model's slips forgiven."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, cast

from stretto.compose.catalog import SkillInfo
from stretto.skills.context import BuiltinContext, Context
from stretto.skills.errors import BadInput, CallFailed, Fatal
from stretto.skills.llm.answers import whole_text
from stretto.skills.llm.errors import BadReply
from stretto.skills.llm.messages import Message, ToolCall
from stretto.skills.planning.decision import Decision
from stretto.skills.planning.thresholds import Thresholds
from stretto.skills.planning.tool_loop import NOT_CALLED, ToolLoop, failure_of, shortened
from stretto.skills.planning.tool_plans import RUN_PLAN, ToolPlan
from stretto.skills.planning.work import Action, Work

_FINISH = "finish"


class Explorer(ToolLoop):
    """Override `call` to repair or approve a call, and `show` to word its result."""

    def __init__(
        self,
        ctx: Context,
        tools: Sequence[SkillInfo],
        answer: Mapping[str, Any],
        saved: Mapping[str, Any] | None = None,
        thresholds: Thresholds | None = None,
    ) -> None:
        """`answer` is the JSON Schema of the tool `finish`, and `saved` is what `save` gave."""
        context, saved = cast(BuiltinContext, ctx), saved or {}
        work = Work(
            skills={tool.name: tool for tool in tools},
            permissions=context.permissions,
            thresholds=thresholds or Thresholds(),
        )
        super().__init__(context, work, [*map(Message.model_validate, saved.get("messages", ()))])
        finish = SkillInfo(_FINISH, description="Use when you are done.", parameters={**answer})
        self._tools = [*tools, RUN_PLAN, finish]
        # The monitor sees only the calls since the last write, and the setbacks in a row.
        self._actions += (Action(**one) for one in saved.get("actions", ()))
        self._decisions += (Decision(**one) for one in saved.get("decisions", ()))
        self._calls: int = saved.get("calls", 0)

    def save(self) -> dict[str, Any]:
        """All that it knows, as JSON. `calls` is how many the model has made."""
        return {
            "messages": [message.model_dump(mode="json") for message in self._messages],
            "actions": [*map(asdict, self._actions)],
            "decisions": [*map(asdict, self._decisions)],
            "calls": self._calls,
        }

    def turn(self, system: str, task: str = "reason") -> dict[str, Any] | str | None:
        """Make the calls of the model's last reply, and then ask it again.

        Gives the arguments of `finish`, which are empty if the calls ran out; the text of a reply
        that calls no tool; or None to go on. Raises `Fatal` if the monitor gives up.
        """
        if calls := self._messages[-1].tool_calls:
            spent = not self._room
            if (answer := self._act(calls)) is not None or spent:
                return answer or {}
        last = self._messages[-1]
        self._messages[-1] = last.model_copy(update={"content": f"{last.content}\n{self._left()}"})
        try:
            reply = self._context.llm.generate(
                self._messages, system=system, tools=self._tools, task=task
            )
            text = None if reply.tool_calls else whole_text(reply, "Write less in one turn.")
        except BadReply as error:
            names = ", ".join(tool.name for tool in self._tools)
            self.correct(f"{error.message} Nothing of it was carried out. The tools: {names}.")
            return None
        self._messages.append(reply)
        return text

    def correct(self, fault: str) -> None:
        """Tell the model why its reply was of no use. That counts as a failed call."""
        if not self._room:
            raise Fatal(f"No call is left, by the threshold `calls`. {fault}")
        self.tell(fault)
        self._record(Action("reply", error=failure_of(BadInput(fault))))

    @property
    def _room(self) -> int:
        return max(0, self._work.thresholds.calls - self._calls)

    def _left(self) -> str:
        if not self._room:
            return f"[No call is left. Call {_FINISH} now.]"
        units = {"tokens": "{:,.0f} tokens", "usd": "${:,.4f}"}
        budget = (units[unit].format(left) for unit, left in self._context.remaining().items())
        return f"[Left: {', '.join([f'{self._room} calls', *budget])}]"

    def _act(self, calls: Sequence[ToolCall]) -> dict[str, Any] | None:
        self._make_room()
        answer, failed, first = None, False, len(self._messages)
        for call in calls:
            tool = self._work.skills.get(call.name)
            # A call that follows a failure was chosen without knowing of it. Reading does no harm.
            if answer is not None or (failed and not (tool and tool.side_effect == "read")):
                text = NOT_CALLED
            elif call.name == _FINISH:
                answer, text = call.args, "Received."
            elif self._size(first) > self._work.thresholds.context_size / 2:
                text, failed = "Not called, since there is so much to read already.", True
            elif call.name == RUN_PLAN.name:
                text, ended_well = self._run_plan(call.args)
                failed |= not ended_well
            elif action := self._make(call.name, call.args):
                text, failed = self.show(action), failed or bool(action.error)
            else:
                text = "Not called, since no call is left."
            self._messages.append(call.result(text))
        if self._decisions and answer is None:
            self._advise(self._decisions[-1])
        return answer

    def _run_plan(self, args: Mapping[str, Any]) -> tuple[str, bool]:
        texts, before = [], self._calls

        def make(name: str, given: dict[str, Any]) -> Action | None:
            if action := self._make(name, given):
                texts.append(f"### {name}\n{self.show(action)}")
            return action

        try:
            plan = ToolPlan(replace(self._work, budget=self._context.remaining()), args)
            self._context.record(asdict(decision := plan.vet()))
            if not decision.proceeds:
                raise BadInput(f"The plan was not run. {decision}")
        except CallFailed as error:
            self._record(Action(RUN_PLAN.name, args, error=failure_of(error)))
            return f"Error: {error.message}", False
        ending, ended_well = plan.run(make)
        if self._calls == before:  # Or plans that call nothing would never run out.
            self._record(Action(RUN_PLAN.name, args, ending))
        return "\n\n".join([*texts, ending]), ended_well

    def _make(self, name: str, args: dict[str, Any]) -> Action | None:
        if not self._room:
            return None
        action = self._attempt(ToolCall(name, args))
        if self._work.skills[name].side_effect == "write" and not action.error:
            self._actions.clear()  # What was done before may now come out otherwise.
        self._record(action)
        return action

    def _record(self, action: Action) -> None:
        """One failure is a slip, which its error explains. Only being stuck is a setback."""
        self._calls += 1
        self._actions.append(action)
        if self._judge().proceeds:
            self._decisions.clear()

    def _make_room(self) -> None:
        """Cuts the oldest results, by much at a time, since each cut spoils a provider's cache."""
        most = self._work.thresholds.context_size
        if (size := self._size()) > most:
            self._actions.clear()  # To read them again is no repeat.
            for index, message in enumerate(self._messages):
                if size > most / 2:
                    self._messages[index] = short = shortened(message)
                    size -= len(message.content) - len(short.content)
