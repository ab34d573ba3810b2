"""The third stage of an update: the edges of new files, and of those that their changes affect."""

import json
import sqlite3
import struct
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cache
from math import fsum, sqrt
from typing import NamedTuple

from stretto import collecting_seldom
from stretto.skills.code.graph.records import CodeEdge, Declaration, Unit
from stretto.skills.code.index.database import meta, transaction
from stretto.skills.code.index.draft import key_number

#: An edge as it is stored: source, kind, target, line, column, guess.
_Row = tuple[int, str, int, int, int, bool]
#: What a guessed edge counts for, in how much one file depends on another.
_GUESS = 0.1


class _Result(NamedTuple):
    file: int
    rows: list[_Row]
    uses: str
    consulted: bytes


def unlinked(db: sqlite3.Connection) -> dict[int, int]:
    """The files to link, by path, each with a measure of the work. Call it in a transaction."""
    if changed := {key for (key,) in db.execute("SELECT key FROM changed_keys")}:
        stale = [
            [file]
            for file, keys in db.execute("SELECT file, consulted FROM links")
            if asked_for_any(keys, changed)
        ]
        db.executemany("DELETE FROM links WHERE file = ?", stale)
        db.execute("DELETE FROM changed_keys")
    query = """
        SELECT file, size FROM units JOIN file_rows ON id = file
        WHERE file NOT IN (SELECT file FROM links) ORDER BY path
    """
    return dict(db.execute(query))


def asked_for_any(consulted: bytes, keys: set[int]) -> bool:
    """`consulted` is a file's column of that name, and `keys` are from `key_number`."""
    return not keys.isdisjoint(struct.unpack(f"<{len(consulted) // 4}I", consulted))


class Linker:
    """Links batches of files, and remembers the declarations that it has read."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._generation = -1
        self._lookup = cache(self._declarations)
        self._place = cache(self._place_of)

    @collecting_seldom()
    def link(self, files: Iterable[int]) -> None:
        """Beside other writers. If one changes a file meanwhile, these stay unlinked."""
        with self._db:
            self._db.execute("BEGIN")
            results = self._work_out(files)
        with transaction(self._db):
            if meta(self._db, "generation") == self._generation:
                self._write(results)

    def link_now(self, files: Iterable[int]) -> None:
        """In the caller's transaction."""
        for file in files:
            self._write(self._work_out([file]))

    def _work_out(self, files: Iterable[int]) -> list[_Result]:
        if (generation := meta(self._db, "generation")) != self._generation:
            self._generation = generation
            self._lookup.cache_clear()
            self._place.cache_clear()
        query = "SELECT file, unit, edges FROM units WHERE file = ?"
        rows = (row for file in files for row in self._db.execute(query, [file]).fetchall())
        return [self._result(*row) for row in rows]

    def _result(self, file: int, packed: bytes, own: bytes) -> _Result:
        from stretto.skills.code.graph.link import link

        unit = Unit.decode(zlib.decompress(packed))
        linked = link(unit, self._lookup)
        rows, uses = list[_Row](), Counter[tuple[str, int, bool]]()
        edges = *map(CodeEdge._make, json.loads(zlib.decompress(own))), *linked.edges
        for edge in dict.fromkeys(edges):
            source, target = self._place(edge.source), self._place(edge.target)
            if source and target:
                rows.append((source[0], edge.kind, target[0], edge.line, edge.column, edge.guess))
                node, path = source if target[1] == unit.path else target
                if path != unit.path:
                    uses[path, node, edge.guess] += 1
        for edge in linked.unresolved:
            if (source := self._place(edge.source)) and (target := self._place(edge.target)):
                rows.append((source[0], f"?{edge.kind}", target[0], edge.line, edge.column, True))
        keys = sorted(map(key_number, linked.consulted))
        return _Result(file, rows, _weights(uses), struct.pack(f"<{len(keys)}I", *keys))

    def _declarations(self, key: str) -> list[Declaration]:
        rows = self._db.execute("SELECT declaration FROM declarations WHERE key = ?", [key])
        return [Declaration.decode(text) for (text,) in rows]

    def _place_of(self, id: str) -> tuple[int, str] | None:
        """A symbol's node and path."""
        query = """
            SELECT node, path FROM nodes JOIN symbol_rows USING (node)
            JOIN file_rows ON file_rows.id = file WHERE nodes.id = ? AND died IS NULL
        """
        place: tuple[int, str] | None = self._db.execute(query, [id]).fetchone()
        return place

    def _write(self, results: list[_Result]) -> None:
        """Only the edges that differ, since most of a file's stay when it is linked again."""
        db, draft = self._db, meta(self._db, "draft")
        query = """
            SELECT source, kind, target, line, col, guess, rowid FROM edge_rows
            WHERE file = ? AND died IS NULL
        """
        for file, rows, uses, consulted in results:
            old = {row[:-1]: row[-1] for row in db.execute(query, [file])}
            new = [row for row in rows if old.pop(row, None) is None]
            db.executemany(
                f"UPDATE edge_rows SET died = {draft} WHERE rowid = ?", zip(old.values())
            )
            db.executemany(
                f"INSERT INTO edge_rows VALUES ({file}, ?, ?, ?, ?, ?, ?, {draft}, NULL)", new
            )
            db.execute("INSERT OR REPLACE INTO links VALUES (?, ?, ?)", (file, uses, consulted))


def _weights(uses: Counter[tuple[str, int, bool]]) -> str:
    """Using ten of a file's symbols says more than using one of them ten times."""
    parts: dict[str, list[float]] = {}
    for (path, _, guess), count in uses.items():
        parts.setdefault(path, []).append(sqrt(count) * (_GUESS if guess else 1))
    return json.dumps({path: round(fsum(parts[path]), 2) for path in sorted(parts)})
