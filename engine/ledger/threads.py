"""Where graphs' checkpoints are kept: a hash for each thread, and beside it an index."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NotRequired, TypedDict

from stretto.compose.chunks import chunked
from stretto.compose.hints import describe
from stretto.compose.tagged import json_type
from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.records import Fence, dump, millis, parse
from stretto.engine.ledger.staging import STAGED_FOR, noted

#: Between the parts of a field's name. It sorts just before the space.
SEPARATOR = "\x1f"
_MAX_NAME = 512
_PAGE = 50


def step_home(task: str) -> str:
    return key("thread", "step", task)


def named_home(tenant: str, name: str) -> str:
    return key("thread", "named", dump([tenant, name]))


def is_named(home: str) -> bool:
    return home.startswith(key("thread", "named", ""))


def copy_home(fork: str, name: str) -> str:
    return key("thread", "fork", fork, dump([name]))


def name_from(value: Any) -> str:
    """Raises `ValueError` unless it can name a thread."""
    if json_type(value) not in (str, int) or not 0 < len(str(value)) <= _MAX_NAME:
        raise ValueError(
            f"`thread` takes a number or 1 to {_MAX_NAME} characters, not {describe(value)}."
        )
    return str(value)


class ThreadLine(TypedDict):
    """A named thread, which steps take in turn, as `thread.lua` knows it."""

    home: str
    key: str
    title: str
    #: It lasts so many milliseconds after its last step or, if it is a fork's copy, as that does.
    retention: NotRequired[int]
    fork: NotRequired[str]


@dataclass(frozen=True, slots=True)
class Thread:
    connection: Connection
    #: What the graph knows it by: a task ID, or a name.
    id: str
    #: Where it is stored.
    home: str
    #: With one, writes are refused once the step's claim has been taken away.
    fence: Fence | None = None
    #: Whether its step goes on from a past that the step's arguments do not show.
    has_past: bool = False

    def put(
        self,
        fields: Mapping[str, str],
        unless_set: Mapping[str, str] | None = None,
        remove: Sequence[str] = (),
    ) -> None:
        fence = self.fence.request() if self.fence else {}
        request = {"home": self.home, "fields": fields, "unless_set": unless_set or {}}
        self.connection.ask("checkpoint", request | fence | {"remove": remove})

    def get(self, fields: Sequence[str]) -> list[str | None]:
        return self.connection.run_keys.fields(self.home, fields)

    def chain(self, field: str) -> list[tuple[str, str]]:
        """A field and some of those before it, where each text begins with the name of the last."""
        reply = self.connection.ask("chain", {"home": self.home, "field": field, "most": 1000})
        if reply["fields"]:
            return list(reply["fields"])
        return [(field, text) for text in self.get([field]) if text]  # It has left Redis.

    def fields(self, *start: str, most: int = -1) -> list[str]:
        """The names that begin with these parts, last first."""
        prefix = SEPARATOR.join(start)
        index = f"{self.home}:index"
        return self.connection.run_keys.between(index, prefix + SEPARATOR, f"{prefix} ", most)

    def is_empty(self) -> bool:
        return not self.fields("checkpoint", most=1)

    def delete(self) -> None:
        self.connection.do(lambda redis: redis.unlink(self.home, f"{self.home}:index"))


@dataclass(frozen=True, slots=True)
class Origin:
    """What a fork's copy of a named thread is made from."""

    home: str
    #: By the path of each step that the fork reuses, the ID of that step's first checkpoint.
    began: dict[str, str] = field(default_factory=dict)
    #: The ID of the first checkpoint that is left out.
    before: str | None = None
    #: The home of the step that the fork resumes from a checkpoint, if that step has this thread.
    graft: str | None = None


class Threads:
    def __init__(self, connection: Connection, retention: float) -> None:
        self._connection = connection
        self._retention = millis(retention)

    def at(self, home: str, id: str = "") -> Thread:
        return Thread(self._connection, id, home)

    def store(self, tenant: str, fence: Fence) -> Thread:
        """The items of the tenant's LangGraph store, which are kept as a thread's fields are."""
        return Thread(self._connection, "", key("memory", dump([tenant])), fence)

    def names(self, tenant: str, prefix: str) -> list[str]:
        start = named_home(tenant, prefix).removesuffix('"]')
        pattern = re.sub(r"[][*?\\]", r"\\\g<0>", start) + '*"\\]'
        homes = self._connection.do(lambda redis: set(redis.scan_iter(pattern, count=5000)))
        return sorted(parse(home.removeprefix(key("thread", "named", "")))[1] for home in homes)

    def delete(self, tenant: str, name: str) -> bool | None:
        """Whether it was there. None if a step is on it, and so it stays."""
        reply = self._connection.change("delete_thread", {"thread": self.line(tenant, name)})
        return reply.get("deleted")

    def line(self, tenant: str, name: str) -> ThreadLine:
        return _line(named_home(tenant, name), name) | {"retention": self._retention}

    def copy_line(self, fork: str, name: str) -> ThreadLine:
        return _line(copy_home(fork, name), name) | {"fork": fork}

    def register(
        self, fence: Fence, own: Thread, tenant: str, name: str | None, line: ThreadLine | None
    ) -> bool:
        """Record where a step's checkpoints are, and return whether its turn has come."""
        about = dump({"tenant": tenant, "home": line["home"] if line else own.home, "name": name})
        request = {"own": own.home, "about": about, "named": line or False}
        return bool(self._connection.change("open_thread", fence.request() | request)["admitted"])

    def of_task(self, task: str, tenant: str | None = None) -> Thread | None:
        """The thread of the graph step with this task ID, if it belongs to the tenant."""
        about = self._about(task)
        if not about or tenant not in (None, about["tenant"]):
            return None
        return self.at(about["home"], task if about["home"] == step_home(task) else "")

    def used_by(self, task: str) -> tuple[str | None, str]:
        """Of the graph step with this task ID: its thread's name, and its checkpoints' home."""
        about = self._about(task)
        home = about.get("home", "")
        # The first release recorded only the home, which ends in the tenant and the name.
        named = home.partition(key("thread", "named", ""))[2]
        return about.get("name", parse(named)[1] if named else None), home

    def origins(self, run: str) -> dict[str, Origin] | None:
        """By name. None unless the run is a fork."""
        stored = self._connection.run_keys.hash(key("thread", "fork", run))
        found = {name: Origin(**parse(text)) for name, text in stored.items() if name}
        return found if stored else None

    def origin(self, run: str, tenant: str, name: str) -> Origin | None:
        """None unless the run is a fork. A thread that its original never used is copied whole."""
        forked, text = self._connection.fields(key("thread", "fork", run), ["", name])
        if text:
            return Origin(**parse(text))
        return Origin(named_home(tenant, name)) if forked else None

    def borrow(self, home: str, fork: str) -> str:
        """The home of a copy that lasts as long as a fork which is about to be made.

        A thread that belongs to another run leaves Redis with that, maybe before the fork reads it.
        """
        copy = noted(key("thread", "fork", fork, secrets.token_hex(8)))
        index, source = noted(f"{copy}:index"), self.at(home)
        fields = set(self._connection.run_keys.names(home)) - {"about"}

        def write(redis: Any) -> None:
            pipeline = redis.pipeline().hset(copy, mapping=page).expire(copy, STAGED_FOR)
            pipeline.zadd(index, dict.fromkeys(page, 0)).expire(index, STAGED_FOR).execute()

        for names in chunked(fields, _PAGE):
            found = zip(names, source.get(names), strict=True)
            if page := {name: text for name, text in found if text is not None}:
                self._connection.do(write)
        return copy

    def settled(self, origin: Origin) -> Origin:
        """Once a fork's resumed step has begun, the conversation goes on from that."""
        if origin.graft and not self.at(origin.graft).is_empty():
            return Origin(origin.graft, origin.began)
        return replace(origin, graft=None)

    def _about(self, task: str) -> dict[str, Any]:
        [text] = [None] if ":" in task else self.at(step_home(task)).get(["about"])
        return dict(parse(text)) if text else {}


def _line(home: str, name: str) -> ThreadLine:
    return ThreadLine(home=home, key=f"{home}:line", title=f"thread:{name}")
