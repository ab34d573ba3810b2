"""What is known about one file, and the edges that join files.

`extract` gives a file's facts from its path and bytes alone. `link` turns its references into
edges by asking for other files' declarations.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from stretto.skills.code.syntax.positions import TextSpan

#: Facts stored under another version must be extracted again.
VERSION = 6

SymbolKind = Literal[
    "module",
    "namespace",
    "class",
    "interface",
    "struct",
    "enum",
    "type",
    "function",
    "method",
    "constructor",
    "property",
    "macro",
    "field",
    "variable",
    "parameter",
    "alias",
]
EdgeKind = Literal[
    "contains",
    "imports",
    "calls",
    "instantiates",
    "references",
    "inherits",
    "implements",
    "overrides",
    "decorates",
    "reads",
    "writes",
    "type-of",
    "returns",
    "parameter-of",
]
Level = Literal["file", "class", "function", "block"]

TYPES = frozenset({"class", "interface", "struct", "enum", "type"})
CALLABLES = frozenset({"function", "method", "constructor", "property", "macro"})

Trail = tuple[str, ...]
"""An expression reduced to a start and the steps taken from it. See `trails`."""


class Symbol(NamedTuple):
    id: str
    """`path::Class.method`, or the path for a file's module. A repeat adds `#2`, `#3`, ..."""
    path: str
    name: str
    qualified_name: str
    kind: SymbolKind
    parent: str | None
    span: TextSpan
    """The whole definition, with its decorators."""
    name_span: TextSpan
    signature: str
    type: str
    """As written: a variable's type or a function's return type. Empty if there is none."""
    doc: str


class Import(NamedTuple):
    module: str
    """As written, such as `..models` or `./util`."""
    name: str
    """What is taken from the module: a name, `*`, or nothing for the module itself."""
    alias: str
    """The name that it gets here, if any."""
    line: int


class Chunk(NamedTuple):
    """A piece of source to search or show. A chunk's span covers those of its children."""

    id: str
    """Holds no position, so it outlives moved lines."""
    path: str
    level: Level
    name: str
    parent: str | None
    symbol: str | None
    """The symbol that it defines or, for a block, lies in."""
    span: TextSpan
    digest: str
    """Of its text."""


class CodeEdge(NamedTuple):
    """`source` and `target` are symbol IDs. The position is in the file that was linked."""

    source: str
    kind: EdgeKind
    target: str
    line: int
    column: int
    guess: bool = False


class Reference(NamedTuple):
    """An edge whose other end is still an expression."""

    source: str
    use: str
    trail: Trail
    line: int
    column: int


class Declaration(NamedTuple):
    """What other files can learn by asking for `key`. It holds no position."""

    key: str
    path: str
    symbol: str
    kind: str
    values: tuple[Trail, ...] = ()
    """What a variable or import stands for, or what a function returns."""
    bases: tuple[Trail, ...] = ()
    """A class's bases, a module's wildcard imports, what a function's decorator makes of it, or
    the class of a member that is listed away from it."""
    arity: tuple[int, int] | None = None
    """The fewest and the most arguments that it takes."""

    def encode(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def decode(cls, text: str | bytes) -> Self:
        key, path, symbol, kind, values, bases, arity = json.loads(text)
        values, bases = tuple(map(tuple, values)), tuple(map(tuple, bases))
        return cls(key, path, symbol, kind, values, bases, tuple(arity) if arity else None)


class Unit(NamedTuple):
    """All that the linker needs of a file, so that it can be linked again without parsing."""

    path: str
    family: str
    """Its module system. Empty for a file that is not linked."""
    references: tuple[Reference, ...]

    def encode(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def decode(cls, text: str | bytes) -> Self:
        path, family, rows = json.loads(text)
        references = (Reference(source, use, tuple(trail), *at) for source, use, trail, *at in rows)
        return cls(path, family, tuple(references))


@dataclass(frozen=True, slots=True)
class FileFacts:
    path: str
    language: str | None
    symbols: tuple[Symbol, ...]
    imports: tuple[Import, ...]
    chunks: tuple[Chunk, ...]
    edges: tuple[CodeEdge, ...]
    """Those that need no linking: `contains` and `parameter-of`."""
    declarations: tuple[Declaration, ...]
    unit: Unit
    errors: tuple[TextSpan, ...]
    """Where the parser met bad syntax. The rest of the file is still read."""
    import_lines: frozenset[int] = frozenset()


class Linked(NamedTuple):
    edges: tuple[CodeEdge, ...]
    consulted: frozenset[str]
    """Every key that was asked for. The edges stand until one of these changes."""
    unresolved: tuple[CodeEdge, ...]
    """Uses of a member that may be any of its namesakes. Each leads to the first of those."""


Lookup = Callable[[str], Sequence[Declaration]]
"""Gives all of a repository's declarations that have a key, in any order."""
