"""`stretto code memory`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stretto.commands import BadUsage, Json, say, write, write_json, write_table
from stretto.skills.code.commands import options
from stretto.skills.code.commands.options import valued
from stretto.skills.code.extra import require_extra
from stretto.skills.code.memory.records import Comment, Outcome, PatchCase
from stretto.skills.code.wording import one_line

if TYPE_CHECKING:
    from stretto.skills.code.memory.memory import Memory

_ALL = 2**62


def memory(
    patch: Annotated[
        int | None, Argument(metavar="PATCH", min=1, max=_ALL, help="The number of one to show.")
    ] = None,
    comment: Annotated[
        str | None, valued("--comment", "TEXT", "Add your review to that patch.")
    ] = None,
    forget: Annotated[bool, Option("--forget", help="Delete that patch's record.")] = False,
    recall: Annotated[
        str | None, valued("--recall", "TASK", "Print what a planner would be told for a task.")
    ] = None,
    files: Annotated[
        list[str] | None, valued("--file", "PATH", "A file that the task is about. It may repeat.")
    ] = None,
    outcome: Annotated[Outcome | None, Option("--outcome", help="List only these.")] = None,
    limit: options.Limit = 20,
    at: Annotated[str, valued("--at", "COMMIT", "Whose history decides the outcomes.")] = "HEAD",
    tenant: Annotated[str, valued("--tenant", "NAME", "Whose runs made the patches.")] = "default",
    repo: options.Repo = options.HERE,
    as_json: Json = False,
) -> None:
    """List the agent's patches, with what became of each: kept, changed or reverted."""
    if patch is None and (comment is not None or forget):
        raise BadUsage("Name the patch, as in `stretto code memory 3 --forget`.")
    if (recall is not None and patch) or (files and recall is None) or (forget and comment):
        raise BadUsage("Give a patch with --comment or --forget, or else --recall with any --file.")
    if comment is not None and not comment.strip():
        raise BadUsage("The comment is empty. Say what a later patch should do.")
    require_extra()
    from stretto.skills.code.memory.memory import Memory

    known = Memory(repo, tenant)
    if recall is not None:
        recalled = known.recall(recall, files or (), at=at)
        if as_json or recalled.text:
            options.answer(recalled, as_json, recalled.text)
        else:
            say("Nothing is known that bears on this.")
    elif patch is None:
        _list(known, outcome, limit, at, as_json)
    elif forget:
        known.forget(patch)
        say(f"Patch {patch} is forgotten.")
    else:
        if comment is not None:
            known.comment(patch, Comment("person", comment))
        case = known.case(patch, at=at)
        write_json(case) if as_json else _show(case)


def _list(known: "Memory", outcome: str | None, limit: int, at: str, as_json: bool) -> None:
    from stretto.skills.code.memory.patterns import patterns

    cases = known.cases(_ALL, at=at)
    shown = [case for case in cases if outcome in (None, case.outcome)][:limit]
    if as_json:
        write_json(shown)
        return
    if not cases:
        say("No patch is remembered here. `stretto code fix` records each of its own.")
        return
    rows = [
        (
            str(c.id),
            _moment(c),
            c.outcome,
            one_line(", ".join(c.paths), 30),
            one_line(c.patch.task, 60),
        )
        for c in shown
    ]
    write_table([("PATCH", "TIME", "OUTCOME", "FILES", "TASK"), *rows])
    totals = Counter(case.outcome for case in cases).most_common()
    write(f"\nIn all: {', '.join(f'{number:,} {name}' for name, number in totals)}.")
    for pattern in patterns(cases)[:limit]:
        write(f"- {one_line(pattern.text, 200)}")


def _moment(case: PatchCase) -> str:
    return f"{case.time.astimezone():%Y-%m-%d %H:%M:%S}"


def _show(case: PatchCase) -> None:
    patch = case.patch
    facts = [
        ("Patch", f"{case.id}, of {_moment(case)}"),
        ("Task", patch.task),
        ("Outcome", f"{case.outcome} ({case.because})" if case.because else case.outcome),
        ("Kind", patch.kind),
        ("Approach", patch.approach),
        ("Base", patch.base),
        ("Commit", patch.commit),
        ("Branch", patch.branch),
        ("Run", patch.run),
        ("Context", ", ".join(patch.context)),
        ("Scores", ", ".join(f"{name} {score:.2f}" for name, score in patch.scores.items())),
        *((f"By {one.by}", one.text) for one in patch.comments),
    ]
    write_table([fact for fact in facts if fact[1]])
    write(f"\n{patch.diff.rstrip()}")
    if case.instead:
        write(f"\nWhat people made of it:\n{case.instead}")
