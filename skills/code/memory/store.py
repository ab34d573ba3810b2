"""The memory's file, and its format."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from stretto.skills.code.errors import BadRequest, UnusableFile
from stretto.skills.code.formats import SqliteFormat
from stretto.skills.code.git import ask_text
from stretto.skills.code.memory.records import Comment, Fate, PatchRecord
from stretto.skills.code.workspace.changeset import digest

_MEMORY = SqliteFormat("memory", b"Strm", format=1)
_SCHEMA = Path(__file__).with_name("schema.sql")
#: Seconds to wait for another writer.
_PATIENCE = 30

_Record = TypeVar("_Record", PatchRecord, Comment, Fate)


class PatchRow(NamedTuple):
    id: int
    time: float
    subject: str
    paths: list[str]
    patch: PatchRecord
    head: str | None
    """The commit for which `fate` was worked out."""
    fate: Fate | None


def file_of(root: Path, tenant: str) -> Path:
    """In git's own folder, which worktrees share, `git clean` spares and no clone brings along."""
    if not (common := ask_text(root, "rev-parse", "--git-common-dir")):
        raise UnusableFile(f"{root} is not in a git repository. Name one with --repo.")
    own = "" if tenant == "default" else f"-{digest(tenant)[:20]}"  # A name may hold any sign.
    return (root / common).resolve() / "stretto" / f"memory{own}.sqlite"


class MemoryStore:
    def __init__(self, file: Path) -> None:
        self.file = file

    def put(self, patch: PatchRecord, subject: str, paths: Sequence[str]) -> int:
        upsert = """
            INSERT INTO patches (key, time, subject, paths, patch) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (key) DO UPDATE
            SET subject = excluded.subject, paths = excluded.paths, patch = excluded.patch
        """
        with self._opened(write=True) as db:
            db.execute(upsert, [patch.key, time.time(), subject, json.dumps(paths), _dump(patch)])
            (id,) = db.execute("SELECT id FROM patches WHERE key = ?", [patch.key]).fetchone()
            db.execute("DELETE FROM fates WHERE patch = ?", [id])
        return int(id)

    def latest(self, limit: int) -> list[PatchRow]:
        return self._rows("ORDER BY id DESC LIMIT ?", limit)

    def get(self, id: int) -> PatchRow:
        if not (rows := self._rows("WHERE id = ?", id)):
            raise BadRequest(f"There is no patch {id}. `stretto code memory` lists them.")
        return rows[0]

    def comment(self, id: int, comment: Comment) -> None:
        self.get(id)
        with self._opened(write=True) as db:
            for (text,) in db.execute("SELECT patch FROM patches WHERE id = ?", [id]).fetchall():
                # Not as a `PatchRecord`, which would drop a later release's fields.
                stored = json.loads(text)
                stored["comments"].append(asdict(comment))
                db.execute("UPDATE patches SET patch = ? WHERE id = ?", [json.dumps(stored), id])

    def delete(self, id: int) -> None:
        self.get(id)
        with self._opened(write=True) as db:
            db.execute("DELETE FROM patches WHERE id = ?", [id])

    def settle(self, head: str, fates: Mapping[int, Fate]) -> None:
        statement = "INSERT OR REPLACE INTO fates SELECT id, ?, ? FROM patches WHERE id = ?"
        with self._opened(write=True) as db:
            db.executemany(statement, [[head, _dump(fate), id] for id, fate in fates.items()])

    def _rows(self, clause: str, argument: int) -> list[PatchRow]:
        query = f"""
            SELECT id, time, subject, paths, patches.patch, head, fate
            FROM patches LEFT JOIN fates ON fates.patch = id {clause}
        """
        if not self.file.exists():
            return []
        with self._opened() as db:
            found = (
                db.execute(query, [argument]).fetchall() if _MEMORY.is_made(db, self.file) else []
            )
        return [
            PatchRow(id, at, subject, json.loads(paths), _patch(patch), head, _fate(fate))
            for id, at, subject, paths, patch, head, fate in found
        ]

    @contextmanager
    def _opened(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        try:
            self.file.parent.mkdir(mode=0o700, exist_ok=True)
            with closing(sqlite3.connect(self.file, _PATIENCE, isolation_level=None)) as db, db:
                # Deleted records are overwritten, since they may hold a secret.
                db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                if write and not _MEMORY.is_made(db, self.file):
                    _MEMORY.make(db, _SCHEMA.read_text())
                yield db
        except (sqlite3.DatabaseError, OSError) as error:
            raise UnusableFile(
                f"The memory {self.file} cannot be used: {error}. "
                "Check its disk and its owner, or move it away to start a new one."
            ) from None


def _dump(record: PatchRecord | Fate) -> str:
    return json.dumps(asdict(record))


def _patch(text: str) -> PatchRecord:
    values = json.loads(text)
    comments = [_load(Comment, one) for one in values["comments"]]
    return _load(PatchRecord, values | {"comments": comments})


def _fate(text: str | None) -> Fate | None:
    return _load(Fate, json.loads(text)) if text else None


def _load(record: type[_Record], values: Mapping[str, Any]) -> _Record:
    """A later release may add fields without a new format."""
    return record(**{one.name: values[one.name] for one in fields(record) if one.name in values})
