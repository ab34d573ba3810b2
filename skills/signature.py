"""A function's annotations, as validators of its arguments and result."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import CodeType
from typing import Any, NotRequired, get_args, get_type_hints

import pydantic_core
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from stretto.skills.context import Context
from stretto.skills.signals import CallFailed, Update
from stretto.skills.values import explain, plain, to_json

#: Result types that say nothing of their contents, which therefore get no conversion.
_LOOSE = (Any, object, dict, list, dict[str, Any], list[Any])


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True) if _has_hints(function) else {}
        self._defaults: dict[str, Any] = {}
        #: The parameter that takes the `Context`.
        self.context: str | None = None
        fields: dict[str, Any] = {}
        open_ended = False
        for name, parameter in inspect.signature(function).parameters.items():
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
        self.required = tuple(name for name in fields if name not in self._defaults)
        arguments: Any = TypedDict("Arguments", fields)  # type: ignore[misc]
        config = ConfigDict(extra="allow" if open_ended else "forbid")
        self._arguments: TypeAdapter[Any] = TypeAdapter(with_config(config)(arguments))

        returns = hints.get("return", Any)
        self.updates = Update in (returns, *get_args(returns)) or _names_update(function)
        self._converts = returns not in _LOOSE
        # In a tuple, as pydantic refuses a config for a type that has its own.
        self._result: TypeAdapter[Any] = TypeAdapter(
            tuple[returns],  # type: ignore[valid-type]
            config=ConfigDict(arbitrary_types_allowed=True, ser_json_inf_nan="constants"),
        )

    def arguments(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Validated copies of JSON values, so that a skill cannot change the state."""
        try:
            return dict(self._arguments.validate_json(pydantic_core.to_json(values)))
        except ValueError as error:
            raise _failure("Bad argument", "bad_input", error) from None

    def result(self, value: Any) -> Any:
        """The result as a JSON value, or an `Update` of JSON values."""
        try:
            if isinstance(value, Update):
                return _checked(value)
            boxed = self._result.validate_python((value,))
            if self._converts:
                boxed = self._result.dump_python(boxed, mode="json", by_alias=True)
            return plain(boxed[0])
        except ValueError as error:
            raise _failure("Bad result", "bad_output", error) from None

    def restore(self, result: Any) -> Any:
        """A JSON result as the annotated type again, for a caller in Python."""
        if isinstance(result, Update) or not self._converts:
            return result
        return self._result.validate_json(to_json([result]))[0]

    def parameters_schema(self) -> dict[str, Any]:
        schema = self._arguments.json_schema()
        for name, default in self._defaults.items():
            with suppress(ValueError):
                schema["properties"][name]["default"] = plain(default)
        return schema

    def result_schema(self) -> dict[str, Any]:
        try:
            boxed = self._result.json_schema(mode="serialization")
        except PydanticUserError:
            return {}
        return {**boxed["prefixItems"][0], **{k: v for k, v in boxed.items() if k == "$defs"}}


def _checked(update: Update) -> Update:
    for key in update.values:
        if not isinstance(key, str) or not key or key.startswith("$"):
            raise ValueError(f"{key!r} cannot be a state key")
    return Update(plain(update.values))


def _failure(what: str, kind: str, error: ValueError) -> CallFailed:
    cause = explain(error) if isinstance(error, ValidationError) else str(error)
    # "0" is the result's place in its tuple.
    cause = cause.removeprefix("0: ").removeprefix("0.")
    return CallFailed(f"{what}: {cause}", kind, type(error).__name__)


def _has_hints(function: Callable[..., Any]) -> bool:
    return bool(getattr(function, "__annotations__", None))


def _names_update(function: Callable[..., Any]) -> bool:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return isinstance(code, CodeType) and "Update" in code.co_names
