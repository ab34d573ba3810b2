"""Steps' failures as exceptions in a workflow function, and its exceptions as the run's failure."""

import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from types import FrameType
from weakref import WeakKeyDictionary

from stretto.engine.calls.invoke import as_failure
from stretto.engine.calls.libraries import LIBRARY_FILES
from stretto.engine.failure import Failure
from stretto.engine.interpreter.functions.entries import Ended
from stretto.engine.interpreter.functions.frames import awaiting
from stretto.engine.interpreter.functions.tasks import WorkflowTask
from stretto.skills.errors import CallFailed, WaitTimedOut, WorkflowMisuse
from stretto.skills.redaction import Redactor
from stretto.skills.skill import Skill

KIND = "workflow_error"
_USE_A_SKILL = "A workflow function is replayed, so move that into a skill, and await its `.step`."

#: By an exception that a step raised in a function, how that step ended.
_origins: WeakKeyDictionary[BaseException, Ended] = WeakKeyDictionary()


def raised_by(ended: Ended, is_wait: bool) -> CallFailed:
    failure = Failure(**ended.failure or {})
    kind = WaitTimedOut if is_wait and failure.kind == "timeout" else CallFailed
    error = kind(failure.message, failure.kind, failure.type or failure.kind)
    _origins[error] = ended
    return error


def failure_from(error: BaseException, workflow: str, redactor: Redactor) -> Failure:
    """A step's failure that the function lets through stays that step's, as in a file."""
    first = error
    while isinstance(first, BaseExceptionGroup):
        first = first.exceptions[0]
    if isinstance(first, CallFailed) and first in _origins:
        return Failure(**_origins[first].failure or {})
    name = type(first).__name__
    kind, name = (first.kind, first.type) if isinstance(first, CallFailed) else (KIND, name)
    failed = CallFailed(
        traceback.format_exception_only(first)[-1].partition(": ")[2].strip() or name, kind, name
    )
    failed.__cause__ = error
    return replace(as_failure(failed, redactor), step=workflow)


def causes_of(error: BaseException, last_timer: str | None) -> list[str]:
    """The segments of the steps that led to an exception."""
    found = []
    for one in _related(error, set()):
        if isinstance(one, CallFailed) and one in _origins:
            found.append(_origins[one].segment)
        elif isinstance(one, TimeoutError) and last_timer:
            found.append(last_timer)
    return found


def _related(error: BaseException | None, seen: set[int]) -> Iterator[BaseException]:
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    yield error
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for other in (error.__cause__, error.__context__, *members):
        yield from _related(other, seen)


def line_of(error: BaseException, function: Skill) -> str:
    return _users_line(list(traceback.walk_tb(error.__traceback__))[::-1], function)


def did_io(frame: FrameType, function: Skill) -> WorkflowMisuse:
    line = _users_line(traceback.walk_stack(frame), function)
    return WorkflowMisuse(f"{line} awaits I/O or a thread. {_USE_A_SKILL}")


def stalled(
    frame: FrameType | None, tasks: Sequence[WorkflowTask], function: Skill, seconds: float
) -> WorkflowMisuse:
    """A function that spins on `sleep(0)` may be caught between turns, with no frame running."""
    ready = [task for task in tasks if getattr(task, "_fut_waiter", None) is None]
    paused = [one for task in ready for one in awaiting(task.get_coro())][::-1]
    line = _users_line([*traceback.walk_stack(frame or sys._getframe()), *paused], function)
    return WorkflowMisuse(f"{line} has run for {seconds:g} s without taking a step. {_USE_A_SKILL}")


def stuck(tasks: Sequence[WorkflowTask], function: Skill) -> WorkflowMisuse:
    line = _users_line([one for task in tasks for one in awaiting(task.get_coro())][::-1], function)
    return WorkflowMisuse(
        f"{line} awaits what can never come, since no step, timer or signal is left to wake it. "
        "To wait for the world outside, use `flow.receive` or a skill."
    )


def _users_line(frames: Iterable[tuple[FrameType, int]], function: Skill) -> str:
    """The first of the frames that is in the function's file, or else in no library."""
    own = function.place.rpartition(":")[0]
    places = [(frame.f_code.co_filename, line) for frame, line in frames]
    users = (
        f"{file}:{line}"
        for file, line in places
        if file == own or not file.startswith(LIBRARY_FILES)
    )
    return next(users, function.place)
