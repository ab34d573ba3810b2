"""The steps of flow.yaml. A customer's shop is down while a file `NAME.down` exists."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from stretto import skill

ORDERS_ON_A_PAGE = 10


@contextmanager
def warehouse() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect("warehouse.db")) as database, database:
        database.execute(
            "CREATE TABLE IF NOT EXISTS pages"
            " (day, customer, page, orders, PRIMARY KEY (day, customer, page))"
        )
        yield database


@skill
def list_customers() -> list[str]:
    return ["acme", "globex", "initech"]


# Each shop has its own limit, so a large one does not hold up the others.
@skill(rate="2/s", per="customer", retries=1, backoff="0.1s")
def copy_page(customer: str, page: int, night: datetime) -> None:
    if Path(f"{customer}.down").exists():
        raise ConnectionError(f"The shop of {customer} does not answer.")
    with warehouse() as database:  # It replaces, so a repeat does no harm.
        row = night.date().isoformat(), customer, page, ORDERS_ON_A_PAGE
        database.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?)", row)


@skill
def count_orders(night: datetime) -> int:
    with warehouse() as database:
        query = "SELECT total(orders) FROM pages WHERE day = ?"
        return int(database.execute(query, [night.date().isoformat()]).fetchone()[0])
