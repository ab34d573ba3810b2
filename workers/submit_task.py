"""The task through which any Celery client can submit a run, with `send_task`."""

import logging
from typing import Any

from stretto.compose.errors import InvalidInput, InvalidWorkflow, Problem, StrettoError
from stretto.compose.inputs import without_values
from stretto.compose.text import storable
from stretto.engine.canvas.app import App
from stretto.engine.client import deployments, submission
from stretto.engine.client.order import DEFAULT_TENANT, Order, check_name, granted
from stretto.engine.runtime.services import Services

log = logging.getLogger(__name__)

TASK = "stretto.submit"


def register(app: App, services: Services) -> None:
    @app.task(name=TASK, bind=True, shared=False, typing=False)  # type: ignore[untyped-decorator]
    def submit(task: Any, /, *args: Any, **options: Any) -> None:
        # The sender knows its task's ID, and a message that is delivered twice has the same one.
        if options.get("key") is None:
            options["key"] = task.request.id
        try:
            submission.submit(services, _order(services, *args, **options))
        except (StrettoError, TypeError) as error:
            cause = without_values(error) if isinstance(error, InvalidInput) else error
            log.error("submit.refused: task %s: %s", task.request.id, storable(str(cause)))
            told = options.get("tenant", DEFAULT_TENANT), options["key"], cause
            services.ledger.runs.refuse(*(storable(str(one)) for one in told))


def _order(
    services: Services,
    /,
    workflow: Any = None,
    inputs: Any = None,
    *,
    key: str,
    tenant: str = DEFAULT_TENANT,
    permissions: Any = (),
    at: Any = None,
    priority: int = 0,
) -> Order:
    if not isinstance(workflow, str):
        cause = "A task can submit only a deployed workflow."
        raise InvalidWorkflow([Problem(cause, "Deploy it, and send its name.")])
    if not isinstance(permissions, str | list | tuple):
        raise InvalidInput([Problem("`permissions` must be a list of names.")])
    check_name("tenant", tenant)
    deployed = deployments.find(workflow, services.ledger.catalog.read(), services.ledger, tenant)
    return Order(deployed, inputs, tenant, granted(permissions), key=key, at=at, priority=priority)
