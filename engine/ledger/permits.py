"""A *permit* is what a guard takes for a call: a slot, a reservation or a breaker's leave.

It is recorded on the strand, and given back when the claim ends, however that happens.
`permit.lua` and `gate.lua` are the other half.
"""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict

from stretto.engine.ledger.connection import Connection, Reply
from stretto.engine.ledger.records import Fence

#: How a call ended. It is `postponed` if its skill asked to be run again, `unused` if that never
#: started, and `abandoned` if it was cancelled.
Verdict: TypeAlias = Literal["succeeded", "failed", "timeout", "postponed", "unused", "abandoned"]


class Blocked(BaseException):
    """A gate is full. Not an `Exception`, so that it passes users' guards untouched."""

    def __init__(self, gate: str) -> None:
        self.gate = gate
        #: For people: without the digest of a `per`'s value.
        self.limit = gate.partition("#")[0]


class Gate(TypedDict):
    """It admits `capacity` at once or, with a `window` of milliseconds, in any such period."""

    name: str
    capacity: int
    weight: int
    window: NotRequired[int]


class Entered(NamedTuple):
    #: None if all the gates were rates, which are not given back.
    permit: str | None
    #: It did not enter, and never could: every slot's owner is waiting in turn.
    deadlocked: bool


def take(
    connection: Connection, op: str, fence: Fence, request: Mapping[str, Any]
) -> tuple[str, Reply]:
    """Ask for a permit under a new ID. Raises `Blocked`."""
    permit = secrets.token_hex(8)
    reply = connection.change(op, {**fence.request(), **request, "permit": permit})
    if "full" in reply:
        raise Blocked(reply["full"])
    return permit, reply


class Permits:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def enter(
        self, fence: Fence, gates: Sequence[Gate], callers: Mapping[str, str] | None
    ) -> Entered:
        """Pass all of the gates or none. Raises `Blocked`.

        For a call inside a skill, `callers` has the gate of each permit for a slot that they have.
        """
        request = {"gates": gates, "nested": callers is not None, "slots": callers or False}
        permit, reply = take(self._connection, "enter", fence, request)
        return Entered(permit if reply.get("taken") else None, "stuck" in reply)

    def release(self, fence: Fence, permit: str, verdict: Verdict, *, ride: bool = False) -> None:
        send = self._connection.defer if ride else self._connection.change
        send("release", fence.request() | {"permit": permit, "verdict": verdict})

    def hand_over(self, fence: Fence, permit: str) -> None:
        """Pass it from the step to its worker, for a skill that goes on after its timeout."""
        self._connection.change("hand_over", fence.request() | {"permit": permit})

    def release_stray(self, fence: Fence, permit: str) -> None:
        self._connection.change("release_stray", fence.request() | {"permit": permit})
