"""Syntax errors, found in memory, so that a patch can be checked before it is applied."""

import json
import re
import tomllib
import warnings
from collections.abc import Sequence
from pathlib import Path

from stretto import parse_python
from stretto.skills.code.analysis.diagnostics.advice import advice
from stretto.skills.code.analysis.diagnostics.lint import parses_as_newest_python
from stretto.skills.code.analysis.diagnostics.records import Diagnostic, DiagnosticReport
from stretto.skills.code.analysis.diagnostics.sources import column_of, read_sources
from stretto.skills.code.index.encoding import to_utf8
from stretto.skills.code.index.paths import folder
from stretto.skills.code.syntax.language import language_of
from stretto.skills.code.syntax.parsing import TooCostly
from stretto.skills.code.syntax.positions import TextSpan
from stretto.skills.code.syntax.tree import Tree

#: These are named .json, but may hold comments.
_LOOSE_JSON = re.compile(r"(^|/)([tj]sconfig[^/]*|\.[^/]*|\.(vscode|devcontainer)/.*)\.json$")
_TOML_PLACE = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)$")
_SHOWN = 40


def check_syntax(path: str, source: bytes) -> list[Diagnostic]:
    """Empty too for a file that no parser here reads. `parser_of` tells which those are."""
    try:
        return _errors(path, to_utf8(source))
    except TooCostly as error:  # What cannot be checked has not passed.
        message = f"It cannot be checked: {error}"
        return [Diagnostic(path, 1, 1, 1, 1, "error", "tree-sitter", "", message, "syntax", "")]


def check_files(root: Path, paths: Sequence[str]) -> DiagnosticReport:
    found, parsers, notes = list[Diagnostic](), dict[str, str](), list[str]()
    for path, _, text in read_sources(folder(root), paths):
        if parser := parser_of(path, text):
            try:
                found += _errors(path, text)
            except TooCostly as error:
                notes.append(f"The syntax of {path} was not checked: {error}.")
            else:
                parsers[path] = parser
    tools = tuple(sorted(set(parsers.values())))
    return DiagnosticReport(tuple(found), tuple(parsers), tools, tuple(notes))


def parser_of(path: str, source: bytes = b"") -> str | None:
    if language := language_of(path, source):
        # tree-sitter lets much through that Python refuses, such as bad indentation.
        return "python" if language.name == "python" else "tree-sitter"
    if path.endswith(".json") and not _LOOSE_JSON.search(path):
        return "json"
    return "toml" if path.endswith(".toml") else None


def _errors(path: str, text: bytes) -> list[Diagnostic]:
    match parser_of(path, text), language_of(path, text):
        case "python", _:
            return _python(path, text.decode())
        case "json", _:
            return _json(path, text.decode())
        case "toml", _:
            return _toml(path, text.decode())
        case _, language if language:
            return [_from_tree(path, text, span) for span in Tree(language, text).errors]
    return []


def _from_tree(path: str, source: bytes, span: TextSpan) -> Diagnostic:
    skipped = span.text(source).strip().partition("\n")[0][:_SHOWN]
    code = "syntax-error" if skipped else "missing-token"
    message = f"Cannot parse `{skipped}`" if skipped else "A bracket, separator or name is missing"
    place = span.start_line, span.start_column + 1, span.end_line, span.end_column + 1
    return Diagnostic(path, *place, "error", "tree-sitter", code, message, *advice("", code))


def _python(path: str, text: str) -> list[Diagnostic]:
    parsed = False
    try:
        with warnings.catch_warnings(action="ignore"):
            parse_python(text)
            parsed = True
            compile(text, "<source>", "exec", dont_inherit=True)  # As for a stray `return`.
    except SyntaxError as error:
        # The repository may be written for a later Python than the one that runs this.
        if parsed or not parses_as_newest_python(text):
            code = "indentation" if isinstance(error, IndentationError) else "syntax-error"
            return [_at(path, text, error.lineno, error.offset, "python", error.msg, code)]
    except (ValueError, RecursionError, MemoryError) as error:
        return [_at(path, text, 1, 1, "python", str(error) or "It is nested too deeply")]
    return []


def _json(path: str, text: str) -> list[Diagnostic]:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return [_at(path, text, error.lineno, error.colno, "json", error.msg)]
    except RecursionError:
        return [_at(path, text, 1, 1, "json", "It is nested too deeply")]
    return []


def _toml(path: str, text: str) -> list[Diagnostic]:
    try:
        tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = _TOML_PLACE.search(str(error))
        line, column = map(int, place.groups()) if place and place[1] else (text.count("\n"), 1)
        return [_at(path, text, line, column, "toml", _TOML_PLACE.sub("", str(error)))]
    return []


def _at(
    path: str,
    text: str,
    line: int | None,
    character: int | None,
    parser: str,
    message: str,
    code: str = "syntax-error",
) -> Diagnostic:
    line = line or 1
    place = line, column_of(text.split("\n"), line, character or 1)
    return Diagnostic(path, *place, *place, "error", parser, code, message, *advice(parser, code))
