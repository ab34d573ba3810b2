"""Checks a *patch*: the state that a fork is to set."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from stretto.compose.catalog import SkillInfo
from stretto.compose.checks.workflow import reducer_faults
from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.hints import choices, nearest
from stretto.compose.nodes import Plan
from stretto.compose.reducers import REPLACE
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.engine.interpreter.outline import Outline
from stretto.engine.interpreter.positions import strand_of
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.ledger.records import parse

#: Among the names that a workflow reads, this one stands for any key.
_ANY = "state"


def check_patch(past: Past, at: str, state: Mapping[str, Any]) -> None:
    """Raises `InvalidInput`."""
    if not state:
        return
    if past.outline.is_function:
        cause = "A workflow function's steps read no state, so a fork has none to set."
        raise InvalidInput([Problem(cause, "Fork without it, or submit other inputs.")])
    flow, read = past.outline.flow, set(_read(past.outline))
    known = {*read, *flow.reducers, *(flow.inputs or ()), *_written(past)} - {_ANY, "run", ""}
    problems = []
    for name, value in state.items():
        faults = reducer_faults(flow, name, value)
        if not name or name.startswith("$"):
            faults.append("it must not be empty or begin with `$`")
        elif name not in known and (_ANY not in read or nearest(name, known)):
            # Or the fork would pass over the change, and give the old result.
            hint = choices(name, (one for one in known if one[0] != "$"), "Its keys are")
            problems.append(Problem(f"The run has no state key {name!r}.", hint))
        if strand_of(at) and flow.reducers.get(name, REPLACE) != REPLACE:
            faults.append("a key with a reducer can only be set outside a branch")
        problems += [Problem(f"The state key {name!r} cannot be set: {one}.") for one in faults]
    if problems:
        raise InvalidInput(problems)


def check_graph_patch(
    graph: SkillInfo | None, namespace: str, checkpoints: Iterable[Checkpoint], names: Iterable[str]
) -> None:
    """For a fork from one of a graph step's checkpoints. Raises `InvalidInput`."""
    path = "|".join(part.partition(":")[0] for part in namespace.split("|"))
    published = set(graph.state_keys.get(path, ())) if graph else set()
    written = {key for one in checkpoints if one.namespace == namespace for key in one.state}
    known = published | written
    # If not, it may have keys that nothing has written yet, so only a near miss is refused.
    has_all = bool(published) and written <= published
    if graph and not (has_all or namespace):
        known.update(graph.implied)
    problems = [
        Problem(f"The graph's state has no key {name!r}.", choices(name, known, "Its keys are"))
        for name in names
        if name not in known and (has_all or nearest(name, known))
    ]
    if problems:
        raise InvalidInput(problems)


def _read(outline: Outline) -> Iterator[str]:
    """The keys that the workflow's expressions name, and those that its steps take by name."""
    flow = outline.flow
    templates = [flow.output] if flow.output else []
    for node in flow.nodes():
        templates += node.templates()
        if isinstance(node, Plan):
            yield _ANY
        yield from outline.implied(node)
    for template in templates:
        yield from template.names - {_ANY}
        yield from [_ANY] if template.state_keys is None else template.state_keys


def _written(past: Past) -> Iterator[str]:
    for entries in past.rounds:
        yield from entries[0].data
        for entry in entries[1:]:
            yield entry.fields.get("into", "")
            for field in ("writes", "outright"):
                yield from parse(entry.fields.get(field, "{}"))
