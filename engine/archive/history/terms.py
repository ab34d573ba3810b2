"""What finds a run by its labels, a part of its key, or the run that it is a fork of.

Each label of a run is a row of `stretto_run_terms`, under its hash, and so is the key. Each row
has the run's *signature*: a Bloom filter of its tenant, workflow and status, and a wider one of its
labels. So a search passes over the runs that fail its other filters within the index, without
reading them. Of those, about one in 2,000 gets past the first filter, and one in 10,000 past the
second when a run has all the labels that it may.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from hashlib import blake2b
from operator import or_
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, select

from stretto.engine.archive.history import database
from stretto.engine.archive.history.tables import LABEL_WORDS, RunTermRow
from stretto.engine.ledger.reports import RunRecord

TERMS = RunTermRow.__table__
#: The term of every key. Its rows have the key as their `text`.
KEY = 0
#: So many characters of a key fit in an entry of PostgreSQL's index, whichever they are.
_SEARCHED = 512
#: In a signed 64-bit integer, which both databases can test.
_WORD_BITS = 63


@lru_cache(maxsize=4096)
def _term(*parts: str) -> int:
    digest = blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def of_labels(labels: Mapping[str, str]) -> list[int]:
    return sorted(_term("label", name, value) for name, value in labels.items())


def of_original(id: str | None) -> list[int]:
    return [_term("fork_of", id)] if id else []


def signature(labels: Iterable[int], **fields: str | None) -> dict[str, int]:
    """By column. That of a run has every bit of that of a search which finds it."""
    given = (_term(name, value) for name, value in fields.items() if value is not None)
    # A label has one bit in each word. Without labels there are no such words.
    words = (reduce(or_, bits) for bits in zip(*map(_bits, labels), strict=True))
    return {
        "fields": reduce(or_, (bit for term in given for bit in _bits(term)), 0),
        **dict(zip(LABEL_WORDS, words, strict=False)),
    }


@lru_cache(maxsize=4096)
def _bits(term: int) -> list[int]:
    return [1 << term // _WORD_BITS**digit % _WORD_BITS for digit in range(len(LABEL_WORDS))]


def may_fit(wanted: Mapping[str, int]) -> list[ColumnElement[bool]]:
    """The rows whose signature has every bit of this one."""
    return [TERMS.c[name].bitwise_and(bits) == bits for name, bits in wanted.items() if bits]


def folded(key: str) -> str:
    """Without case, and without what a database cannot hold."""
    return key.casefold().replace("\0", "?").encode(errors="replace").decode()[:_SEARCHED]


def labelled(runs: FromClause, labels: Mapping[str, str]) -> list[ColumnElement[bool]]:
    return [
        runs.c.id.in_(select(TERMS.c.run_id).where(TERMS.c.term == term))
        for term in of_labels(labels)
    ]


def save(connection: Connection, runs: Sequence[RunRecord]) -> None:
    if not (rows := [row for run in runs for row in _rows(run)]):
        return
    insert = database.insert(connection.engine, TERMS)
    # A retry changes the status. With the bits of both, it does not matter which copy comes last.
    merged = TERMS.c.fields.bitwise_or(insert.excluded.fields)
    upsert = insert.on_conflict_do_update(
        index_elements=[TERMS.c.run_id, TERMS.c.term], set_={"fields": merged}
    )
    # A statement's rows must all have the same columns.
    for has_labels in (False, True):
        if alike := [row for row in rows if (LABEL_WORDS[0] in row) == has_labels]:
            connection.execute(upsert, alike)


def _rows(run: RunRecord) -> Iterator[dict[str, Any]]:
    labels, key = of_labels(run.get("labels", {})), run["key"]
    hashed = labels + of_original(run.get("fork_of"))
    if not (hashed or key):
        return
    bits = signature(
        labels,
        tenant=run["tenant"],
        workflow=run["workflow"],
        status=run["status"],
        parent=run["parent"] or "",
    )
    row = {"run_id": run["id"], "created_at": run["created_at"], **bits}
    if key:
        yield row | {"term": KEY, "text": folded(key)}
    for term in hashed:
        yield row | {"term": term, "text": None}
