"""Evaluates arithmetic by walking its syntax tree, in exact fractions for as long as it can.

No number may pass `MAX_DIGITS`, and what grows fast is checked before it is worked out, so every
operation is quick.
"""

import ast
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

from stretto.compose.hints import nearest
from stretto.skills.syntax import parse_python

Number: TypeAlias = Fraction | float

MAX_DIGITS = 1000
_TOO_LARGE = 10**MAX_DIGITS
#: Before parsing, so that `^` binds as tightly as a power does.
_SIGNS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "π": "pi"})

#: As in `200 + 10% - 5`, which would be read as a remainder.
_PERCENT = re.compile(r"[\d)]% ?[-+]")
#: As in `max(1,200, 900)`: a comma before three digits, where the others have a space after them.
_THOUSANDS = re.compile(r"\d,000|\d,\d{3}\b.*, |, .*\d,\d{3}\b")


class BadExpression(Exception):
    """Its message says what is wrong."""


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1:
        digits = math.log10(max(abs(base.numerator), base.denominator))
        if abs(exponent) * Fraction(digits) <= MAX_DIGITS:
            return Fraction(base**exponent.numerator)
    return math.pow(base, exponent)


def _whole(number: Number) -> int:
    if number != int(number):
        raise ValueError
    return int(number)


def _of_whole(function: Callable[..., int], most: float = math.inf) -> Callable[..., int]:
    def apply(*numbers: Number) -> int:
        if any(number > most for number in numbers):
            raise OverflowError
        return function(*map(_whole, numbers))

    return apply


def _round(number: Number, places: Number = 0) -> Fraction:
    """Halves go away from zero, as on paper."""
    if not -MAX_DIGITS <= places <= MAX_DIGITS:
        raise ValueError
    scale = Fraction(10) ** _whole(places)
    exact = Fraction(number)
    size = math.floor(abs(exact) * scale + Fraction(1, 2)) / scale
    return -size if exact < 0 else size


def _lcm(first: int, second: int) -> int:
    """Of two numbers only: with more, the result could be huge before its size is checked."""
    return math.lcm(first, second)


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}
_FROM_MATH = (
    *("sqrt", "cbrt", "exp", "log", "log2", "log10", "floor", "ceil", "hypot", "degrees"),
    *("radians", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _FROM_MATH},
    "ln": math.log,
    "abs": abs,
    "min": min,
    "max": max,
    "pow": _power,
    "round": _round,
    "gcd": _of_whole(math.gcd),
    "lcm": _of_whole(_lcm),
    "factorial": _of_whole(math.factorial, 1000),
    "comb": _of_whole(math.comb, 10_000),
    "perm": _of_whole(math.perm, 10_000),
}


def evaluate(expression: str) -> int | float:
    """An integer if the result is exactly one. Raises `BadExpression`."""
    text = " ".join(expression.translate(_SIGNS).split())
    if _PERCENT.search(text):
        raise BadExpression("`%` gives a remainder, as in 7 % -2. For 15 percent, write 0.15.")
    try:
        if "#" in text or _THOUSANDS.search(text):  # Python would drop what follows a `#`.
            raise SyntaxError
        value = _value(_parse(text))
        is_whole = isinstance(value, Fraction) and value.denominator == 1
        return int(value) if is_whole else float(value)
    except SyntaxError:
        raise BadExpression(
            "it is not arithmetic. Write numbers, + - * / // % ** and functions, with no words, "
            "units or thousands separators, as in 0.15 * (1200 + sqrt(16))."
        ) from None
    except ZeroDivisionError:
        raise BadExpression("it divides by zero.") from None
    except OverflowError:
        raise BadExpression(
            f"a number in it is too large. Integers may have {MAX_DIGITS} digits, and others 308."
        ) from None
    except (RecursionError, MemoryError):
        raise BadExpression("it has too many operations in a row. Split it up.") from None


def _parse(text: str) -> ast.expr:
    try:
        return parse_python(text, mode="eval").body
    except ValueError:  # A null character, before Python 3.12.
        raise SyntaxError from None


def _value(node: ast.expr) -> Number:
    match node:
        case ast.Constant(int(number)) if not isinstance(number, bool):
            return _bounded(number)
        case ast.Constant(float(number)):
            # By its text, so that 0.1 is a tenth.
            return Fraction(str(_bounded(number)))
        case ast.Name(name):
            return _CONSTANTS[_known(name, "constant", _CONSTANTS)]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _apply("a sign", _OPERATORS[type(op)], [_value(operand)])
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _apply("an operator", _OPERATORS[type(op)], [_value(left), _value(right)])
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math"), name), arguments, []):
            function = _FUNCTIONS[_known(name, "function", _FUNCTIONS)]
            return _apply(f"{name}()", function, [_value(one) for one in arguments])
        case ast.Attribute(ast.Name("math"), name):
            return _value(ast.Name(name))
    raise SyntaxError


def _known(name: str, kind: str, names: dict[str, Any]) -> str:
    if name not in names:
        hint = nearest(name, names) or f"There are {', '.join(sorted(names))}."
        raise BadExpression(f"there is no {kind} '{name}'. {hint}")
    return name


def _apply(what: str, function: Callable[..., Any], numbers: list[Number]) -> Number:
    try:
        return _bounded(function(*numbers))
    except ValueError:
        raise BadExpression(f"{what} has no real result for the numbers it is given.") from None
    except TypeError:
        raise BadExpression(f"{what} does not take {len(numbers)} arguments.") from None


def _bounded(number: Number) -> Number:
    if isinstance(number, float):
        if not math.isfinite(number):
            raise OverflowError
        return number
    exact = Fraction(number)
    return exact if max(abs(exact.numerator), exact.denominator) < _TOO_LARGE else float(exact)
