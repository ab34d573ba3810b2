"""A function's annotations, as validators of its arguments and result."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from types import CodeType
from typing import Any, Never, NoReturn, NotRequired, get_args, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, with_config
from pydantic.json_schema import JsonSchemaMode
from typing_extensions import TypedDict

from stretto.compose.tagged import untag
from stretto.skills.context import Context
from stretto.skills.errors import CallFailed
from stretto.skills.updates import Update
from stretto.skills.values import STORED, ValueReader, exported, plain, typed, why_unread

#: Result types that say nothing of their contents, which therefore get no conversion.
_UNTYPED = (Any, object, dict, list, dict[str, Any], list[Any])


class Signature:
    def __init__(self, function: Callable[..., Any], takes_json: bool = False) -> None:
        """If it `takes_json`, it gets a decimal or a time as text unless it asks for the type."""
        self._takes_json = takes_json
        hints = get_type_hints(function, include_extras=True) if _has_hints(function) else {}
        self._defaults: dict[str, Any] = {}
        #: The parameter that takes the `Context`.
        self.context: str | None = None
        fields: dict[str, Any] = {}
        open_ended = False
        parameters = inspect.signature(function).parameters
        for name, parameter in parameters.items():
            hint = hints.get(name, Any)
            if parameter.kind is parameter.POSITIONAL_ONLY:
                raise TypeError(f"'{name}' is positional-only, but arguments are passed by name")
            if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                open_ended |= parameter.kind is parameter.VAR_KEYWORD
            elif hint is Context or Context in get_args(hint):
                self.context = name
            elif parameter.default is parameter.empty:
                fields[name] = hint
            else:
                fields[name] = NotRequired[hint]
                self._defaults[name] = parameter.default
        self.names = tuple(fields)
        self._stored = [
            name for name in fields if any(x is STORED for x in get_args(hints.get(name)))
        ]
        self._binder = inspect.Signature(
            [
                one
                for name, one in parameters.items()
                if name in fields or one.kind is one.VAR_KEYWORD
            ]
        )
        kinds = {parameters[name].kind for name in fields}
        self._positional = None if inspect.Parameter.KEYWORD_ONLY in kinds else len(fields)
        self.required = tuple(name for name in fields if name not in self._defaults)
        arguments: Any = TypedDict("Arguments", fields)  # type: ignore[misc]
        config = ConfigDict(extra="allow" if open_ended else "forbid")
        self._parameters = with_config(config)(arguments)
        self._arguments = ValueReader.of(self._parameters, ConfigDict())

        returns = hints.get("return", Any)
        if returns in (NoReturn, Never):  # Pydantic has no validator for these.
            returns = None
        self.updates = Update in (returns, *get_args(returns)) or _names_update(function)
        self._only_updates = returns is Update
        self._converts = returns not in _UNTYPED
        self._result = ValueReader.of(returns)

    def by_name(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments of a call in Python, which leaves out the `Context`. Raises `TypeError`."""
        if kwargs or len(args) != self._positional:  # `bind` is slow, and these surely fit.
            self._binder.bind(*args, **kwargs)
        return dict(zip(self.names, args, strict=False), **kwargs)

    def arguments(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Validated copies of stored values, so that a skill cannot change the state."""
        try:
            valid = dict(self._arguments.read(exported(values) if self._takes_json else values))
        except ValueError as error:
            raise _failure("Bad argument", "bad_input", error) from None
        for name in self._stored:
            if name in values:
                valid[name] = values[name]
        return valid

    def result(self, value: Any) -> Any:
        """The result as a stored value, or an `Update` of those."""
        try:
            if isinstance(value, Update):
                return _checked(value)
            valid = self._result.validate(value)
            return typed(valid, self._result) if self._converts else plain(valid)
        except ValueError as error:
            raise _failure("Bad result", "bad_output", error) from None

    def restore(self, result: Any) -> Any:
        """A stored result as its objects again, for a caller in Python."""
        if isinstance(result, Update):
            return Update(untag(result.values))
        if self._only_updates:  # A step's result holds only the values.
            return Update(untag(result))
        try:
            return self._result.read(result)
        except ValueError as error:
            raise _failure("Bad result", "bad_output", error) from None

    @cached_property
    def stored_defaults(self) -> dict[str, Any]:
        """Those that can be stored."""
        found = {}
        for name, default in self._defaults.items():
            with suppress(ValueError):
                found[name] = plain(default)
        return found

    def parameters_schema(self) -> dict[str, Any]:
        schema = TypeAdapter(self._parameters).json_schema()
        for name, default in self.stored_defaults.items():
            schema["properties"][name]["default"] = default
        return schema

    def result_schema(self, mode: JsonSchemaMode = "serialization") -> dict[str, Any]:
        try:
            boxed = self._result.boxed.json_schema(mode=mode)
        except PydanticUserError:
            return {}
        return {**boxed["prefixItems"][0], **{k: v for k, v in boxed.items() if k == "$defs"}}


def _checked(update: Update) -> Update:
    for key in update.values:
        if not isinstance(key, str) or not key or key.startswith("$"):
            raise ValueError(f"{key!r} cannot be a state key")
    return Update(plain(update.values))


def _failure(what: str, kind: str, error: ValueError) -> CallFailed:
    return CallFailed(f"{what}: {why_unread(error)}", kind, type(error).__name__)


def _has_hints(function: Callable[..., Any]) -> bool:
    return bool(getattr(function, "__annotations__", None))


def _names_update(function: Callable[..., Any]) -> bool:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return isinstance(code, CodeType) and "Update" in code.co_names
