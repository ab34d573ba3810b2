"""How values cross between JSON and the CEL library."""

import json
import math
import re
from datetime import datetime, timedelta
from typing import Any

# The library cuts text off at a NUL, so each one crosses as this noncharacter, which Unicode
# sets aside for a program's internal use.
_STAND_IN = "\ufdd0"
_NUL_OR_ESCAPE = re.compile(r"(\x00|\\(?:000|[xX]00|u0000|U00000000))|\\.", re.DOTALL)


def hide_nuls_in_source(source: str) -> str:
    """Replace each NUL, plain or escaped, in JSON or in a CEL string literal."""
    return _NUL_OR_ESCAPE.sub(lambda match: _STAND_IN if match[1] else match[0], source)


def hide_nuls(values: dict[str, Any]) -> dict[str, Any]:
    """Return `values` itself if it holds no NUL, and otherwise a copy that the library can take."""
    encoded = json.dumps(values, ensure_ascii=False)
    if "\\u0000" not in encoded:
        return values
    if _STAND_IN in encoded:
        raise ValueError("text that holds both NUL and U+FDD0 cannot be computed with")
    hidden: dict[str, Any] = json.loads(hide_nuls_in_source(encoded))
    return hidden


def to_json(value: object, *, restore_nuls: bool) -> Any:
    """Make a result plain JSON. Raises ValueError if it has no such form."""

    def convert(value: object) -> Any:
        match value:
            case str():
                return value.replace(_STAND_IN, "\0") if restore_nuls else value
            case float() if not math.isfinite(value):
                raise ValueError(f"the result is {value}, which JSON cannot hold; check divisors")
            case None | int() | float():
                return value
            case list():
                return list(map(convert, value))
            case dict():
                # Sorted, because the library's order changes from one process to the next.
                entries = {as_text(convert(key)): convert(item) for key, item in value.items()}
                if len(entries) < len(value):
                    raise ValueError("two keys of a map are the same once written as text")
                return dict(sorted(entries.items()))
            case datetime():
                return value.isoformat().replace("+00:00", "Z")
            case timedelta():
                return value.total_seconds()
            case bytes() | bytearray():
                raise ValueError("the result is bytes, which JSON cannot hold; use string(…)")
        raise ValueError("the result is a type, not a value; compare it, as in type(x) == int")

    return convert(value)


def as_text(value: object) -> str:
    """Write a value into a text: strings as they are, and all else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
