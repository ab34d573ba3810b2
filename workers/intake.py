"""The task through which any Celery client can submit a run, with `send_task`."""

import logging
from typing import Any

from stretto.compose.errors import InvalidWorkflow, Problem, StrettoError
from stretto.engine.canvas.app import App
from stretto.engine.client import deployments, submission
from stretto.engine.client.client import DEFAULT_TENANT
from stretto.engine.ledger import changes
from stretto.engine.services import Services

log = logging.getLogger(__name__)

TASK = "stretto.submit"


def register(app: App, services: Services) -> None:
    @app.task(name=TASK, bind=True, shared=False, typing=False)  # type: ignore[untyped-decorator]
    def submit(task: Any, /, *args: Any, **options: Any) -> None:
        # The sender knows its task's ID, and a message that is delivered twice has the same one.
        options.setdefault("key", task.request.id)
        try:
            submission.submit(services, _order(services, *args, **options))
        except (StrettoError, TypeError) as error:
            log.error("submit.refused: task %s: %s", task.request.id, error)
            tenant = options.get("tenant", DEFAULT_TENANT)
            changes.refuse(services.ledger, str(tenant), str(options["key"]), str(error))


def _order(
    services: Services,
    /,
    workflow: Any,
    inputs: Any = None,
    *,
    key: str,
    tenant: str = DEFAULT_TENANT,
    permissions: Any = (),
    at: Any = None,
    priority: int = 0,
) -> submission.Order:
    if not isinstance(workflow, str):
        cause = "A task can submit only a deployed workflow."
        raise InvalidWorkflow([Problem(cause, "Deploy it, and send its name.")])
    deployed = deployments.find(workflow, services.catalog.read(), services.ledger)
    granted = submission.granted(permissions)
    return submission.Order(deployed, inputs, tenant, granted, key=key, at=at, priority=priority)
