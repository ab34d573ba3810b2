"""Checks one workflow: its declarations, then its steps."""

from collections.abc import Collection

from stretto.compose.checks.calls import CallChecker
from stretto.compose.checks.schedule import misreadings
from stretto.compose.checks.schemas import is_of, name_of, schema_faults, value_faults
from stretto.compose.checks.scope import ANY, NameScope
from stretto.compose.checks.steps import StepChecker
from stretto.compose.expressions import Template
from stretto.compose.hints import choices, describe
from stretto.compose.nodes import Flow, Where
from stretto.compose.reducers import BUILT_IN, REPLACE
from stretto.compose.schedule import Schedule


def check_workflow(flow: Flow, calls: CallChecker, given: Collection[str] | None) -> None:
    """`given` names the inputs of a workflow that declares none. None stands for any."""
    _check_inputs(flow, calls)
    _check_reducers(flow, calls)
    if flow.function:
        calls.find_skill(flow.name, ("name",), "workflow function")
    for name in sorted({name for pair in flow.allowed_compositions or () for name in pair}):
        calls.find_skill(name, ("allowed_compositions",))

    inputs: Collection[str] | None = flow.inputs
    if flow.inputs is None or flow.other_inputs:
        inputs = None if given is None else {*given, *(flow.inputs or ())}
    scope = NameScope(
        {*([ANY, *(flow.inputs or ())] if inputs is None else inputs), *reduced_keys(flow)}
    )
    checker = StepChecker(calls, flow.reducers)
    early = {("labels", name): template for name, template in flow.labels.items()}
    if flow.concurrency and flow.concurrency.key:
        early["concurrency", "key"] = flow.concurrency.key
    for where, template in early.items():
        _check_sees_inputs(template, where, inputs, calls)
        calls.ambiguity.spelling(template, where, scope)
    if flow.schedule:
        _check_schedule(flow, flow.schedule, calls)
    scope = checker.block(flow.steps, scope)
    if flow.fallback is not None:
        after = checker.block(flow.fallback, scope.child(bound=["error"]))
        scope.names |= after.names
        scope.losses |= {key: loss for key, loss in after.losses.items() if loss}
    if flow.output:
        checker.template(flow.output, ("output",), scope)


def reduced_keys(flow: Flow) -> list[str]:
    """The keys that have a value before any step writes them."""
    return [key for key, reducer in flow.reducers.items() if reducer != REPLACE]


def reducer_faults(flow: Flow, key: str, value: object) -> list[str]:
    """Why a key cannot start out with a value, if its reducer could not add to it."""
    name = flow.reducers.get(key, REPLACE)
    types = BUILT_IN[name].value_types if name in BUILT_IN else ()
    if not types or is_of(value, types):
        return []
    return [f"its reducer `{name}` needs {name_of(types)}, not {describe(value)}"]


def _check_inputs(flow: Flow, calls: CallChecker) -> None:
    for name, declared in (flow.inputs or {}).items():
        schema, where = declared.schema, ("inputs", name)
        if faults := schema_faults(schema):
            cause = f"The input {name!r} has a bad JSON Schema: {faults[0]}."
            calls.document.report(where, cause, "Correct the schema.")
        elif "default" in schema:
            default = schema["default"]
            # A null default is the usual way to make an input of any type optional.
            faults = [] if default is None else value_faults(schema, default)
            for fault in faults or reducer_faults(flow, name, default):
                cause = f"The default of {name!r} does not fit: {fault}."
                calls.document.report((*where, "default"), cause, "Change the default.")


def _check_reducers(flow: Flow, calls: CallChecker) -> None:
    if calls.catalog is None:
        return
    known = {*BUILT_IN, *calls.catalog.reducers}
    for key, name in flow.reducers.items():
        if name and name not in known:
            fix = choices(name, known, "Known reducers")
            calls.document.report(("state", key), f"Unknown reducer {name!r}.", fix)


def _check_sees_inputs(
    template: Template, where: Where, inputs: Collection[str] | None, calls: CallChecker
) -> None:
    what = "label" if where[0] == "labels" else "key"
    for name in sorted(template.names - template.type_names):
        if name in ("run", "state") or (inputs is not None and name not in inputs):
            cause = f"The {what} names {name!r}, but sees only the inputs."
            calls.document.report(where, cause, "Build it from an input.")


def _check_schedule(flow: Flow, schedule: Schedule, calls: CallChecker) -> None:
    if calls.ambiguity.keys is None and (misreading := next(misreadings(schedule), None)):
        calls.document.report(("schedule", "cron"), *misreading)
    for name in flow.required_inputs:
        cause = f"A scheduled run has no one to give it the input {name!r}."
        calls.document.report(("inputs", name), cause, "Give the input a default.")
