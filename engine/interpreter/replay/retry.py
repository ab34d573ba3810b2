"""Starts an ended run again, to repeat only its failed, cancelled and undone steps."""

from dataclasses import replace

from stretto.engine.errors import CannotRewind
from stretto.engine.interpreter.replay import children, memos
from stretto.engine.interpreter.replay.memos import Endings, Memos
from stretto.engine.interpreter.replay.past import Entry, Past
from stretto.engine.interpreter.replay.tolerated import Tolerated, skills_within
from stretto.engine.interpreter.replay.transcripts import PastTranscript
from stretto.engine.interpreter.starting import new_run
from stretto.engine.ledger.new_run import NewRun
from stretto.engine.ledger.records import Memo
from stretto.skills.errors import Declined


def retry(past: Past, tolerated: bool = False) -> None:
    """`tolerated` also repeats the items that an `each` tolerated, and what followed them."""
    header, status = past.outline.header, past.run.record()["status"]
    if header.lineage:
        raise CannotRewind(f"Run {header.id} is a child. Retry the run {header.family}.")
    may_have_tolerated = tolerated and status == "succeeded"
    if not (may_have_tolerated or status in ("failed", "cancelled")):
        fix = "Fork it to try something else." if status == "succeeded" else "Cancel it first."
        raise CannotRewind(
            f"Run {header.id} is {status}. Only a failed or cancelled run can be retried. {fix}"
        )
    own = Repetition(past, tolerated)
    if may_have_tolerated and not own.repeated.steps:
        raise CannotRewind(f"Run {header.id} has succeeded, and tolerated no failure.")
    _spare_once(past, own.repeated)

    def memos_of(one: Past) -> Memos:
        if one is past:
            return own.memos
        child = Repetition(one, tolerated)
        _spare_once(one, child.repeated)
        return child.memos

    resumes = children.to_resume(past, memos_of)
    # Before its inputs are stored again, since a restore replaces its large values.
    past.ledger.runs.restore(header.id)
    outline = past.outlines.of(
        replace(header, round=header.round + 1, repeats_tolerated=tolerated).dump()
    )
    run = new_run(outline, past.inputs(), past.ledger, past.values)
    past.ledger.runs.retry(own.applied_to(run), resumes)


class Repetition:
    """What a retry of one run repeats, and what it reuses."""

    def __init__(self, past: Past, tolerated: bool) -> None:
        self._past, self._transcript = past, PastTranscript(past)
        self.repeated = Tolerated(past, tolerated)
        self._undone = _undone(past.rounds[-1], self._transcript, self.repeated)
        self.memos = _memos(past, self._undone, self.repeated)

    def applied_to(self, run: NewRun) -> NewRun:
        """The run as a retry of its past."""
        past, undone = self._past, self._undone | self.repeated.followers
        entries, ledger = past.rounds[-1], past.ledger
        declined = _declined(entries, Endings(entries))
        return replace(
            run,
            again=past.run.header,
            memos=ledger.memos.stage(self.memos),
            transcript=self._transcript.for_retry(self.memos, undone | self.repeated.steps),
            forget=ledger.questions.to_forget(
                past.outline.id, declined, lambda path: not undone.isdisjoint(memos.around(path))
            ),
            about={"retry": past.outline.header.round + 1},
        )


def _undone(entries: list[Entry], transcript: PastTranscript, repeated: Tolerated) -> set[str]:
    """An undoing stands if the failure that led to it does."""
    endings = Endings(entries)
    reopened = {"", *repeated.reopened}
    paths = {
        entry.path
        for place, entry in enumerate(entries)
        if entry.status == "undone" and endings.absorber(entry.path, place) in reopened
    }
    return paths | transcript.reversed_by(paths)


def _declined(entries: list[Entry], endings: Endings) -> set[str]:
    """The graph steps that a person stopped. With that answer kept, no retry could get past it."""
    return {
        failure.path
        for place, failure in memos.failures(entries)
        if (failure.data["kind"], failure.data["type"]) == ("permission", Declined.__name__)
        and not endings.absorbed(failure.path, place)
    }


def _spare_once(past: Past, repeated: Tolerated) -> None:
    if not repeated.followers:
        return
    skills = past.ledger.catalog.read().skills
    for step, name in skills_within(past, repeated.followers):
        if (skill := skills.get(name)) and skill.once:
            raise CannotRewind(
                f"Step {step} followed the tolerated items, and its skill "
                f"'{name}' is declared `once`. Submit a new run for just those items."
            )


def _memos(past: Past, undone: set[str], repeated: Tolerated) -> Memos:
    """A failure that a fallback or `tolerate` absorbed stands, since later steps built on it."""
    entries, found = past.rounds[-1], past.ledger.memos.all(past.outline.id)
    endings = Endings(entries)
    memos.absorb(found, entries)
    for place, failure in memos.failures(entries):
        item = max(repeated.items.intersection(memos.around(failure.path)), key=len, default="")
        is_reopened = failure.path in repeated.reopened
        if not is_reopened and endings.absorbed(failure.path, place, inside=item):
            memos.settle_as_failed(found, failure)
        elif item or is_reopened:
            memos.unsettle(found, failure)
    for path in repeated.steps & found.keys():
        found[path] = Memo(generation=found[path].get("generation", 0))
    undone = undone | repeated.followers
    for path, memo in found.items():
        if undone and not undone.isdisjoint(memos.around(path)):
            generation = memo.get("generation", 0) + 1
            found[path] = Memo(generation=generation, attempts=memo.get("attempts", 0))
        elif "attempts" in memo and not memo.get("settled"):
            memo.pop("reading", None)
    return found
