"""A worker's log: as Celery writes it or, with `log_format = "json"`, an object on each line."""

import json
import logging
import re
from datetime import UTC, datetime
from typing import Any

from celery import current_task, signals

from stretto.engine.canvas.broker import TASK
from stretto.engine.settings import Settings

#: Stretto's own records begin with a stable name, such as `worker.lost: `.
_EVENT = re.compile(r"([a-z_]+\.[a-z_]+): (.*)", re.DOTALL)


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
        if current_task and current_task.name == TASK and current_task.request.args:
            entry["run"] = current_task.request.args[0]
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def configure(settings: Settings) -> None:
    if settings.log_format == "json":
        for signal in (signals.after_setup_logger, signals.after_setup_task_logger):
            signal.connect(_use_json)


def _use_json(logger: logging.Logger, **_: Any) -> None:
    for handler in logger.handlers:
        handler.setFormatter(JsonFormatter())
