"""A task's parameters as Celery treats them: its annotations check and convert nothing."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from stretto.skills.celery.values import revived, stored
from stretto.skills.errors import CallFailed
from stretto.skills.signature import Signature


class TaskSignature(Signature):
    def __init__(self, function: Callable[..., Any]) -> None:
        def bare() -> None: ...

        bare.__annotations__ = {}
        bare.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [
                one.replace(annotation=one.empty, kind=max(one.kind, one.POSITIONAL_OR_KEYWORD))
                for one in inspect.signature(function).parameters.values()
            ]
        )
        super().__init__(bare)

    def arguments(self, values: Mapping[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = _revived(dict(values), "Bad argument", "bad_input", whole=True)
        return found

    def result(self, value: Any) -> Any:
        try:
            return stored(value)
        except ValueError as error:
            raise CallFailed(f"Bad result: {error}", "bad_output", "EncodeError") from None

    def restore(self, result: Any) -> Any:
        return _revived(result, "Bad result", "bad_output", whole=False)


def _revived(value: Any, what: str, kind: str, *, whole: bool) -> Any:
    try:
        return revived(value, whole)
    except Exception as error:  # The decoder of a registered type is the application's code.
        raise CallFailed(f"{what}: {error}", kind, "DecodeError") from error
