"""A LangGraph store on plain Redis, one for each tenant.

It fetches the items that an operation could concern. LangGraph's own store then filters and ranks.
"""

from collections.abc import Iterable
from copy import copy, deepcopy
from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result
from langgraph.store.memory import InMemoryStore

from stretto.compose.chunks import chunked
from stretto.engine.calls.threads import in_thread
from stretto.engine.graphs import codec
from stretto.engine.graphs.saver import field_name
from stretto.engine.ledger.records import dump, parse
from stretto.engine.ledger.threads import SEPARATOR, Thread

_PAGE = 500


def _field(namespace: Iterable[str], *key: str) -> list[str]:
    """As JSON, in which no part can have the separator."""
    return ["item", *map(dump, namespace), *(f"={dump(one)}" for one in key)]


class RedisStore(BaseStore):
    def __init__(self, home: Thread, serde: SerializerProtocol, own: InMemoryStore | None) -> None:
        """`own` is the store that it replaces. Its index applies, and its items are defaults."""
        self._home, self._serde, self._own = home, serde, own or InMemoryStore()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        memory = self._view(ops := list(ops))
        results = memory.batch(ops)
        self._save(memory, ops)
        return deepcopy(results)  # A node may change an item, and all tenants share the defaults.

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        memory = await in_thread(self._view, ops := list(ops))
        results = await memory.abatch(ops)
        await in_thread(self._save, memory, ops)
        return deepcopy(results)

    def _view(self, ops: list[Op]) -> InMemoryStore:
        memory, empty = copy(self._own), InMemoryStore()
        memory._data, memory._vectors = empty._data, empty._vectors
        for namespace, items in list(self._own._data.items()):
            memory._data[namespace].update(items)
            vectors = self._own._vectors.get(namespace, {})
            memory._vectors[namespace].update({key: dict(one) for key, one in vectors.items()})
        fields = sorted({field for op in ops for field in self._concerned(op)})
        for page in chunked(fields, _PAGE):
            for field, text in zip(page, self._home.get(page), strict=True):
                if text:
                    self._load(memory, field, codec.unpack(self._serde, text))
        return memory

    def _concerned(self, op: Op) -> list[str]:
        if isinstance(op, PutOp):
            return []
        if isinstance(op, GetOp):
            return [field_name(*_field(op.namespace, op.key))]
        prefix = () if isinstance(op, ListNamespacesOp) else op.namespace_prefix
        return self._home.fields(*_field(prefix))

    @staticmethod
    def _load(memory: InMemoryStore, field: str, record: dict[str, Any] | None) -> None:
        _, *parts, last = field.split(SEPARATOR)
        namespace, key = tuple(map(parse, parts)), parse(last[1:])
        if record is None:
            memory._data[namespace].pop(key, None)
            return
        memory._vectors[namespace][key] = record.pop("vectors")
        memory._data[namespace][key] = Item(key=key, namespace=namespace, **record)

    def _save(self, memory: InMemoryStore, ops: list[Op]) -> None:
        kept, gone = {}, []
        for namespace, key, *_ in (op for op in ops if isinstance(op, PutOp)):
            field = field_name(*_field(namespace, key))
            if item := memory._data[namespace].get(key):
                record = {
                    name: getattr(item, name) for name in ("value", "created_at", "updated_at")
                }
                vectors = memory._vectors[namespace].get(key, {})
                kept[field] = codec.pack(self._serde, record | {"vectors": vectors})
            elif key in self._own._data.get(namespace, ()):  # Or the default would show again.
                kept[field] = codec.pack(self._serde, None)
            else:
                gone.append(field)
        if kept or gone:
            self._home.put(kept, remove=gone)
