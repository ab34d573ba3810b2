"""The catalog in Redis, which lets a service submit runs without the skills' code."""

import hashlib
import json
from dataclasses import fields
from typing import Any

from stretto.compose.catalog import Catalog, SkillInfo
from stretto.engine.ledger.connection import Ledger, key
from stretto.engine.ledger.records import FORMAT, dump

_KEY = key("catalog")
_KNOWN = {field.name for field in fields(SkillInfo)}


class SharedCatalog:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        #: As last read, with its version.
        self.last: tuple[str | None, Catalog] = (None, Catalog())

    def publish(self, catalog: Catalog) -> None:
        """Add these entries, replacing any of the same names."""
        entries = {f"skill:{name}": dump(info) for name, info in catalog.skills.items()}
        entries |= {f"reducer:{name}": "" for name in sorted(catalog.reducers)}

        def write(client: Any) -> None:
            stored = {name: text for name, text in client.hgetall(_KEY).items() if ":" in name}
            # Chained, so that two workers publishing at once cannot give two contents one version.
            if not entries.items() <= stored.items():
                version = hashlib.sha256(dump([stored, entries]).encode()).hexdigest()
                client.hset(_KEY, mapping={**entries, "version": version, "format": FORMAT})

        self._ledger.do(write)

    def read(self) -> Catalog:
        """The same object for as long as the catalog is unchanged."""
        version, catalog = self.last
        if self._ledger.do(lambda client: client.hget(_KEY, "version")) == version:
            return catalog
        stored: dict[str, str] = self._ledger.do(lambda client: client.hgetall(_KEY))
        skills, reducers = {}, set()
        for field, text in sorted(stored.items()):
            kind, _, name = field.partition(":")
            if kind == "skill":
                entry = json.loads(text)
                skills[name] = SkillInfo(**{known: entry[known] for known in _KNOWN & entry.keys()})
            elif kind == "reducer":
                reducers.add(name)
        self.last = stored.get("version"), Catalog(skills, frozenset(reducers))
        return self.last[1]

    def clear(self) -> None:
        self._ledger.do(lambda client: client.delete(_KEY))
