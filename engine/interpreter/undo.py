"""Undo records: a finished step's path, with the state that its `undo` will read."""

from collections.abc import Sequence
from typing import Any

from stretto.compose.nodes import SkillStep, walk
from stretto.engine.failure import STEP_ERRORS, failure_of
from stretto.engine.interpreter import fans
from stretto.engine.interpreter.moves import Fork
from stretto.engine.interpreter.positions import Phase, Step, step_of, within
from stretto.engine.interpreter.reads import keys_read
from stretto.engine.interpreter.state import SKILLS_CALLED
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.fans import PAGE, FanSettings
from stretto.engine.ledger.records import parse
from stretto.engine.ledger.values import CALL_BYTES, Ref


def remember(strand: Strand, step: Step) -> None:
    if not step.node.undo or _is_borrowed(strand, step):
        return
    try:
        keys = keys_read(strand, step.node.undo)
        state = strand.state.read([*strand.state.names(), SKILLS_CALLED] if keys is None else keys)
        # Each value apart, so that a large one is stored once however many records name it.
        refs = {name: strand.store(value) for name, value in state.items()}
        snapshot = strand.store({"frames": strand.cursor.around(step.path), "state": refs})
    except STEP_ERRORS as error:
        report_failure(strand, step, failure_of(error).visible)
    else:
        adopt(strand, [f"{step.path} {snapshot}"])


def report_failure(strand: Strand, step: Step, error: dict[str, str], snapshot: Ref = "") -> None:
    """With its snapshot, the undo can be run again."""
    strand.emit(step, "undo_failed", "undo", snapshot, error=error)
    strand.commit["undo_failed"] = f"{title(step)} failed."


def title(step: Step) -> str:
    """Its undo, for people, to whom a path alone says little."""
    if skill := step.skill:
        return f"The undo of {skill} (step {step.name})"
    inside = (node.skill for node in walk(step.node.undo) if isinstance(node, SkillStep))
    first = next(inside, None)
    return f"The undo of step {step.name}" + (f" (by {first})" if first else "")


def _is_borrowed(strand: Strand, step: Step) -> bool:
    header = strand.outline.header
    if not (header.patches or header.graft):  # It is no fork.
        return False
    # Not `strand.memo`, which is that of the last step inside this one.
    return strand.ledger.memos.at(header.id, step.path).get("borrowed", False)


def adopt(strand: Strand, records: Sequence[str]) -> None:
    if records:
        unsaved = strand.commit.setdefault("undos", {"first": strand.cursor.undos, "records": []})
        unsaved["records"] += records
        strand.cursor.undos += len(records)


def spill(strand: Strand) -> None:
    """Write many new records ahead of their commit. They count once its cursor does."""
    unsaved = strand.commit["undos"]
    if sum(map(len, unsaved["records"])) <= CALL_BYTES:
        return
    if unsaved["first"] >= parse(strand.claim.cursor).get("undos", 0):  # They replace none.
        strand.ledger.scopes.add_undos(strand.fence, unsaved["first"], unsaved["records"])
        del strand.commit["undos"]


def take(strand: Strand, path: str) -> list[str]:
    """Remove the records of the steps at or inside a path, and return them, newest first."""
    cursor = strand.cursor
    taken: list[str] = []
    if not cursor.undos:
        return taken
    unsaved = strand.commit["undos"]["records"] if "undos" in strand.commit else []
    page = unsaved or _last_page(strand)
    while page and within(page[-1].partition(" ")[0], path):
        taken.append(page.pop())
        cursor.undos -= 1
        page = page or _last_page(strand)
    if not unsaved:
        strand.commit.pop("undos", None)
    return taken


def begin(strand: Strand, step: Step, pending: dict[str, Any]) -> Fork | None:
    """Undo what was done inside a step, if anything was, keeping `pending` until afterwards."""
    records = [record.split(" ", 1) for record in take(strand, step.path)]
    if not records:
        return None
    join = Phase(step, "undone")
    strand.cursor.frames[join.path] = pending
    return fork(strand, join, records)


def fork(strand: Strand, join: Phase, records: Sequence[Sequence[str]]) -> Fork:
    """Run these undos in turn. Each is the path of its step, and its snapshot."""
    frames = [_step_of(strand, path, ref).enter("undo") for path, ref in records]
    fan = FanSettings(total=len(frames), tolerate=len(frames), limit=1, spare=1, shielded=1)
    entries = fans.entries(strand, dict(enumerate(frames)))
    return Fork(join, fan, entries, [ref for _, ref in records])


def restore(strand: Strand, item: Ref) -> None:
    """Give a new undo strand the state as it was just after its step."""
    snapshot = strand.values.load(item)
    strand.cursor.frames = dict(snapshot["frames"])
    strand.state.seed({name: strand.values.load(ref) for name, ref in snapshot["state"].items()})


def _step_of(strand: Strand, path: str, snapshot: Ref) -> Step:
    specs = strand.values.load(snapshot)["frames"] if strand.outline.is_function else None
    return step_of(strand.outline.resolve(path, specs))


def _last_page(strand: Strand) -> list[str]:
    places = range(strand.cursor.undos)[-PAGE:]
    return strand.ledger.scopes.undos(strand.outline.id, strand.claim.strand, places)
