"""`code_interpreter`: runs Python in Monty, a sandbox in a process of its own.

The sandbox is pydantic-monty, which has part of Python and of its standard library. The setting
`code_interpreter` limits time and memory. `stdout` is cut at a million characters, and a larger
`result` fails the step.
"""

import math
from collections.abc import Mapping
from datetime import date, time
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from stretto.skills.builtin.needs import Filled, settings_of
from stretto.skills.context import Context
from stretto.skills.declare import skill
from stretto.skills.errors import CallFailed, Refused
from stretto.skills.settings import SandboxSettings

if TYPE_CHECKING:
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

#: Limits the printed text and the result, as the sandbox's memory limit does not cover the worker.
MAX_CHARACTERS = 1_000_000
_MAX_DEPTH = 64
_MAX_INTEGER = 10**1000
#: Seconds past its time limit in which the sandbox may stop by itself before it is killed.
_GRACE = 5


class CodeResult(TypedDict):
    result: Any
    stdout: str


@skill(
    side_effect="cpu",
    risk="medium",
    tags=["python", "code", "sandbox"],
    examples=[
        "run this Python snippet",
        "execute the script and show me what it prints",
        "what is the output of this program?",
        "use a loop to find the first 50 prime numbers",
        "sort and filter this list with some code",
    ],
)
def code_interpreter(
    code: Annotated[Filled, Field(description="Python. Its last expression is the result.")],
    ctx: Context,
    inputs: Annotated[dict[str, Any] | None, Field(description="Variables for it.")] = None,
) -> CodeResult:
    """Use when Python code must be run, in a sandbox without files, network or packages."""
    import pydantic_monty as monty

    sandbox, printed = settings_of(ctx).code_interpreter, _Printed()
    limits = monty.ResourceLimits(
        max_feed_duration_secs=sandbox.time,
        max_total_sleep_secs=sandbox.time,
        max_memory=int(sandbox.memory),
    )
    try:
        # A process for each call: it starts in milliseconds, and no caller meets another's traces.
        with (
            monty.Monty(max_processes=1, request_timeout=sandbox.time + _GRACE) as pool,
            pool.checkout(limits=limits) as session,
        ):
            value = session.feed_run(code, inputs=inputs, print_callback=printed.add)
    except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
        raise _failure(error, sandbox) from None
    except monty.MontyCrashedError as error:
        if error.timed_out:
            raise _too_slow(sandbox) from None
        raise CallFailed(f"The code crashed its sandbox: {error}") from None
    return CodeResult(result=_ResultConverter().convert(value), stdout=printed.text)


def _failure(error: "MontySyntaxError | MontyRuntimeError", sandbox: SandboxSettings) -> CallFailed:
    cause = error.exception()
    if isinstance(cause, TimeoutError) and "limit exceeded" in str(cause):
        return _too_slow(sandbox)
    if isinstance(cause, MemoryError):
        most = sandbox.memory.human_readable(separator=" ")
        message = (
            f"The code needs more than {most} of memory, the setting `code_interpreter.memory`."
        )
    else:
        # The end, which has the cause. Whoever wrote the code needs it to try again.
        message = f"The code failed.\n{error.display()[-3000:]}"
    kind = "bad_input" if isinstance(cause, SyntaxError) else "skill_error"
    return CallFailed(message, kind, type(cause).__name__)


def _too_slow(sandbox: SandboxSettings) -> Refused:
    message = f"The code ran for more than {sandbox.time:g} s, the setting `code_interpreter.time`."
    return Refused(message, "timeout")


class _Printed:
    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._room = MAX_CHARACTERS

    def add(self, stream: str, text: str) -> None:
        if self._room > 0:
            self._pieces.append(text[: self._room])
        self._room -= len(text)

    @property
    def text(self) -> str:
        cut = f"\n[{-self._room} more characters]" if self._room < 0 else ""
        return "".join(self._pieces) + cut


class _ResultConverter:
    """Makes JSON of a value, counting as it goes: lists that share parts are small until then."""

    def __init__(self) -> None:
        self._room = MAX_CHARACTERS

    def convert(self, value: Any, depth: int = 0) -> Any:
        self._spend(len(value) if isinstance(value, str) else 1, depth)
        match value:
            case None | str():
                return value
            case int():
                self._spend(value.bit_length() // 3 if abs(value) < _MAX_INTEGER else math.inf)
                return value
            case float() if math.isfinite(value):
                return value
            case Mapping():
                pairs = (self.convert(pair, depth) for pair in value.items())
                found = {str(key): item for key, item in pairs}
                if len(found) < len(value):
                    cause = "The code's result has two keys that are one in JSON, like 1 and '1'."
                    raise CallFailed(f"{cause} Rename one.", "bad_output")
                return found
            case list() | tuple() | set() | frozenset():
                items = [self.convert(item, depth + 1) for item in value]
                return items if isinstance(value, list | tuple) else _in_order(items)
            case date() | time():
                return self.convert(value.isoformat())
            case object(attributes=dict(attributes)):
                return self.convert(attributes, depth)
            case BaseException():
                return self.convert(type(value).__name__)
        return self.convert(str(value))

    def _spend(self, size: float, depth: int = 0) -> None:
        if size > self._room or depth > _MAX_DEPTH:
            raise CallFailed(
                f"The code's result is over the limit of {MAX_CHARACTERS:,} characters, "
                f"{_MAX_DEPTH} levels, or 1,000 digits in a number. Return less.",
                "bad_output",
            )
        self._room -= int(size)


def _in_order(items: list[Any]) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)
