"""Reads a YAML or JSON file."""

import json
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from stretto.compose.documents.document import Document, LineMap
from stretto.compose.documents.plain import make_plain
from stretto.compose.documents.wrapping import log_warnings, parse_wrapped
from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.numbers import exact_float
from stretto.compose.text import UnreadableFile, read_text

#: How a line of a document begins, and one of a title does not.
_CONTENT = re.compile(r"""\s*([#{]|- |\[\s*([^a-zA-Z\s]|$)|["']?[\w-]+["']?\s*:(\s|$))""")


def read_document(path: Path, *, limit: int) -> Document:
    """Raises `UnreadableFile` if the file yields no data at all."""
    document, warnings = parse_wrapped(
        read_text(path, limit=limit),
        str(path),
        partial(_parse, path=path),
        content=_CONTENT,
        # To YAML, a title and the list below it are one long text.
        fits=lambda document: isinstance(document.data, dict | list),
    )
    document.warnings += warnings
    return document


def read_data(path: Path, *, limit: int) -> Document:
    """A file of values, made plain JSON. Logs its warnings, and raises `InvalidInput`."""
    try:
        document = read_document(path, limit=limit)
    except UnreadableFile as error:
        raise InvalidInput([error.problem]) from None
    make_plain(document, max_values=limit // 2)
    if document.problems:
        raise InvalidInput(document.problems_by_line())
    log_warnings(document.warnings)
    return document


def _parse(text: str, path: Path) -> Document:
    file = str(path)
    try:
        data = json.loads(text, object_pairs_hook=without_repeats, parse_float=exact_float)
    except json.JSONDecodeError as error:
        # Read as YAML, a slip such as a missing comma could quietly change the meaning.
        if path.suffix.lower() == ".json" and text.strip():
            cause = f"This is not valid JSON: {error.msg} at column {error.colno}."
            fix = "Check the commas and quotes. JSON has no comments and no trailing commas."
            raise UnreadableFile(Problem(cause, fix, file, error.lineno)) from None
        return _read_yaml(text, file)
    except (ValueError, RecursionError):
        # JSON is YAML too, and that reader says on which line the trouble is.
        return _read_yaml(text, file, is_json=True)
    return Document(data, file, lambda: _lines_of_json(text, file))


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _lines_of_json(text: str, file: str) -> LineMap:
    with suppress(UnreadableFile):
        return _read_yaml(text, file, is_json=True).find_lines()
    return LineMap()


def _read_yaml(text: str, file: str, *, is_json: bool = False) -> Document:
    from stretto.compose.documents.yaml import read_yaml  # Workers never need the library.

    return read_yaml(text.replace("\t", " ") if is_json else text, file, is_json=is_json)
