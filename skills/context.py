"""How skills and guards see the engine, which implements these protocols."""

from collections.abc import Callable, Mapping, MutableMapping
from typing import Any, Protocol, TypeAlias

from stretto.compose.catalog import SkillInfo


class _Origin(Protocol):
    @property
    def run_id(self) -> str: ...

    @property
    def tenant(self) -> str: ...

    @property
    def step(self) -> str:
        """The step's path, which is unique in its run."""

    @property
    def attempt(self) -> int:
        """Counts from 1."""

    @property
    def key(self) -> str:
        """The same for every attempt of this call and no other: use it for idempotency."""


class Context(_Origin, Protocol):
    """Supplied to a skill's parameter that has this annotation."""

    @property
    def cancelled(self) -> bool:
        """Whether the result is no longer wanted. Long synchronous skills should check it."""

    @property
    def store(self) -> MutableMapping[str, Any]:
        """The tenant's durable keys and JSON values."""

    def charge(self, *, tokens: int | None = None, usd: float | None = None) -> None:
        """Record spending. A unit's total takes the place of its estimate."""

    def progress(self, percent: float, message: str = "") -> None:
        """Tell watchers how far the step is."""

    def token(self, text: str) -> None:
        """Stream a piece of text to watchers."""

    def skills(self) -> list[SkillInfo]:
        """The catalog."""

    def call(self, skill: str | Callable[..., Any], args: Mapping[str, Any] | None = None) -> Any:
        """Call a skill in this process, through the guards. Raises `CallFailed`."""

    async def acall(
        self, skill: str | Callable[..., Any], args: Mapping[str, Any] | None = None
    ) -> Any:
        """`call`, for async skills."""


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
