"""One request of a library's to a model: reserved before, and priced and journalled after."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from stretto.engine.calls import model_use
from stretto.engine.calls.call import CutOff, GuardedCall, Interruption, Spent, timed_out
from stretto.engine.calls.guards import quota
from stretto.engine.calls.metering import caps
from stretto.engine.calls.metering.apis import ModelCall
from stretto.engine.calls.metering.reply import ReplyReader
from stretto.engine.calls.reservation import ModelReservation, list_reused
from stretto.engine.failure import CANCELLED
from stretto.skills.errors import CallFailed, Refused
from stretto.skills.llm.bills import Bill


class Requester(Protocol):
    """The context of the skill or graph node that sends it."""

    @property
    def guarded(self) -> GuardedCall: ...

    @property
    def cancelled(self) -> bool: ...

    def name_request(self, digest: str) -> str: ...


class MeteredRequest:
    """Its methods may block. To end the step they raise `Interruption`, which no SDK retries."""

    def __init__(self, sender: Requester, request: ModelCall, url: str, path: str) -> None:
        self._sender, self._call, self._request = sender, sender.guarded, request
        self._settings = self._call.worker.settings.models
        self._url = url
        self._name = sender.name_request(
            hashlib.sha256(path.encode() + request.content).hexdigest()
        )
        self._reservation: ModelReservation | None = None
        #: What its reply must be capped at, to cost no more than `begin` has reserved.
        self.cap: int | None = None
        #: By the room for its reply, its tokens and dollars. Pricing is slow.
        self._worst_cases: dict[int, tuple[int, float | None]] = {}
        self._ending = threading.Lock()
        if invocation := model_use.invocation.get():
            invocation.is_metered = True

    def begin(self) -> dict[str, Any] | None:
        """The `type` and `text` of its reply, if an earlier start of the step has paid for that."""
        call, request = self._call, self._request
        if call.outermost.interruption:
            raise Interruption
        with self._ending_the_step():
            if record := call.journal.take(self._name):
                list_reused(call, request.model, request.prompt(), record["reply"])
                quota.note_metered(call, record["tokens"], record["usd"])
                self._count_tools(record["tools"])
                return dict(record)
            self._reserve()
        self._sent = time.monotonic()
        return None

    def _reserve(self) -> None:
        call, request = self._call, self._request
        own = self._settings.named(request.model)
        rate = own.rate if own else None
        self._read = request.most_input(call.outermost.metered)
        self._least = (own or self._settings).max_tokens
        if not (request.is_open_ended and (limits := quota.limited_units(call))):
            self._reserve_for(self._least, rate)
            return
        longest = caps.longest_reply(request.model, request.api.provider, self._url)
        room = caps.ReplyRoom(call, self._least, longest, self._cost)
        wanted = room.first(limits)
        while not self._reservation:
            try:
                self._reserve_for(wanted, rate)
            except Spent:  # It may fit with less room, now that others have spent more.
                if (wanted := room.now()) >= self._room:
                    raise
        self.cap = None if self._room == longest else self._room

    def _reserve_for(self, room: int, rate: str | None) -> None:
        self._room, request = room, self._request
        tokens, usd = self._worst_case(room)
        self._reservation = ModelReservation(
            self._call,
            self._name,
            request.model,
            tokens,
            usd,
            rate,
            prompt=request.prompt(),
            is_metered=True,
            usual_tokens=self._read + request.most_output(min(self._least, room)),
        )

    def _cost(self, room: int) -> dict[str, float]:
        tokens, usd = self._worst_case(room)
        return {"tokens": tokens, "usd": usd or 0}

    def _worst_case(self, room: int) -> tuple[int, float | None]:
        if room not in self._worst_cases:
            self._worst_cases[room] = (bill := self._bill(room)).tokens, self._price(bill)
        return self._worst_cases[room]

    def _bill(self, room: int) -> Bill:
        """If each reply takes all that room, or all of the request's own cap."""
        return Bill.of(self._read, self._request.most_output(room), self._request.body)

    def check(self) -> None:
        """While a reply streams."""
        if self._sender.cancelled:
            self.hang_up()
            with self._ending_the_step():
                stopped = self._call.worker.is_stopped(self._call.fence.holder)
                raise CutOff("It was cancelled.", CANCELLED) if stopped else timed_out(self._call)

    def finish(self, reply: ReplyReader, content_type: str, was_capped: bool) -> None:
        if not reply.is_whole:
            self.hang_up()
        if not (reservation := self._end()):
            return
        api = self._request.api
        billed = Bill.read(reply.billing, api.provider, api.flavor)
        bill = billed or self._bill(self._most_written(reply))
        usd = self._price(bill)
        # A provider may stop a few tokens short of a cap. Far short, the cause is another.
        is_full = (bill.counts.output_tokens or 0) >= 0.9 * self._room
        with self._ending_the_step():
            if was_capped and reply.is_truncated and is_full:
                # It stays out of the journal, so that a retry with more budget asks again.
                reservation.settle(tokens=bill.tokens, usd=usd, reply=reply.text)
                raise self._cut_short()
            # Journalled first, so that a crash between the two never pays for it twice.
            text = b"".join(reply.passed).decode(errors="replace")
            record = {"type": content_type, "text": text, "tools": reply.tool_calls}
            try:
                self._call.journal.add(
                    self._name, record | {"tokens": bill.tokens, "usd": usd, "reply": reply.text}
                )
            finally:
                reservation.settle(tokens=bill.tokens, usd=usd, reply=reply.text)
            self._count_tools(reply.tool_calls)

    def fail(self) -> None:
        """It is sure to have cost nothing."""
        if reservation := self._end():
            reservation.settle(tokens=0, usd=0, status="failed")

    def abandon(self) -> None:
        """What it cost is unknown, so all that was reserved counts as spent."""
        if reservation := self._end():
            reservation.abandon()

    def hang_up(self) -> None:
        """Its reply was left unfinished, and holds no more than a model can write in that time."""
        room = self._least + int(caps.FASTEST * (time.monotonic() - self._sent))
        if room >= self._room or self._request.body.get("background"):  # That one goes on.
            self.abandon()
        elif reservation := self._end():
            tokens, usd = self._worst_case(room)
            reservation.settle(tokens=tokens, usd=usd, status="abandoned")

    def _most_written(self, reply: ReplyReader) -> int:
        """For a reply that reports no usage."""
        if reply.is_truncated or not (text := reply.text):
            return self._room
        return min(self._room, max(self._least, len(text.encode())))

    def _cut_short(self) -> Refused:
        self._call.note("quota", "refused")
        return Refused(
            f"The reply of '{self._request.model}' was cut at {self._room} tokens, all the room "
            "that its budget gives a request with no cap. Raise the limit, or give the request a "
            "cap of its own.",
            "quota",
        )

    def _end(self) -> ModelReservation | None:
        with self._ending:
            reservation, self._reservation = self._reservation, None
        return reservation

    def _price(self, bill: Bill) -> float | None:
        """By the model that answered, if its price is known. It may have been asked by an alias."""
        for name in filter(None, (bill.model, self._request.model)):
            own = self._settings.price_of(self._request.model) or self._settings.price_of(name)
            if (usd := bill.cost(name, self._request.api.provider, self._url, own)) is not None:
                return usd
        return None

    def _count_tools(self, count: int) -> None:
        step, most = self._call.outermost, self._call.site.header.max_tool_calls
        step.tool_calls += count
        if most is not None and step.tool_calls > most:
            step.note("recursion", "refused")
            raise Refused(
                f"The model has chosen more than {most} calls, the limit `calls`.", "recursion"
            )

    @contextmanager
    def _ending_the_step(self) -> Iterator[None]:
        try:
            yield
        except CallFailed as error:
            # A timeout may be that of an inner call alone.
            ended = self._call if isinstance(error, CutOff) else self._call.outermost
            ended.interruption = ended.interruption or error
            raise Interruption from None
