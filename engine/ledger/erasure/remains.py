"""Finds and deletes what runs have left in Redis. No call handles more than a page."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from stretto.compose.chunks import chunked
from stretto.engine.ledger.changes import STREAM
from stretto.engine.ledger.connection import Connection, Reply, key
from stretto.engine.ledger.erasure.erasures import Erasure
from stretto.engine.ledger.new_run import idempotency_key
from stretto.engine.ledger.outbox import GROUP

_PAGE = 500
#: A reply may be large.
_REPLIES_AT_ONCE = 20
#: Milliseconds. An entry's ID has the time of its own command, which follows that of its script.
_SLACK = 1000
_RUN_ID = re.compile(r"[0-9a-f]{32}")


class RunRemains:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def uncopied_children(self, runs: Iterable[str]) -> list[str]:
        """Those at any depth that history has yet to be given."""
        pages = self._scan("uncopied_children", runs=dict.fromkeys(runs, True))
        return [id for page in pages for id in page["ids"]]

    def abandoned_runs(self) -> list[str]:
        """Some of those whose clients stored files for them, and never submitted them."""
        return list(self._ask("abandoned_runs")["ids"])

    def erase_mentions(self, erasures: Sequence[Erasure]) -> None:
        """Those of submitted runs, outside their own keys."""
        groups = self._connection.do(_groups)
        for one in erasures:
            name = bool(one.name) and idempotency_key(one.tenant, one.name)
            self._ask("erase_names", run=one.id, workflow=one.workflow, key=name)
            while self._ask("erase_cached", run=one.id)["more"]:
                pass
        runs = {one.id: True for one in erasures}
        for start, end in _lifetimes(erasures) if groups is not None else ():
            self._erase_changes(str(start), runs=runs, groups=groups, to=str(end))
        # After the stream, from which they are filled. A retired webhook still has its group.
        hooks = {one.removeprefix(GROUP) for one in groups or () if one.startswith(GROUP)}
        for hook in hooks | self._connection.do(lambda redis: redis.smembers(key("webhooks"))):
            list(self._scan("erase_deliveries", hook=hook, runs=runs))

    def release(self, ids: Sequence[str]) -> set[str]:
        """Take them off the keepers' lists, and return the digests of their programs."""
        return set(self._ask("release_runs", ids=ids)["programs"])

    def erase_keys(self, ids: Sequence[str]) -> None:
        """The own keys of up to a few hundred runs, and their graphs' threads."""
        while self._ask("erase_runs", ids=ids)["more"]:
            pass

    def erase_staged(self, names: Sequence[str]) -> None:
        self._connection.each(names, lambda pipeline, name: pipeline.unlink(name))

    def erase_programs(
        self, digests: Collection[str], unused: Callable[[Collection[str]], set[str]]
    ) -> None:
        """Of these, those that no run in Redis needs, and of which history has no other run."""
        # Read before history is, so that a run which is archived in between shows in one of them.
        names = [key("program", digest) for digest in digests]
        needed = self._connection.each(names, lambda pipeline, name: pipeline.hget(name, "needed"))
        spare = unused(digests)
        programs = {
            one: at or False for one, at in zip(digests, needed, strict=True) if one in spare
        }
        self._ask("erase_programs", programs=programs)

    def erase_replies(self, ids: set[str]) -> None:
        """A worker's last reply has the state of the step that it claimed, until its next call."""
        callers = self._connection.do(lambda one: list(one.sscan_iter(key("callers"), count=_PAGE)))
        for some in chunked(callers, _REPLIES_AT_ONCE):
            texts = self._connection.do(partial(_replies, some))
            found = {
                caller: text.partition("{")[0]
                for caller, text in zip(some, texts, strict=True)
                if text and '"claim":' in text and not ids.isdisjoint(_RUN_ID.findall(text))
            }
            if found:
                self._ask("erase_replies", replies=found)

    def _erase_changes(self, start: str, **request: Any) -> None:
        while last := self._ask("erase_changes", start=start, **request).get("last"):
            start = f"({last}"

    def _scan(self, op: str, **request: Any) -> Iterator[Reply]:
        yield (reply := self._ask(op, cursor="0", **request))
        while reply["cursor"] != "0":
            yield (reply := self._ask(op, cursor=reply["cursor"], **request))

    def _ask(self, op: str, **request: Any) -> Reply:
        return self._connection.ask(op, request | {"most": _PAGE})


def _lifetimes(erasures: Iterable[Erasure]) -> list[list[int]]:
    """From and to when their runs had changes. Runs that overlap share one pass over the stream."""
    spans: list[list[int]] = []
    for start, end in sorted((one.created, one.ended + _SLACK) for one in erasures):
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
    return spans


def _groups(redis: Any) -> list[str] | None:
    """The consumer groups of the stream of changes. None if there is no such stream."""
    return [one["name"] for one in redis.xinfo_groups(STREAM)] if redis.exists(STREAM) else None


def _replies(callers: Sequence[str], redis: Any) -> list[str | None]:
    return list(redis.mget([key("reply", caller) for caller in callers]))
