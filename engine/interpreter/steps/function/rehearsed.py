"""How a function's rehearsal always ends, though its code runs on placeholders.

Where it cannot usefully go on, it *leaves off*: it gives a placeholder, and its event says why.
"""

from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from stretto.compose.placeholders import placeholder
from stretto.engine.interpreter import walk
from stretto.engine.interpreter.functions import faults
from stretto.engine.interpreter.functions.execution import Execution
from stretto.engine.interpreter.moves import Move
from stretto.engine.interpreter.positions import Step
from stretto.engine.interpreter.strand import Strand
from stretto.skills.errors import WorkflowMisuse

#: Of the whole rehearsal, child runs included.
MOST_STEPS = 500
#: No placeholder can be to blame for these.
_MISTAKES = (WorkflowMisuse, NameError, ImportError)


class _TooLong(Exception):
    """The rehearsal has taken its steps."""


def schema_of(annotation: Any) -> dict[str, Any]:
    try:
        return TypeAdapter(annotation).json_schema()
    except PydanticUserError:
        return {}


def limit(strand: Strand, execution: Execution) -> None:
    run = strand.ledger.runs.read(strand.outline.header.family)
    if run and run.record()["steps"] >= MOST_STEPS:
        execution.abort(_TooLong())


def leave_off(strand: Strand, step: Step, execution: Execution) -> Move | None:
    """None if the function's end stands: it has returned, or has a fault of its own."""
    if (cause := _cause(strand, execution)) is None:
        return None
    declared = execution.declared
    strand.report["left_off"] = f"'{declared.name}' {cause}"
    return walk.finish(
        strand,
        step,
        strand.store(placeholder(declared.signature.result_schema("validation"), declared.name)),
    )


def _cause(strand: Strand, execution: Execution) -> str | None:
    assert execution.conclusion is not None
    outline = strand.outline
    error, name = execution.conclusion.error, execution.declared.name
    if error is None:
        return None if execution.conclusion.restart is None else "restarts, and so begins again."
    if isinstance(error, _TooLong):
        return f"was still going after {MOST_STEPS} steps. On placeholders, a loop may never end."
    failure = faults.failure_from(error, name, strand.worker.redactor)
    is_a_steps = failure.step != name and failure.kind != "timeout"
    is_mistake = BaseExceptionGroup("", [error]).subgroup(_MISTAKES) is not None
    has_placeholders = execution.progress or outline.header.lineage or outline.program.made_up
    if is_a_steps or is_mistake or not has_placeholders:
        return None
    line = faults.line_of(error, execution.declared)
    return f"raised at {line}, perhaps because of a placeholder: {failure.type}: {failure.message}"
