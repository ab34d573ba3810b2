"""Reading a run's stream: as events, and as the record of its steps."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from stretto.engine.history.records import StepRecord
from stretto.engine.ledger.connection import Ledger, key
from stretto.engine.ledger.records import parse

PAGE = 1000
FIRST_PAGE = 100
#: A step event with any other status ends an attempt.
_UNENDED = ("running", "waiting")


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in a run."""

    id: str
    #: `run`, `step`, `progress` or `token`.
    type: str
    #: The step's path. None for `run` events.
    step: str | None
    attempt: int | None
    time: datetime
    data: dict[str, Any]

    @classmethod
    def of(cls, id: str, fields: Mapping[str, str]) -> "Event":
        data = parse(fields["data"])
        data |= {name: fields[name] for name in ("status", "child") if fields.get(name)}
        time = datetime.fromtimestamp(int(id.partition("-")[0]) / 1000, UTC)
        if fields["type"] == "run":
            data.get("error", {}).pop("spent", None)
            return cls(id, "run", None, None, time, data)
        return cls(id, fields["type"], fields["step"], int(fields["attempt"]), time, data)


def events(ledger: Ledger, run_id: str, first: list[Any] | None = None) -> Iterator[Event]:
    """The events so far. `first` is the stream's first page, if the caller has read it."""
    stream = key("run", run_id, "events")
    page = read(ledger, stream, "0") if first is None else first
    while page:
        yield from (Event.of(*entry) for entry in page)
        page = read(ledger, stream, page[-1][0]) if len(page) >= FIRST_PAGE else []


def read(
    ledger: Ledger, stream: str, after: str, block: int | None = None, patience: float | None = None
) -> list[Any]:
    """A page of entries, waiting up to `block` milliseconds for the first."""
    found = ledger.do(
        lambda client: client.xread({stream: after}, count=PAGE, block=block), patience
    )
    return list(found[0][1]) if found else []


def steps(run_id: str, events: Iterable[Event]) -> Iterator[StepRecord]:
    """Each attempt of the run's own that has ended."""
    began: dict[str, tuple[float, dict[str, Any]]] = {}
    for seq, event in enumerate(events):
        if event.type != "step" or event.step is None or "child" in event.data:
            continue
        detail, time = dict(event.data), event.time.timestamp()
        status = detail.pop("status")
        if status == "running":
            began[event.step] = time, detail
        if status not in _UNENDED:
            started, earlier = began.pop(event.step, (time, {}))
            detail = earlier | detail
            yield StepRecord(
                run_id=run_id,
                seq=seq,
                path=event.step,
                id=detail.pop("id", None),
                kind=detail.pop("kind"),
                skill=detail.pop("skill", None),
                status=status,
                attempt=event.attempt or 1,
                started_at=started,
                ended_at=time,
                waited=detail.pop("waited", 0.0),
                tokens=detail.pop("tokens", 0),
                usd=detail.pop("usd", 0.0),
                error=detail.pop("error", None),
                detail=detail,
            )
