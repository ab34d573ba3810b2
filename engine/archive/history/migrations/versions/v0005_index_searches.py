"""Find runs by their labels and by a part of their key, and test several filters in one index."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_TENANT, _WORKFLOW = (sa.text(f'substr("{name}", 1, 256)') for name in ("tenant", "workflow"))
_INDEXES: dict[str, list[str | sa.TextClause]] = {
    "created": ["created_at", "parent"],
    "outcome": ["status", "created_at", "parent"],
    "tenant": [_TENANT, "created_at", "status", "parent"],
    "workflow": [_WORKFLOW, "created_at", "status", "parent"],
    "names": [_TENANT, _WORKFLOW, "created_at", "status", "parent"],
}
_REPLACED = ("time", "status", "tenant_prefix", "workflow_prefix")
_LABEL_WORDS = [f"labels_{number}" for number in range(10)]
_VACUUM_EARLY = "autovacuum_vacuum_insert_scale_factor = 0.02"
_ROWS_AT_ONCE = 5000


def upgrade() -> None:
    terms = op.create_table(
        "stretto_run_terms",
        sa.Column("run_id", sa.Text, primary_key=True),
        sa.Column("term", sa.BigInteger, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("fields", sa.BigInteger, nullable=False),
        sa.Column("text", sa.Text),
        *(sa.Column(name, sa.BigInteger) for name in _LABEL_WORDS),
        sqlite_with_rowid=False,
    )
    _add_keys(terms)
    op.create_index(
        "stretto_run_terms_by_term",
        "stretto_run_terms",
        ["term", "created_at", "run_id", "fields", "text", *_LABEL_WORDS],
    )
    for name, columns in _INDEXES.items():
        op.create_index(f"stretto_runs_by_{name}", "stretto_runs", columns)
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ANALYZE stretto_runs, stretto_run_terms")
        # A search is slow among rows that await their vacuum, which by default a sixth may do.
        if (op.get_bind().dialect.server_version_info or ()) >= (13,):
            op.execute(f"ALTER TABLE stretto_run_terms SET ({_VACUUM_EARLY})")
    # Last, because on PostgreSQL the table cannot be read from here to the commit.
    for name in _REPLACED:
        op.drop_index(f"stretto_runs_by_{name}")


def _add_keys(terms: sa.Table) -> None:
    """With every bit of `fields` set, which rules out no search."""
    runs = sa.table("stretto_runs", *map(sa.column, ("id", "created_at", "key")))
    keyed = sa.select(runs).where(runs.c.key.is_not(None)).order_by(runs.c.id).limit(_ROWS_AT_ONCE)
    last = ""
    while found := op.get_bind().execute(keyed.where(runs.c.id > last)).all():
        rows = [
            {"run_id": id, "created_at": created, "text": key.casefold()[:512]}
            for id, created, key in found
        ]
        op.get_bind().execute(terms.insert().values(term=0, fields=-1), rows)
        last = found[-1].id
