"""A handle on one run."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Self

from typing_extensions import TypeVar

from stretto.engine.client.logs import LogLine
from stretto.engine.client.views import EventToken, Question, RunInfo, Status, StepInfo
from stretto.engine.client.wire import TOKEN_LIFETIME
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.engine.ledger.reports import Event
from stretto.skills.options import Duration

T_co = TypeVar("T_co", covariant=True, default=Any)


@dataclass(frozen=True, slots=True)
class DeleteResult:
    """It is true if `deleted` is."""

    #: False if the run had already gone.
    deleted: bool
    #: The IDs of its forks, and of theirs. Each keeps a copy of its data until it is deleted too.
    forks: list[str]

    def __bool__(self) -> bool:
        return self.deleted


class Run(ABC, Generic[T_co]):
    """Get one from `Client.submit` or `Client.get`."""

    id: str

    def __repr__(self) -> str:
        return f"<Run {self.id}>"

    @property
    @abstractmethod
    def scheduled_at(self) -> str | None:
        """The time of a schedule that it is for, as ISO text in that one's zone."""

    def status(self) -> Status:
        """`queued`, `running`, `waiting`, `succeeded`, `failed` or `cancelled`."""
        return self.info().status

    @abstractmethod
    def info(self) -> RunInfo:
        """The status, with what the run is waiting for, its error and its usage."""

    @abstractmethod
    def result(self, timeout: Duration | None = None) -> T_co:
        """Wait for the output. Raises `RunFailed`, `RunCancelled` or `TimeoutError`.

        It sits through 30 s of outage, and warns if the run waits for a pool that has no worker.
        """

    @abstractmethod
    def events(self, after: str | None = None, *, follow: bool = True) -> Iterator[Event]:
        """From the first event, or the one after this ID, until the run ends.

        With `follow=False`, only those that have already happened.
        """

    @abstractmethod
    def event_token(self, lifetime: Duration = TOKEN_LIFETIME) -> EventToken:
        """For a browser to read this run's events, for up to an hour. Only over HTTP."""

    @abstractmethod
    def steps(self) -> list[StepInfo]:
        """Every attempt that has ended, in the order they ended."""

    @abstractmethod
    def logs(self, step: str | None = None, *, after: int = 0) -> list[LogLine]:
        """What its steps and its children's have logged and printed, after the line of this number.

        `step` is an `id`, a path or a skill, with the steps inside it. Raises `StepNotFound`
        if the run has ended without one.
        """

    @abstractmethod
    def state(self, at: str | None = None) -> dict[str, Any]:
        """The state just after the step with this `id` or path. Raises `StepNotFound`.

        Without one, as of the last commit, and without the writes of branches that have not joined.
        """

    @abstractmethod
    def cancel(self) -> bool:
        """Ask the run to stop and undo its work. False if it had already ended."""

    @abstractmethod
    def delete(self) -> DeleteResult:
        """Erase an ended run and its children everywhere, for good. Its forks remain.

        Raises `CannotDelete` for a run that has not ended, and for a child.
        """

    @abstractmethod
    def questions(self) -> list[Question]:
        """The questions that are open, its children's too, oldest first."""

    @abstractmethod
    def answer(
        self,
        value: Any,
        question: str | Question | None = None,
        *,
        by: str | None = None,
        roles: Iterable[str] = (),
    ) -> bool:
        """Answer a question, which must be named if several are open, or if it is yet to come.

        `by` and `roles` say who answers, except over HTTP, where the API key does. False if it
        has closed, or has had its answer, or this one from this person. Raises `InvalidAnswer`.
        """

    @abstractmethod
    def signal(self, name: str, value: Any = None, key: str | None = None) -> bool:
        """Send a signal, which waits behind others of its name until the run receives it.

        False if the run has ended, or has seen this `key` before. Raises `SignalRefused`.
        """

    @abstractmethod
    def retry(self, *, tolerated: bool = False) -> Self:
        """Repeat the failed, cancelled and undone steps, and go on. Raises `CannotRewind`.

        With `tolerated`, also the items that an `each` tolerated, and what followed them.
        """

    @abstractmethod
    def retry_undo(self) -> Self:
        """Run its failed undos again. It then ends as it had. Raises `CannotRewind`."""

    @abstractmethod
    def dismiss(self) -> Self:
        """End its need for attention, without running an undo again. Raises `CannotRewind`."""

    @abstractmethod
    def fork(
        self, at: str, state: Mapping[str, Any] | None = None, *, checkpoint: str | None = None
    ) -> "Run[T_co]":
        """Start a new run that goes on after this step, with these state keys set.

        With a `checkpoint` of a graph step, it goes on inside the graph, and `state` updates that.
        """

    @abstractmethod
    def checkpoints(self, at: str) -> list[Checkpoint]:
        """The checkpoints of the graph step with this `id` or path, oldest first."""
