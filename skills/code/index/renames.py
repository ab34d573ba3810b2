"""Notes which files, classes and functions an update has renamed or moved."""

import sqlite3
from collections.abc import Iterator

from stretto.skills.code.graph.records import Chunk
from stretto.skills.code.index.reader import chunk_from

_KEPT = 50_000


def record_renames(db: sqlite3.Connection, draft: int) -> list[tuple[str, str]]:
    from stretto.skills.code.graph.renames import find_renames

    found = find_renames(_chunks(db, "died", draft), _chunks(db, "born", draft))
    db.executemany(f"INSERT INTO renames VALUES ({draft}, ?, ?, ?)", found)
    db.execute("DELETE FROM renames WHERE rowid <= (SELECT max(rowid) FROM renames) - ?", [_KEPT])
    return [(one.old, one.new) for one in found]


def _chunks(db: sqlite3.Connection, event: str, draft: int) -> Iterator[tuple[Chunk, str]]:
    files = f"""
        SELECT id, path, source FROM file_rows JOIN texts ON file = id
        WHERE {event} = ? AND born IS NOT died ORDER BY path
    """
    for file, path, source in db.execute(files, [draft]):
        for _, id, *rest in db.execute("SELECT * FROM chunk_rows WHERE file = ?", [file]):
            chunk = chunk_from((id, path, *rest))
            yield chunk, chunk.span.text(source)
