"""Keeps the first release's processes from a Redis that this release's workers serve.

They take no step of a newer run, but they would still fire its timers, free its claims, cancel it
and delete its files, all by their own rules. Every such change goes through their own copy of the
ledger's script, which Redis keeps as a library of functions. So a guard is added to that copy.
"""

from stretto.engine.errors import RedisRefused
from stretto.engine.ledger.connection import Connection, key, pairs
from stretto.engine.ledger.records import RUN_FORMAT

_LIBRARY = "stretto_7b32c2ab2d925e9e"
_ENTRY = "local function main(_, args)\n"
#: A library serves all of a server's databases, so this key says which have been taken over.
_MARK = key("format")
#: That release takes "read only" for an outage. So its workers wait, where they would otherwise
#: fail one message after another, and its clients raise `Unreachable` with this text.
_GUARD = f"""  if redis.call('EXISTS', '{_MARK}') == 1 then return redis.error_reply(
    'ERR a newer Stretto serves it, so it is read only for this one, which must be upgraded') end
"""


def take_over(connection: Connection) -> None:
    """Safe to repeat. It does nothing where that release has never run as functions."""
    try:
        found = connection.do(lambda redis: redis.function_list(_LIBRARY, withcode=True))
    except RedisRefused:  # By Redis before 7, or a host that forbids functions.
        return
    if not found:
        return
    code = pairs(found[0])["library_code"]
    # Each write only if it is needed, since a full Redis refuses both.
    if _GUARD not in code:
        guarded = code.replace(_ENTRY, _ENTRY + _GUARD)
        connection.do(lambda redis: redis.function_load(guarded, replace=True))
    if not connection.do(lambda redis: redis.exists(_MARK)):
        connection.do(lambda redis: redis.set(_MARK, RUN_FORMAT))
