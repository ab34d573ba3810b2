"""A function with its options: what the engine calls."""

import hashlib
import inspect
import marshal
import re
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import Any, TypeGuard

from pydantic import PydanticUserError, ValidationError

from stretto.compose.catalog import SkillInfo
from stretto.compose.errors import ExpressionError
from stretto.compose.expressions import Template
from stretto.compose.hints import choices, nearest
from stretto.skills.errors import InvalidSkill
from stretto.skills.options import Options, SkillKeywords
from stretto.skills.signature import Signature
from stretto.skills.updates import keys_written
from stretto.skills.values import explain

#: The tools of a user's MCP servers are declared there too, but are the user's own.
_BUILT_IN = re.compile(r"stretto\.skills\.(?!builtin\.mcp\b)")


class Skill:
    #: As in `SkillInfo`.
    kind = "skill"

    def __init__(self, target: Callable[..., Any], written: SkillKeywords) -> None:
        #: What is called: a function, or a Celery task.
        self.target = target
        #: What is inspected.
        self.function: Callable[..., Any] = target.run if is_celery_task(target) else target
        self.written = written
        self.is_async = inspect.iscoroutinefunction(self.function)
        self.name = written.get("name") or getattr(self.function, "__name__", "")
        if unknown := sorted(written.keys() - Options.model_fields.keys()):
            hint = nearest(unknown[0], Options.model_fields)
            raise InvalidSkill(f"{self}: there is no option '{unknown[0]}'. {hint}".rstrip())
        defaults = {"name": self.name, "pool": "io" if self.is_async else "default"}
        try:
            self.options = Options.model_validate(defaults | written)
        except ValidationError as error:
            raise InvalidSkill(f"{self}: {explain(error)}") from None
        #: The name under which its rate, concurrency and breaker count. A task may have two.
        self.limited_as = self.name
        self.per = self._read_per(self.options.per) if self.options.per is not None else None
        #: For the cache. Read now, since the file may change while this code is still running.
        self.source = _digest_of_source(self.function) if self.options.cache else ""

    def __str__(self) -> str:
        return f"{self.place}: {self.kind} '{self.name}'"

    @property
    def place(self) -> str:
        return place_of(self.function)

    @cached_property
    def module(self) -> str:
        return str(self.function.__module__)

    @property
    def pools(self) -> set[str]:
        """Those that a worker serves for it, unless told which."""
        return {self.options.pool}

    @property
    def is_built_in(self) -> bool:
        return bool(_BUILT_IN.match(self.module))

    @cached_property
    def signature(self) -> Signature:
        # Not at declaration: annotations may name classes further down the module.
        try:
            return Signature(self.function, takes_json=self.is_built_in)
        except PydanticUserError as error:
            raise InvalidSkill(
                f"{self}: an annotation is not a type that JSON can fill. Use JSON types, "
                f"pydantic models or dataclasses. ({error.message.split('. ')[0]})"
            ) from None
        except (NameError, TypeError) as error:
            raise InvalidSkill(f"{self}: its signature cannot be used: {error}.") from None

    def _read_per(self, text: str) -> Template:
        if not (self.options.rate or self.options.concurrency):
            raise InvalidSkill(f"{self}: `per` divides a `rate` or `concurrency`. Give it one.")
        try:
            per = Template.bare(text)
        except ExpressionError as error:
            raise InvalidSkill(f"{self}: `per`: {error}") from None
        parameters = inspect.signature(self.function).parameters
        if not any(one.kind is one.VAR_KEYWORD for one in parameters.values()):
            for name in sorted(per.names - per.type_names - {"run", *parameters}):
                fix = choices(name, [*parameters, "run"], "It can name")
                raise InvalidSkill(f"{self}: `per` names '{name}', which is no argument. {fix}")
        return per

    def implied(self, given: Collection[str]) -> set[str]:
        """The arguments that a step takes by name, when its `with` has these."""
        return {name for name in self.signature.required if name not in given}

    @cached_property
    def info(self) -> SkillInfo:
        options = self.options
        return SkillInfo(
            name=self.name,
            version=options.version,
            description=inspect.cleandoc(self.function.__doc__ or ""),
            pool=options.pool,
            parameters=self.signature.parameters_schema(),
            returns=self.signature.result_schema(),
            updates=self.signature.updates,
            requires=list(options.requires),
            side_effect=options.side_effect,
            risk=options.risk,
            once=options.once,
            examples=list(options.examples),
            tags=list(options.tags),
            estimate=options.estimate.model_dump() if options.estimate else None,
            breaker=options.breaker.model_dump() if options.breaker else None,
            brings=list(options.brings),
            built_in=self.is_built_in,
            kind=self.kind,
            writes=keys_written(self.function) if self.signature.updates else [],
        )


def place_of(function: Callable[..., Any]) -> str:
    """The file and line of its own code, and not of a decorator's."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else repr(function)


def _digest_of_source(function: Callable[..., Any]) -> str:
    """Of its whole file, where its helpers and constants are. Without one, of its own code."""
    inner = inspect.unwrap(getattr(function, "func", function))
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    if code is None:
        return ""  # It is not written in Python.
    try:
        content = Path(code.co_filename).read_bytes()
    except OSError:
        content = marshal.dumps(code, 2)  # Later versions write reference counts too.
    return hashlib.sha256(f"{code.co_firstlineno}:".encode() + content).hexdigest()


def is_celery_task(target: Any) -> TypeGuard[Any]:
    # By its class's attribute, so that Celery is not imported and a mock is not taken for a task.
    return hasattr(target.__class__, "apply_async")
