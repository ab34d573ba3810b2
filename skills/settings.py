"""The settings that skills read. The engine's `Settings` has them all."""

import os
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ByteSize, Field, field_validator, model_validator

from stretto.skills.model_settings import Chain, Models, Tier
from stretto.skills.options import PLAIN_URL, Period, Risk, Strict, Variable, Words

#: Well under the limit for one value, as JSON makes a text longer.
Size = Annotated[ByteSize, Field(ge=1 << 10, le=64 << 20)]


class SandboxSettings(Strict):
    """What one call of `code_interpreter` may use."""

    time: Annotated[Period, Field(le=300)] = Field(
        default=10, description="How long the code may run, and how long it may sleep. At most 5m."
    )
    memory: Annotated[ByteSize, Field(ge=1 << 20)] = Field(
        default=ByteSize(128 << 20), description="What the code may allocate."
    )


class McpServer(Strict):
    """An MCP server, whose tools become skills."""

    command: str | None = Field(
        default=None, description="The program of a server on standard input and output."
    )
    args: tuple[str, ...] = Field(default=(), description="That program's arguments.")
    env: dict[str, str] = Field(
        default_factory=dict,
        repr=False,
        description="Its variables. It inherits only `PATH`, `HOME` and the like.",
    )
    pass_env: tuple[Variable, ...] = Field(
        default=(), description="The worker's variables to pass on to it, for secrets."
    )
    url: str | None = Field(
        default=None, description="Or the address of a server on streamable HTTP."
    )
    token_env: Variable | None = Field(
        default=None, description="The variable that holds its bearer token."
    )
    headers_env: dict[str, Variable] = Field(
        default_factory=dict, description="Headers, each with the variable that holds its value."
    )
    tools: Words | None = Field(default=None, description="The tools to take. By default, all.")
    requires: Words = Field(default=(), description="The permissions that a run needs.")
    risk: Risk | dict[str, Risk] = Field(
        default="high",
        description="`low`, `medium` or `high`: for all its tools, or as a table for some.",
    )
    timeout: Period = Field(default=120, description="For each call.")
    connect_timeout: Period = Field(
        default=30, description="For connecting, and for listing the tools."
    )

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        if self.url and not PLAIN_URL.fullmatch(self.url):
            raise ValueError(
                "url must begin with http:// or https://, and have no password or query; "
                "name a secret's variable in token_env or headers_env"
            )
        if self.url and (self.args or self.env or self.pass_env):
            raise ValueError("args, env and pass_env go with a command, not a url")
        if self.command and (self.token_env or self.headers_env):
            raise ValueError("token_env and headers_env go with a url; a command takes pass_env")
        return self


def _host(entry: str) -> str:
    if not re.fullmatch(r"((\*\.)?[\w-]+(\.[\w-]+)*|\[[0-9A-Fa-f:.]+\])(:(\d{1,5}|\*))?", entry):
        raise ValueError(
            "write a host as api.example.com, *.example.com or localhost:8080, with no scheme "
            "or path"
        )
    return entry.lower()


class HttpSettings(Strict):
    hosts: tuple[Annotated[str, AfterValidator(_host)], ...] = Field(
        default=(),
        description="The hosts that may be called. `api.example.com` allows port 80 for http and "
        "443 for https. Also `localhost:8080`, `localhost:*`, `[::1]:8080` and "
        "`*.example.com`. Names are compared, not the addresses behind them.",
    )
    max_response: Size = Field(
        default=ByteSize(10 << 20), description="The largest body, once unpacked. At most 64MiB."
    )
    ca_file: Path | None = Field(
        default=None, description="Certificates to trust besides the usual ones."
    )
    proxy_env: Variable | None = Field(
        default=None,
        description="The variable that holds a proxy's URL. Without it no proxy is used, whatever "
        "`HTTPS_PROXY` says.",
    )
    requires: Words = Field(default=(), description="The permissions that a run needs.")


class ShellSettings(Strict):
    enabled: bool = Field(
        default=False,
        description="Commands run as the worker's user, with no sandbox. They can read all that "
        "the worker can, its environment included.",
    )
    #: A value's quoting is right only for the grammars of these.
    program: str = Field(
        default="/bin/sh",
        pattern=r"^(.*/)?(sh|ash|dash|bash)$",
        description="`sh`, `dash`, `ash` or `bash`, by name or path.",
    )
    cwd: Path = Field(default=Path(), description="Where commands start.")
    pass_env: tuple[Variable, ...] = Field(
        default=(),
        description="More variables that every command inherits. List one in `secrets` too to "
        "have it redacted.",
    )
    max_output: Size = Field(
        default=ByteSize(1 << 20), description="For each of `stdout` and `stderr`. At most 64MiB."
    )
    requires: Words = Field(default=(), description="The permissions that a run needs.")


class SqlSettings(Strict):
    url_env: Variable | None = Field(
        default=None,
        description="The variable that holds a `postgresql://` or `sqlite:///` URL. PostgreSQL "
        "needs the extra `postgres`.",
    )
    path: Path | None = Field(
        default=None,
        description="Or a SQLite file, which is made if it is missing. Foreign keys are enforced, "
        "and no other file can be attached.",
    )
    read_only: bool = Field(
        default=False,
        description="Refuses writes. On PostgreSQL this does not bind functions such as `dblink`, "
        "so give an author whom you do not trust a role without rights.",
    )
    max_rows: int = Field(
        10_000, ge=1, description="More rows, or over 32 MiB, fail the step and roll it back."
    )
    max_connections: int = Field(
        10, ge=1, description="For each worker process. Further calls wait, within their timeout."
    )
    requires: Words = Field(default=(), description="The permissions that a run needs.")

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.url_env) == bool(self.path):
            raise ValueError("give either url_env or, for SQLite, a path")
        return self


class OsopSettings(Strict):
    models: dict[str, Tier | Chain] = Field(
        default_factory=dict,
        description="A tier or a model for each pattern. The first that fits a file's "
        "`PROVIDER:MODEL`, or either part, is used.",
    )
    connections: dict[str, str] = Field(
        default_factory=dict,
        description="For a database's address in a file, without its password, the name of a "
        "connection under `[sql]`.",
    )
    patience: float = Field(
        default=1,
        gt=0,
        le=1000,
        description="Multiplies the timeouts of agent nodes, for slower models.",
    )


class SkillSettings(BaseModel):
    models: Models = Field(
        default_factory=lambda: Models.model_validate({}), description="The language models."
    )
    embed_model: str | None = Field(
        default=None,
        description="The models that route and search by meaning: `none`, or a list with commas "
        "between. Each entry is `MODEL`, `MODEL + LARGER_MODEL` or `MODEL + "
        "LARGER_MODEL + CROSS_ENCODER`, where `none` may stand for the larger one.",
    )
    part_size: int = Field(
        12_000,
        ge=1000,
        description="The most characters that a built-in skill gives a model at once. Lower it "
        "for a model with a small context, and raise it for fewer requests.",
    )
    documents: Path | tuple[Path, ...] = Field(
        default=(), description="The folder, or the folders, that `retrieve` searches."
    )
    retriever: str | None = Field(
        default=None, description="A skill of yours that `retrieve` calls instead."
    )
    searxng_url: str | None = Field(
        None,
        repr=False,
        description="The SearXNG instance that `web_search` asks. If it has a password, put it in "
        "`STRETTO_SEARXNG_URL`.",
    )
    code_interpreter: SandboxSettings = Field(
        default_factory=SandboxSettings, description="What one call of `code_interpreter` may use."
    )
    mcp: dict[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")], McpServer] = Field(
        default={}, description="MCP servers by name. Their tools become skills."
    )
    secrets: tuple[Variable, ...] = Field(
        default=(),
        description="The worker's variables that `http`, `shell` and `sql` may use. Their values "
        "are redacted from results and errors.",
    )
    variables: tuple[Variable, ...] = Field(
        default=(), description="The same, for variables that are no secret."
    )
    http: HttpSettings = Field(
        default_factory=HttpSettings, description="What the skill `http` may do."
    )
    shell: ShellSettings = Field(
        default_factory=ShellSettings, description="What the skill `shell` may do."
    )
    sql: dict[str, SqlSettings] = Field(
        default={}, description="The connections of the skill `sql`, by name."
    )
    osop: OsopSettings = Field(default_factory=OsopSettings, description="How OSOP files run.")

    def secret_variables(self) -> list[str]:
        return list(self.secrets)

    def secret_urls(self) -> list[str | None]:
        """Those that may hold a password."""
        names = self.http.proxy_env, *(database.url_env for database in self.sql.values())
        return [os.environ.get(name) for name in names if name]

    @field_validator("searxng_url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", url):
            raise ValueError("it must be an http:// or https:// URL with no query")
        return url
