"""Why a benchmark stops. No time is reported for work that went wrong."""

import reprlib


class BenchmarkError(Exception):
    """A measurement could not be made."""


class WrongResult(BenchmarkError):
    """An engine returned something other than the right answer."""


def check(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise WrongResult(f"{what} gave {reprlib.repr(actual)}, not {reprlib.repr(expected)}.")
