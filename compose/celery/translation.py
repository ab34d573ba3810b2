"""Writes a canvas as a workflow's steps. Each result goes to a state key, for what follows it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from stretto.compose.bounds import MAX_NESTING
from stretto.compose.celery import CHORD, FAILED, MESSAGE, PREVIOUS, SENT, options
from stretto.compose.celery.parts import Chain, Group, Signature, TaskCall, depth, ends, refuse
from stretto.compose.celery.reading import CanvasReader, kind_of, prepend
from stretto.compose.celery.sender import CanvasSender
from stretto.compose.celery.slots import MEMBER, ArgumentSlots, InItem, InSteps
from stretto.compose.errors import StrettoError

StepList: TypeAlias = list[dict[str, Any]]

#: Up to so many unlike members are each shown as a branch. More are items, which scale better.
_MOST_BRANCHES = 64
#: After so many tasks with links, a chain waits for further links, or it would nest too deep.
_MOST_BESIDE = 8
#: Celery calls no errback of a task that ends in these ways, but tells a chord of the second.
_IGNORED, _EXPIRED = "error.kind != 'ignored'", "error.kind != 'expired'"


class StepSite(NamedTuple):
    """Where in the workflow some steps are written."""

    slots: ArgumentSlots
    #: The state key for their results. Steps that run at once have different ones.
    key: str
    #: The arguments that their first tasks take besides the message.
    feed: Mapping[str, Any] = {}
    #: How many links run beside them.
    beside: int = 0

    def after(self) -> "StepSite":
        return self._replace(feed={PREVIOUS: f"${{{self.key}}}"})

    def branch(self, suffix: object) -> "StepSite":
        return self._replace(key=f"{self.key}_{suffix}")


class Translator:
    """Its methods raise `InvalidWorkflow`."""

    def __init__(self, sender: CanvasSender) -> None:
        self._sender = sender
        self._reader = CanvasReader(sender.errbacks_on_header)
        #: Those that its tasks have, as Celery numbers them.
        self.priorities: set[Any] = set()

    def workflow(
        self,
        canvas: Signature,
        slots: ArgumentSlots | None = None,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """`args` and `kwargs` are those of `delay`."""
        with _explained():
            chain = self._reader.read(canvas)
            prepend(chain, args, kwargs or {})
            steps = self._chain(chain, StepSite(slots or InSteps(self._sender.stored), "result"))
        first, kind = next(ends(chain, 0), None), kind_of(canvas)
        name = ":".join(filter(None, [kind, first.name if first else None]))
        return {"name": name[:200], "steps": steps}

    def steps(self, canvas: Signature, key: str) -> StepList:
        with _explained():
            return self._chain(
                self._reader.read(canvas), StepSite(InSteps(self._sender.stored), key)
            )

    def _chain(self, chain: Chain, place: StepSite) -> StepList:
        steps: StepList = []
        following = place.after()
        for index, part in enumerate(chain):
            if isinstance(part, Group):
                steps += self._group(part, chain[index + 1 :], place)
            else:
                steps += self._task(part, place)
            place = following
            if isinstance(part, TaskCall) and part.links:
                rest = chain[index + 1 :] if place.beside < _MOST_BESIDE else []
                steps += self._links(part.links, rest, place)
                if rest:
                    break
        return steps or [{"$value": None}]

    def _task(self, task: TaskCall, place: StepSite) -> StepList:
        feed = place.feed
        if task.immutable:
            feed = {name: one for name, one in feed.items() if name != PREVIOUS}
        given = self._sender.options(task, PREVIOUS in feed or FAILED in feed)
        message = options.carried(task.name, given) if given else {}
        self.priorities.add(message.get("priority"))
        steps: StepList = []
        if isinstance(message.get("expires"), float) and SENT not in feed:
            steps, feed = [_clock(place)], {**feed, SENT: f"${{{place.key}_sent}}"}
        if wait := message.pop("countdown", None) or message.pop("eta", None):
            steps.append({"sleep": place.slots.put(wait)})
        step: dict[str, Any] = {"skill": task.name}
        if pool := self._sender.pool(task.name, given.get("queue")):
            step["pool"] = pool
        if task.items is None:
            message["args"] = task.args
            if task.kwargs:
                message["kwargs"] = task.kwargs
            if task.immutable and FAILED in feed:
                message["immutable"] = True
            step["with"] = arguments = {MESSAGE: place.slots.put(message), **feed}
        else:
            arguments = {}
            step["with"] = {MESSAGE: f"${{{MEMBER}}}", **feed}
            calls = [{**message, "args": item, "direct": True} for item in task.items]
            # Only the first, since a map that has begun in time goes on to its end.
            for call in calls[1:] if "expires" in message else ():
                del call["expires"]
            step = {"each": place.slots.put(calls), "item": MEMBER, "concurrency": 1, "do": step}
        step["as"] = place.key
        if task.errbacks:
            known = {name: arguments[name] for name in (MESSAGE, PREVIOUS) if name in arguments}
            failed, when = {"task": task.name, **known}, f"{_IGNORED} && {_EXPIRED}"
            step["fallback"] = self._errbacks(task.errbacks, failed, when, place)
        return [*steps, step]

    def _group(self, group: Group, body: Chain, place: StepSite) -> StepList:
        steps: StepList = []
        if SENT not in place.feed and any(map(self._expires, ends([group], 0))):
            steps = [_clock(place)]
            place = place._replace(feed={**place.feed, SENT: f"${{{place.key}_sent}}"})
        # In Celery a member that fails stops none of the others.
        step = self._members(group.members, place) | {"$settle": True, "as": place.key}
        if errbacks := list(_body_errbacks(body)):
            # Celery tells a task's errbacks of a `ChordError`, and a group's of the error itself.
            failed = {
                "task": CHORD if any(isinstance(one, TaskCall) for one in body) else "celery.group"
            }
            step["fallback"] = self._errbacks(errbacks, failed, _IGNORED, place)
        return [*steps, step]

    def _members(self, members: Sequence[Chain], place: StepSite) -> dict[str, Any]:
        # Finding them unlike by translating them would double the work with each level of nesting.
        if len(members) <= _MOST_BRANCHES and len({*map(depth, members)}) != 1:
            return {"parallel": self._branches(members, place)}
        shapes: dict[str, tuple[int, StepList]] = {}
        items = []
        inside = place.branch("member")
        for member in members:
            slots = InItem()
            steps = self._chain(member, inside._replace(slots=slots))
            if shape := shapes.setdefault(repr(steps), (len(shapes), steps))[0]:
                slots.item["shape"] = shape
            items.append(slots.item)
            if shape and len(members) <= _MOST_BRANCHES:
                return {"parallel": self._branches(members, place)}
        (_, body), *others = shapes.values()
        if others:
            cases = [
                {"when": f"has({MEMBER}.shape) && {MEMBER}.shape == {shape}", "do": steps}
                for shape, steps in others
            ]
            body = [{"match": cases, "else": body}]
        return {"each": place.slots.put(items), "item": MEMBER, "do": body}

    def _branches(self, chains: Sequence[Chain], place: StepSite) -> list[StepList]:
        return [self._chain(chain, place.branch(index)) for index, chain in enumerate(chains)]

    def _detached(self, signatures: Sequence[Signature], place: StepSite) -> list[dict[str, Any]]:
        """Branches whose results and failures are of no concern to the rest of the canvas."""
        chains = [self._reader.read(signature) for signature in signatures]
        return [{"steps": steps, "fallback": []} for steps in self._branches(chains, place)]

    def _links(self, links: Sequence[Signature], rest: Chain, place: StepSite) -> StepList:
        branches: list[Any] = self._detached(links, place.branch(f"link{place.beside}"))
        if rest:
            branches.insert(0, self._chain(rest, place._replace(beside=place.beside + 1)))
        return [{"parallel": branches, "$settle": True}, {"$value": f"${{{place.key}}}"}]

    def _errbacks(
        self, errbacks: Sequence[Signature], failed: dict[str, Any], when: str, place: StepSite
    ) -> StepList:
        # By a key, since inside an errback's own group or fallback the names mean other things.
        place = place.branch("failed")
        keep = {"$value": {**failed, "error": "${error}"}, "as": place.key}
        detached = self._detached(errbacks, place._replace(feed={FAILED: f"${{{place.key}}}"}))
        return [{"if": when, "then": [keep, {"parallel": detached}]}, {"fail": "${error}"}]

    def _expires(self, task: TaskCall) -> bool:
        return type(self._sender.options(task, True).get("expires")) in (int, float)


def _clock(place: StepSite) -> dict[str, Any]:
    return {"$now": True, "as": f"{place.key}_sent"}


def _body_errbacks(body: Chain) -> Iterator[Signature]:
    """The errbacks that are told when a header fails: those of the body's first task or group."""
    first = next((part for part in body if isinstance(part, TaskCall)), body[-1] if body else None)
    if isinstance(first, TaskCall):
        yield from first.errbacks
    elif first:
        for member in first.members:
            yield from _body_errbacks(member)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except StrettoError:
        raise
    except RecursionError:
        cause = f"The canvas is nested deeper than the limit of {MAX_NESTING} levels."
        raise refuse(cause, "Put tasks that follow one another in a chain.") from None
    except ValueError as error:
        raise refuse(f"The canvas cannot be stored: {error}.", "Change that value.") from None
    except (AttributeError, KeyError, TypeError) as error:
        cause = f"This is not a canvas as Celery makes them: {type(error).__name__}: {error}."
        raise refuse(cause, "Build it with `.s()`, `chain`, `group` and `chord`.") from None
