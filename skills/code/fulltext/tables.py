"""The tables that search adds to the index file, and how a file enters and leaves them."""

import re
import sqlite3
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from stretto.skills.code.fulltext.entities import last_part, names_in
from stretto.skills.code.fulltext.roles import Role, role_of
from stretto.skills.code.fulltext.terms import by_line, terms

#: Raise it when `prepare` gives other results, so that indexes read their files again.
VERSION = 2
#: In `search_lines`, it ends each line of an import statement.
IMPORT_MARK = b"!"

SCHEMA = Path(__file__).with_name("schema.sql")

_OPERATION = re.compile(r"""operationId["']?\s*:\s*["']?([\w.]+)|#/components/schemas/(\w+)""")


class FileTerms(NamedTuple):
    role: Role
    names: int
    length: int
    lines: bytes
    tokens: str
    mentions: tuple[tuple[int, str], ...]


def prepare(path: str, text: str, names: Iterable[str], import_lines: Collection[int]) -> FileTerms:
    """All the work that needs no database. `names` are those of the symbols that it defines."""
    role, lines = role_of(path, text), by_line(text)
    in_text, in_names = Counter(lines.split()), Counter(terms(" ".join(names)))
    length, in_path = in_text.total(), _path_terms(path)
    tokens = [
        f"{term}_{in_text.pop(term, 0)}_{in_names[term]}_{in_path.get(term, 0)}"
        for term in {**in_names, **in_path}
    ]
    tokens += [f"{term}_{count}" for term, count in in_text.items()]
    mentions = tuple(dict.fromkeys(_mentions(text))) if role == "document" else ()
    numbered = enumerate(lines.encode().split(b"\n"), 1)
    marked = (line + IMPORT_MARK * (n in import_lines) + b"\n" for n, line in numbered)
    packed = zlib.compress(b"".join(marked), 1)
    return FileTerms(role, in_names.total(), length, packed, " ".join(tokens), mentions)


def insert(db: sqlite3.Connection, file: int, prepared: FileTerms) -> None:
    role, names, length, lines, tokens, mentions = prepared
    db.execute("INSERT INTO search_files VALUES (?, ?, ?, ?)", (file, role, names, length))
    db.execute("INSERT INTO search_lines VALUES (?, ?)", (file, lines))
    db.execute("INSERT INTO search_terms (rowid, tokens) VALUES (?, ?)", (file, tokens))
    db.executemany(
        "INSERT INTO search_mentions VALUES (?, ?, ?, ?)",
        ((file, line, name, last_part(name)) for line, name in mentions),
    )


def delete(db: sqlite3.Connection, file: int) -> None:
    db.execute("DELETE FROM search_terms WHERE rowid = ?", (file,))
    for table in ("search_files", "search_lines", "search_mentions"):
        db.execute(f"DELETE FROM {table} WHERE file = ?", (file,))


def _path_terms(path: str) -> dict[str, int]:
    """2 for a term of the file's own name, and 1 for one of its folders or its extension."""
    *folders, name = path.split("/")
    own = name.rpartition(".")[0] or name
    if folders and own in ("__init__", "index", "mod"):
        own = folders[-1]
    whole = terms(path.replace("-", "_"))
    return dict.fromkeys(whole, 1) | dict.fromkeys(terms(own.replace("-", "_")), 2)


def _mentions(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        if found := _OPERATION.search(line):
            yield number, found[1] or found[2]
        elif line:
            yield from ((number, name) for name in names_in(line))
