"""The catalog in Redis, which lets a service submit runs without the skills' code."""

import json
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import Any
from uuid import uuid4

from stretto.compose.catalog import Catalog, Deployment, SkillInfo
from stretto.engine.ledger import roster
from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.records import DEPLOYMENT_FORMAT, FORMAT, NewerFormat, dump

KEY = key("catalog")
_KNOWN = {field.name for field in fields(SkillInfo)}


class SharedCatalog:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        #: As last read, with its version.
        self.last: tuple[str | None, Catalog] = (None, Catalog())

    def publish(self, catalog: Catalog) -> None:
        """Add these entries, replacing any of the same names."""
        self._connection.do(lambda client: write(client, entries(catalog)))

    def read(self) -> Catalog:
        """The same object for as long as the catalog is unchanged."""
        version, catalog = self.last
        if self._connection.do(lambda client: client.hget(KEY, "version")) == version:
            return catalog
        stored: dict[str, str] = self._connection.do(lambda client: client.hgetall(KEY))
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
                workflows[name] = parse_deployment(name, int(number), content)
        self.last = stored.get("version"), Catalog(skills, frozenset(reducers), workflows)
        return self.last[1]

    def note(self, added: Deployment, before: str | None, after: str) -> None:
        """If that was the only change between these versions, the rest need not be read again."""
        version, catalog = self.last
        if version == before:
            workflows = {**catalog.workflows, added.name: added}
            self.last = after, replace(catalog, workflows=workflows)

    def clear(self) -> None:
        """Forget the skills and reducers."""

        def empty(client: Any) -> None:
            forget(pipeline := client.pipeline(), stored(client))
            pipeline.execute()

        self._connection.do(empty)


def entries(catalog: Catalog) -> dict[str, str]:
    """Its skills and reducers, as fields of the hash."""
    skills = {f"skill:{name}": dump(info) for name, info in catalog.skills.items()}
    return skills | {f"reducer:{name}": "" for name in sorted(catalog.reducers)}


def digests(fields: Mapping[str, str]) -> dict[str, str]:
    return {field: roster.digest(text) for field, text in fields.items()}


def stored(client: Any) -> dict[str, str]:
    fields = client.hgetall(KEY).items()
    return {field: text for field, text in fields if field.startswith(("skill:", "reducer:"))}


def write(client: Any, fields: Mapping[str, str]) -> None:
    before = stored(client)
    if fields.items() <= before.items():
        return
    pipeline = client.pipeline()
    pipeline.hset(KEY, mapping={**fields, "version": uuid4().hex, "format": FORMAT})
    # Or workers that are running now would retire what was published for their successors.
    if new := {field: text for field, text in fields.items() if field not in before}:
        roster.enrol(pipeline, roster.Edition(entries=digests(new)), roster.clock(client))
    pipeline.execute()


def forget(pipeline: Any, fields: Collection[str]) -> None:
    if fields:
        pipeline.hdel(KEY, *fields).hset(KEY, "version", uuid4().hex)


def parse_deployment(name: str, version: int, text: str) -> Deployment:
    stored = json.loads(text)
    if stored.pop("format") > DEPLOYMENT_FORMAT:
        raise NewerFormat(
            f"The workflow '{name}' was deployed by a newer Stretto. Upgrade this one."
        )
    return Deployment(name, version, **stored)
