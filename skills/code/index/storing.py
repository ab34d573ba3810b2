"""The second stage of an update: files are parsed, and their facts go into the draft."""

import json
import sqlite3
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from stretto import MissingExtra, collecting_seldom
from stretto.skills.code.fulltext import tables
from stretto.skills.code.graph.extract import extract
from stretto.skills.code.index import draft
from stretto.skills.code.index.contents import Contents, read
from stretto.skills.code.index.database import transaction
from stretto.skills.code.index.encoding import to_utf8


class _Version(NamedTuple):
    id: int
    digest: str
    skipped: str | None


@collecting_seldom()
def store(db: sqlite3.Connection, root: Path, paths: Iterable[str]) -> None:
    """They are parsed first and written together, so other processes wait only for the writing."""
    work = []
    for path in paths:
        seen = _newest(db, path)
        work.append((path, seen, _replacement(root, path, seen)))
    with transaction(db):
        for path, seen, new in work:
            if (newest := _newest(db, path)) != seen:
                # Another process has stored it meanwhile, perhaps from a later reading.
                new = _replacement(root, path, newest)
            if isinstance(new, tuple):
                draft.put(db, *new)
            elif new == "gone" and newest:
                draft.remove(db, newest.id)


def _newest(db: sqlite3.Connection, path: str) -> _Version | None:
    query = "SELECT id, digest, skipped FROM file_rows WHERE path = ? AND died IS NULL"
    row = db.execute(query, [path]).fetchone()
    return _Version(*row) if row else None


def _replacement(
    root: Path, path: str, version: _Version | None
) -> tuple[Contents, draft.Parsed | None] | Literal["gone", "same"]:
    contents = read(root, path)
    if contents is None:
        return "gone"
    if version and contents.match(version.digest, version.skipped):
        return "same"
    if contents.skipped:
        return contents, None
    try:
        return contents, _parse(path, contents.raw)
    except MissingExtra:
        raise  # Marking it as skipped would last until the file changed, grammar or not.
    except Exception as error:
        # One odd file must not cost the repository its index.
        return contents._replace(skipped=f"not parsed ({type(error).__name__})"), None


def _parse(path: str, raw: bytes) -> draft.Parsed:
    source = to_utf8(raw)
    facts = extract(path, source)
    names = [one.name for one in facts.symbols if one.kind not in ("module", "parameter")]
    terms = tables.prepare(path, source.decode(errors="replace"), names, facts.import_lines)
    unit, edges = facts.unit.encode(), json.dumps(facts.edges)
    return draft.Parsed(
        source, facts, terms, *(zlib.compress(t.encode(), 1) for t in (unit, edges))
    )
