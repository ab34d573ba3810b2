"""A JSON value whose strings may hold expressions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Protocol

from stretto.compose.bounds import MAX_NESTING
from stretto.compose.errors import ExpressionError
from stretto.compose.expressions.conversion import as_text
from stretto.compose.expressions.lookup import Lookup
from stretto.compose.expressions.references import References
from stretto.compose.expressions.scanner import ExpressionSource, split
from stretto.compose.hints import describe, shorten

#: As an argument of a `route`, it leaves the parameter to the default of whichever skill is picked.
KEEP_DEFAULT = "${default()}"


class _Part(Protocol):
    @property
    def references(self) -> References: ...

    def __call__(self, bindings: Mapping[str, Any], /) -> Any: ...


@dataclass(frozen=True, slots=True)
class _Literal:
    value: Any
    references = References()

    def __call__(self, bindings: Mapping[str, Any]) -> Any:
        return self.value


class _Default:
    references = References()

    def __call__(self, bindings: Mapping[str, Any]) -> Any:
        raise ExpressionError(f"`{KEEP_DEFAULT}` can only be a whole argument of a `route`.")


class _Composite:
    """A text, list or mapping that `assemble` makes from the values of its parts."""

    def __init__(self, parts: Sequence[_Part], assemble: Callable[[list[Any]], Any]) -> None:
        self._parts = parts
        self._assemble = assemble
        self.references = References.union(part.references for part in parts)

    def __call__(self, bindings: Mapping[str, Any]) -> Any:
        return self._assemble([part(bindings) for part in self._parts])


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    """Immutable and thread-safe. What it renders may share objects with it and its bindings."""

    #: The value as it was written.
    source: Any
    _root: _Part = field(repr=False)

    @classmethod
    def of(cls, value: Any) -> "Template":
        """Compile a value in which strings, at any depth, may hold `${…}`."""
        return cls(value, _compile(value, MAX_NESTING))

    @classmethod
    def literal(cls, value: Any) -> "Template":
        """A value that is never evaluated, whatever it holds."""
        return cls(value, _Literal(value))

    @classmethod
    def bare(cls, value: Any) -> "Template":
        """Compile a value that, if it is a string, is one expression, with or without `${}`."""
        if not isinstance(value, str):
            return cls.of(value)
        parts = split(value.strip())
        if all(isinstance(part, str) for part in parts):
            return cls(value, _expression("".join(map(str, parts))))
        if len(parts) > 1:
            raise ExpressionError(
                f"`{shorten(value)}` would be text, because only a part of it is in `${{}}`. "
                "Leave the `${}` out, or put one around all of it."
            )
        return cls(value, _text(value.strip()))

    @property
    def names(self) -> frozenset[str]:
        """The variables that it reads."""
        return self._root.references.names

    @property
    def type_names(self) -> frozenset[str]:
        """Those of `names` that need no binding, because they may stand for a type."""
        return self._root.references.type_names

    @property
    def state_keys(self) -> frozenset[str] | None:
        """The keys that it reads through `state`, or None if it uses `state` as a whole."""
        return self._root.references.state_keys

    @property
    def constant(self) -> bool:
        """Whether it holds no expression."""
        return isinstance(self._root, _Literal)

    @property
    def keeps_default(self) -> bool:
        return isinstance(self._root, _Default)

    def reads(self, key: str) -> bool:
        """Whether it names a key, by itself or through `state`."""
        return self._root.references.reads(key)

    def render(self, bindings: Mapping[str, Any]) -> Any:
        """Evaluate it to a JSON value. Raises ExpressionError."""
        return self._root(bindings)

    def is_true(self, bindings: Mapping[str, Any]) -> bool:
        """Evaluate it as a condition. Raises ExpressionError unless it is true or false."""
        value = self._root(bindings)
        if not isinstance(value, bool):
            raise ExpressionError(
                f"The condition `{shorten(as_text(self.source))}` is {describe(value)}, not true "
                "or false. Compare it with something, as in `size(x) > 0` or `x != null`."
            )
        return value


def _compile(value: Any, levels_left: int) -> _Part:
    if isinstance(value, str):
        return _text(value) if "${" in value else _Literal(value)
    if not isinstance(value, list | dict):
        return _Literal(value)
    if not levels_left:
        raise ExpressionError(
            f"A value is nested deeper than the limit of {MAX_NESTING} levels. Flatten it."
        )
    if isinstance(value, list):
        return _combine([_compile(item, levels_left - 1) for item in value], list)
    keys = list(value)
    parts = [_compile(item, levels_left - 1) for item in value.values()]
    return _combine(parts, lambda items: dict(zip(keys, items, strict=True)))


def _text(text: str) -> _Part:
    parts = [
        _expression(p.text) if isinstance(p, ExpressionSource) else _Literal(p) for p in split(text)
    ]
    if len(parts) == 1:
        return parts[0]
    return _combine(parts, lambda items: "".join(map(as_text, items)))


def _combine(parts: Sequence[_Part], assemble: Callable[[list[Any]], Any]) -> _Part:
    values = [part.value for part in parts if isinstance(part, _Literal)]
    return _Literal(assemble(values)) if len(values) == len(parts) else _Composite(parts, assemble)


@lru_cache(maxsize=4096)
def _expression(code: str) -> _Part:
    if not code:
        raise ExpressionError(
            "An expression is empty. Fill it in, or write `$${` for a plain `${`."
        )
    if code == KEEP_DEFAULT[2:-1]:
        return _Default()
    if Lookup.fits(code):
        return Lookup(code)
    from stretto.compose.expressions.program import CelProgram  # Many workflows never need CEL.

    return CelProgram(code)
