"""`stretto code symbol` and `stretto code callers`."""

from typing import Annotated

from typer import Argument, Option

from stretto.commands import Json, say, write, write_json
from stretto.skills.code.commands import options
from stretto.skills.code.commands.options import valued
from stretto.skills.code.commands.updating import opened


def symbol(
    name: Annotated[str, Argument(metavar="NAME", help="Such as save or Model.save.")],
    repos: options.Repos = None,
    kind: Annotated[
        str | None, valued("--kind", "KIND", "Such as class, function or method.")
    ] = None,
    limit: options.Limit = 20,
    max_age: options.MaxAge = None,
    snapshot: options.Snapshot = None,
    as_json: Json = False,
) -> None:
    """Show where a name is defined or, failing that, the names nearest to it."""
    with opened(repos, snapshot, max_age) as readers:
        from stretto.skills.code.browse.definitions import definitions

        found = definitions(readers, name, kind, limit)
    if as_json:
        write_json(found)
        return
    if not found:
        say(f"No {kind or 'symbol'} has a name like {name!r}.")
    for one in found:
        place = f"{one.repo}/{one.path}" if len(readers) > 1 else one.path
        write(f"{place}:{one.line}  {one.kind} {one.qualified_name}")
        if one.signature:
            write(f"    {' '.join(one.signature.split())}")


def callers(
    name: Annotated[
        str, Argument(metavar="SYMBOL", help="Such as Model.save, an ID, or path:line.")
    ],
    repo: options.Repo = options.HERE,
    depth: Annotated[
        int, valued("--depth", "N", "2 adds the callers' callers.", min=1, max=100)
    ] = 1,
    certain: Annotated[bool, Option("--certain", help="Leave out guesses.")] = False,
    limit: options.Limit = 100,
    max_age: options.MaxAge = None,
    snapshot: options.Snapshot = None,
    as_json: Json = False,
) -> None:
    """List the places that call a function, or make an instance of a class."""
    with opened([repo], snapshot, max_age) as (reader,):
        from stretto.skills.code.browse.neighbors import callers

        found = callers(reader, name, hops=depth, guesses=not certain, limit=limit)
    if len(found.symbols) > 1:
        example = found.symbols[0].id
        say(f"{len(found.symbols)} symbols have that name. To pick one, say {example}.")
    if as_json:
        write_json(found.neighbors)
    elif not found.neighbors:
        say(f"Nothing is known to call {name}.")
    else:
        for one in found.neighbors:
            caller, called = (id.rpartition("::")[2] for id in (one.source, one.target))
            doubt = "  (a guess)" if one.guess else ""
            write(f"{one.path}:{one.line}  {caller} {one.kind} {called}{doubt}")
    if found.truncated:
        say(f"There are more than {limit:,}. Raise --limit to see them.")
    if found.unresolved:
        say(f"{found.unresolved:,} more calls have the name, on objects whose type is unknown.")
