"""`stretto signal`."""

import re
from typing import Annotated, Any

from typer import Argument, Option

from stretto.ops.cli import options, output
from stretto.ops.cli.exits import BadUsage
from stretto.ops.cli.run_address import RunAddress

_RUN_ID = re.compile(r"[0-9a-f]{32}")


@options.including(RunAddress)
def signal(
    address: RunAddress,
    name: Annotated[str, Argument(metavar="NAME", help="The name that the run receives it by.")],
    value: Annotated[
        str | None,
        Argument(metavar="VALUE", help="JSON, text, or @FILE for its content. By default, null."),
    ] = None,
    idempotency_key: Annotated[
        str | None,
        Option(metavar="KEY", help="The signal's own key. A run drops one that it has seen."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Send a signal to a run. It waits there until the run receives it.

    VALUE is JSON if it parses. Put -- before one that begins with -, and write @@ for @.

    A signal that is dropped, as after the run's end, still exits with 0.
    """
    if address.key is not None and _RUN_ID.fullmatch(name):
        raise BadUsage("Give either RUN or --key. The signal's own key is --idempotency-key.")
    sent = None if value is None else _read(value)
    with address.find() as run:
        kept, status = run.signal(name, sent, idempotency_key), run.status()
    if as_json:
        output.write_json({"id": run.id, "kept": kept, "status": status})
    elif kept:
        output.write(f"Run {run.id} has the signal '{name}'.")
    elif status.ended:
        output.write(f"Run {run.id} had already ended: {status}. The signal was dropped.")
    else:
        output.write(f"Run {run.id} has had a signal with that key. This one was dropped.")


def _read(text: str) -> Any:
    from stretto.ops.cli.inputs import read_value

    value = read_value(text, {})
    # Sent as text, it would be set aside or misread long after this command has ended.
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")) and text[0] != '"':
        raise BadUsage(
            "The value begins like JSON, but is not valid JSON. Quote it for the shell, as in "
            "'{\"amount\": 5}'. To send it as text, write a JSON string, as in '\"[draft]\"'."
        )
    return value
