"""Which runs to list, or to act on."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple, TypedDict

from stretto.compose.durations import parse_past
from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.labels import Labels, as_labels
from stretto.compose.text import storable
from stretto.engine.client.schedules import PastTime, past_text
from stretto.engine.client.views import RunInfo
from stretto.engine.ledger.reports import RunPlace


class RunFilters(TypedDict, total=False):
    """`Client.runs` describes them."""

    status: str | None
    workflow: str | None
    tenant: str | None
    labels: Labels | None
    key: str | None
    key_contains: str | None
    since: PastTime | None
    until: PastTime | None
    attention: bool


class Selection(NamedTuple):
    """A run must fit every field. None admits any."""

    tenant: str | None = None
    status: str | None = None
    workflow: str | None = None
    #: The ID of the run that called them. Empty admits those that no run called.
    parent: str | None = None
    labels: Mapping[str, str] = {}
    #: Keys are a tenant's own, so without a tenant it is one of the default tenant's.
    key: str | None = None
    key_contains: str | None = None
    #: Of their submission. `until` itself is left out.
    since: datetime | None = None
    until: datetime | None = None
    attention: bool = False
    #: The ID of the run that they were forked from.
    fork_of: str | None = None

    @classmethod
    def of(cls, filters: Mapping[str, Any]) -> "Selection":
        """From `RunFilters`. A time such as `7d` is fixed here. Raises `InvalidInput`."""
        if unknown := sorted(set(filters) - set(cls._fields)):
            raise TypeError(f"There is no filter {unknown[0]!r}.")
        for name, value in filters.items():
            if isinstance(value, str) and storable(value) != value:
                cause = f"The filter `{name}` is not valid text."
                raise InvalidInput([Problem(cause, "Give it in UTF-8.")])
        times = {name: _time(name, filters.get(name)) for name in ("since", "until")}
        return cls(**{**filters, **times, "labels": _labels(filters.get("labels"))})

    def filters(self) -> dict[str, Any]:
        """Those that are set, as JSON."""
        fields = self._asdict() | {"labels": dict(self.labels)}
        return {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in fields.items()
            if value not in (None, False, {})
        }


def place_of(info: RunInfo) -> RunPlace:
    return RunPlace(round(info.created_at.timestamp() * 1000), info.id)


def cursor_of(place: RunPlace) -> str:
    return f"{place.created}-{place.id}"


def place_at(cursor: str | None) -> RunPlace | None:
    """Raises `InvalidInput`."""
    if not cursor:
        return None
    if not (found := re.fullmatch(r"([0-9]{1,15})-([0-9a-zA-Z]*)", cursor)):
        raise InvalidInput([Problem("That is not a cursor.", "Pass the `next` of the last page.")])
    return RunPlace(int(found[1]), found[2])


def read_labels(pairs: Iterable[str]) -> dict[str, str]:
    """From texts such as `customer=42`. Raises `InvalidInput`."""
    labels: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            fix = "Write NAME=VALUE, as in customer=42."
            raise InvalidInput([Problem(f"{pair!r:.80} is not a label.", fix)])
        if labels.setdefault(name, value) != value:
            fix = "A run has one value for each name."
            raise InvalidInput([Problem(f"The label {name!r:.80} is given twice.", fix)])
    return labels


def label_texts(labels: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in labels.items()]


def _labels(given: Any) -> dict[str, str]:
    try:
        labels = as_labels({} if given is None else given)
    except ValueError as error:
        raise InvalidInput([Problem(str(error))]) from None
    if null := [name for name in given or () if name not in labels]:
        # Left out, it would widen the search.
        raise InvalidInput([Problem(f"The label {null[0]!r:.80} has no value to look for.")])
    return labels


def _time(name: str, given: PastTime | None) -> datetime | None:
    try:
        return None if given is None else parse_past(past_text(given))
    except ValueError as error:
        raise InvalidInput([Problem(str(error), where=name)]) from None
