"""The catalog in Redis, which lets a service submit runs without the skills' code."""

import hashlib
import json
from dataclasses import fields
from typing import Any
from uuid import uuid4

from stretto.compose.catalog import Catalog, Deployment, SkillInfo
from stretto.engine.ledger.connection import Ledger, key
from stretto.engine.ledger.records import FORMAT, NewerFormat, dump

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
        skills, reducers, workflows = {}, set(), {}
        for field, text in sorted(stored.items()):
            kind, _, name = field.partition(":")
            if kind == "skill":
                entry = json.loads(text)
                skills[name] = SkillInfo(**{known: entry[known] for known in _KNOWN & entry.keys()})
            elif kind == "reducer":
                reducers.add(name)
            elif kind == "workflow":
                number, _, content = text.partition(" ")
                workflows[name] = deployment(name, int(number), content)
        self.last = stored.get("version"), Catalog(skills, frozenset(reducers), workflows)
        return self.last[1]

    def clear(self) -> None:
        """Forget the skills and reducers."""

        def forget(client: Any) -> None:
            names = [name for name in client.hkeys(_KEY) if name.startswith(("skill:", "reducer:"))]
            if names:
                client.pipeline().hdel(_KEY, *names).hset(_KEY, "version", uuid4().hex).execute()

        self._ledger.do(forget)


def deployment(name: str, version: int, text: str) -> Deployment:
    stored = json.loads(text)
    if stored.pop("format") > FORMAT:
        raise NewerFormat(
            f"The workflow '{name}' was deployed by a newer Stretto. Upgrade this one."
        )
    return Deployment(name, version, **stored)
