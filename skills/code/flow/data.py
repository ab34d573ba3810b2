"""Reaching definitions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush

from stretto.skills.code.flow.steps import FlowStep, VariableDefinition, VariableUse


def reaching_definitions(steps: Sequence[FlowStep]) -> dict[VariableUse, list[VariableDefinition]]:
    """For each use that can run, the definitions whose value it may see. A global has none."""
    every = [one for step in steps for one in step.accesses if isinstance(one, VariableDefinition)]
    bit = {definition: 1 << at for at, definition in enumerate(every)}
    of_variable: dict[str, int] = defaultdict(int)
    for definition in every:
        of_variable[definition.variable] |= bit[definition]
    seen: dict[VariableUse, int] = {}
    # Steps are numbered in the order of the source, which settles most of them in one pass.
    entering, queue = {0: 0}, [0]
    while queue:
        state = entering[at := heappop(queue)]
        for access in steps[at].accesses:
            if isinstance(access, VariableUse):
                seen[access] = state & of_variable[access.variable]
                continue
            if access.certain and not access.partial:
                state &= ~of_variable[access.variable]
            state |= bit[access]
        for successor in steps[at].successors:
            if successor not in entering or state & ~entering[successor]:
                entering[successor] = entering.get(successor, 0) | state
                heappush(queue, successor)
    return {use: [every[at] for at in _bits(state)] for use, state in seen.items()}


def _bits(state: int) -> Iterator[int]:
    while state:
        lowest = state & -state
        yield lowest.bit_length() - 1
        state ^= lowest
