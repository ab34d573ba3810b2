"""`stretto delete`."""

from stretto.ops.cli import options, output
from stretto.ops.cli.run_address import RunAddress


@options.including(RunAddress)
def delete(address: RunAddress, as_json: options.Json = False) -> None:
    """Erase an ended run and its children everywhere. It cannot be undone."""
    with address.find() as run:
        deleted = run.delete()
    if as_json:
        output.write_json({"id": run.id, "deleted": deleted})
    else:
        output.write(f"Run {run.id} {'is' if deleted else 'had already been'} erased.")
