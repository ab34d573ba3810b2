"""Keeps a pool from forking a child while a keeper's thread is at work.

The child would inherit whatever lock that thread held, in an import or a connection pool, with no
thread to release it. It could then hang for ever, holding a claim.
"""

import os
import threading
from contextlib import AbstractContextManager


def fork_lock() -> AbstractContextManager[object]:
    """While a thread holds it, no other can fork. A fork takes the newest of these locks first."""
    lock = threading.RLock()
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )
    return lock
