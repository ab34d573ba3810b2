"""The settings that are tables: quotas, pools and webhooks."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator
from pydantic.dataclasses import dataclass

from stretto.compose.labels import LABEL_NAME
from stretto.skills.options import Period, Seconds, Strict

Change = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled", "attention"]


class Quota(Strict):
    """What a tenant may spend in each window of `per`, counted from the Unix epoch."""

    tokens: int | None = Field(None, ge=0, description="The most tokens in a window.")
    usd: float | None = Field(None, ge=0, description="The most dollars in a window.")
    per: Period = Field(
        default=86400, description="The length of a window. `1d` starts again at midnight UTC."
    )


class LabelQuota(Quota):
    """The same, for each value that a tenant's runs have of a label."""

    label: str = Field(
        pattern=f"^{LABEL_NAME}$", description="The label's name. Runs that lack it are not bound."
    )


class Tenant(Strict):
    quota: Quota | None = Field(
        default=None, description="A budget for all of the tenant's runs together."
    )


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))
class Range:
    """The least and the most slots that a worker may have."""

    min: Annotated[int, Field(ge=1)] = 1
    max: Annotated[int, Field(ge=1)]

    def __post_init__(self) -> None:
        if self.min > self.max:
            raise ValueError("min must not be above max")

    def __str__(self) -> str:
        return f"{self.min} to {self.max}" if self.min < self.max else str(self.max)

    def clamp(self, count: int) -> int:
        return max(self.min, min(count, self.max))


class Pool(Strict):
    executor: Literal["processes", "threads"] | None = Field(
        default=None,
        description="`processes` or `threads`. By default threads for `io`, and processes for any "
        "other.",
    )
    concurrency: int | None = Field(
        default=None,
        ge=1,
        description="The slots of each worker: by default 200 threads, or a process for each core "
        "and at least 2. Too few, and steps queue; too many, and they compete for "
        "memory and cores. At most 1,023 processes.",
    )
    autoscale: Range | None = Field(
        default=None,
        description="In place of `concurrency`: `{min = 2, max = 16}`, between which the slots "
        "follow the backlog.",
    )
    shrink_after: Seconds = Field(
        default=30,
        description="How long slots must be spare before autoscaling gives them up. Too low, and "
        "each burst starts processes again; too high, and idle ones keep their "
        "memory.",
    )

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if self.concurrency and self.autoscale:
            raise ValueError("give either concurrency or autoscale")
        return self


class Webhook(Strict):
    """Where runs' changes are posted."""

    url: str = Field(pattern=r"^https?://\S+$", repr=False, description="Where to post.")
    secret_env: str = Field(
        description="The variable that holds the signing secret, on every worker."
    )
    statuses: frozenset[Change] = Field(
        default=frozenset({"succeeded", "failed", "cancelled"}),
        description="The changes to post. There are also `queued`, `running`, `waiting` and "
        "`attention`.",
    )
    tenant: str | None = Field(default=None, description="Post only this tenant's runs.")
