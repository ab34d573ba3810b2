"""Creating, cancelling and reading runs. `start.lua` and `run.lua` are the other half."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

from stretto.engine.errors import BlobError, RunNotFound
from stretto.engine.ledger.connection import Connection, Reply, due_in, key, pairs
from stretto.engine.ledger.new_run import NewRun, idempotency_key
from stretto.engine.ledger.records import NANO, Due, Firing, dump
from stretto.engine.ledger.reports import RunRecord, StrandInfo
from stretto.engine.ledger.restoring import restore
from stretto.engine.ledger.threads import Origin
from stretto.engine.ledger.values import Ref


class Submitted(NamedTuple):
    #: The new run's, or that of an earlier one with its key. Empty if no run was created.
    id: str
    #: The catalog has changed since the run was checked against it.
    outdated: bool
    #: Its key belongs to a run with other content.
    conflict: bool
    woken: list[Due]


@dataclass(frozen=True, slots=True)
class StoredRun:
    """A run's hash, as it was when it was read."""

    id: str
    _fields: Mapping[str, str]

    @property
    def header(self) -> str:
        return self._fields["header"]

    @property
    def result(self) -> Ref | None:
        return self._fields.get("result") or None

    @property
    def failure(self) -> dict[str, Any] | None:
        return dict(json.loads(text)) if (text := self._fields.get("failure")) else None

    @property
    def max_steps(self) -> int:
        return int(self._fields["max_steps"])

    @property
    def ended(self) -> str | None:
        """When it ended, which tells one try from the next."""
        return self._fields.get("ended")

    def record(self, output: str | None = None) -> RunRecord:
        fields = self._fields

        def seconds(name: str) -> float:
            return int(fields.get(name) or 0) / 1000

        record = RunRecord(
            id=self.id,
            tenant=fields["tenant"],
            workflow=fields["workflow"],
            version=int(fields.get("version", 0)) or None,
            key=fields.get("name"),
            parent=fields.get("parent"),
            status=fields["status"],
            created_at=seconds("created"),
            started_at=seconds("started") or None,
            ended_at=seconds("ended"),
            output=output,
            error=error_of(fields.get("failure")),
            tokens=int(fields.get("tokens", 0)),
            usd=int(fields.get("usd", 0)) / NANO,
            steps=int(fields.get("steps", 0)),
            repairs=int(fields.get("repairs", 0)),
        )
        if "unpriced" in fields:
            record["unpriced"] = int(fields["unpriced"])
        if "fork_of" in fields:
            record["fork_of"] = fields["fork_of"]
        if "children" in fields:
            record["children"] = int(fields["children"])
        if tolerated := int(fields.get("tolerated", 0)):
            record["tolerated"] = tolerated
        if "cancelling" in fields and not self.ended:
            record["cancelling"] = True
        if "labels" in fields:
            record["labels"] = json.loads(fields["labels"])
        if "attention" in fields:
            record["attention"] = fields["attention"]
        return record


def error_of(failure: str | None) -> dict[str, Any] | None:
    """A stored failure, as clients see it."""
    if not failure:
        return None
    stored = json.loads(failure)
    return {name: stored[name] for name in ("kind", "step", "message", "type", "traceback")}


def past_not_kept(id: str) -> RunNotFound:
    return RunNotFound(
        f"Run {id} has left Redis, and the release that archived it kept only its result and steps."
    )


def was_erased(id: str) -> RunNotFound:
    return RunNotFound(f"Run {id} has been erased.")


def _in_time(reply: Reply) -> Reply:
    if "too_late" in reply:
        raise BlobError("The run's large values waited an hour for it, and are gone. Try again.")
    return reply


class Runs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._keys = connection.run_keys

    def submit(
        self,
        run: NewRun,
        *,
        catalog: str | None = None,
        message: tuple[str, str] | None = None,
        firing: Firing | None = None,
    ) -> Submitted:
        """`catalog` is the version that it was checked against.

        `message` is a list of the broker's and the run's first message, to push in the same trip.
        """
        request = {
            "run": run.request(),
            "catalog": catalog or False,
            "message": message or False,
            "firing": firing or False,
        }
        reply = _in_time(self._connection.change("submit", request, send=False))
        conflict = bool(reply.get("conflict"))
        return Submitted(reply.get("id", ""), "outdated" in reply, conflict, due_in(reply))

    def fork(self, run: NewRun, origins: Mapping[str, Origin], borrowed: Sequence[str]) -> None:
        """`borrowed` has the homes that `Threads.borrow` gave."""
        copies = {name: dump(origin) for name, origin in origins.items()}
        request = {"run": run.request(), "origins": copies, "borrowed": borrowed}
        if "erased" in _in_time(self._connection.change("fork", request)):
            raise was_erased(run.about["fork_of"])

    def retry(self, run: NewRun, resumes: Sequence[str]) -> None:
        """`resumes` names the children that it will need. Of two callers at once, one counts.

        Those that have left Redis are restored. Raises `RunNotFound` if one has no snapshot.
        """
        request = {"run": run.request(), "resumes": resumes}
        while "absent" in (reply := self._connection.change("retry", request)):
            for id in reply["absent"]:
                self.restore(id)
        if "erased" in reply:
            raise was_erased(run.header.id)

    def restore(self, id: str) -> None:
        """Put it back in Redis, if it has left. Raises `RunNotFound` if it has no snapshot."""
        if not restore(self._connection, id):
            raise past_not_kept(id)

    def refuse(self, tenant: str, name: str, error: str) -> None:
        """Report as a change a submission that made no run, and whose sender gets no reply."""
        self._connection.change("refuse", {"tenant": tenant, "name": name, "error": error})

    def cancel(self, id: str) -> bool:
        """False if it had ended."""
        reply = first = self._connection.change("cancel", {"run": id})
        while reply["stopping"]:  # Keepers would do it, but there may be none.
            reply = self._connection.change("go_on_stopping", {})
        return bool(first["cancelled"])

    def read(self, id: str) -> StoredRun | None:
        fields = self._keys.hash(key("run", id))
        return StoredRun(id, fields) if fields else None

    def inspect(self, id: str, most: int) -> tuple[StoredRun, list[StrandInfo]] | None:
        """With a sample of what its strands are doing, its children's included."""
        reply = self._connection.ask("inspect", {"run": id, "most": most})
        if "run" not in reply:
            return None
        return StoredRun(id, pairs(reply["run"])), [StrandInfo(**one) for one in reply["strands"]]

    def header(self, id: str) -> str | None:
        return self._keys.field(key("run", id), "header")

    def needing_attention(self, ids: Sequence[str]) -> list[str]:
        """Those of these runs that do, whether or not they have left Redis."""
        flags = ids and self._connection.do(lambda redis: redis.zmscore(key("attention"), ids))
        return list(compress(ids, flags))

    def is_in_redis(self, id: str) -> bool:
        return bool(self.tenant(id))

    def tenant(self, id: str) -> str | None:
        """None if the run is not in Redis."""
        tenant: str | None = self._connection.fields(key("run", id), ["tenant"])[0]
        return tenant

    def spent(self, id: str) -> tuple[int, float]:
        """Its tokens and dollars so far."""
        tokens, usd = self._connection.do(
            lambda redis: redis.hmget(key("run", id), "tokens", "usd")
        )
        return int(tokens or 0), int(usd or 0) / NANO

    def with_key(self, tenant: str, name: str) -> str | None:
        """The ID of the run that has this idempotency key."""
        found = self._connection.do(lambda redis: redis.get(idempotency_key(tenant, name)))
        return str(found).partition(" ")[0] if found else None

    def program(self, digest: str) -> str:
        text, history = self._keys.field(key("program", digest), "text"), self._keys.history
        return text or (history and history.program(digest)) or ""

    def plan(self, id: str, path: str) -> str | None:
        """The steps that a planner returned, as JSON."""
        return self._keys.field(key("run", id, "plans"), path)

    def plans(self, id: str) -> dict[str, str]:
        return self._keys.hash(key("run", id, "plans"))

    def totals(self) -> dict[str, int]:
        """Since Redis was empty: runs by how they ended, `repairs`, and steps that were `lost`."""
        stored = self._connection.do(lambda redis: redis.hgetall(key("totals")))
        return {name: int(count) for name, count in stored.items()}
