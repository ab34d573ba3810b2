"""Expressions over values that CEL lacks: decimals, times, binary data and integers beyond 64 bits.

Such a value crosses into the library in a *box*, a map with one private key, and its operators are
Python's. So a decimal adds exactly, and times compare as instants whatever their zones.

The library takes only plain keys. So a map whose keys have tags, as a model's unset fields do,
carries those in one more private entry, which goes wherever the map does and which nothing shows.
"""

import decimal
import operator
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from cel_expr_python import cel  # type: ignore[import-untyped]

from stretto.compose.expressions import lenient, times
from stretto.compose.expressions.conversion import as_text
from stretto.compose.expressions.environment import declare, new_environment
from stretto.compose.expressions.rewriting import KEY_TAGS
from stretto.compose.tagged import EXACT, Tagged, WholeNumber, tag

#: A noncharacter, which Unicode sets aside for a program's internal use.
_BOX = "\ufdd1"
#: Bytes too, which the library would cut off at a NUL.
_BOXED = ("decimal", "fraction", "bytes", "datetime", "date", "time", "timedelta")
_INT64 = range(-(2**63), 2**63)
_EPOCH = datetime.fromtimestamp(0, UTC)
#: A quotient is rounded, as Python's default does.
_ROUNDED = decimal.Context(28)


class ValueBridge:
    """One evaluation's values, on their way into the library and back."""

    def __init__(self) -> None:
        self.has_integer_keys = False
        #: The values passed as text, by that text. If a string has the same text, it wins.
        self._texts: dict[str, str] = {}

    def inward(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self.inward, value))
        if isinstance(value, dict):
            entries = {self._key(key): self.inward(item) for key, item in value.items()}
            tags = {str(k): k.tag for k in value if isinstance(k, Tagged) and k in entries}
            return entries | {KEY_TAGS: tags} if tags else entries
        if isinstance(value, WholeNumber) and abs(value) <= 2**53:
            return float(value)
        if isinstance(value, int) and not isinstance(value, bool):
            return _box(int(value))
        if isinstance(value, Tagged) and value.kind in _BOXED:
            return {_BOX: [value.tag, str(value)]}
        if isinstance(value, str):
            if isinstance(self._texts.get(value, value), Tagged):
                self._texts[value] = value
            return str(value)
        return value

    def outward(self, value: Any) -> Any:
        """For the library's result, once that is JSON."""
        if isinstance(value, list):
            return list(map(self.outward, value))
        if _is_box(value):
            return int(value[_BOX][1]) if value[_BOX][0] == "int" else Tagged(*value[_BOX][::-1])
        if isinstance(value, dict):
            tags = value.get(KEY_TAGS, {})
            return {
                Tagged(key, tags[key]) if key in tags else key: self.outward(item)
                for key, item in _entries(value).items()
            }
        return self._texts.get(value, value) if type(value) is str else value

    def _key(self, key: str) -> str | int:
        if isinstance(key, Tagged) and key.tag == "int" and int(key) in _INT64:
            self.has_integer_keys = True
            return int(key)
        return str(key)


def _is_box(value: Any) -> bool:
    return isinstance(value, dict) and _BOX in value


def _entries(mapping: dict[Any, Any]) -> dict[Any, Any]:
    return {key: item for key, item in mapping.items() if key != KEY_TAGS}


def _box(value: Any) -> Any:
    if isinstance(value, int):
        return value if value in _INT64 else {_BOX: ["int", str(value)]}
    if isinstance(value, float | str):
        return value
    tagged = tag(value)
    return {_BOX: [tagged.tag, str(tagged)]}


def _unbox(value: Any) -> Any:
    if _is_box(value):
        return Tagged(*value[_BOX][::-1]).value
    return _entries(value) if isinstance(value, dict) else value


def _text(value: Any) -> str:
    if not _is_box(value):
        return as_text(value)
    return str(_unbox(value), "utf-8") if value[_BOX][0] == "bytes" else str(value[_BOX][1])


def _plain(value: Any) -> Any:
    """For a function that knows only text and integers."""
    if isinstance(value, float) and value.is_integer() and int(value) in _INT64:
        return int(value)
    return _shown(value)


def _shown(value: Any) -> Any:
    """With nothing private in it, at any depth."""
    if _is_box(value := _returnable(value)):
        return _text(value)
    if isinstance(value, dict):
        return {key: _shown(item) for key, item in _entries(value).items()}
    return list(map(_shown, value)) if isinstance(value, list) else value


def _key(value: Any) -> Any:
    """JSON spells an integer key as text, so that spelling finds it too."""
    return int(value) if isinstance(value, str) and re.fullmatch(r"-?\d{1,18}", value) else value


def _rank(value: Any) -> Any:
    """For a time, what the library can put in order."""
    real = times.instant(_unbox(value))
    if isinstance(real, date | time) and not getattr(real, "tzinfo", None):
        return real.isoformat()
    span = real - _EPOCH if isinstance(real, datetime) else real
    return span // timedelta.resolution if isinstance(span, timedelta) else value


def _sort(values: list[Any]) -> list[Any]:
    return sorted(map(_returnable, values), key=lambda value: times.instant(_unbox(value)))


def _returnable(value: Any) -> Any:
    """The library hands its own timestamps and durations to a function, but takes none back."""
    return _box(value) if isinstance(value, times.TIMES) else value


def _size(value: Any) -> int:
    if isinstance(real := _unbox(value), times.TIMES):
        return len(_text(value))
    if not isinstance(real, str | bytes | bytearray | list | dict):
        raise ValueError(f"size cannot take {_kind(real)}")
    return len(real)


def _keys(value: Any) -> list[Any]:
    if not isinstance(real := _unbox(value), dict):
        raise ValueError(f"keys cannot take {_kind(real)}")
    return lenient.keys(real)


def _operands(left: Any, right: Any) -> tuple[Any, Any]:
    left, right = _unbox(left), _unbox(right)
    if isinstance(left, Decimal) or isinstance(right, Decimal):
        # The 0.1 that was written, and not the binary fraction nearest to it.
        left, right = (Decimal(repr(v)) if isinstance(v, float) else v for v in (left, right))
    return left, right


def _operate(symbol: str, function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    left, right = _operands(left, right)
    kinds = f"{_kind(left)} and {_kind(right)}"
    if isinstance(left, dict) or isinstance(right, dict):
        raise ValueError(f"'{symbol}' cannot take {kinds}")
    if symbol in "/%" and type(left) is type(right) is int:
        raise ValueError(f"'{symbol}' cannot take an integer beyond 64 bits")
    try:
        if isinstance(left, times.TIMES) or isinstance(right, times.TIMES):
            return _box(times.operate(symbol, function, left, right))
        with decimal.localcontext(_ROUNDED if symbol == "/" else EXACT):
            return _box(function(left, right))
    except TypeError as error:
        cause = "a time with a zone and one without" if "naive" in str(error) else kinds
        raise ValueError(f"'{symbol}' cannot take {cause}") from None
    except ArithmeticError:
        raise ValueError(f"'{symbol}' has no exact result for these {kinds}") from None


def _kind(value: Any) -> str:
    return "map" if isinstance(value, dict) else type(value).__name__.lower()


def _equal(left: Any, right: Any) -> bool:
    operands = _operands(left, right)
    if any(isinstance(one, times.TIMES) for one in operands):
        return times.are_equal(*operands)
    for one, other in ((left, right), (right, left)):
        if _is_box(one) and isinstance(other, str) and one[_BOX][0] != "int":
            return _text(one) == other
    left, right = operands
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_equal(left[key], right[key]) for key in left)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _among(value: Any, collection: Any) -> bool:
    if _is_box(collection) or not isinstance(collection, list | dict):
        raise ValueError(f"'in' needs a list or a map, not {_kind(_unbox(collection))}")
    # Only integers cross as keys of their own type. All others are their text.
    by_text = isinstance(collection, dict) and type(value) is not int
    return any(_equal(value, one) or (by_text and _text(value) == _text(one)) for one in collection)


def _convert(name: str, function: Callable[[Any], Any], value: Any) -> Any:
    real = _unbox(value)
    if isinstance(real, dict) or (name != "string" and isinstance(real, (bytes, *times.TIMES))):
        raise ValueError(f"{name} cannot take {_kind(real)}")
    return _text(value) if name == "string" else _box(function(real))


_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "string": str,
    "double": float,
    "int": int,
    "-_": operator.neg,
    "math.abs": abs,
}
_T = cel.Type
_WITH_A_BOX = [[_T.MAP, _T.DYN], *([one, _T.MAP] for one in (_T.INT, _T.DOUBLE, _T.STRING))]
_WITH_A_BOX += [[_T.TIMESTAMP, _T.MAP], [_T.DURATION, _T.MAP]]

ENVIRONMENT = new_environment(
    *(
        declare(f"_{symbol}_", partial(_operate, symbol, function), _T.DYN, _WITH_A_BOX)
        for symbol, function in _OPERATORS.items()
    ),
    *(
        declare(name, partial(_convert, name, function), _T.DYN, [[_T.MAP]])
        for name, function in _CONVERSIONS.items()
    ),
    # What `rewriting.py` calls.
    declare("__equal", _equal, _T.BOOL, [[_T.DYN, _T.DYN]]),
    declare("__among", _among, _T.BOOL, [[_T.DYN, _T.DYN]]),
    *(
        cel.FunctionDecl(
            f"_{function.__name__}",
            [
                cel.Overload(f"{function.__name__}{member}", _T.DYN, [_T.DYN], member, function)
                for member in (False, True)
            ],
        )
        for function in (_size, _keys, _plain, _key, _rank, _sort)
    ),
)
