"""`stretto delete`."""

from typer import Exit

from stretto.ops.cli import options, output
from stretto.ops.cli.bulk import RunTargets
from stretto.ops.cli.exits import Code
from stretto.ops.cli.run_address import RunAddress
from stretto.ops.cli.service import connect


@options.including(RunTargets)
def delete(targets: RunTargets, as_json: options.Json = False) -> None:
    """Erase an ended run, or all that fit the filters, with their children. It cannot be undone."""
    if not (address := targets.one()) or _has_reused_key(address):
        targets.act_on_all("delete", as_json)
        return
    with address.find() as run:
        if address.key is not None:
            targets.confirm(f"1 run has that key. Erase {run.id}?")
        result = run.delete()
    deleted, forks = result.deleted, result.forks
    if as_json:
        output.write_json({"id": run.id, "deleted": deleted, "forks": forks})
    else:
        output.write(f"Run {run.id} {'is' if deleted else 'had already been'} erased.")
        for fork in forks:
            output.write(f"Its fork {fork} has a copy of its data. Delete it too.")
    if forks:
        raise Exit(Code.FAILED)


def _has_reused_key(address: RunAddress) -> bool:
    """After `key_retention` a key starts another run, and history has both."""
    if not address.key:
        return False
    with connect(address.url) as service:
        return len(service.client.runs(key=address.key, tenant=address.tenant, limit=2)) > 1
