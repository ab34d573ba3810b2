"""What not every caller gets to see."""

from dataclasses import replace
from typing import Any

from stretto.engine.client.logs import LogLine
from stretto.engine.ledger.reports import Event
from stretto.ops.api.access.caller import Caller, Scope


def error_for(caller: Caller, error: Any) -> Any:
    """A traceback quotes the workers' code and paths, so only an administrator gets one."""
    if isinstance(error, dict) and error.get("traceback") and not caller.may(Scope.ADMIN):
        return error | {"traceback": ""}
    return error


def event_for(caller: Caller, event: Event) -> Event:
    data = event.data
    if "error" in data:
        data = data | {"error": error_for(caller, data["error"])}
    if caller.is_visitor and event.type == "step":  # These hold prompts.
        data = {name: value for name, value in data.items() if name not in ("requests", "calls")}
    return event if data is event.data else replace(event, data=data)


def line_for(caller: Caller, line: LogLine) -> LogLine:
    """As in `error_for`."""
    return replace(line, traceback="") if line.traceback and not caller.may(Scope.ADMIN) else line
