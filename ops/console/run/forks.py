"""How a fork differs from its original."""

from contextlib import suppress
from typing import Any, NamedTuple

from stretto.compose.errors import StrettoError
from stretto.engine.client.direct.run import DirectRun


class ForkChange(NamedTuple):
    key: str
    new: Any
    #: What the original had, as the one item. Empty if it had nothing, or that is not known.
    old: list[Any]


def changes_of(fork: DirectRun, original: str, at: str) -> list[ForkChange]:
    """What it set after the step at a path, or at one of that step's checkpoints."""
    past = fork.past()
    header, before = past.outline.header, {}
    if header.graft:
        update = past.values.load(header.graft["update"])
        return [ForkChange(key, value, []) for key, value in update.items()]
    patch = {key: past.values.load(ref) for key, ref in header.patches.get(at, {}).items()}
    with suppress(StrettoError):
        before = fork.relative(original).inspect(at).state_after() if patch else {}
    # A fork of a fork has its original's changes too.
    changed = (key for key in patch if key not in before or repr(before[key]) != repr(patch[key]))
    return [ForkChange(key, patch[key], [before[key]] if key in before else []) for key in changed]
