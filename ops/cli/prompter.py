"""Puts a run's questions on the terminal, one at a time. They can be answered elsewhere too."""

import os
import select
import shlex
from collections.abc import Callable
from typing import Any

from stretto.compose.answers import read_answer
from stretto.compose.expressions.conversion import as_text
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.run import Run
from stretto.engine.client.views import Question
from stretto.engine.errors import InvalidAnswer
from stretto.engine.ledger.reports import Event
from stretto.ops.approvers import who_decides
from stretto.ops.cli import output

_STDIN = 0
_SIGNAL = "signal:"
#: A wide fan-out may have a child run, and so a command, for each item.
_MOST_HINTS = 10


def with_hint(asked: Question) -> str:
    """A question's text, and what it takes for an answer."""
    hint = " | ".join(map(as_text, asked.choices or ()))
    if asked.schema and not hint:
        simple = asked.schema.keys() == {"type"}
        hint = as_text(asked.schema["type"] if simple else asked.schema)
    text = f"{asked.text} [{'yes | no' if hint == 'boolean' else hint}]" if hint else asked.text
    return f"{text} {needs}" if (needs := who_decides(asked)) else text


class Prompter:
    def __init__(
        self, run: Run, format_details: Callable[[Any], str] | None = None, flags: str = ""
    ) -> None:
        """Commands in another terminal need the `flags` to find the run."""
        self._flags = flags
        self._signals: set[str] = set()
        self._format_details = format_details or as_text
        self._run = run
        self._open: list[Question] = []
        self._outdated = False
        self._put: set[str] = set()
        self._typed = b""
        self._input_ended = False

    def note(self, event: Event) -> None:
        if event.type == "question":
            self._outdated = True
        elif event.type == "step" and event.data.get("reason", "").startswith(_SIGNAL):
            name = event.data["reason"].removeprefix(_SIGNAL)
            self._explain_signal(name, event.data.get("child") or self._run.id)

    def is_asking(self) -> bool:
        """Whether the terminal must be left to the person."""
        if self._outdated:
            self._open, self._outdated = self._run.questions(), False
            self._put &= {one.step for one in self._open}
        return bool(self._open)

    def tick(self) -> None:
        """Ask, and take an answer if one has been typed. It never blocks."""
        for question in self._open if self._input_ended else self._open[:1]:
            if question.step not in self._put:
                self._put.add(question.step)
                self._ask(question)
        if (line := self._line()) is not None:
            self._answer(self._open[0], line)

    def _explain_signal(self, name: str, run: str) -> None:
        command = f"stretto signal {run} {shlex.quote(name)} VALUE{self._flags}"
        if command not in self._signals and len(self._signals) < _MOST_HINTS:
            self._signals.add(command)
            output.say(f"The run waits for the signal '{name}'. Send it with `{command}`.")

    def _ask(self, question: Question) -> None:
        if self._input_ended:
            command = f"stretto answer {self._run.id} VALUE --question {shlex.quote(question.step)}"
            command += self._flags
            output.say(f"No input is left for {question.text!r}. The run waits for `{command}`.")
            return
        # What a person typed before seeing it is meant for another, which may have just closed.
        while os.isatty(_STDIN) and self._line() is not None:
            pass
        if question.details is not None:
            output.say(self._format_details(question.details))
        output.say(f"? {with_hint(question)}")
        if self._wants_name(question):
            output.say("Say who you are first, as in `ada: yes` or, with a role, `ada, cfo: yes`.")

    def _wants_name(self, question: Question) -> bool:
        """Over HTTP, the API key gives it."""
        return isinstance(self._run, DirectRun) and bool(who_decides(question))

    def _answer(self, question: Question, line: str) -> None:
        by, roles = None, list[str]()
        if self._wants_name(question) and ":" in line:
            who, line = map(str.strip, line.split(":", 1))
            by, *roles = map(str.strip, who.split(","))
        value = read_answer(line, question.choices, question.schema)
        try:
            if not self._run.answer(value, question, by=by, roles=roles):
                output.say("That answer came too late, or twice, and does not count.")
        except InvalidAnswer as error:
            output.say(str(error))
        self._put.discard(question.step)  # If it is still open, it is put again.
        self._outdated = True

    def _line(self) -> str | None:
        if b"\n" not in self._typed and not self._input_ended:
            try:
                ready = select.select([_STDIN], [], [], 0)[0]
                more = os.read(_STDIN, 1 << 16) if ready else None
            except OSError:
                more = b""
            if more == b"" and not self._typed:
                self._input_ended, self._put = True, set()
            self._typed += b"\n" if more == b"" and self._typed else more or b""
        if b"\n" not in self._typed:
            return None
        line, _, self._typed = self._typed.partition(b"\n")
        return line.decode("utf-8-sig", "replace").rstrip("\r")
