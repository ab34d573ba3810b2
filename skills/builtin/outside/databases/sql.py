"""The skill `sql`.

Statements with `;` between them share one transaction, and the result is the last one's. `count` is
the number of rows returned or changed. A timeout or a cancel rolls back. A step's `retries` apply
to a lost connection or a deadlock, and not to a mistake in the query. SQLite has no decimals, so a
`Decimal` that would lose digits there is refused.
"""

import asyncio
import re
from functools import cache, partial
from importlib import import_module
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import Field
from typing_extensions import TypedDict

from stretto.compose.catalog import UNROUTED
from stretto.compose.hints import nearest
from stretto.skills.builtin.needs import Filled, NotConfigured, settings_of
from stretto.skills.builtin.outside.access import (
    placeholders_for,
    redacting,
    require_permissions,
    variable,
)
from stretto.skills.builtin.outside.databases.binding import bind
from stretto.skills.builtin.outside.databases.rows import Rows
from stretto.skills.builtin.outside.placeholders import WRITTEN, Secrets, Values
from stretto.skills.context import Context
from stretto.skills.declare import skill
from stretto.skills.extras import MissingExtra
from stretto.skills.settings import SqlSettings


class QueryResult(TypedDict):
    rows: list[dict[str, Any]]
    count: int


@skill(
    timeout="1m",
    side_effect="write",
    risk="high",
    tags=[UNROUTED, "sql", "database"],
    examples=[
        "query the database",
        "look up the customer's orders in SQL",
        "insert a row into the audit table",
        "count the records from last month",
        "update the order's status in PostgreSQL",
    ],
)
async def sql(
    query: Annotated[Filled, WRITTEN],
    ctx: Context,
    connection: Annotated[str, Field(description="Its name in the settings.")] = "default",
    values: Values = {},  # noqa: B006
    secrets: Secrets = [],  # noqa: B006
    transaction: Annotated[bool, Field(description="False for such as VACUUM.")] = True,
) -> QueryResult:
    """Use when a database must be queried. Write `{name}` for data, and pass that in `values`."""
    settings = settings_of(ctx)
    connection = settings.osop.connections.get(connection, connection)
    setting = f"sql.{connection}"
    if not (database := settings.sql.get(connection)):
        raise NotConfigured(
            f"This worker has no connection {connection!r}. Give it the setting "
            f"`{setting}.url_env` or `{setting}.path`. {nearest(connection, settings.sql)}".rstrip()
        )
    require_permissions(ctx, database.requires, f"{setting}.requires")
    with redacting(settings) as redactor:
        kind, address = _address(database, setting)
        driver = await asyncio.to_thread(_driver, kind)
        statements = bind(query, placeholders_for(settings, values, secrets), driver.DIALECT)
        async with _slots(asyncio.get_running_loop(), connection, database.max_connections):
            # A connection for each call, so that none meets the session that another has left.
            found: Rows = await driver.run(
                address,
                statements,
                partial(Rows, database.max_rows, f"{setting}.max_rows"),
                read_only=database.read_only,
                transaction=transaction,
            )
        return QueryResult(
            rows=await asyncio.to_thread(redactor.hide_all, found.rows), count=found.count
        )


def _address(database: SqlSettings, setting: str) -> tuple[str, str]:
    if not database.url_env:
        return "sqlite", str(database.path)
    url = variable(database.url_env, f"{setting}.url_env").strip()
    if found := re.fullmatch(r"postgres(?:ql)?(?:\+\w+)?://(.*)", url):
        return "postgres", f"postgresql://{found[1]}"
    if found := re.fullmatch(r"sqlite(?:\+\w+)?:///([^?]+)", url):
        return "sqlite", unquote(found[1])
    raise NotConfigured(f"{database.url_env} must hold a postgresql:// or a sqlite:/// URL.")


def _driver(kind: str) -> Any:
    try:
        return import_module(f"{__package__}.{kind}")
    except ImportError:
        raise MissingExtra("SQL on PostgreSQL", "postgres") from None


@cache
def _slots(loop: asyncio.AbstractEventLoop, connection: str, count: int) -> asyncio.Semaphore:
    """One for each event loop, as a forked process has a new loop."""
    return asyncio.Semaphore(count)
