"""Copies a thread as it once was, for a fork or a retry. `saver.py` describes its fields."""

from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID, uuid5

from langgraph._internal._constants import INPUT

from stretto.compose.chunks import chunked
from stretto.engine.graphs import codec
from stretto.engine.graphs.history import TASK
from stretto.engine.graphs.saver import field_name
from stretto.engine.graphs.turns import HEAD_FIELDS
from stretto.engine.ledger.threads import SEPARATOR, Thread

#: Fields in one request. A value can be a whole transcript, and Redis serves nobody else meanwhile.
_PAGE = 50


def authors(thread: Thread) -> list[tuple[str, str]]:
    """The ID of each of the outermost graph's checkpoints, and of the step's task that made it."""
    records = _records(thread, reversed(thread.fields("checkpoint", "")))
    return [(checkpoint["id"], metadata.get(TASK)) for _, (checkpoint, metadata, _) in records]


def copy_before(source: Thread, target: Thread, end: str | None) -> None:
    """As the step that made the checkpoint `end` found it or, without one, as it is."""
    # IDs are in order of time.
    kept = [one for one in source.fields("checkpoint") if not end or _parts(one)[2] < end]
    ids = {_parts(one)[2] for one in kept}
    writes = [one for one in source.fields("write") if _parts(one)[2] in ids]
    if end and (last := max((_parts(one)[2] for one in kept if not _parts(one)[1]), default="")):
        # LangGraph stores the input of a `DeltaChannel` with the checkpoint before it.
        next_input = str(uuid5(UUID(last), INPUT))
        writes = [one for one in writes if _parts(one)[3] != next_input]
    others = [*source.fields("spent"), *source.fields("stopped"), *(() if end else HEAD_FIELDS)]
    _copy(source, target, kept, [*writes, *others])


def copy_until(source: Thread, target: Thread, namespace: str, id: str) -> None:
    """As it was when this checkpoint had just been made."""
    kept = sorted((at, space) for _, space, at in map(_parts, source.fields("checkpoint")))
    kept = [one for one in kept if one[0] <= id]
    latest = {space: at for at, space in kept}
    # What the graphs around it went on to write would finish the very task that is to run again.
    unfinished = {at for space, at in latest.items() if f"{namespace}|".startswith(f"{space}|")}
    settled = {at for at, _ in kept} - unfinished - {latest[""]}
    writes = [one for one in source.fields("write") if _parts(one)[2] in settled]
    _copy(source, target, [field_name("checkpoint", space, at) for at, space in kept], writes)


def _copy(source: Thread, target: Thread, checkpoints: list[str], others: list[str]) -> None:
    values = {
        field_name("value", _parts(field)[1], channel, version)
        for field, (checkpoint, _, _) in _records(source, checkpoints)
        for channel, version in checkpoint["channel_versions"].items()
    }
    for page in _pages(source, [*source.fields("items"), *values, *others]):
        target.put(page)
    # Last, and at once: a copy that has any checkpoint is taken to be whole.
    target.put({name: text for page in _pages(source, checkpoints) for name, text in page.items()})


def _records(thread: Thread, fields: Iterable[str]) -> Iterator[tuple[str, Any]]:
    serde = codec.serializer(())
    for page in _pages(thread, fields):
        yield from ((name, codec.unpack(serde, text)) for name, text in page.items())


def _pages(thread: Thread, fields: Iterable[str]) -> Iterator[dict[str, str]]:
    for names in chunked(fields, _PAGE):
        yield {name: text for name, text in zip(names, thread.get(names), strict=True) if text}


def _parts(field: str) -> list[str]:
    return field.split(SEPARATOR)
