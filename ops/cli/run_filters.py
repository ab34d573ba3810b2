"""The filters by which commands choose runs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from stretto.ops.cli import options
from stretto.ops.cli.exits import BadUsage

if TYPE_CHECKING:
    from stretto.engine.client.selection import RunFilters

_WHEN = "7d (ago), a date or an ISO time"


def _filter(flag: str, metavar: str, help: str) -> object:
    return Option(flag, metavar=metavar, help=help, rich_help_panel="Filters")


@dataclass(frozen=True, slots=True, kw_only=True)
class FilterOptions:
    """Its fields are the parameters that `options.including` gives to a command."""

    label: Annotated[
        list[str] | None, _filter("--label", "NAME=VALUE", "With this label. It may repeat.")
    ] = None
    key: Annotated[str | None, _filter("--key", "KEY", "Submitted with this key.")] = None
    key_contains: Annotated[
        str | None, _filter("--key-contains", "TEXT", "With this in their key, in any case.")
    ] = None
    status: Annotated[str | None, _filter("--status", "STATUS", "With this status.")] = None
    workflow: Annotated[str | None, _filter("--workflow", "NAME", "Of this workflow.")] = None
    tenant: Annotated[str | None, _filter("--tenant", "NAME", "Of this tenant.")] = None
    since: Annotated[str | None, _filter("--since", "WHEN", f"Submitted since {_WHEN}.")] = None
    until: Annotated[str | None, _filter("--until", "WHEN", "Submitted before then.")] = None
    attention: Annotated[bool, _filter("--attention", "", "Those that need attention.")] = False
    url: options.Url = None

    def filters(self) -> "RunFilters":
        from stretto.engine.client.selection import read_labels
        from stretto.engine.client.views import Status

        if self.status not in (None, *Status):
            raise BadUsage(f"There is no status '{self.status}'. Use one of: {', '.join(Status)}.")
        return {
            "labels": read_labels(self.label) if self.label else None,
            "key": self.key,
            "key_contains": self.key_contains,
            "status": self.status,
            "workflow": self.workflow,
            "tenant": self.tenant,
            "since": self.since,
            "until": self.until,
            "attention": self.attention,
        }
