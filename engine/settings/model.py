"""Every setting, with its default and its description."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    field_validator,
)
from pydantic.fields import FieldInfo
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)
from pydantic_settings import SettingsError as UnreadableVariable

from stretto.compose.documents.toml import Toml, read_toml
from stretto.compose.text import UnreadableFile
from stretto.engine.errors import InvalidSettings, Unreachable
from stretto.engine.settings.mistakes import PREFIX, advice, warn_of_mistyped_variables
from stretto.engine.settings.tables import LabelQuota, Pool, Tenant, Webhook
from stretto.engine.settings.urls import Origin, redacted
from stretto.skills.options import Period, Rate, Seconds
from stretto.skills.settings import SkillSettings
from stretto.skills.values import explain

FILE = Path("stretto.toml")
LogLevel = Literal["debug", "info", "warning", "error", "critical"]


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


class _Variables(EnvSettingsSource):
    """A shell that reads a `.env` file saved on Windows leaves a `\\r` after each value."""

    def prepare_field_value(
        self, field_name: str, field: FieldInfo, value: Any, value_is_complex: bool
    ) -> Any:
        trimmed = (value or "").strip() or None
        return super().prepare_field_value(field_name, field, trimmed, value_is_complex)


class Settings(BaseSettings, SkillSettings):
    """The descriptions are the text of docs/reference/settings.md."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, extra="forbid"
    )

    url: str | None = Field(
        None,
        repr=False,
        description="The Redis or Sentinel that holds runs. A client may name the HTTP API "
        "instead. By default, a private Redis in `home`.",
    )
    broker_url: str | None = Field(
        None, repr=False, description="Celery's broker: Redis or RabbitMQ. By default, `url`."
    )
    history_url: str | None = Field(
        None,
        repr=False,
        description="The SQLite or PostgreSQL database of ended runs, as a SQLAlchemy URL. By "
        "default, `history.db` in `home`.",
    )
    blob_url: str | None = Field(
        None,
        repr=False,
        description="A folder or a bucket for values over 64 KiB, as an fsspec URL. By default "
        "they stay in Redis.",
    )
    api_key: str | None = Field(
        None,
        repr=False,
        description="For `serve` and `flower`, an admin key. For a client, the key that it sends. "
        "By default, the one in `home`.",
    )
    home: Path = Field(
        default=Path(".stretto"),
        description="Stretto's own folder. It is closed to other users and to git, so keep "
        "nothing else there.",
    )
    skills: Annotated[list[str], NoDecode, BeforeValidator(_split)] = Field(
        default=[],
        description="Module names or `.py` files, as for `-s`. In a variable, put commas between "
        "them.",
    )
    retention: Period = Field(
        default=60,
        description="How long an ended run stays in Redis once history has it. Too high, and "
        "Redis needs more memory; too low, and more reads go to the database.",
    )
    key_retention: Period = Field(
        default=30 * 86400,
        description="How long a run's `key` still names it once history has it. Too low, and a "
        "late repeat of a submission runs again; too high, and keys fill Redis. It "
        "lasts for `retention` at least, and ends when the run is erased.",
    )
    thread_retention: Period = Field(
        default=30 * 86400,
        description="How long a graph's named thread stays after its last step. Too low, and a "
        "user who comes back has lost the conversation; too high, and threads fill "
        "Redis.",
    )
    history_retention: Period | None = Field(
        default=None,
        description="How long after its end a run is erased, for good. Without it, history and "
        "the blob store only grow. Below `key_retention`, it frees keys early.",
    )
    lease: Annotated[Period, Field(ge=2)] = Field(
        default=10,
        description="How long a connected worker may be silent before its steps move to another. "
        "Too low, and a long pause repeats work; too high, and a frozen worker delays "
        "it. At least 2s.",
    )
    time_slice: Seconds = Field(
        default=0.05,
        description="How long a process goes from step to step of one run before it lets waiting "
        "work in. Too low, and more steps cost a message, as all do at 0; too high, "
        "and other runs wait.",
    )
    shutdown_grace: Seconds = Field(
        default=25,
        description="How long a stopping worker waits for running steps. Too low, and long steps "
        "start again elsewhere; too high, and a deployment waits for them. Keep it "
        "below your service manager's own limit.",
    )
    max_losses: int = Field(
        3,
        ge=1,
        description="How often a step may lose its worker before it fails as `worker_lost`. Too "
        "low, and bad luck fails a step; too high, and one that crashes workers "
        "crashes many.",
    )
    cached_workflows: int = Field(
        1000,
        ge=0,
        description="How many workflow functions a process keeps alive between their steps. Too "
        "low, and more are replayed when they wake; too high, and they fill its "
        "memory.",
    )
    log_format: Literal["text", "json"] = Field(
        default="text",
        description="Or `json`, with which workers and the API log one object on each line.",
    )
    log_level: Annotated[LogLevel, BeforeValidator(_lower)] | None = Field(
        default=None,
        description="What workers log: `debug`, `info`, `warning`, `error` or `critical`. By "
        "default your application's level, or else `warning`.",
    )
    accept_data_loss: bool = Field(
        default=False,
        description="Let workers start on a Redis that evicts keys or would lose them in a crash, "
        "and allow any run on a temporary Redis.",
    )
    event_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_split)] = Field(
        default=[],
        description="The origins, such as `https://app.example.com`, whose pages may read a run's "
        "events with a token. In a variable, put commas between them.",
    )
    pools: dict[str, Pool] = Field(
        default={}, description="How each pool's workers run their steps."
    )
    rates: dict[str, Rate] = Field(
        default={},
        description='Limits that several skills or models share by name. Write one as `"500/m"`, '
        'as `"90000 tokens/m"`, or as a table.',
    )
    tenants: dict[str, Tenant] = Field(default={}, description="What each tenant may spend.")
    quotas: dict[str, LabelQuota] = Field(
        default={},
        description="Budgets for each value of a label, such as each user, within each tenant.",
    )
    webhooks: dict[str, Webhook] = Field(
        default={}, description="Services that workers tell when a run's status changes."
    )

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
    def settings_customise_sources(  # type: ignore[override]
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, **_: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, _Variables(settings_cls)

    @classmethod
    def load(cls, **given: Any) -> "Settings":
        """An argument that is None counts as not given."""
        warn_of_mistyped_variables(cls)
        arguments = {name: value for name, value in given.items() if value is not None}
        try:
            file = read_toml(FILE) if FILE.exists() else Toml()
            variables = _Variables(cls)()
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
                origin = PREFIX + name.upper()
            else:
                origin = f"{FILE}:{line}" if (line := file.line(where)) else str(FILE)
            message = f"Bad setting in {origin}: {explain(error)}."
            raise InvalidSettings(f"{message} {advice(cls, error)}".rstrip()) from None

    def secret_variables(self) -> list[str]:
        return [*super().secret_variables(), *(hook.secret_env for hook in self.webhooks.values())]

    def secret_urls(self) -> list[str | None]:
        return [*super().secret_urls(), self.url, self.broker_url, self.history_url, self.blob_url]

    @property
    def remote(self) -> bool:
        """Whether `url` names a Stretto API, which serves clients only, and not a Redis."""
        return (self.url or "").startswith(("http://", "https://"))

    @property
    def url_file(self) -> Path:
        """It holds the URL of this folder's private Redis, while that runs."""
        return self.home / "url"

    def redis_url(self) -> str:
        """The URL that is set or, failing that, of the private Redis running for this folder."""
        if self.url and self.remote:
            raise InvalidSettings(
                f"This needs Redis itself, and {redacted(self.url)} is a Stretto API, which "
                "serves clients only. Set STRETTO_URL to the redis:// URL behind it."
            )
        try:
            return self.url or self.url_file.read_text("ascii").strip()
        except OSError:
            raise Unreachable(
                "There is no Redis to use. Set STRETTO_URL, or start `stretto worker` in this "
                "folder, which brings its own."
            ) from None

    def is_private_redis(self, url: str) -> bool:
        """Whether it is this folder's, and keeps its data. A temporary one's URL has a fragment."""
        with suppress(OSError):
            return "#" not in url and url == self.url_file.read_text("ascii").strip()
        return False

    @property
    def history(self) -> str:
        return self.history_url or f"sqlite:///{self.home.resolve() / 'history.db'}"
