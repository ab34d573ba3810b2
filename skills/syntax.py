"""Parses Python safely among threads."""

import ast
import gc
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, Literal, overload


@overload
def parse_python(text: str | bytes, mode: Literal["exec"] = "exec") -> ast.Module: ...
@overload
def parse_python(text: str | bytes, mode: Literal["eval"]) -> ast.Expression: ...
def parse_python(text: str | bytes, mode: str = "exec") -> ast.AST:
    """Like `ast.parse`, but safe among a worker's threads. In some releases of Python, that raises
    `SystemError` if another parse overlaps it, and a finalizer that the garbage collector runs can
    let one in."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return ast.parse(text, mode=mode)  # noqa: TID251
    finally:
        if was_collecting:
            gc.enable()


def source_nodes(function: Callable[..., Any]) -> list[ast.AST]:
    """All the nodes of its source. One typed at a prompt, or a lambda amid other code, has none."""
    try:
        return list(ast.walk(parse_python(textwrap.dedent(inspect.getsource(function)))))
    except (OSError, SyntaxError, TypeError):
        return []
