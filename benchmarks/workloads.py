"""The five headline workloads, and their right answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Workload:
    """Runs that are submitted together. Each starts from a number of its own.

    In a sequence, every step adds one to the number. In a fan-out, one is added to each of `length`
    numbers from there on, and a last step sums them.
    """

    length: int
    runs: int = 1
    fan_out: bool = False
    #: Seconds that each step of a sequence sleeps. Such steps run on threads, others on processes.
    wait: float = 0
    #: Work too short to time once is done this often in a round, which takes the median.
    repeats: int = 1

    @property
    def title(self) -> str:
        if self.fan_out:
            return f"`each` over {self.length:,} items, then a sum"
        if self.wait:
            return f"{self.runs:,} runs of {self.length} waits of {self.wait:g} s"
        if self.runs > 1:
            return f"{self.runs:,} runs of {self.length} steps at once"
        return f"One sequence of {self.length:,} steps"

    @property
    def steps(self) -> int:
        """In a round."""
        return (self.length + self.fan_out) * self.runs * self.repeats

    def answers(self, starts: Sequence[int]) -> list[int]:
        if self.fan_out:
            return [sum(range(start + 1, start + 1 + self.length)) for start in starts]
        return [start + self.length for start in starts]

    def warm_up(self) -> Self:
        """Enough to open every connection and start every thread, in less time."""
        return replace(self, length=min(self.length, 100), wait=min(self.wait, 0.2))


FULL = {
    "short": Workload(10, repeats=20),
    "long": Workload(1000),
    "each": Workload(1000, fan_out=True),
    "burst": Workload(3, runs=300),
    "waits": Workload(3, runs=200, wait=0.5),
}
QUICK = {
    "short": Workload(10, repeats=2),
    "long": Workload(50),
    "each": Workload(50, fan_out=True),
    "burst": Workload(3, runs=20),
    "waits": Workload(3, runs=20, wait=0.05),
}
