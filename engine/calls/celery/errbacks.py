"""An errback is a step, perhaps in another process, so the exception is described and rebuilt."""

import sys
from contextlib import suppress
from functools import partial, reduce
from typing import Any

from celery import exceptions, states
from celery.app.task import Context
from celery.utils.functional import arity_greater
from celery.utils.serialization import create_exception_cls

from stretto.compose.celery import CHORD, MESSAGE, PREVIOUS
from stretto.compose.text import storable
from stretto.engine.calls.call import GuardedCall
from stretto.engine.calls.celery import backend
from stretto.engine.ledger.records import task_id
from stretto.skills.celery import values
from stretto.skills.values import plain

#: The longest JSON of an exception's argument or attribute that is kept.
_LONGEST = 10_000
#: By the kind of a failure that no code raised, what Celery would have said.
_USUAL = {"timeout": exceptions.TimeLimitExceeded, "worker_lost": exceptions.WorkerLostError}


def describe(call: GuardedCall, error: BaseException, id: str) -> dict[str, Any]:
    """Its class, its arguments, and those of its attributes that JSON can hold."""
    args = [_kept(one, otherwise=repr(type(one))) for one in error.args]
    attributes = {name: _kept(one) for name, one in vars(error).items()}
    if isinstance(error, OSError) and error.filename:
        attributes["filename"] = _kept(error.filename, otherwise="?")
    described = {
        "id": id,
        "retries": call.message.get("retries", 0),
        "module": type(error).__module__,
        "name": type(error).__qualname__,
        "args": args,
        "attributes": attributes,
    }
    hidden: dict[str, Any] = call.worker.redactor.hide_all(described)
    return hidden


def arguments(call: GuardedCall, task: Any, args: Any, kwargs: Any) -> tuple[list[Any], bool]:
    """What an errback gets before its own arguments, and whether Celery calls it directly."""
    failed, immutable = call.message["failed"], call.message.get("immutable")
    error, request = _exception(failed["error"]), _request(call, failed)
    if failed["task"] == CHORD:
        cause, error = error, exceptions.ChordError(f"Dependency {request.id} raised {error!r}")
        error.__cause__ = cause
    if _takes_the_error(task, *(((), {}) if immutable else (args, kwargs))):
        return [] if immutable else [request, error, failed["error"].get("traceback")], True
    if immutable:
        return [], False
    # It gets only the ID, with which it may ask the backend for the error.
    backend.store(task, request, states.FAILURE, error, traceback=failed["error"].get("traceback"))
    return [request.id], False


def _takes_the_error(task: Any, args: Any, kwargs: Any) -> bool:
    """Celery's rule, by which a bound task never does."""
    header = getattr(task, "__header__", None)
    if header is None or isinstance(header, partial):
        return False
    with suppress(TypeError, ValueError):
        return bool(arity_greater(partial(header, *args, **kwargs), 1))
    return bool(arity_greater(header, 1))


def _request(call: GuardedCall, failed: dict[str, Any]) -> Any:
    message, raised = values.revived(failed.get(MESSAGE, {})), failed["error"].get("raised", {})
    previous = [values.revived(failed[PREVIOUS])] if PREVIOUS in failed else []
    path = call.step.rpartition("/fallback/")[0]
    return Context(
        id=raised.get("id") or message.get("task_id") or task_id(call.run_id, path),
        task=failed["task"],
        args=[*previous, *message.get("args", ())],
        kwargs=message.get("kwargs", {}),
        headers=message.get("headers"),
        retries=raised.get("retries", 0),
        root_id=call.site.header.family,
        delivery_info={},
    )


def _exception(error: dict[str, Any]) -> BaseException:
    """Whatever was raised, this gives something of its name and text, so that the errback runs."""
    message = error["message"]
    if not (raised := error.get("raised")):
        cls = _USUAL.get(error["kind"]) or create_exception_cls(error["type"], __name__)
        found: BaseException = cls(message)
        return found
    # Only from a module that is imported already, and only if it is an exception.
    module: Any = sys.modules.get(raised["module"])
    cls = reduce(lambda owner, name: getattr(owner, name, None), raised["name"].split("."), module)
    if not (isinstance(cls, type) and issubclass(cls, Exception)):
        cls = create_exception_cls(raised["name"].rpartition(".")[2], raised["module"])
    args = tuple(map(_revived, raised["args"]))
    attributes = {name: _revived(one) for name, one in raised["attributes"].items()}
    with suppress(Exception):
        found = _built(cls, args, attributes)
        if (str(found) or cls.__name__).startswith(message):
            return found
    # Its text needs what JSON could not hold, or its class cannot be built from Python.
    members = {"__module__": cls.__module__, "__str__": lambda _: message}
    for base in (one for one in cls.__mro__ if issubclass(one, Exception)):
        with suppress(Exception):
            return _built(type(cls.__name__, (base,), members), args or (message,), attributes)
    return Exception(message)


def _built(cls: type[Exception], args: tuple[Any, ...], attributes: dict[str, Any]) -> Exception:
    try:
        found = cls(*args)
    except Exception:  # Its constructor takes other arguments than it passes on.
        found = cls.__new__(cls)
    for name, value in {"args": args, **attributes}.items():
        object.__setattr__(found, name, value)
    return found


def _revived(value: Any) -> Any:
    try:
        return values.revived(value)
    except Exception:  # It only looks like an envelope, or the application's decoder refuses it.
        return value


def _kept(value: Any, otherwise: Any = None) -> Any:
    with suppress(ValueError):
        if len(str(found := values.as_json(value))) <= _LONGEST:
            plain(found)  # JSON allows more than can be stored.
            return found
    with suppress(Exception):
        return otherwise and storable(str(value)[:_LONGEST])
    return otherwise
