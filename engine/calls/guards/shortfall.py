"""What to say when a budget has no room."""

from stretto.engine.calls.call import Spent
from stretto.engine.ledger.budgets import Amounts, Shortfall
from stretto.engine.ledger.records import NANO, Header


def refusal(header: Header, what: str, wanted: Amounts, shortfall: Shortfall) -> Spent:
    account, unit, spent, reserved = shortfall

    def shown(amount: int) -> str:
        return f"${amount / NANO:g}" if unit == "usd" else f"{amount} tokens"

    kind, _, rest = account["name"].partition(":")
    whose = {
        "run": f"the run's `limits.{unit}`",
        "quota": f"the quota of '{header.tenant}'",
        "allowance": "the quota of its API key",
        "label": f"the quota '{rest.rpartition(':')[0]}'",
    }[kind]
    usage = f"{shown(spent)} of {shown(account['limit'][unit])} is spent"
    if reserved:
        usage += f", and {shown(reserved)} reserved"
    message = f"{what} ({shown(wanted[unit])}) does not fit {whose}: {usage}."
    return Spent(message, account.get("run", header.family))
