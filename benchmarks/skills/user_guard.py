"""A user's guard wraps every call in its worker, so it has a module, and a worker, to itself."""

from collections.abc import Callable
from typing import Any

import stretto


@stretto.guard
def non_negative(call: stretto.Call, proceed: Callable[[], Any]) -> Any:
    if call.args["n"] < 0:
        raise stretto.Refused("`n` is negative.")
    return proceed()
