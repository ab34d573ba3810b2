"""How skills and guards see the engine, which implements these protocols.

Only the members of `Context` and `Call` are public, whatever else the engine's objects have.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, Unpack

from stretto.compose.catalog import SkillInfo
from stretto.compose.errors import StrettoError
from stretto.skills.current import current
from stretto.skills.llm.caller import ModelCaller
from stretto.skills.questions import AskKeywords

if TYPE_CHECKING:
    from stretto.skills.llm.access import LLM


class _Origin(Protocol):
    @property
    def run_id(self) -> str:
        """The ID of the run that is calling."""

    @property
    def tenant(self) -> str:
        """Whom the run belongs to."""

    @property
    def step(self) -> str:
        """The step's path, which is unique in its run."""

    @property
    def attempt(self) -> int:
        """Counts from 1, and grows whenever the skill starts again, for any reason."""

    @property
    def key(self) -> str:
        """For idempotency: the same for all attempts of this call alone, and shaped as a UUID."""


class Store(MutableMapping[str, Any]):
    """`ctx.store`. Each read is a copy. `setdefault`, `pop` and `modify` are atomic."""

    @abstractmethod
    def modify(self, name: str, function: Callable[[Any], Any], default: Any = None) -> Any:
        """Replace a value by `function(value)`, and return that.

        If another step writes the key meanwhile, the function is called again, so it must be pure.
        """


class Context(_Origin, Protocol):
    """Supplied to a skill's parameter that has this annotation."""

    @property
    def cancelled(self) -> bool:
        """True within 0.1 s of a cancel or the timeout. Long synchronous skills should check it."""

    @property
    def store(self) -> Store:
        """The tenant's durable keys and values. Keys that begin `stretto:` are reserved."""

    @property
    def llm(self) -> "LLM":
        """The language models of the settings, on the run's budget."""

    def charge(self, *, tokens: int | None = None, usd: float | None = None) -> None:
        """Record spending, which takes the place of the estimate in that unit.

        If it passes a budget, this raises `CallFailed` and the call fails as `quota`.
        """

    def progress(self, percent: float, message: str = "") -> None:
        """Tell watchers how far the step is. The message is cut at 4,096 characters."""

    def token(self, text: str) -> None:
        """Stream a piece of text to watchers."""

    def skills(self) -> list[SkillInfo]:
        """The skills that workers have published."""

    def call(self, skill: str | Callable[..., Any], args: Mapping[str, Any] | None = None) -> Any:
        """Call a skill in this process, through the guards. Raises `CallFailed`."""

    async def acall(
        self, skill: str | Callable[..., Any], args: Mapping[str, Any] | None = None
    ) -> Any:
        """`call`, for async skills."""

    def ask(
        self, text: str, type: Any = Any, *, default: Any = ..., **keywords: Unpack[AskKeywords]
    ) -> Any:
        """A person's answer. The step holds no worker meanwhile, and then starts again.

        Its finished calls are then answered from the journal. Raises `TimeoutError`.
        """

    async def aask(
        self, text: str, type: Any = Any, *, default: Any = ..., **keywords: Unpack[AskKeywords]
    ) -> Any:
        """`ask`, for async skills."""


def context() -> Context:
    """The `Context` of the skill or graph node that is running."""
    if supply := current.get():
        found: Context = supply()
        return found
    raise StrettoError(
        "stretto.context() works only in a skill that a run is calling. In a test, use "
        "`stretto.testing.run`."
    )


class TrailEntry(NamedTuple):
    """Internal. An attempt that has ended in a `plan` step: of a planned step, or its planner."""

    path: str
    #: Which of the step's plans it belongs to, from 1.
    plan: int
    status: str
    #: As in its event, with any `decisions`, and `call`, a digest of its skill and arguments.
    data: Mapping[str, Any]
    #: Loads its result. A planner's is its steps.
    result: Callable[[], Any]


class BuiltinContext(Context, ModelCaller, Protocol):
    """Internal. What the engine gives Stretto's own skills besides."""

    @property
    def permissions(self) -> frozenset[str]: ...

    @property
    def in_fork(self) -> bool:
        """Whether the run is a fork, or a child of one."""

    @property
    def among(self) -> Sequence[str] | None:
        """If a plan wrote this call: all that the plan may use."""

    def remaining(self) -> dict[str, float]:
        """The `tokens` and `usd` that the budgets have left. One without a limit is left out."""

    def trail(self) -> list[TrailEntry]:
        """For a planner or a planned step: what its `plan` step has done so far, oldest first."""

    def record(self, decision: Mapping[str, Any]) -> None:
        """Add to the `decisions` in the step's record, whether the call succeeds or not."""


class Call(_Origin, Protocol):
    """One attempt to call a skill, as a guard sees it."""

    @property
    def skill(self) -> SkillInfo: ...

    @property
    def args(self) -> Mapping[str, Any]:
        """The arguments, as JSON values. Do not change them."""

    @property
    def permissions(self) -> frozenset[str]: ...

    def note(self, guard: str, decision: str) -> None:
        """Add a decision to the step's record."""


#: `guard(call, proceed)` returns `proceed()` or a result of its own, or raises `Refused`.
Guard: TypeAlias = Callable[[Call, Callable[[], Any]], Any]
