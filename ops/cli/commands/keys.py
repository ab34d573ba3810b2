"""`stretto keys`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from stretto.ops.cli import options, output
from stretto.ops.cli.service import connect
from stretto.ops.phrases import moment, quota

if TYPE_CHECKING:
    from stretto.engine.client.keys import KeyInfo

app = Typer(help="Make, list and revoke the keys of the HTTP API.", no_args_is_help=True)

_HEADER = ("ID", "NAME", "TENANT", "SCOPES", "PERMISSIONS", "QUOTA", "CREATED", "REVOKED")


@app.command()
def create(
    name: Annotated[str, Argument(metavar="[NAME]", help="What it is for.")] = "",
    tenant: Annotated[
        str | None,
        Option(
            "--tenant",
            metavar="NAME",
            help="Whose runs it submits and sees. By default `default` or, for an admin, all.",
        ),
    ] = None,
    scope: Annotated[
        list[str] | None,
        Option(
            "--scope",
            metavar="SCOPE",
            help="read, submit, submit-definitions, answer or admin. It may repeat. "
            "By default read, submit and answer.",
        ),
    ] = None,
    permission: Annotated[
        list[str] | None, Option(metavar="NAME", help="One that it may give a run. It may repeat.")
    ] = None,
    usd: Annotated[
        float | None, Option("--usd", metavar="N", help="What its runs may spend in each period.")
    ] = None,
    tokens: Annotated[int | None, Option("--tokens", metavar="N", help="As --usd.")] = None,
    per: Annotated[
        str | None, Option("--per", metavar="DURATION", help="The period. By default 1d.")
    ] = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Make a key, and print it. Only its hash is stored, so it cannot be shown again."""
    from stretto.engine.client.keys import USUAL_SCOPES

    scopes = [one.strip() for some in scope or USUAL_SCOPES for one in some.split(",")]
    limits = {"usd": usd, "tokens": tokens, "per": per or "1d"}
    has_quota = (usd, tokens, per) != (None, None, None)
    with connect(url, create=True) as service:
        new = service.client.create_api_key(
            name,
            scopes=scopes,
            tenant=tenant,
            permissions=permission or (),
            quota=limits if has_quota else None,
        )
    if as_json:
        output.write_json({"key": new.key, **new.info.model_dump(mode="json")})
    else:
        output.write(new.key)
        output.say(f"It will not be shown again. `stretto keys revoke {new.info.id}` ends it.")


@app.command("list")
def list_keys(url: options.Url = None, as_json: options.Json = False) -> None:
    """List the keys, revoked ones included."""
    with connect(url) as service:
        found = service.client.api_keys()
    if as_json:
        output.write_json([info.model_dump(mode="json") for info in found])
    elif found:
        output.write_table([_HEADER, *map(_row, found)])
    else:
        output.say("There is no key. `stretto keys create` makes one.")


@app.command()
def revoke(
    key: Annotated[str, Argument(metavar="KEY", help="Its ID or its name, or the key itself.")],
    url: options.Url = None,
) -> None:
    """Refuse a key from now on. The runs that it has submitted go on."""
    with connect(url) as service:
        output.write(f"Key {service.client.revoke_api_key(key.strip()).id} is revoked.")


def _row(info: "KeyInfo") -> tuple[str, ...]:
    return (
        info.id,
        info.name,
        info.tenant or "(all)",
        ",".join(info.scopes),
        ",".join(info.permissions),
        quota(info.quota) if info.quota else "",
        moment(info.created_at),
        moment(info.revoked_at) if info.revoked_at else "",
    )
