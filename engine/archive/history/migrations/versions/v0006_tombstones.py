"""Keep what erased runs spent, and find what must be erased with a run."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "stretto_tombstones",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("tenant", sa.Text, nullable=False),
        sa.Column("workflow", sa.Text, nullable=False),
        sa.Column("parent", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("ended_at", sa.Double, nullable=False),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("usd", sa.Double, nullable=False),
        sa.Column("chain", sa.Text, nullable=False),
        sa.Column("facts", sa.Text, nullable=False),
    )
    is_child = sa.column("parent").is_not(None)
    op.create_index("stretto_tombstones_by_end", "stretto_tombstones", ["ended_at"])
    op.create_index(
        "stretto_tombstones_by_parent",
        "stretto_tombstones",
        ["parent"],
        sqlite_where=is_child,
        postgresql_where=is_child,
    )
    op.create_index("stretto_runs_by_program", "stretto_runs", ["program"])
    op.create_index("stretto_graph_tasks_by_run", "stretto_graph_tasks", ["run_id"])
