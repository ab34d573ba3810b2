"""What becomes of a retry or a fork whose run is erased while it is being prepared."""

from collections.abc import Iterator
from contextlib import contextmanager

from stretto.engine.interpreter.replay.past import Past
from stretto.engine.ledger.runs import was_erased
from stretto.engine.ledger.staging import noting


@contextmanager
def unless_erased(past: Past, family: str) -> Iterator[None]:
    """Then it deletes the copies that the block has made for `family`, and raises `RunNotFound`.

    The block itself may fail in any way, since the past goes from under it.
    """
    ledger, id = past.ledger, past.outline.id
    with noting() as staged:
        try:
            yield
        except Exception:
            # After a lost reply a fork may exist all the same, and then the copies are its own.
            if not ledger.erasures.is_marked(id) or (family != id and ledger.runs.header(family)):
                raise
            ledger.remains.erase_staged(staged)
            ledger.values(family).erase()
            raise was_erased(id) from None
