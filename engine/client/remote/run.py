"""A run, read and changed through the API."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from itertools import islice
from typing import Any, Self

from stretto.compose.durations import parse_duration
from stretto.engine.client import wire
from stretto.engine.client.forks import forks_of
from stretto.engine.client.handle import RunHandle
from stretto.engine.client.logs import LogLine
from stretto.engine.client.remote.connection import (
    RETRIED,
    ApiConnection,
    RetryPolicy,
    given,
    segment,
    types_of,
    view,
)
from stretto.engine.client.remote.stream import EventStream
from stretto.engine.client.run import DeleteResult
from stretto.engine.client.selection import Selection
from stretto.engine.client.views import EventToken, Person, Question, RunInfo, Status, StepInfo
from stretto.engine.client.waiting import LOOK_EVERY, PATIENCE, WAITING_PATIENCE, RunWait
from stretto.engine.errors import InvalidAnswer, RunCancelled, RunFailed, RunNotFound
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.engine.ledger.reports import Event
from stretto.skills.options import Duration
from stretto.skills.values import with_tags


class RemoteRun(RunHandle):
    def __init__(self, connection: ApiConnection, id: str) -> None:
        self.id = id
        self._api = connection
        self._path = f"/v1/runs/{id}"

    @property
    def scheduled_at(self) -> str | None:
        time: str | None = self._api.get(self._path, output=False)["scheduled_at"]
        return time

    def info(self) -> RunInfo:
        return view(RunInfo, self._api.get(self._path, output=False))

    def result(self, timeout: Duration | None = None) -> Any:
        waiting = RunWait(self.info, timeout)
        while True:
            found = self._api.get(self._path, _patience(waiting), wait=f"{waiting.span():.3f}")
            if waiting.judge(view(RunInfo, found)):
                return self._output(found)

    def events(self, after: str | None = None, *, follow: bool = True) -> Iterator[Event]:
        stream = EventStream(self._api, f"{self._path}/events", after, follow)
        while not stream.over:
            try:
                with self._api.client.stream(**stream.request()) as response:
                    if not stream.accepts(response):
                        response.read()
                        stream.explain(response)
                    for chunk in response.iter_bytes():
                        yield from stream.take(chunk)
                time.sleep(stream.closed())
            except RETRIED as error:
                time.sleep(stream.retries.pause(error))

    def event_token(self, lifetime: Duration = wire.TOKEN_LIFETIME) -> EventToken:
        path, body = f"{self._path}/events/token", {"lifetime": parse_duration(lifetime)}
        return view(EventToken, self._api.change("POST", path, body, repeatable=True))

    def steps(self) -> list[StepInfo]:
        found = self._api.items(f"{self._path}/steps", wire.MAX_STEPS_PAGE)
        return [view(StepInfo, one) for one in found]

    def logs(self, step: str | None = None, *, after: int = 0) -> list[LogLine]:
        found = self._api.items(f"{self._path}/logs", step=step, after=after)
        return [view(LogLine, one) for one in found]

    def state(self, at: str | None = None) -> dict[str, Any]:
        return dict(self._api.get(f"{self._path}/state", at=at))

    def cancel(self) -> bool:
        return bool(self._api.change("POST", f"{self._path}/cancel")["cancelled"])

    def delete(self) -> DeleteResult:
        try:
            return view(DeleteResult, self._api.change("DELETE", self._path, repeatable=True))
        except RunNotFound:
            return DeleteResult(False, forks_of(self.id, self._forks))

    def _forks(self, selection: Selection, most: int) -> Iterator[RunInfo]:
        found = self._api.items("/v1/runs", min(most, wire.MAX_PAGE), fork_of=selection.fork_of)
        return (view(RunInfo, one) for one in islice(found, most))

    def questions(self) -> list[Question]:
        return [view(Question, one) for one in self._api.get(self._path, output=False)["questions"]]

    def retry(self, *, tolerated: bool = False) -> Self:
        self._api.change("POST", f"{self._path}/retry", tolerated=tolerated or None)
        return self

    def retry_undo(self) -> Self:
        self._api.change("POST", f"{self._path}/retry-undo")
        return self

    def dismiss(self) -> Self:
        self._api.change("POST", f"{self._path}/dismiss")
        return self

    def checkpoints(self, at: str) -> list[Checkpoint]:
        found = self._api.items(f"{self._path}/checkpoints", at=at)
        return [view(Checkpoint, one) for one in found]

    def answer_as(self, by: Person | None, value: Any, question: str | None) -> bool:
        return self._reply({"value": value, "question": question} | types_of(value), by)

    def answer_typed(self, by: Person | None, text: str, question: str | None) -> bool:
        return self._reply({"text": text, "question": question}, by)

    def _reply(self, body: Mapping[str, Any], by: Person | None) -> bool:
        if by:
            raise InvalidAnswer(
                "Over HTTP, the API key says who answers. Use your own, and give no name or role."
            )
        return bool(self._api.change("POST", f"{self._path}/answer", body)["counted"])

    def _signal(self, name: str, value: Any, key: str | None) -> bool:
        path = f"{self._path}/signals/{segment(name)}"
        body = {"value": value, "key": key} | types_of(value)
        # Without a key, a request whose reply was lost would be received twice.
        sent = self._api.change("POST", path, body, repeatable=key is not None, envelope=True)
        return bool(sent["kept"])

    def _fork(self, at: str, state: dict[str, Any], checkpoint: str | None) -> RunHandle:
        body = given({"at": at, "state": state, "checkpoint": checkpoint}) | types_of(state)
        return RemoteRun(self._api, self._api.change("POST", f"{self._path}/fork", body)["id"])

    def input_schemas(self) -> Mapping[str, Any] | None:
        found: Mapping[str, Any] | None = self._api.get(f"{self._path}/schema")["inputs"]
        return found

    async def result_async(self, timeout: Duration | None) -> Any:
        waiting = RunWait(self.info, timeout)
        retries = RetryPolicy(self._api.url, _patience(waiting))
        async with self._api.connect_async() as client:
            while True:
                try:
                    response = await client.get(
                        self._path, params={"wait": f"{waiting.span():.3f}"}
                    )
                    found = self._api.document(response)
                except RETRIED as error:
                    await asyncio.sleep(retries.pause(error))
                else:
                    if waiting.judge(view(RunInfo, found)):
                        return self._output(found)
                    retries = RetryPolicy(self._api.url, _patience(waiting))

    async def events_async(self, after: str | None, follow: bool) -> AsyncIterator[Event]:
        stream = EventStream(self._api, f"{self._path}/events", after, follow)
        async with self._api.connect_async() as client:
            while not stream.over:
                try:
                    async with client.stream(**stream.request()) as response:
                        if not stream.accepts(response):
                            await response.aread()
                            stream.explain(response)
                        async for chunk in response.aiter_bytes():
                            for event in stream.take(chunk):
                                yield event
                    await asyncio.sleep(stream.closed())
                except RETRIED as error:
                    await asyncio.sleep(stream.retries.pause(error))

    def _output(self, found: Mapping[str, Any]) -> Any:
        if error := found["error"]:
            fields = ("kind", "step", "message", "type", "traceback")
            raise RunFailed(*(error[name] for name in fields))
        if found["status"] == Status.CANCELLED:
            raise RunCancelled(f"Run {self.id} was cancelled.")
        return self.present(with_tags(found["output"], found.get("types", ())))


def _patience(waiting: RunWait) -> float:
    return PATIENCE if waiting.span() < LOOK_EVERY else WAITING_PATIENCE
