"""The workflows that users write, at any size, and their right answers."""

import secrets
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import stretto
from benchmarks.engines import PATIENCE
from benchmarks.engines.stretto import FAN_OUT, PLAIN, sequence, timed
from benchmarks.harness.errors import check
from benchmarks.skills import functions, guarded, shapes

SKILLS = (PLAIN, functions.__name__, guarded.__name__, shapes.__name__)
GRAPHS = "benchmarks.skills.graphs"
FILE, FUNCTION = "File", "Function"

Flow = dict[str, Any]
Function = Callable[..., Awaitable[Any]]
#: By the form that it is written in: what does the work, checks it, and returns its seconds.
Forms = dict[str, Callable[[stretto.Client], float]]

INCREMENT = {"skill": "increment", "as": "n"}
ON_ITEM = {"with": {"n": "${item}"}}


def either(flow: Flow, function: Function | None, answer: object, **inputs: Any) -> Forms:
    # With a name of its own, a file is checked and parsed at every size, and not only in one round.
    written = {FILE: flow | {"name": _new_name()}, FUNCTION: function}
    return {
        form: partial(timed, flow=source, inputs=inputs, answer=answer)
        for form, source in written.items()
        if source
    }


def each(*body: Flow, then: str = "total") -> Flow:
    fan_out = {"each": "items", "do": list(body), "as": "numbers"}
    return {"steps": [fan_out, {"skill": then}]}


def chain(steps: list[Flow]) -> Flow:
    """A `dag` in which each step needs the one before it."""
    linked = [
        {"id": f"s{n}", "needs": [f"s{n - 1}"] if n else [], **step} for n, step in enumerate(steps)
    ]
    return {"steps": {"dag": linked}, "output": "${n}"}


def in_sequence(length: int) -> Forms:
    return either(sequence(length), functions.sequence, length, n=0, length=length, wait=0)


def dag_chain(length: int) -> Forms:
    return either(chain([INCREMENT] * length), None, length, n=0)


def dag_wide(width: int) -> Forms:
    steps = [
        {"id": f"s{n}", "skill": "increment", "with": {"n": n}, "as": "numbers"}
        for n in range(width)
    ]
    last = {"skill": "total", "needs": [step["id"] for step in steps]}
    flow = {"state": {"numbers": "append"}, "steps": {"dag": [*steps, last]}, "output": "${total}"}
    return either(flow, None, sum(range(width + 1)))


def dag_diamonds(count: int, **join: int) -> Forms:
    """Two steps side by side, and one that waits for both, again and again. Each time adds two."""
    steps: list[Flow] = []
    for n in range(count):
        side = {"skill": "increment", "needs": [f"sum{n - 1}"] if n else [], "next": f"sum{n}"}
        steps += [
            side | {"id": f"a{n}", "as": "a"},
            side | {"id": f"b{n}", "as": "b", "with": {"n": 0}},
            {"id": f"sum{n}", "skill": "total", "with": {"numbers": "${[a, b]}"}, "as": "n"} | join,
        ]
    flow = {"steps": {"dag": steps}, "output": "${n}"}
    return either(flow, None if join else shapes.diamonds, 2 * count, n=0, count=count)


def dag_cycle(turns: int) -> Forms:
    back = {"to": "first", "when": f"n < {2 * turns}", "max": turns}
    steps = [
        INCREMENT | {"id": "first", "next": "last"},
        {**INCREMENT, "id": "last", "next": [back]},
    ]
    return either({"steps": {"dag": steps}, "output": "${n}"}, None, 2 * turns, n=0)


def dag_unread(count: int) -> Forms:
    steps: list[Flow] = [{"skill": "noise", "as": f"text{n}"} for n in range(count)]
    return either(
        chain([*steps, INCREMENT | {"with": {"n": 0}}]), shapes.unread, 1, count=count, size=200_000
    )


def fan_out(count: int) -> Forms:
    return _over(count, FAN_OUT, functions.fan_out)


def several_steps(count: int) -> Forms:
    return _over(
        count, each(INCREMENT | ON_ITEM, INCREMENT, INCREMENT), shapes.several_steps, adds=3
    )


def children(count: int) -> Forms:
    """The file calls `file_child`, which must have been deployed."""
    return _over(count, each({"call": "file_child", **ON_ITEM}), shapes.children)


def guards(count: int) -> Forms:
    first, *rest = ({"skill": skill, "as": "n"} for skill in ("metered", "paced", "slotted"))
    flow = each(first | ON_ITEM, *rest)
    return _over(count, flow | {"limits": {"tokens": shapes.BUDGET}}, shapes.guards, adds=3)


def size_in_body(count: int) -> Forms:
    body = {"skill": "increment", "with": {"n": "${item + size(items)}"}}
    return _over(count, each(body), None, adds=count + 1)


def graphs(count: int) -> Forms:
    graph = {"graph": "counting", "with": {"n": "${item}", "until": 0}}
    return _over(
        count, each(graph, INCREMENT | {"with": {"n": "${counting.n}"}}), shapes.graphs, adds=2
    )


def loop(turns: int, counter: str = "index") -> Forms:
    body = {"skill": "increment", "with": {"n": "${index}"}, "as": "acc"}
    flow = {
        "state": {"acc": "append"},
        "steps": {"while": f"{counter} < {turns}", "max": turns, "do": body},
        "output": "${acc}",
    }
    return either(flow, None, list(range(1, turns + 1)))


def graph_rounds(rounds: int) -> Forms:
    return either(
        {"steps": {"graph": "counting"}, "output": "${counting.n}"}, None, rounds, n=0, until=rounds
    )


def conversation(turns: int) -> Forms:
    turn = {"graph": "echoing", "thread": "${run.id}", "with": {"messages": ["${index} ${text}"]}}
    flow = {
        "steps": {"while": f"index < {turns}", "max": turns, "do": turn},
        "output": "${size(echoing.messages)}",
    }
    return either(flow, None, 2 * turns, text=secrets.token_hex(200))


def signals(count: int) -> Forms:
    def attempt(client: stretto.Client, source: Flow | Function) -> float:
        began = time.monotonic()
        run = client.submit(source, {"count": count})
        for n in range(count):
            run.signal("n", n)
        check(f"Run {run.id}", run.result(PATIENCE), sum(range(count + 1)))
        return time.monotonic() - began

    body = [{"receive": "n", "as": "n"}, {"skill": "increment", "as": "sum"}]
    flow = {
        "state": {"sum": "add"},
        "steps": {"while": "index < count", "max": count, "do": body},
        "output": "${sum}",
    }
    return {FILE: partial(attempt, source=flow), FUNCTION: partial(attempt, source=shapes.signals)}


def large_value(kilobytes: int, steps: int = 10) -> Forms:
    text = secrets.token_hex(kilobytes * 500)
    flow, answer = sequence(steps, "rotate", key="text"), text[steps:] + text[:steps]
    return either(flow, shapes.large_value, answer, text=text, steps=steps)


def deploys(count: int, one_name: bool = False) -> Forms:
    def attempt(client: stretto.Client) -> float:
        names = [_new_name()] * count if one_name else [_new_name() for _ in range(count)]
        began = time.monotonic()
        for n, name in enumerate(names):
            deployed = client.deploy({"name": name, **sequence(1, n=n)})
        seconds = time.monotonic() - began
        check("The last version", deployed.version, count if one_name else 1)
        check("The last workflow", client.submit(deployed.name).result(PATIENCE), count)
        check("Undeploying", {client.undeploy(name) for name in set(names)}, {True})
        return seconds

    return {FILE: attempt}


def _over(count: int, flow: Flow, function: Function | None, adds: int = 1) -> Forms:
    items = list(range(count))
    return either(flow, function, sum(items) + adds * count, items=items)


def _new_name() -> str:
    return f"flow_{secrets.token_hex(8)}"
