"""Reads a YAML or JSON file."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from stretto.compose.documents.document import Document, Lines
from stretto.compose.errors import Problem
from stretto.compose.text import UnreadableFile, read_text


def read_document(path: Path, *, limit: int) -> Document:
    """Raises UnreadableFile if the file yields no data at all."""
    text, file = read_text(path, limit=limit), str(path)
    if text.lstrip().startswith("```"):
        cause = "The file begins with a Markdown code fence."
        raise UnreadableFile(Problem(cause, "Remove the lines that begin with ```.", file, 1))
    try:
        data = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        # Read as YAML, a slip such as a missing comma could quietly change the meaning.
        if path.suffix.lower() == ".json" and text.strip():
            cause = f"This is not valid JSON: {error.msg} at column {error.colno}."
            fix = "Check the commas and quotes. JSON has no comments and no trailing commas."
            raise UnreadableFile(Problem(cause, fix, file, error.lineno)) from None
        return _read_yaml(text, file)
    except (ValueError, RecursionError):
        # JSON is YAML too, and that reader says on which line the trouble is.
        return _read_yaml(text.replace("\t", " "), file)
    return Document(data, file, lambda: _lines_of_json(text, file))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _lines_of_json(text: str, file: str) -> Lines:
    with suppress(UnreadableFile):
        return _read_yaml(text.replace("\t", " "), file).find_lines()
    return Lines()


def _read_yaml(text: str, file: str) -> Document:
    from stretto.compose.documents.yaml import read_yaml  # Workers never need the library.

    return read_yaml(text, file)
