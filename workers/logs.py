"""A worker's log: as Celery writes it or, with `log_format = "json"`, an object on each line."""

import json
import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from celery import signals
from celery.apps import worker

from stretto.engine.settings import Settings
from stretto.engine.steps.moves import Move, Wait
from stretto.engine.steps.strand import Strand

#: Stretto's own records begin with a stable name, such as `worker.lost: `.
_EVENT = re.compile(r"([a-z_]+\.[a-z_]+): (.*)", re.DOTALL)
#: The run and path of the step in hand. It follows a skill to its thread or event loop.
_step: ContextVar[tuple[str, str] | None] = ContextVar("step", default=None)


class Labeller:
    """Watches one task, so that whatever is logged during a step names it."""

    def began(self, strand: Strand) -> None:
        _step.set((strand.outline.id, strand.claim.at))

    def pausing(self, strand: Strand, move: Wait) -> None:
        pass

    def ended(self, strand: Strand, move: Move) -> None:
        self.close()

    def close(self) -> None:
        _step.set(None)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        if record.name.startswith("stretto") and (named := _EVENT.fullmatch(entry["message"])):
            entry["event"], entry["message"] = named.groups()
        if step := _step.get():
            entry["run"], entry["step"] = step
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def configure(settings: Settings) -> None:
    if settings.log_format == "json":
        for signal in (signals.after_setup_logger, signals.after_setup_task_logger):
            signal.connect(_use_json)
        # Celery writes its notices of shutdown past logging. `worker.stopping` says the same.
        worker.safe_say = lambda *_: None


def _use_json(logger: logging.Logger, **_: Any) -> None:
    for handler in logger.handlers:
        handler.setFormatter(JsonFormatter())
