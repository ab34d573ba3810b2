"""`stretto code impact`, `map` and `context`: what to read before changing code."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from stretto.commands import BadUsage, Json, require_model, say
from stretto.skills.code.commands import options
from stretto.skills.code.commands.options import valued
from stretto.skills.code.commands.updating import opened
from stretto.skills.code.wording import listed

if TYPE_CHECKING:
    from stretto.skills.code.index.reader import Reader


def impact(
    targets: Annotated[
        list[str] | None,
        Argument(
            metavar="[TARGET]...",
            help="Symbols, paths, or lines as path:10-20. By default, what is not committed.",
        ),
    ] = None,
    repo: options.Repo = options.HERE,
    since: Annotated[
        str | None, valued("--since", "COMMIT", "Add all that differs from it.")
    ] = None,
    depth: Annotated[
        int, valued("--depth", "N", "How many calls away to look.", min=1, max=100)
    ] = 3,
    limit: options.Limit = 100,
    max_age: options.MaxAge = None,
    snapshot: options.Snapshot = None,
    as_json: Json = False,
) -> None:
    """Show what a change may affect: callers, the least tested first, and tests and documents."""
    with opened([repo], snapshot, max_age) as (reader,):
        from stretto.skills.code.context.impact import change_impact, render

        targets = targets or []
        if since or not targets:
            targets += _changed_since(reader, since or "HEAD")
        if not targets:
            raise BadUsage(f"No indexed file differs from {since or 'HEAD'}. Name a TARGET.")
        found = change_impact(reader, targets, depth=depth, limit=limit)
    options.answer(found, as_json, render(found))


def _changed_since(reader: "Reader", commit: str) -> list[str]:
    """No edge leads to what is gone, so the lines that still name it stand in."""
    from stretto.skills.code.index.edits import edited_lines, left_dangling, removed_since

    removed = removed_since(reader, commit)
    dangling = list(left_dangling(reader, removed))
    if removed:
        say(
            f"Removed: {listed([one.id for one in removed], 1)}. "
            f"Lines that still have such a name, and so count as changed: {len(dangling):,}."
        )
    return edited_lines(reader, commit) + dangling


def map(
    under: Annotated[str, Argument(metavar="[FOLDER]", help="Only this subtree.")] = "",
    repo: options.Repo = options.HERE,
    budget: options.Budget = 2000,
    focus: Annotated[
        list[str] | None,
        valued("--focus", "PATH", "A file to rank the rest around. It may repeat."),
    ] = None,
    summaries: Annotated[
        bool, Option("--summaries", help="Have a model describe each file. It may cost money.")
    ] = False,
    max_age: options.MaxAge = None,
    snapshot: options.Snapshot = None,
    as_json: Json = False,
) -> None:
    """Outline a repository: its main folders, files and symbols, and its hot spots."""
    with opened([repo], snapshot, max_age) as (reader,):
        from stretto.skills.code.map.outline import repo_map

        drawn = asdict(repo_map(reader, budget=budget, under=under, focus=focus or ()))
    if summaries and any(one["summary"] is None and one["lines"] for one in drawn["files"]):
        asked = {"budget": budget, "under": under, "focus": focus or [], "snapshot": snapshot}
        drawn = _with_summaries(reader.root, asked)
    options.answer(drawn, as_json, drawn["text"])


def context(
    query: Annotated[list[str], Argument(metavar="QUERY", help="The task or the question.")],
    repos: options.Repos = None,
    budget: options.Budget = 8000,
    paths: options.Paths = None,
    max_age: options.MaxAge = None,
    snapshot: options.Snapshot = None,
    as_json: Json = False,
) -> None:
    """Gather the code that a task needs into one text, for a language model."""
    with opened(repos, snapshot, max_age) as readers:
        from stretto.skills.code.context.build import build_context

        built = build_context(readers, " ".join(query), budget=budget, paths=paths or ())
    for note in built.notes:
        say(note)
    options.answer(built, as_json, built.text)


def _with_summaries(root: Path, asked: dict[str, Any]) -> Any:
    """Models are reached only from a run, which keeps the account."""
    from stretto.skills.code.commands.workers import run_isolated

    require_model("summarize")
    inputs = {**asked, "repo": str(root), "summaries": True}
    step = {"skill": "repo_map", "with": {name: f"${{{name}}}" for name in inputs}, "timeout": "1h"}
    flow = {"steps": [step]}
    return run_isolated(flow, inputs, root, 1, settings=("models", "rates"))
