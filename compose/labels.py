"""A run's labels: short texts by which operators find it, and quotas count it."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from pydantic_core import to_jsonable_python

from stretto.compose.expressions.conversion import as_text
from stretto.compose.hints import describe, shorten

Labels: TypeAlias = Mapping[str, Any]

LABEL_NAME = r"\w[\w./-]{0,62}"
NAME_RULE = "up to 63 letters, digits and `_./-`"
MAX_LABELS = 32
MAX_LABEL_LENGTH = 256


def as_labels(given: Labels) -> dict[str, str]:
    """Each value as text, without those that are null. Raises `ValueError`."""
    if not isinstance(given, Mapping):
        raise ValueError(
            f"Labels are a mapping, such as {{'customer': '42'}}, not {describe(given)}."
        )
    labels = {name: _text(name, value) for name, value in given.items() if value is not None}
    if len(labels) > MAX_LABELS:
        raise ValueError(f"A run can have {MAX_LABELS} labels, not {len(labels)}. Give it fewer.")
    return labels


def _text(name: Any, value: Any) -> str:
    if not (isinstance(name, str) and re.fullmatch(LABEL_NAME, name)):
        raise ValueError(f"{shorten(repr(name))} cannot name a label. Use {NAME_RULE}.")
    text = "" if isinstance(value, Mapping | list | tuple | set | bytes) else _spelt(value)
    if not (0 < len(text) <= MAX_LABEL_LENGTH and text.isprintable()):
        raise ValueError(
            f"The label {name!r} must be a number, or printable text of 1 to {MAX_LABEL_LENGTH} "
            "characters. Use an ID, and keep the rest in the inputs."
        )
    return text


def _spelt(value: Any) -> str:
    """As in an expression, so that both ways to label a run agree. A UUID is its text."""
    plain = value if isinstance(value, float) else to_jsonable_python(value, fallback=str)
    return str(as_text(plain))
