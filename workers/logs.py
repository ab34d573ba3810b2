"""A worker's logging: the application's own, and a console for what that does not show."""

import json
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler
from typing import Any

from celery import signals
from celery.app import log as celery_log
from celery.apps import worker
from celery.utils.log import ColorFormatter, get_multiprocessing_logger, task_logger
from celery.utils.nodenames import node_format

from stretto.engine.calls.attempt import Wait
from stretto.engine.interpreter.moves import Move
from stretto.engine.interpreter.positions import FUNCTION
from stretto.engine.interpreter.strand import Strand
from stretto.engine.settings import Settings
from stretto.skills.workflows.runtime import running
from stretto.workers import log_secrets

#: Stretto's own records begin with a stable name, such as `worker.lost: `.
_EVENT = re.compile(r"([a-z_]+\.[a-z_]+): (.*)", re.DOTALL)
#: The run and path of the step in hand. It follows a skill to its thread or event loop.
_step: ContextVar[tuple[str, str] | None] = ContextVar("step", default=None)
#: Below `warning`, Celery's log each message, with a submission's inputs, and the HTTP clients'
#: log each URL, with any token in it. The application can still set their levels by name.
_QUIET = (
    *("celery.app.trace", "celery.pool", "celery.worker.request", "celery.worker.strategy"),
    *("httpx", "httpx2", "httpcore", "httpcore2"),
)
#: If the application has not set up logging, skills' `info` records are still made, for the run's
#: logs, but are not printed. Being one below the standard levels tells these from any that it sets.
_UNASKED_INFO, _UNASKED_WARNING = logging.INFO - 1, logging.WARNING - 1
_UNASKED = {
    **dict.fromkeys(("", "celery.task"), _UNASKED_INFO),
    **dict.fromkeys(("stretto", "celery", "kombu"), _UNASKED_WARNING),
}


def was_asked_for(record: logging.LogRecord) -> bool:
    """False if it was made only for a run's logs."""
    return (
        record.levelno >= logging.WARNING
        or logging.getLogger(record.name).getEffectiveLevel() != _UNASKED_INFO
    )


class StepLabeller:
    """Watches one task, so that whatever is logged during a step names it."""

    def began(self, strand: Strand) -> None:
        _step.set((strand.outline.id, strand.claim.at))

    def pausing(self, strand: Strand, move: Wait) -> None:
        pass

    def ended(self, strand: Strand, move: Move) -> None:
        self.close()

    def close(self) -> None:
        _step.set(None)


def _step_in_hand() -> tuple[str, str] | None:
    """A workflow function has a context of its own, and goes on in the tasks of its steps."""
    function = running.get()
    return (function.identity.id, FUNCTION) if function else _step.get()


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
        if step := getattr(record, "stretto_step", None) or _step_in_hand():
            entry["run"], entry["step"] = step
        if record.exc_info or record.exc_text:
            entry["exception"] = record.exc_text or self.formatException(record.exc_info)  # type: ignore[arg-type]
        return json.dumps(entry)


class Logging(celery_log.Logging):  # type: ignore[misc]
    """In place of Celery's, which removes the application's handlers and overrides its levels."""

    already_setup: bool
    #: Loggers to keep off the console, since the command that started the workers reports that.
    unprinted: tuple[str, ...] = ()

    def __init__(self, app: Any, settings: Settings) -> None:
        super().__init__(app)
        self._settings = settings
        self._handler: logging.Handler = logging.NullHandler()
        #: The level that was asked for, which overrides that of the application's root logger.
        self.level = logging.getLevelNamesMapping().get((settings.log_level or "").upper())

    def setup_logging_subsystem(
        self, _: int, logfile: str | None, colorize: bool | None, hostname: str
    ) -> None:
        """Once the application's modules are imported. Again in a child, for a file of its own."""
        if self.already_setup:
            return
        self.already_setup = True
        root, colorize = logging.getLogger(), self.supports_color(colorize, logfile)
        inherited, self._handler = self._handler, self._open(logfile, hostname, colorize)
        if not isinstance(inherited, logging.NullHandler):
            for logger in (one for one in (root, task_logger) if inherited in one.handlers):
                logger.removeHandler(inherited)
                logger.addHandler(self._handler)
            return
        level = self.level or root.level
        about = {"loglevel": level, "logfile": logfile, "format": self.format, "colorize": colorize}
        signals.setup_logging.send(sender=None, **about)
        root.addHandler(self._handler)
        get_multiprocessing_logger().setLevel(logging.ERROR)
        signals.after_setup_logger.send(sender=None, logger=root, **about)
        signals.after_setup_task_logger.send(sender=None, logger=task_logger, **about)
        # An application adds one handler to both loggers, because Celery keeps them apart.
        if any(not isinstance(one, logging.NullHandler) for one in task_logger.handlers):
            task_logger.propagate = False
            task_logger.addHandler(self._handler)
        self._apply_settings()
        # A process of a worker ends without the exit handlers, which would flush.
        for signal in (signals.worker_process_shutdown, signals.worker_shutdown):
            signal.connect(_flush)

    @contextmanager
    def configurable(self) -> Iterator[None]:
        """Around start-up functions: `basicConfig` does nothing if the root has a handler."""
        logging.getLogger().removeHandler(self._handler)
        last_resort, logging.lastResort = logging.lastResort, self._handler
        try:
            yield
        finally:
            logging.lastResort = last_resort
            logging.getLogger().addHandler(self._handler)
            self._apply_settings()
            self._keep_info()

    def _keep_info(self) -> None:
        """Unless that would change what a handler of the application's gets."""
        root = logging.getLogger()
        inheriting = (root, *(one for one in _loggers() if not one.level))
        handlers = (handler for logger in inheriting for handler in logger.handlers)
        is_set_up = any(
            not isinstance(h, logging.NullHandler) and h is not self._handler for h in handlers
        )
        if self.level or root.level != logging.WARNING or is_set_up:
            return
        for name, level in _UNASKED.items():
            logger = logging.getLogger(name)
            logger.setLevel(level if logger is root else logger.level or level)

    def _open(self, logfile: str | None, hostname: str, colorize: bool | None) -> logging.Handler:
        handler: logging.Handler
        if logfile:
            handler = WatchedFileHandler(node_format(logfile, hostname), encoding="utf-8")
        else:
            handler = logging.StreamHandler(sys.__stderr__)
            handler.addFilter(self._is_unseen)
        handler.addFilter(was_asked_for)
        plain = ColorFormatter(self.format, use_color=colorize)
        handler.setFormatter(JsonFormatter() if self._settings.log_format == "json" else plain)
        return handler

    def _apply_settings(self) -> None:
        root, loggers = logging.getLogger(), _loggers()
        if self.level:
            root.setLevel(self.level)
        for logger in map(logging.getLogger, _QUIET):
            logger.setLevel(logger.level or max(root.level, logging.WARNING))
        for logger in loggers:
            # By default, `dictConfig` turns off every logger that it does not name.
            if logger.name.startswith(("stretto.", "celery.", "kombu.")):
                logger.disabled = False
        if self._settings.log_format == "json":
            consoles = (one for logger in (root, *loggers) for one in logger.handlers)
            for handler in (self._handler, *filter(_is_console, consoles)):
                handler.setFormatter(JsonFormatter())
            # Celery writes its notices of shutdown past logging. `worker.stopping` says the same.
            worker.safe_say = lambda *_: None
        log_secrets.hide(self._settings)

    def _is_unseen(self, record: logging.LogRecord) -> bool:
        """Nothing is printed twice, and what goes elsewhere is printed only if it matters."""
        if record.name in self.unprinted and not self.level:
            return False
        others = [
            handler
            for handler in _handlers(logging.getLogger(record.name))
            if handler is not self._handler and not isinstance(handler, logging.NullHandler)
        ]
        consoles = filter(_is_console, others)
        if any(record.levelno >= one.level and one.filter(record) for one in consoles):
            return False
        return not others or record.levelno >= (self.level or logging.WARNING)


def _loggers() -> list[logging.Logger]:
    """All but the root."""
    known = list(logging.root.manager.loggerDict.values())
    return [one for one in known if isinstance(one, logging.Logger)]


def _handlers(logger: logging.Logger) -> Iterator[logging.Handler]:
    yield from logger.handlers
    if logger.propagate and logger.parent:
        yield from _handlers(logger.parent)


def _is_console(handler: logging.Handler) -> bool:
    streams = (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)
    return isinstance(handler, logging.StreamHandler) and handler.stream in streams


def _flush(**_: Any) -> None:
    for reference in logging._handlerList:  # type: ignore[attr-defined]
        if handler := reference():
            handler.flush()
