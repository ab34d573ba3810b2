"""Which steps of a run are independent of each other."""

import re

from stretto.compose.nodes import Dag
from stretto.engine.interpreter.positions import step_of
from stretto.engine.interpreter.replay.past import Past

_BRANCH = re.compile(r"(branch|each|node)\[(\d+)\]")


def is_beside(past: Past, path: str, point: str) -> bool:
    """Whether it is in another branch, which sees nothing of the point and so does not change."""
    theirs, ours = path.split("/"), point.split("/")
    shared = next((n for n, (a, b) in enumerate(zip(theirs, ours, strict=False)) if a != b), None)
    if shared is None or "undo" in theirs:
        return False
    other, own = _BRANCH.fullmatch(theirs[shared]), _BRANCH.fullmatch(ours[shared])
    if not (other and own):
        return False
    node = step_of(past.outline.resolve("/".join(ours[:shared]))).node
    if not isinstance(node, Dag):
        return True
    # Whether a later turn comes about can depend on any step that a loop may repeat.
    turns = [int(one[2]) // len(node.vertices) for one in (other, own)]
    return turns[0] <= turns[1] and int(own[2]) not in node.ancestors(int(other[2]))
