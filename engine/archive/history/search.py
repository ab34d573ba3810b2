"""The statement that lists runs.

A planner cannot know that one label is rare, or that two common filters never meet. So each
search is led by one index that is chosen here, and that can test most other filters by itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, select, tuple_, type_coerce

from stretto.engine.archive.history import database, terms
from stretto.engine.archive.history.columns import matches
from stretto.engine.archive.history.tables import RunRow
from stretto.engine.archive.history.terms import TERMS

_RUNS = RunRow.__table__
#: A filter's rarity is judged by how far back so many of its runs reach.
_SAMPLE = 1000

Conditions = list[ColumnElement[bool]]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunSearch:
    """None admits any."""

    tenant: str | None = None
    status: str | None = None
    workflow: str | None = None
    #: Empty admits the runs that have none.
    parent: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    #: It has an index only together with `tenant`.
    key: str | None = None
    #: In any case.
    key_contains: str | None = None
    fork_of: str | None = None
    #: The only IDs to consider.
    among: Sequence[str] | None = None
    #: The earliest `created_at`.
    since: float | None = None
    #: The `created_at` and `id` of the last run of the page before.
    before: Sequence[Any] | None = None
    limit: int = 50

    def statement(self, connection: Connection, columns: Sequence[Any]) -> Select[Any]:
        """The last created first."""
        database.skip_compiling(connection)
        leader = self._leading_term(connection)
        if leader is None:
            query = self._of_runs(connection, columns).where(*self._has_terms())
            return self._page(query, _RUNS.c.created_at, _RUNS.c.id)
        # In subqueries and two statements, since a planner would be free to turn a join around.
        fits = select(_RUNS.c.id).where(_RUNS.c.id == TERMS.c.run_id, *self._plainly())
        found = select(TERMS.c.run_id).where(
            *self._of_term(TERMS, leader),
            *terms.may_fit(self._signature(leader)),
            fits.where(*self._has_terms(leader)).scalar_subquery().is_not(None),
        )
        database.keep_to_indexes(connection)
        ids = connection.scalars(self._page(found, TERMS.c.created_at, TERMS.c.run_id)).all()
        query = select(*columns).where(_RUNS.c.id.in_(ids))
        return query.order_by(_RUNS.c.created_at.desc(), _RUNS.c.id.desc())

    def _hashed_terms(self) -> list[int]:
        return terms.of_original(self.fork_of) + terms.of_labels(self.labels)

    def _terms(self) -> list[int]:
        return self._hashed_terms() + ([terms.KEY] if self.key_contains else [])

    def _leading_term(self, connection: Connection) -> int | None:
        """That of the rarest filter. None if an index of the runs themselves does better."""
        if self.key is not None or self.among is not None or self.parent or not self._terms():
            return None
        times: dict[int | None, Select[Any]] = {
            term: select(TERMS.c.created_at).where(TERMS.c.term == term)
            for term in self._hashed_terms()
        }
        if self.tenant is not None or self.workflow is not None:
            times[None] = self._named(connection, select(_RUNS.c.created_at))
        reach: dict[int | None, float] = {}
        for term, query in times.items():
            sample = self._in_period(query, query.selected_columns[0]).offset(_SAMPLE).limit(1)
            if (oldest := connection.scalar(sample)) is None:
                return term
            reach[term] = oldest
        # None is rare, so many runs may be passed over. Only a term's index does that cheaply,
        # and only that of keys can test a part of one.
        reach.pop(None, None)
        return terms.KEY if self.key_contains else min(reach, key=reach.__getitem__)

    def _named(self, connection: Connection, query: Select[Any]) -> Select[Any]:
        """With the tenant, the workflow or both, and led by their index."""
        name = "workflow" if self.tenant is None else "tenant"
        query = database.beginning_from(connection, query, _RUNS.c[name], getattr(self, name))
        if self.tenant is None or self.workflow is None:
            return _led_by(query, name)
        return _led_by(query.where(matches(_RUNS.c.workflow, self.workflow)), "names")

    def _of_runs(self, connection: Connection, columns: Sequence[Any]) -> Select[Any]:
        query = select(*columns)
        if self.among is not None:
            return query.where(_RUNS.c.id.in_(self.among), *self._plainly())
        if self.key is not None and self.tenant is not None:
            keyed = matches(_RUNS.c.tenant, self.tenant), matches(_RUNS.c.key, self.key)
            return _led_by(query.where(*keyed, *self._plainly()), "key_prefix")
        if self.parent:
            return _led_by(query.where(_RUNS.c.parent == self.parent, *self._plainly()), "parent")
        given = {"status": self.status, "key": self.key}
        query = query.where(*(_RUNS.c[n] == one for n, one in given.items() if one is not None))
        if self.parent is not None:
            query = query.where(_RUNS.c.parent.is_(None))
        if self.tenant is None and self.workflow is None:
            return _led_by(query, "outcome" if self.status else "created")
        return self._named(connection, query)

    def _plainly(self) -> Conditions:
        """The filters of a run's own row, in a form that fits no index."""
        given = {name: getattr(self, name) for name in ("tenant", "workflow", "status", "key")}
        found = [
            type_coerce(_RUNS.c[name] + "", _RUNS.c[name].type) == value
            for name, value in given.items()
            if value is not None
        ]
        return found if self.parent is None else [*found, _RUNS.c.parent == (self.parent or None)]

    def _has_terms(self, but: int | None = None) -> Conditions:
        own = TERMS.alias("own")
        return [
            select(own.c.term)
            .where(own.c.run_id == _RUNS.c.id, *self._of_term(own, term))
            .scalar_subquery()
            .is_not(None)
            for term in self._terms()
            if term != but
        ]

    def _of_term(self, table: Any, term: int) -> Conditions:
        if term != terms.KEY:
            return [table.c.term == term]
        part = terms.folded(self.key_contains or "")
        for special in "/%_":
            part = part.replace(special, f"/{special}")
        return [table.c.term == term, table.c.text.like(f"%{part}%", escape="/")]

    def _signature(self, leader: int) -> dict[str, int]:
        """Without the leading label, whose bits all of its rows have."""
        fields = {name: getattr(self, name) for name in ("tenant", "workflow", "status", "parent")}
        return terms.signature(set(terms.of_labels(self.labels)) - {leader}, **fields)

    def _in_period(self, query: Select[Any], created: ColumnElement[Any]) -> Select[Any]:
        if self.since is not None:
            query = query.where(created >= self.since)
        if self.before:
            query = query.where(created <= self.before[0])
        return query.order_by(created.desc())

    def _page(
        self, query: Select[Any], created: ColumnElement[Any], id: ColumnElement[Any]
    ) -> Select[Any]:
        if self.before:
            query = query.where(tuple_(created, id) < tuple(self.before))
        return self._in_period(query, created).order_by(id.desc()).limit(self.limit)


def _led_by(query: Select[Any], index: str) -> Select[Any]:
    return database.led_by(query, _RUNS, f"stretto_runs_by_{index}")
