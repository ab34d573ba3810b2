"""The options that several of these commands take, and how they answer."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from stretto.commands import seconds, write, write_json

HERE = Path()


def valued(flag: str, metavar: str, help: str, **more: Any) -> Any:
    """An option that takes a value."""
    return Option(flag, metavar=metavar, help=help, **more)


def timespan(flag: str, help: str, **more: Any) -> Any:
    return valued(flag, "DURATION", help, parser=seconds, **more)


def answer(found: Any, as_json: bool, *lines: str) -> None:
    if as_json:
        write_json(found)
    elif lines:
        write("\n".join(lines))


Repo = Annotated[Path, valued("--repo", "DIR", "The repository's folder.", show_default="here")]
Repos = Annotated[
    list[Path] | None, valued("--repo", "DIR", "A repository. It may repeat.", show_default="here")
]
MaxAge = Annotated[
    float | None,
    timespan("--max-age", "Do not look for changed files if that was done within, say, 30s."),
]
Hold = Annotated[
    float | None,
    timespan("--hold", "Keep this snapshot readable for, say, 1h, though newer ones are made."),
]
Snapshot = Annotated[
    int | None, valued("--snapshot", "N", "Read a snapshot that is held.", min=1, max=2**62)
]
Limit = Annotated[
    int, Option("--limit", "-n", metavar="N", min=1, max=10**6, help="The most results to print.")
]
Budget = Annotated[int, valued("--budget", "TOKENS", "The longest answer.", min=100)]
Paths = Annotated[
    list[str] | None,
    valued(
        "--path",
        "PATTERN",
        "Only these files, as in .gitignore: src/, *.go or !tests/. It may repeat.",
    ),
]
