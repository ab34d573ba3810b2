"""Find a run's children. Runs that have no parent are left out, and so cost the index nothing."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    is_child = sa.column("parent").is_not(None)
    op.create_index(
        "stretto_runs_by_parent",
        "stretto_runs",
        ["parent", "created_at"],
        sqlite_where=is_child,
        postgresql_where=is_child,
    )
