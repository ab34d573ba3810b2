"""The values of a run or of one step, each of which may be out of reach for a reason of its own."""

from collections.abc import Callable
from typing import Any, NamedTuple

from stretto.compose.errors import ExpressionError
from stretto.engine.archive.inspection import NotKept, TooLong
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.views import RunInfo, Status
from stretto.engine.errors import BlobError, RunNotFound, StepNotFound
from stretto.ops.console.run.canvases import as_call


class Part(NamedTuple):
    #: `inputs`, `result`, `output` or `state`.
    name: str
    title: str
    value: Any = None
    #: Why there is no value.
    absence: str = ""


def of_run(run: DirectRun, info: RunInfo, has_past: bool) -> list[Part]:
    parts = []
    if info.status is Status.SUCCEEDED:
        parts.append(_part("output", "Output", lambda: run.result(0)))
    if has_past:
        parts.append(_part("inputs", "Inputs", run.inputs))
        if info.status.ended:
            parts.append(_part("state", "Final state", run.state))
    return parts


def of_step(run: DirectRun, path: str) -> list[Part]:
    try:
        step = run.inspect(path)
    except (TooLong, RunNotFound, StepNotFound) as error:
        return [Part("inputs", "Values", absence=str(error))]
    inputs = _part("inputs", "Inputs", lambda: as_call(step.inputs()))
    parts = [inputs] if inputs.value or inputs.absence else []
    if step.finished:
        parts.append(_part("result", "Result", step.result))
        parts.append(_part("state", "State after it", step.state_after))
    else:
        parts.append(_part("state", "State before it", step.state_before))
    return parts


def answer_to(run: DirectRun, question: str) -> Part:
    """`question` is a path."""
    past = run.past()
    if ref := past.ledger.questions.given(run.id, question):
        return _part("answer", "Answer", lambda: past.values.load(ref))
    return Part("answer", "Answer", absence="A retry has since taken this answer back.")


def _part(name: str, title: str, value: Callable[[], Any]) -> Part:
    try:
        return Part(name, title, value())
    except ExpressionError as error:
        return Part(name, title, absence=f"They cannot be worked out: {error}")
    except NotKept as error:
        return Part(name, title, absence=str(error))
    except BlobError:  # Its text may name the server's own hosts.
        return Part(name, title, absence="The server cannot read a large value that this needs.")
