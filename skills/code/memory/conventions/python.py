"""Habits of Python code."""

import ast
import re
import warnings
from collections.abc import Iterator

from stretto import parse_python
from stretto.skills.code.memory.conventions.layout import quote_vote
from stretto.skills.code.memory.conventions.votes import Vote

_SECTIONS = {
    "Google": re.compile(r"^\s*(Args|Arguments|Returns|Raises):$", re.MULTILINE),
    "NumPy": re.compile(r"^\s*(Parameters|Returns)\n\s*-{4,}$", re.MULTILINE),
    "Sphinx": re.compile(r"^\s*:(param|returns?|raises)\b", re.MULTILINE),
}
#: Comments, long strings and strings that hold a quote are matched only to be passed over.
_STRING = re.compile(
    r"""#.*|("{3}|'{3})[\s\S]*?\1|(['"])[^'"\n\\]*\2|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
)


def source_votes(text: str, packages: set[str]) -> Iterator[Vote]:
    """`packages` are the names under which the repository may import itself."""
    yield from (quote_vote(mark) for _, mark in _STRING.findall(text) if mark)
    for node in _nodes(text):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield from _function_votes(node)
            case ast.ImportFrom(level=level) if level:
                yield "imports", "import the project's modules by relative paths."
            case ast.ImportFrom(module=str(module)) if module.partition(".")[0] in packages:
                yield "imports", "import the project's modules by absolute paths."
            case ast.JoinedStr():
                yield "formatting", "format text with f-strings."
            case ast.Attribute(value=ast.Constant(value=str()), attr="format"):
                yield "formatting", "format text with str.format."
            case ast.BinOp(left=ast.Constant(value=str()), op=ast.Mod()):
                yield "formatting", "format text with %."
            case ast.Subscript(value=ast.Name(id="Optional")):
                yield "optional", "write Optional[X], not X | None."
            case ast.BinOp(op=ast.BitOr(), right=ast.Constant(value=None)):
                yield "optional", "write X | None, not Optional[X]."


def testing_votes(text: str) -> Iterator[Vote]:
    for node in _nodes(text):
        match node:
            case ast.Assert():
                yield "assertions", "tests use plain assert statements."
            case ast.Attribute(value=ast.Name(id="self"), attr=name) if name.startswith("assert"):
                yield "assertions", "tests use unittest's assert methods."


def _function_votes(node: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[Vote]:
    typed = node.returns or any(argument.annotation for argument in node.args.args)
    yield "annotations", f"functions have {'' if typed else 'no '}type annotations."
    doc = ast.get_docstring(node) or ""
    if not node.name.startswith("_"):
        yield "docstrings", "public functions have docstrings." if doc else ""
    for style, section in _SECTIONS.items():
        if section.search(doc):
            yield "docstring style", f"docstrings are in the {style} style."


def _nodes(text: str) -> Iterator[ast.AST]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.walk(parse_python(text))
    except (SyntaxError, ValueError, RecursionError):
        return iter(())
