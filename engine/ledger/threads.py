"""Where graphs' checkpoints are kept: a hash for each thread, and beside it an index."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stretto.compose.hints import describe
from stretto.engine.ledger.connection import Ledger, key
from stretto.engine.ledger.records import Fence, Stale, dump, millis, parse

#: Between the parts of a field's name. It sorts just before the space.
SEPARATOR = "\x1f"
_MAX_NAME = 512


def step_home(task: str) -> str:
    return key("thread", "step", task)


def named_home(tenant: str, name: str) -> str:
    return key("thread", "named", dump([tenant, name]))


def name_from(value: Any) -> str:
    """Raises `ValueError` unless it can name a thread."""
    if type(value) not in (str, int) or not 0 < len(str(value)) <= _MAX_NAME:
        raise ValueError(
            f"`thread` takes a number or 1 to {_MAX_NAME} characters, not {describe(value)}."
        )
    return str(value)


def line(tenant: str, name: str, retention: float) -> dict[str, Any]:
    """A named thread, as `thread.lua` takes it."""
    home = named_home(tenant, name)
    title = f"thread:{name}"
    return {"home": home, "key": f"{home}:line", "title": title, "retention": millis(retention)}


@dataclass(frozen=True, slots=True)
class Thread:
    ledger: Ledger
    #: What the graph knows it by: a task ID, or a name.
    id: str
    home: str
    #: With one, writes are refused once the step's claim has been taken away.
    fence: Fence | None = None
    #: Whether its step goes on from a past that the step's arguments do not show.
    has_past: bool = False

    def put(self, fields: Mapping[str, str], unless_set: Mapping[str, str] | None = None) -> None:
        fence = self.fence._asdict() if self.fence else {}
        request = {"home": self.home, "fields": fields, "unless_set": unless_set or {}, **fence}
        if self.ledger.ask("checkpoint", **request).get("stale"):
            raise Stale

    def get(self, fields: Sequence[str]) -> list[str | None]:
        return self.ledger.do(lambda client: client.hmget(self.home, fields)) if fields else []

    def fields(self, *start: str, most: int = -1) -> list[str]:
        """The names that begin with these parts, last first."""
        prefix = SEPARATOR.join(start)
        bounds = (f"{self.home}:index", f"({prefix} ", f"[{prefix}{SEPARATOR}", 0, most)
        return list(self.ledger.do(lambda client: client.zrevrangebylex(*bounds)))

    def delete(self) -> None:
        self.ledger.do(lambda client: client.unlink(self.home, f"{self.home}:index"))


def of_task(ledger: Ledger, task: str, tenant: str | None) -> Thread | None:
    """The thread of the graph step with this task ID, if it belongs to the tenant."""
    own = step_home(task)
    text = None if ":" in task else ledger.do(lambda client: client.hget(own, "about"))
    about = parse(text) if text else {}
    if not about or tenant not in (None, about["tenant"]):
        return None
    return Thread(ledger, task if about["home"] == own else "", about["home"])
