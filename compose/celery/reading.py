"""Reads signatures into parts, by the rules that Celery applies as it sends them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from stretto.compose.celery import is_canvas
from stretto.compose.celery.parts import Chain, Group, Signature, TaskCall, ends, refuse
from stretto.compose.chunks import chunked
from stretto.compose.hints import describe

_OVER_LISTS = {"celery.map": "map", "celery.starmap": "starmap", "celery.chunks": "chunks"}
_DELAYS = ("countdown", "eta")
#: The options of a chain, group or chord that do not simply go to the tasks that start it.
_PLACED = ("link", "link_error", "task_id")


class CanvasReader:
    def __init__(self, errbacks_on_header: bool) -> None:
        """The argument is Celery's setting `task_allow_error_cb_on_chord_header`."""
        self._errbacks_on_header = errbacks_on_header

    def read(self, signature: Any) -> Chain:
        """Raises `InvalidWorkflow`."""
        if not is_canvas(signature):
            cause = f"A canvas holds {describe(signature)} where a signature belongs."
            raise refuse(cause, "Make one with the task's `.s()` or `.si()`.")
        kwargs, options = signature.get("kwargs") or {}, signature.get("options") or {}
        match kind_of(signature):
            case None:
                args, immutable = signature.get("args") or (), bool(signature.get("immutable"))
                chain: Chain = [
                    TaskCall(signature["task"], list(args), dict(kwargs), {}, immutable, signature)
                ]
            case "chain":
                chain = self._chain(kwargs["tasks"])
            case "group":
                chain = [self._group(kwargs["tasks"])]
            case "chord":
                chain = self._chord(kwargs)
                prepend(chain, signature.get("args") or (), kwargs.get("kwargs") or {})
            case "map":
                chain = [_map_task(kwargs["task"], ([item] for item in kwargs["it"]))]
            case "starmap":
                chain = [_map_task(kwargs["task"], kwargs["it"])]
            case "chunks":
                chunks = _chunks(kwargs["it"], kwargs["n"])
                chain = [Group([[_map_task(kwargs["task"], chunk)] for chunk in chunks])]
            case kind:
                cause = f"A signature of the type {kind!r} is not one of Celery's own."
                raise refuse(cause, "Build it from chains, groups and chords.")
        if options:
            self._apply(options, chain)
        return chain

    def _chain(self, tasks: Iterable[Any]) -> Chain:
        """Celery passes over an empty group here, and takes a group of one for its member."""
        chain: Chain = []
        only_empty: Chain = []
        for place, signature in enumerate(signatures := list(tasks), 1):
            parts = self.read(signature)
            kind, last = kind_of(signature), parts[-1] if parts else None
            is_link = kind == "group" or (kind == "chord" and place < len(signatures))
            if is_link and isinstance(last, Group) and len(last.members) == 1:
                parts[-1:] = last.members[0]
            elif kind == "group" and isinstance(last, Group) and not last.members:
                parts, only_empty = [], parts
            chain += parts
        return chain or only_empty

    def _group(self, tasks: Any) -> Group:
        """A group that is directly inside it gives its members, in their written order."""
        members: list[Chain] = []
        for signature in [tasks] if isinstance(tasks, Mapping) else tasks:
            parts = self.read(signature)
            if signature.get("subtask_type") == "group" and isinstance(parts[0], Group):
                members += parts[0].members
            elif parts:
                members.append(parts)
        return Group(members)

    def _chord(self, kwargs: Mapping[str, Any]) -> Chain:
        if kwargs.get("body") is None:
            raise refuse("A chord has no body.", "Write `chord(header, body)`, or use a group.")
        return [self._group(kwargs["header"]), *self.read(kwargs["body"])]

    def _apply(self, options: Mapping[str, Any], chain: Chain) -> None:
        given = {k: value for k, value in options.items() if k not in _PLACED and value is not None}
        for task in ends(chain, 0) if given else ():
            task.options |= given
        if chain and isinstance(chain[0], Group):  # A chord's body has them too, and no delay.
            for task in ends(chain[1:], 0):
                task.options |= {k: value for k, value in given.items() if k not in _DELAYS}
        if options.get("task_id") and chain and isinstance(chain[-1], TaskCall):
            chain[-1].options.setdefault("task_id", options["task_id"])
        for link in _listed(options.get("link")):
            for task in ends(chain, -1):
                task.links.append(link)
        for errback in _listed(options.get("link_error")):
            self._link_error(chain, errback)

    def _link_error(self, chain: Chain, errback: Signature) -> None:
        for part in chain:
            if isinstance(part, TaskCall):
                part.errbacks += [] if errback in part.errbacks else [errback]
                continue
            for member in part.members:
                # A chord's header leaves its errors to the body's errbacks, unless it is a chord.
                if part is chain[-1] or (isinstance(member[0], Group) and len(member) > 1):
                    self._link_error(member, errback)
                elif self._errbacks_on_header:
                    self._link_error(member, {**errback, "immutable": True})


def kind_of(signature: Signature) -> str | None:
    """None for a single task. Celery gives no type to those that go through a list."""
    return signature.get("subtask_type") or _OVER_LISTS.get(signature["task"])


def prepend(chain: Chain, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """Give a canvas the arguments that `delay` would take."""
    for task in ends(chain, 0) if args or kwargs else ():
        if not task.immutable:
            task.args, task.kwargs = [*args, *task.args], {**task.kwargs, **kwargs}


def _listed(links: Any) -> Sequence[Signature]:
    return [links] if isinstance(links, Mapping) else links or ()


def _map_task(signature: Signature, items: Iterable[Iterable[Any]]) -> TaskCall:
    """Celery calls the bare task, with none of its signature's arguments or options."""
    return TaskCall(signature["task"], [], {}, {}, True, signature, [list(item) for item in items])


def _chunks(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    if type(size) is not int or size < 1:
        raise refuse(f"Chunks cannot be of {describe(size)}.", "Give a size of 1 or more.")
    yield from chunked(items, size)
