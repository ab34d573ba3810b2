"""The two streams: results on standard output, all else on standard error.

Names, messages and tokens come from users and models, so nothing reaches a terminal unescaped.
"""

import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TextIO, TypeVar

from stretto.ops.escaping import escaped
from stretto.ops.jsonable import jsonable

T = TypeVar("T")
_PASSWORD = re.compile(r"(://[^\s:/@]*:)\S*(?=@)|([?&]password=)[^\s&'\"]*")

_results: TextIO | None = None


def use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)


def reserve_stdout() -> None:
    """From now on, only `write` reaches standard output. The rest goes to standard error.

    It moves the descriptor, for good, to catch C code, child processes and exit handlers too.
    """
    global _results
    if _results is None:
        _results = os.fdopen(os.dup(1), "w", encoding="utf-8", closefd=False)
        os.dup2(2, 1)


def results() -> TextIO:
    return _results or sys.stdout


def safe(text: str) -> str:
    """Escaped, and without the password of any URL."""
    return escaped(_PASSWORD.sub(r"\1\2***", text))


def write(text: str) -> None:
    """Print a result. If the reader has left, as `head` does, the command ends quietly."""
    try:
        print(escaped(text), file=results(), flush=True)
    except BrokenPipeError:
        raise SystemExit(0) from None


def write_json(value: Any, *, one_line: bool = False) -> None:
    """Print a result as JSON, which is indented only on a terminal."""
    indent = 2 if results().isatty() and not one_line else None
    write(json.dumps(value, ensure_ascii=False, indent=indent, default=jsonable))


def write_table(rows: Sequence[Sequence[str]]) -> None:
    """Columns of plain text, which `grep` and `awk` can read too."""
    from rich.cells import cell_len

    cells = [[escaped(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        write("  ".join(padded).rstrip())


def write_list(
    found: Sequence[T],
    as_json: bool,
    header: Sequence[str],
    row: Callable[[T], Sequence[str]],
    if_empty: str,
) -> None:
    if as_json:
        write_json(found)
    elif found:
        write_table([header, *map(row, found)])
    else:
        say(if_empty)


def say(text: str) -> None:
    """Tell the person at the keyboard. A run must not fail because nobody is listening."""
    with suppress(OSError):
        # In one write, because workers share the stream.
        sys.stderr.write(f"{safe(text)}\n")


def warn(problems: Iterable[object]) -> None:
    """Print each as a warning, on standard error."""
    for problem in problems:
        say(f"warning: {problem}")
