"""Where a fork's copies of named threads come from: each as the first step to run afresh found it.

A copy is made when a step first needs it, since only then is the thread's name known.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from stretto.engine.interpreter.replay.memos import Memos, around
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.ledger import threads
from stretto.engine.ledger.records import parse, task_id
from stretto.engine.ledger.threads import Origin


def origins(past: Past, memos: Memos, fork: str, grafted: str | None) -> dict[str, Origin]:
    """By name, for the threads that the run has used. `grafted` is the path of the fork's graft."""
    ledger, header = past.ledger, past.outline.header
    inherited = ledger.threads.origins(header.id)
    began = _beginnings(past)

    def is_reused(path: str) -> bool:
        return any(memos.get(outer, {}).keys() & {"result", "failure"} for outer in around(path))

    found = {}
    for name in began.keys() | (inherited or {}).keys():
        origin = Origin(threads.named_home(header.tenant, name))
        if inherited is not None:
            origin = inherited.get(name, origin)
            copy = ledger.threads.at(threads.copy_home(header.id, name))
            origin = (
                ledger.threads.settled(origin)
                if copy.is_empty()
                else Origin(copy.home, origin.began)
            )
        steps = began[name] | origin.began
        ends = [id for path, id in steps.items() if not is_reused(path)]
        found[name] = replace(
            origin,
            began={path: id for path, id in steps.items() if path == grafted or is_reused(path)},
            before=min(filter(None, [*ends, origin.before]), default=None),
            graft=threads.step_home(task_id(fork, grafted)) if grafted in steps else None,
        )
    return found


def _beginnings(past: Past) -> defaultdict[str, dict[str, str]]:
    """By a thread's name and a step's path, the ID of the step's first checkpoint."""
    ledger = past.ledger

    @cache
    def firsts(home: str) -> Callable[[str], str | None]:
        from stretto.engine.graphs.copying import authors

        return {task: id for id, task in reversed(authors(ledger.threads.at(home)))}.get

    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for path, task in dict(_graph_tasks(past)).items():
        name, home = ledger.threads.used_by(task)
        if name and (first := firsts(home)(task)):
            found[name][path] = first
    return found


def _graph_tasks(past: Past) -> Iterator[tuple[str, str]]:
    """The path and task ID in each event of a graph step, its children's included."""
    for fields in past.journal:
        if fields["type"] == "step" and (data := parse(fields["data"]))["kind"] == "graph":
            path, run = fields["step"], fields.get("child", past.outline.id)
            # A step reports its task ID only when an attempt ends.
            yield path, data.get("task_id") or task_id(run, path.rpartition("/call/")[2])
