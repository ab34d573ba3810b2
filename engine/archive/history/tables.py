"""The tables of history. `records.py` and `ledger/reports.py` say what their fields mean.

A change here needs a file in `migrations/versions/`, and its revision as `schema.HEAD`.
"""

from typing import Any, ClassVar

from sqlalchemy import BigInteger, Column, Double, Index, LargeBinary, MetaData, Table, Text, column
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from stretto.engine.archive.history.columns import Amount, AnyText, Count, JsonText, prefix

metadata = MetaData()
_TENANT, _WORKFLOW = prefix(column("tenant")), prefix(column("workflow"))
#: The columns of the Bloom filter of a run's labels. They are null if it has none.
LABEL_WORDS = [f"labels_{number}" for number in range(10)]


class _Row(SQLModel, registry=registry(metadata=metadata)):
    """A registry of our own keeps these tables and a user's SQLModel tables apart."""

    __table__: ClassVar[Table]


class RunRow(_Row, table=True):
    __tablename__ = "stretto_runs"
    __table_args__ = (
        Index("stretto_runs_by_end", "ended_at"),
        # What follows `created_at` is there to be tested without reading the run.
        Index("stretto_runs_by_created", "created_at", "parent"),
        Index("stretto_runs_by_outcome", "status", "created_at", "parent"),
        Index("stretto_runs_by_tenant", _TENANT, "created_at", "status", "parent"),
        Index("stretto_runs_by_workflow", _WORKFLOW, "created_at", "status", "parent"),
        Index("stretto_runs_by_names", _TENANT, _WORKFLOW, "created_at", "status", "parent"),
        Index(
            "stretto_runs_by_parent",
            "parent",
            "created_at",
            sqlite_where=column("parent").is_not(None),
            postgresql_where=column("parent").is_not(None),
        ),
        Index("stretto_runs_by_program", "program"),
        # Not unique: a key can be used again after `key_retention`.
        Index("stretto_runs_by_key_prefix", _TENANT, prefix(column("key")), "created_at"),
    )

    id: str = Field(sa_type=AnyText, primary_key=True)
    tenant: str = Field(sa_type=AnyText)
    workflow: str = Field(sa_type=AnyText)
    version: int | None = Field(sa_type=BigInteger)
    key: str | None = Field(sa_type=AnyText)
    parent: str | None = Field(sa_type=AnyText)
    status: str = Field(sa_type=AnyText)
    created_at: float = Field(sa_type=Double)
    started_at: float | None = Field(sa_type=Double)
    ended_at: float = Field(sa_type=Double)
    tokens: int = Field(sa_type=Count)
    usd: float = Field(sa_type=Amount)
    steps: int = Field(sa_type=BigInteger)
    repairs: int = Field(sa_type=BigInteger)
    # The run's summary, which `summary/records.py` describes.
    chain: list[Any] = Field(sa_type=JsonText)
    facts: dict[str, Any] = Field(sa_type=JsonText)
    error: dict[str, Any] | None = Field(sa_type=JsonText)
    # Its definition. `program` is a digest.
    program: str | None = Field(sa_type=AnyText)
    flow: str | None = Field(sa_type=AnyText)
    plans: dict[str, str] | None = Field(sa_type=JsonText)
    # Last, because SQLite reads through a large value to reach the columns after it.
    output: str | None = Field(sa_type=AnyText)


class RunTermRow(_Row, table=True):
    """`terms.py` describes it."""

    __tablename__ = "stretto_run_terms"
    __table_args__ = (
        *(Column(name, BigInteger) for name in LABEL_WORDS),
        Index(
            "stretto_run_terms_by_term",
            *("term", "created_at", "run_id", "fields", "text", *LABEL_WORDS),
        ),
        {"sqlite_with_rowid": False},
    )

    run_id: str = Field(sa_type=AnyText, primary_key=True)
    term: int = Field(sa_type=BigInteger, primary_key=True)
    created_at: float = Field(sa_type=Double)
    fields: int = Field(sa_type=BigInteger)
    text: str | None = Field(sa_type=Text)


class StepRow(_Row, table=True):
    __tablename__ = "stretto_steps"

    # No foreign key: a run's steps can be saved before the run is.
    run_id: str = Field(sa_type=AnyText, primary_key=True)
    seq: int = Field(sa_type=BigInteger, primary_key=True)
    path: str = Field(sa_type=AnyText)
    id: str | None = Field(sa_type=AnyText)
    kind: str = Field(sa_type=AnyText)
    skill: str | None = Field(sa_type=AnyText)
    status: str = Field(sa_type=AnyText)
    attempt: int = Field(sa_type=BigInteger)
    started_at: float = Field(sa_type=Double)
    ended_at: float = Field(sa_type=Double)
    waited: float = Field(sa_type=Double)
    tokens: int = Field(sa_type=Count)
    usd: float = Field(sa_type=Amount)
    error: dict[str, Any] | None = Field(sa_type=JsonText)
    detail: dict[str, Any] = Field(sa_type=JsonText)


class ProgramRow(_Row, table=True):
    __tablename__ = "stretto_programs"

    digest: str = Field(sa_type=AnyText, primary_key=True)
    text: str = Field(sa_type=AnyText)


class SnapshotRow(_Row, table=True):
    """`ledger/snapshots/snapshot.py` describes heads and parts."""

    __tablename__ = "stretto_snapshots"

    run_id: str = Field(sa_type=AnyText, primary_key=True)
    ended_at: float = Field(sa_type=Double)
    copy_id: str = Field(sa_type=AnyText)
    head: bytes = Field(sa_type=LargeBinary)


class SnapshotPartRow(_Row, table=True):
    __tablename__ = "stretto_snapshot_parts"

    run_id: str = Field(sa_type=AnyText, primary_key=True)
    copy_id: str = Field(sa_type=AnyText, primary_key=True)
    number: int = Field(sa_type=BigInteger, primary_key=True)
    ended_at: float = Field(sa_type=Double)
    data: bytes = Field(sa_type=LargeBinary)


class GraphTaskRow(_Row, table=True):
    """The run whose snapshot has a graph step's checkpoints."""

    __tablename__ = "stretto_graph_tasks"
    __table_args__ = (Index("stretto_graph_tasks_by_run", "run_id"),)

    task_id: str = Field(sa_type=AnyText, primary_key=True)
    run_id: str = Field(sa_type=AnyText)


class TombstoneRow(_Row, table=True):
    """What is kept of an erased run. Its columns are among those of `RunRow`."""

    __tablename__ = "stretto_tombstones"
    __table_args__ = (
        Index("stretto_tombstones_by_end", "ended_at"),
        Index(
            "stretto_tombstones_by_parent",
            "parent",
            sqlite_where=column("parent").is_not(None),
            postgresql_where=column("parent").is_not(None),
        ),
    )

    id: str = Field(sa_type=AnyText, primary_key=True)
    tenant: str = Field(sa_type=AnyText)
    workflow: str = Field(sa_type=AnyText)
    parent: str | None = Field(sa_type=AnyText)
    status: str = Field(sa_type=AnyText)
    started_at: float | None = Field(sa_type=Double)
    ended_at: float = Field(sa_type=Double)
    tokens: int = Field(sa_type=Count)
    usd: float = Field(sa_type=Amount)
    chain: list[Any] = Field(sa_type=JsonText)
    facts: dict[str, Any] = Field(sa_type=JsonText)


class IdentityRow(_Row, table=True):
    """The one random value that tells this database from every other."""

    __tablename__ = "stretto_identity"

    identity: str = Field(sa_type=AnyText, primary_key=True)
