"""Questions as the ledger holds them. `question.lua` opens and closes them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from stretto.compose.answers import answer_fault
from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.records import dump, parse
from stretto.engine.ledger.values import Ref, Values


@dataclass(frozen=True, slots=True)
class Asking:
    """A question that a step wants answered."""

    #: Unique in its run.
    path: str
    #: What else it may be called: its step's `id`, and a graph's node.
    names: Sequence[str]
    text: str
    choices: Sequence[Any] | None = None
    schema: Mapping[str, Any] | None = None
    details: Any = None
    #: As in an `Ask`.
    approvers: Sequence[str] = ()
    quorum: int = 1

    @property
    def is_personal(self) -> bool:
        """Whether it matters who answers."""
        return bool(self.approvers) or self.quorum > 1

    def request(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in ("text", "choices", "schema", "details")}
        data["id"] = self.names[0] if self.names else None
        if self.is_personal:
            data |= {"approvers": self.approvers, "quorum": self.quorum}
        quorum = self.is_personal and self.quorum
        return {"path": self.path, "names": self.names, "data": dump(data), "quorum": quorum}


class OpenQuestion(NamedTuple):
    """Its times are in milliseconds."""

    asking: Asking
    asked: int
    closes: int | None
    #: Those whose answers wait for a quorum.
    answered_by: Sequence[str]


class Waiter(NamedTuple):
    """A question, under the run that asked it."""

    #: Milliseconds since the epoch.
    asked: int
    run: str
    step: str
    tenant: str


class EarlyAnswer(NamedTuple):
    counted: bool
    #: Why not, unless it was for an earlier answer: the question has been put, or the run is over.
    asked: bool
    ended: bool


class Questions:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def open_in(self, run: str) -> list[OpenQuestion]:
        """Oldest first, each under its path in this run."""
        found, home = [], key("run", run, "questions")
        for path, text in self._connection.do(lambda redis: redis.hgetall(home)).items():
            stored = parse(text)
            data = {name: value for name, value in parse(stored["data"]).items() if name != "id"}
            asking = Asking(path, list(stored["names"]), **data)
            people = sorted(stored.get("stances", ()))
            found.append(OpenQuestion(asking, stored["asked"], stored.get("closes"), people))
        return sorted(found, key=lambda one: (one.asked, one.asking.path))

    def waiters(self, runs: Sequence[str]) -> list[Waiter]:
        each = self._connection.each
        found = each(runs, lambda pipeline, id: pipeline.hvals(key("run", id, "questions")))
        asked = [
            question
            for id, texts in zip(runs, found, strict=True)
            for question in map(parse, texts)
            if question["run"] == id  # A child's questions show on its ancestors too.
        ]
        tenants = each(asked, lambda pipeline, one: pipeline.hget(key("run", one["run"]), "tenant"))
        return [
            Waiter(one["asked"], one["run"], one["path"], tenant)
            for one, tenant in zip(asked, tenants, strict=True)
        ]

    def answer(self, run: str, path: str, ref: Ref, by: str | None, stance: str | None) -> bool:
        """Whether it counted. One with a `stance` waits for a quorum to share that."""
        request = {"run": run, "path": path, "answer": ref}
        optional = {"by": by or False, "stance": stance or False}
        return "counted" in self._connection.change("answer", request | optional)

    def answer_early(self, run: str, name: str, ref: Ref) -> EarlyAnswer:
        reply = self._connection.change("answer_early", {"run": run, "name": name, "answer": ref})
        return EarlyAnswer(*(bool(reply.get(field)) for field in EarlyAnswer._fields))

    def answer_to(self, run: str, question: Asking, values: Values) -> Ref | None:
        """The answer that it was given. An early one that turns out not to fit is none."""
        ref = self.given(run, question.path)
        fits = ref and not answer_fault(values.load(ref), question.choices, question.schema)
        return ref if fits else None

    def given(self, run: str, path: str) -> Ref | None:
        return self._mark(run, f"given:{path}")

    def was_answered(self, run: str, path: str) -> bool:
        return self.given(run, path) is not None

    def was_asked(self, run: str, name: str) -> bool:
        """Whether a question with this name or path has been put, in the run or a child of it."""
        return self._mark(run, f"asked:{name}") is not None

    def to_forget(
        self, run: str, declined: Collection[str], is_undone: Callable[[str], bool]
    ) -> list[str]:
        """For `NewRun.forget`: the answers that `declined` some graph steps, and the marks that
        would refuse an early answer to a question which will be put again."""
        marks = self._connection.run_keys.hash(key("run", run, "answers"))
        given = {field.removeprefix("given:") for field in marks if field.startswith("given:")}
        dropped = {path for path in given if path.rpartition("/")[0] in declined}
        kept = given - dropped
        return [f"given:{path}" for path in dropped] + [
            field
            for field, path in marks.items()
            if field.startswith("asked:") and (path not in kept or is_undone(path))
        ]

    def _mark(self, run: str, field: str) -> str | None:
        return self._connection.run_keys.field(key("run", run, "answers"), field)
