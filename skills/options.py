"""The options of `@skill`: as users write them, and validated."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from stretto.compose.catalog import POOL_PATTERN
from stretto.compose.durations import parse_duration

Duration: TypeAlias = float | str | timedelta
SideEffect: TypeAlias = Literal["read", "write", "network", "cpu"]
Risk: TypeAlias = Literal["low", "medium", "high"]

Seconds = Annotated[float, BeforeValidator(parse_duration)]
Period = Annotated[Seconds, Field(gt=0)]
Words = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
#: The name of a variable that holds a secret, which so stays out of the settings file.
Variable = Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")]
#: A server's address, with no password or query.
PLAIN_URL = re.compile(r"https?://[^\s/@?]+(/[^\s?]*)?")
POOL_NAME = re.compile(f"^{POOL_PATTERN}$")

_UNITS = {"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "day": "d"}


class SkillKeywords(TypedDict, total=False):
    """The keywords that `@skill` takes."""

    name: str
    version: str | int
    pool: str
    timeout: Duration
    retries: int
    backoff: Duration
    once: bool
    metered: bool
    cache: Duration | None
    estimate: Mapping[str, float] | None
    rate: str | None
    concurrency: int | None
    per: str | None
    breaker: Mapping[str, Duration] | None
    requires: Sequence[str]
    side_effect: SideEffect | None
    risk: Risk | None
    examples: Sequence[str]
    tags: Sequence[str]
    brings: Sequence[str]


class Strict(BaseModel):
    """Immutable, and refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


class Estimate(Strict):
    tokens: int = Field(0, ge=0)
    usd: float = Field(0, ge=0)


class Breaker(Strict):
    failures: int = Field(5, ge=1)
    reset: Period = 30


class Rate(Strict):
    """So many calls, or estimated tokens, in any period of `per` seconds."""

    calls: int | None = Field(None, ge=1, description="The most calls in a period.")
    tokens: int | None = Field(None, ge=1, description="Or the most tokens, by their estimates.")
    per: Period = Field(description="The period.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        found = re.fullmatch(r"\s*(\d+)\s*(tokens)?\s*/\s*([\d.]*)\s*([a-z]+)\s*", value)
        if not found:
            raise ValueError("write a rate as '10/s', '500/5m' or '90000 tokens/m'")
        count, tokens, many, unit = found.groups()
        return {tokens or "calls": count, "per": f"{many or 1}{_UNITS.get(unit, unit)}"}

    @model_validator(mode="after")
    def _has_one_unit(self) -> "Rate":
        if (self.calls is None) == (self.tokens is None):
            raise ValueError("give either calls or tokens")
        return self


def _rate_or_name(value: Any) -> Any:
    return Rate.model_validate(value) if isinstance(value, str) and "/" in value else value


class Options(Strict):
    #: What workflows call it. By default, the function's name.
    name: str = Field(min_length=1)
    #: Part of the cache's key. Raise it when code in another file changes the results.
    version: Annotated[str, BeforeValidator(str)] = "1"
    #: The pool of workers that runs it: `default` or, for an async skill, `io`.
    pool: str = Field(pattern=POOL_NAME)
    #: How long each attempt may take.
    timeout: Period = 600
    #: How many more attempts follow an exception or a timeout.
    retries: int = Field(0, ge=0)
    #: The first pause between attempts. It doubles up to 5m, and gains up to a quarter at random.
    backoff: Seconds = 1
    #: If its worker is lost, fail as `worker_lost` and do not start again. A timeout is not retried
    #: either.
    once: bool = False
    #: Whether its libraries' requests to models are charged to the budget, and recorded.
    metered: bool = True
    #: How long a result is reused for the same tenant, permissions, version and arguments, while
    #: the skill's file is unchanged. Calls that miss at the same moment all run.
    cache: Period | None = None
    #: `{"tokens": n, "usd": x}`, reserved from budgets before each attempt.
    estimate: Estimate | None = None
    #: `"10/s"`, `"500/5m"`, or the name of a shared rate in the settings.
    rate: Annotated[Rate | str | None, BeforeValidator(_rate_or_name)] = None
    #: The most calls at once, across all workers.
    concurrency: int | None = Field(None, ge=1)
    #: An expression over the arguments and `run` (`id`, `tenant`, `labels`). `rate` and
    #: `concurrency` then count for each of its values.
    per: str | None = None
    #: `{"failures": 5, "reset": "30s"}` refuses calls after five failures or timeouts in a row, and
    #: lets one through to try after 30 s.
    breaker: Breaker | None = None
    #: The permissions that the run must hold.
    requires: Words = ()
    #: `read`, `write`, `network` or `cpu`. Planners, guards and retries of a run read it.
    side_effect: SideEffect | None = None
    #: `low`, `medium` or `high`. A plan that uses a high-risk skill needs a person's approval.
    risk: Risk | None = None
    #: Requests that it suits, for routers.
    examples: Words = ()
    #: Words that describe it, for routers.
    tags: Words = ()
    #: For a planner: the skills that it adds to its plans to check them. They need not be in
    #: `among`, and do not count towards `calls`, `repeats` or `allowed_compositions`.
    brings: Words = ()
