"""Deployed workflows' versions. `deploy.lua` is the other half."""

from uuid import uuid4

from stretto.compose.catalog import Deployment
from stretto.compose.schedule import Schedule
from stretto.engine.ledger.catalog import SharedCatalog, parse_deployment
from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.records import DEPLOYMENT_FORMAT, dump
from stretto.engine.ledger.schedules import Schedules


class Deployments:
    def __init__(
        self, connection: Connection, catalog: SharedCatalog, schedules: Schedules
    ) -> None:
        self._schedules = schedules
        self._catalog = catalog
        self._connection = connection

    def add(self, deployment: Deployment, schedule: Schedule | None) -> None:
        """As the next version, unless the latest is the same."""
        stored = {
            "format": DEPLOYMENT_FORMAT,
            "flows": deployment.flows,
            "links": deployment.links,
            "strict": deployment.strict,
            "tenant": deployment.tenant,
            "permissions": deployment.permissions,
        }
        request = {
            "name": deployment.name,
            "text": (text := dump(stored)),
            **self._schedules.beginning(schedule),
            "catalog": (after := uuid4().hex),
        }
        reply = self._connection.change("deploy", request)
        added = parse_deployment(deployment.name, reply["version"], text)
        self._catalog.note(added, reply["before"], after)

    def remove(self, name: str) -> bool:
        reply = self._connection.change("undeploy", {"name": name, "catalog": uuid4().hex})
        return bool(reply["removed"])

    def version(self, name: str, number: int) -> Deployment | None:
        text = self._connection.do(lambda redis: redis.hget(key("workflow", name), number))
        return parse_deployment(name, number, text) if text else None
