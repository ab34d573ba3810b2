import time


def wait_for(condition, what="the condition", timeout=30):
    """Return the condition's first true value, or fail with the last one seen."""
    deadline = time.monotonic() + timeout
    while not (seen := condition()):
        assert time.monotonic() < deadline, f"Waited {timeout} s for {what}; last saw {seen!r}"
        time.sleep(0.02)
    return seen
