"""Languages, each read from its table in `languages/`."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

import tree_sitter

from stretto import MissingExtra
from stretto.skills.code.syntax.kinds import KINDS, PARTS
from stretto.skills.code.syntax.selectors import Selector, check_type, compile_selector

_TABLES = files(__package__) / "languages"
_SHEBANG = re.compile(rb"#!\s*(?:\S*/env\s+(?:-\S+\s+)*|\S*/)([a-z]+)")
_CPP_HEADER = re.compile(
    rb"^[ \t]*(?:namespace\s+\w|template\s*<|class\s+\w|public:)", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class NodeRule:
    """How one type of node is read."""

    kind: str
    roles: Mapping[str, Selector] = field(default_factory=dict)
    flags: frozenset[str] = frozenset()
    symbol: str | None = None
    """The kind of symbol that it defines, if that is not the usual one."""
    when: Selector | None = None
    """If given, the rule holds only where this finds something."""
    otherwise: "NodeRule | None" = None
    fields: Mapping[str, int] = field(default_factory=dict)
    """The roles that are one of the grammar's fields, which are quicker to ask for directly."""


OTHER = NodeRule("other")


class Language:
    """A grammar, the rules that normalise its trees, and the habits of its names."""

    def __init__(self, name: str, table: Mapping[str, Any]) -> None:
        self.name = name
        self._table = table
        self.extensions: list[str] = table.get("extensions", [])
        self.programs: list[str] = table.get("programs", [])
        #: The module system. Languages that share one can refer to each other.
        self.family: str = table.get("family", "")
        self.traits = frozenset[str](table.get("traits", ()))
        #: Names with a special meaning, by that meaning.
        self.words: Mapping[str, frozenset[str]] = {
            meaning: frozenset(words.split()) for meaning, words in table.get("words", {}).items()
        }
        #: For `recovery`: the gap before a top-level statement, and what to write over what.
        self.statement: bytes = table.get("statement", "").encode()
        self.respellings = [(a.encode(), b.encode()) for a, b in table.get("respell", {}).items()]

    def means(self, word: str, meaning: str) -> bool:
        return word in self.words.get(meaning, ())

    @cached_property
    def grammar(self) -> tree_sitter.Language:
        module, function = self._table["grammar"].split(":")
        try:
            return tree_sitter.Language(getattr(import_module(module), function)())
        except ImportError:
            raise MissingExtra(f"Reading {self.name}", "code") from None

    @cached_property
    def rules(self) -> Mapping[int, NodeRule]:
        """By the grammar's number for a type of node."""
        by_type: dict[str, NodeRule] = {}
        for types, entry in self._table["nodes"].items():
            try:
                rule = self._rule(entry if isinstance(entry, list) else [entry])
                by_type |= {check_type(name, self.grammar): rule for name in types.split()}
            except ValueError as error:
                raise ValueError(f"{self.name}.toml, at {types}: {error}") from None
        grammar = self.grammar
        rules = {
            number: by_type[name]
            for number in range(grammar.node_kind_count)
            if (name := grammar.node_kind_for_id(number)) in by_type
            and grammar.node_kind_is_named(number)
        }
        return rules | {_ERROR: NodeRule("error")}

    def _rule(self, entries: list[Any]) -> NodeRule:
        if not entries:
            return OTHER
        entry = {"kind": entries[0]} if isinstance(entries[0], str) else dict(entries[0])
        kind, symbol, when = entry.pop("kind"), entry.pop("symbol", None), entry.pop("when", None)
        if kind not in KINDS:
            raise ValueError(f"{kind!r} is not a kind of node")
        if unknown := entry.keys() - KINDS[kind] - {PARTS}:
            raise ValueError(f"a {kind} has no {min(unknown)!r}")
        flags = frozenset(role for role, value in entry.items() if value is True)
        roles = {
            role: compile_selector(text, self.grammar) if text else lambda _: []
            for role, text in entry.items()
            if role not in flags
        }
        condition = compile_selector(when, self.grammar) if when else None
        fields = {
            role: number
            for role in roles
            if entry[role].isidentifier()
            and (number := self.grammar.field_id_for_name(entry[role]))
        }
        return NodeRule(kind, roles, flags, symbol, condition, self._rule(entries[1:]), fields)


_ERROR = 0xFFFF


def _table(name: str) -> dict[str, Any]:
    table = tomllib.loads((_TABLES / f"{name}.toml").read_text(encoding="utf-8"))
    if "extends" not in table:
        return table
    base: dict[str, Any] = _table(table["extends"]) | {"programs": []}
    merged = {key: base.get(key, {}) | table.get(key, {}) for key in ("nodes", "words")}
    return base | table | merged


@cache
def languages() -> Mapping[str, Language]:
    """Every language, by name. A grammar is loaded when it is first used."""
    names = sorted(entry.name.removesuffix(".toml") for entry in _TABLES.iterdir())
    tables = {name: _table(name) for name in names}
    return {name: Language(name, table) for name, table in tables.items() if "grammar" in table}


def language_of(path: str, source: bytes = b"") -> Language | None:
    """The language of a file, by its extension or else its `#!` line."""
    known = languages()
    if extension := PurePosixPath(path).suffix.lower():
        if extension == ".h" and _CPP_HEADER.search(source):
            return known["cpp"]
        return next((each for each in known.values() if extension in each.extensions), None)
    if shebang := _SHEBANG.match(source):
        program = shebang[1].decode()
        return next((each for each in known.values() if program in each.programs), None)
    return None
