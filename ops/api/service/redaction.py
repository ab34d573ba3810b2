"""A traceback quotes the workers' code and paths, so only an administrator gets one."""

from typing import Any

from stretto.ops.api.access.caller import Caller, Scope


def error_for(caller: Caller, error: Any) -> Any:
    if isinstance(error, dict) and error.get("traceback") and not caller.may(Scope.ADMIN):
        return error | {"traceback": ""}
    return error
