"""A Celery task as a skill. Its own options count wherever the skill's do not say otherwise."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any

from stretto.compose.catalog import SkillInfo
from stretto.compose.celery import FAILED, MESSAGE, PREVIOUS, REFUSAL, SENT
from stretto.compose.celery.options import pool_of, unsendable
from stretto.skills.errors import InvalidSkill
from stretto.skills.options import Rate, SkillKeywords
from stretto.skills.signature import Signature
from stretto.skills.skill import Skill, is_celery_task

#: Among a call's arguments by name, those that no parameter names.
FURTHER = "*"


def is_task(target: Any) -> bool:
    """Unless it is `async def`, which Celery cannot run and which is awaited as any skill is."""
    if not is_celery_task(target):
        return False
    return not inspect.iscoroutinefunction(target.run) or overrides(target, "__call__")


def overrides(task: Any, method: str) -> bool:
    """Whether one of the application's classes defines the method."""
    owner = next(cls for cls in task.__class__.__mro__ if method in vars(cls))
    return not owner.__module__.startswith("celery.")


class TaskSkill(Skill):
    def __init__(self, task: Any, written: SkillKeywords, *, typed: bool) -> None:
        """If it is `typed`, as under `skill(task)`, its annotations count as any skill's do."""
        from stretto.skills.celery.routes import Routes

        super().__init__(task, written)
        self.task: Any = task
        self.is_async = False
        self.typed = typed
        self.routes = Routes(task.app)
        #: What its messages would be sent with.
        self.sending = self.routes.by_name(task.name, task)
        self.queue = self.sending.get("queue") or self.routes.default_queue
        own = {
            "pool": self.pool_of(self.queue),
            "timeout": self.sending.get("time_limit") or math.inf,
            "rate": self._rate(task.rate_limit),
        }
        self.options = self.options.model_copy(
            update={name: value for name, value in own.items() if name not in written}
        )
        self.limited_as = getattr(task, "__stretto__", self).name

    @cached_property
    def bound(self) -> Any:
        """The task itself, where `task` may be a proxy. Asking for it finalizes the app."""
        return self.task.app.tasks[self.task.name]

    @cached_property
    def signature(self) -> Signature:
        from stretto.skills.celery.signature import TaskSignature

        return super().signature if self.typed else TaskSignature(self.function)

    @cached_property
    def info(self) -> SkillInfo:
        info = super().info
        return replace(info, parameters=info.parameters | {REFUSAL: " ".join(self.refusal or ())})

    @property
    def pools(self) -> set[str]:
        """With those of all the app's queues, which Celery's own worker would serve too."""
        declared = () if self.typed else self.task.app.conf.task_queues or ()
        return {self.options.pool, *map(self.pool_of, declared)}

    @property
    def refusal(self) -> tuple[str, str] | None:
        """The cause and the fix, if no canvas can have it."""
        if overrides(self.task, "apply_async") and not hasattr(self.task, "__stretto__"):
            fix = "If it is safe without that, declare it with `stretto.skill(task)`."
            return "its class overrides `apply_async`, which a step does not call.", fix
        return unsendable(self.sending)

    def pool_of(self, queue: Any) -> str:
        return pool_of(queue, self.routes.default_queue)

    def opened(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """From a canvas's step: the arguments by name, as guards see them, and the message's rest.

        That says under `positional` which of them were not given by name.
        """
        message = dict(given[MESSAGE])
        args, kwargs = message.pop("args", []), message.pop("kwargs", {})
        if PREVIOUS in given:
            args = [given[PREVIOUS], *args]
        if SENT in given:
            message["sent"] = given[SENT]
        if FAILED in given:
            message["failed"] = given[FAILED]
            # More will come before these, so it is not yet known which parameters they fill.
            return {FURTHER: args, **kwargs}, message | {"positional": []}
        return self.named(args, kwargs, message)

    def named(
        self, args: list[Any], kwargs: Mapping[str, Any], message: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        names = self._positional[: len(args)]
        if kwargs:  # One that is given twice is left for Python to refuse.
            names = list(takewhile(lambda name: name not in kwargs, names))
        arguments = dict(zip(names, args, strict=False), **kwargs)
        if len(args) > len(names):
            arguments[FURTHER] = args[len(names) :]
        message["positional"] = names
        return arguments, message

    def implied(self, given: Any) -> set[str]:
        return set() if MESSAGE in given else super().implied(given)

    @cached_property
    def _positional(self) -> list[str]:
        parameters = inspect.signature(self.function).parameters
        return [
            name
            for name in self.signature.names
            if parameters[name].kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD
        ]

    def _rate(self, limit: Any) -> Rate | None:
        """Celery spaces calls evenly, so `60/m` is one a second and never 60 at once."""
        from celery.utils.time import rate

        try:
            per_second = rate(limit)
        except (KeyError, ValueError):
            raise InvalidSkill(
                f"{self}: write its rate_limit as '10/s', '5/m' or '100/h'."
            ) from None
        if not per_second or self.task.app.conf.worker_disable_rate_limits:
            return None
        calls = max(1, math.floor(per_second))
        return Rate(calls=calls, tokens=None, per=calls / per_second)
