"""The undos that have failed, and that nothing has put right since."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from stretto.engine.interpreter.functions.specs import StepSpec
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.ledger.records import digest_name, parse
from stretto.engine.ledger.reports import GOOD
from stretto.engine.ledger.values import Ref

#: Notes. The first says that a retried function has registered an undo, which has a new path.
REGISTERED, DISMISSED = "registered", "dismissed"


class Owed(NamedTuple):
    #: The snapshots of the run's own, by path, in the order they ran.
    undos: dict[str, Ref]
    #: The runs below it that have some, at any depth.
    below: list[str]


def undo_digest(spec: StepSpec) -> str:
    return digest_name([spec.name, spec.arguments])


def owed(past: Past, uncommitted: Iterable[Sequence[Any]] = ()) -> Owed:
    """A retry takes one over only when it reaches its step, and so registers it afresh."""
    undos: dict[str, Ref] = {}
    alike: dict[str, list[str]] = {}
    below: dict[str, None] = {}
    for fields in past.events(uncommitted):
        path, status = fields["step"], fields["status"]
        if "child" in fields:
            if status == "undo_failed":
                below[fields["child"]] = None
        elif status == "undo_failed" and (snapshot := fields.get("undo")):
            if past.outline.is_function and path not in undos:
                [spec] = past.values.load(snapshot)["frames"].values()
                alike.setdefault(undo_digest(StepSpec(*spec)), []).append(path)
            undos[path] = snapshot
        elif status in ("undone", *GOOD):
            undos.pop(path, None)
        elif status == REGISTERED:
            paths = alike.get(parse(fields["data"])["undo"], [])
            while paths and not undos.pop(paths.pop(), None):
                pass  # That one has been run again since.
        elif status == DISMISSED:
            undos.clear()
    return Owed(undos, past.ledger.runs.needing_attention([*below]))
