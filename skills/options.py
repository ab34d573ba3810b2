"""The options of `@skill`: as users write them, and validated."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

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
#: `control` is the queue of decisions and joins.
POOL_NAME = re.compile(r"^(?!control$)[A-Za-z0-9_-]+$")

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
    name: str = Field(min_length=1)
    version: Annotated[str, BeforeValidator(str)] = "1"
    pool: str = Field(pattern=POOL_NAME)
    timeout: Period = 600
    retries: int = Field(0, ge=0)
    backoff: Seconds = 1
    once: bool = False
    metered: bool = True
    cache: Period | None = None
    estimate: Estimate | None = None
    #: A rate of its own, or the name of a shared one in the settings.
    rate: Annotated[Rate | str | None, BeforeValidator(_rate_or_name)] = None
    concurrency: int | None = Field(None, ge=1)
    #: An expression over the arguments and `run`. Those two then count for each of its values.
    per: str | None = None
    breaker: Breaker | None = None
    requires: Words = ()
    side_effect: SideEffect | None = None
    risk: Risk | None = None
    examples: Words = ()
    tags: Words = ()
    brings: Words = ()
