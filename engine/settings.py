"""Settings: from arguments, then `STRETTO_*` variables, then `stretto.toml`."""

import logging
import os
import re
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic.dataclasses import dataclass
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict
from pydantic_settings import SettingsError as UnreadableVariable

from stretto.compose.documents.toml import Toml, read_toml
from stretto.compose.hints import nearest
from stretto.compose.labels import LABEL_NAME
from stretto.compose.text import UnreadableFile
from stretto.engine.errors import InvalidSettings, Unreachable
from stretto.skills.options import Period, Rate, Seconds, Strict
from stretto.skills.settings import SkillSettings
from stretto.skills.values import explain

FILE = Path("stretto.toml")
_PREFIX = "STRETTO_"
#: After the prefix, how the variables of `serve` and the `shell` skill begin.
_OTHER_FAMILIES = ("serve_", "value_")
Change = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled", "attention"]
LogLevel = Literal["debug", "info", "warning", "error", "critical"]


class Quota(Strict):
    """What a tenant may spend in each window of `per`, counted from the Unix epoch."""

    tokens: int | None = Field(None, ge=0)
    usd: float | None = Field(None, ge=0)
    per: Period = 86400


class LabelQuota(Quota):
    """The same, for each value that a tenant's runs have of a label."""

    label: str = Field(pattern=f"^{LABEL_NAME}$")


class Tenant(Strict):
    quota: Quota | None = None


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
    #: Threads for `io`, processes for any other pool.
    executor: Literal["processes", "threads"] | None = None
    #: One process per core, or 200 threads.
    concurrency: int | None = Field(default=None, ge=1)
    autoscale: Range | None = None
    #: For how long slots must have been spare before autoscaling gives them up.
    shrink_after: Seconds = 30

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if self.concurrency and self.autoscale:
            raise ValueError("give either concurrency or autoscale")
        return self


class Webhook(Strict):
    """Where runs' changes are posted."""

    url: Annotated[str, Field(pattern=r"^https?://\S+$", repr=False)]
    #: The name of the variable that holds the signing secret, which so stays out of the file.
    secret_env: str
    statuses: frozenset[Change] = frozenset({"succeeded", "failed", "cancelled"})
    tenant: str | None = None


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _origin(text: str) -> str:
    """As a browser writes it: in lower case and ASCII, without a slash or the default port."""
    if not re.fullmatch(r"https?://[^\s/?#@*]+/?", text, re.IGNORECASE):
        raise ValueError("an origin is a scheme, one host and no path, as in https://example.com")
    return str(HttpUrl(text)).removesuffix("/")


Origin = Annotated[str, AfterValidator(_origin)]


class Settings(BaseSettings, SkillSettings):
    """docs/operations.md describes each field."""

    model_config = SettingsConfigDict(
        env_prefix=_PREFIX, env_ignore_empty=True, frozen=True, extra="forbid"
    )

    url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    history_url: str | None = Field(None, repr=False)
    blob_url: str | None = Field(None, repr=False)
    api_key: str | None = Field(None, repr=False)
    home: Path = Path(".stretto")
    skills: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []
    retention: Period = 60
    key_retention: Period = 30 * 86400
    thread_retention: Period = 30 * 86400
    history_retention: Period | None = None
    lease: Annotated[Period, Field(ge=2)] = 10
    time_slice: Seconds = 0.05
    shutdown_grace: Seconds = 25
    max_losses: int = Field(3, ge=1)
    cached_workflows: int = Field(1000, ge=0)
    log_format: Literal["text", "json"] = "text"
    #: None leaves the level that the application set, or else `warning`.
    log_level: Annotated[LogLevel, BeforeValidator(_lower)] | None = None
    accept_data_loss: bool = False
    event_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_split)] = []
    pools: dict[str, Pool] = {}
    rates: dict[str, Rate] = {}
    tenants: dict[str, Tenant] = {}
    quotas: dict[str, LabelQuota] = {}
    webhooks: dict[str, Webhook] = {}

    @field_validator("url")
    @classmethod
    def _has_known_scheme(cls, url: str | None) -> str | None:
        if url and not re.match(r"(rediss?|sentinels?|unix|https?)://", url):
            raise ValueError(
                "it must begin with redis://, rediss://, sentinel://, sentinels:// or unix://, "
                "or with http:// or https:// for a Stretto API"
            )
        return url

    @classmethod
    def load(cls, **given: Any) -> "Settings":
        """An argument that is None counts as not given."""
        _warn_of_mistyped_variables()
        arguments = {name: value for name, value in given.items() if value is not None}
        try:
            file = read_toml(FILE) if FILE.exists() else Toml()
            variables = EnvSettingsSource(cls)()
        except UnreadableFile as error:
            raise InvalidSettings(str(error)) from None
        except UnreadableVariable as error:
            raise InvalidSettings(f"A STRETTO_ variable must hold JSON: {error}.") from None
        try:
            return cls(**file.data | variables | arguments)
        except ValidationError as error:
            where = error.errors()[0]["loc"]
            if (name := str(where[0])) in arguments:
                origin = "an argument"
            elif name in variables:
                origin = _PREFIX + name.upper()
            else:
                origin = f"{FILE}:{line}" if (line := file.line(where)) else str(FILE)
            message = f"Bad setting in {origin}: {explain(error)}."
            raise InvalidSettings(f"{message} {_advice(error)}".rstrip()) from None

    def secret_variables(self) -> list[str]:
        return [*super().secret_variables(), *(hook.secret_env for hook in self.webhooks.values())]

    def secret_urls(self) -> list[str | None]:
        return [*super().secret_urls(), self.url, self.broker_url, self.history_url, self.blob_url]

    @property
    def remote(self) -> bool:
        """Whether `url` names a Stretto API, which serves clients only, and not a Redis."""
        return (self.url or "").startswith(("http://", "https://"))

    def redis_url(self) -> str:
        """The URL that is set or, failing that, of the private Redis running for this folder."""
        if self.url and self.remote:
            raise InvalidSettings(
                f"This needs Redis itself, and {redacted(self.url)} is a Stretto API, which "
                "serves clients only. Set STRETTO_URL to the redis:// URL behind it."
            )
        try:
            return self.url or (self.home / "url").read_text("ascii").strip()
        except OSError:
            raise Unreachable(
                "There is no Redis to use. Set STRETTO_URL, or start `stretto worker` in this "
                "folder, which brings its own."
            ) from None

    def is_private_redis(self, url: str) -> bool:
        """Whether it is this folder's, and keeps its data. A temporary one's URL has a fragment."""
        with suppress(OSError):
            return "#" not in url and url == (self.home / "url").read_text("ascii").strip()
        return False

    @property
    def history(self) -> str:
        return self.history_url or f"sqlite:///{self.home.resolve() / 'history.db'}"


def _warn_of_mistyped_variables() -> None:
    """Only near misses, because Kubernetes and users' own secrets share the prefix."""
    known = Settings.model_fields
    for variable in (one for one in os.environ if one.startswith(_PREFIX)):
        name = variable.removeprefix(_PREFIX).lower()
        if name in known or name.startswith(_OTHER_FAMILIES):
            continue
        # As in STRETTO_REDIS_URL or STRETTO_SHELL_ENABLED.
        within = [one for one in known if name.startswith(f"{one}_") or name.endswith(f"_{one}")]
        if meant := get_close_matches(name, known, 1, 0.8) or within:
            logging.getLogger("stretto.settings").warning(
                "%s is no setting, and is ignored. Did you mean %s?",
                variable,
                _PREFIX + meant[0].upper(),
                extra={"event": "settings.unknown"},
            )


def _advice(error: ValidationError) -> str:
    """What an unknown key may have been meant as."""
    first = error.errors()[0]
    *tables, key = map(str, first["loc"])
    if first["type"] != "extra_forbidden":
        return ""
    if not tables:
        return nearest(key, Settings.model_fields)
    if key in Settings.model_fields:
        return f"If it is the setting `{key}`, move it above the first [table]."
    kinds = Settings.model_json_schema()["$defs"].values()
    return nearest(key, (name for kind in kinds for name in kind.get("properties", ())))


def redacted(url: str) -> str:
    """A URL without its password or query, fit for a message."""
    return re.sub(r"(?<=://).*@", "", url).split("?")[0]
