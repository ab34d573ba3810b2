"""Running totals over the runs of one period. No run is kept."""

from collections import Counter, defaultdict
from dataclasses import astuple, dataclass, field
from functools import lru_cache

from stretto.engine.archive.summary.records import Audited, Growth, Topic
from stretto.engine.archive.summary.use import SkillUse, Spread, absorb

#: A state has swollen if it has doubled and gained this many bytes, and not mostly in one write.
SWOLLEN_BY = 250_000
_ONE_WRITE = 2 / 3


@dataclass(slots=True)
class RunTotals:
    #: The ID of one of them.
    example: str = ""
    count: int = 0
    succeeded: int = 0
    failed: int = 0
    tokens: int = 0
    usd: float = 0
    unpriced: int = 0
    latencies: Spread = field(default_factory=dict)

    def add(self, run: Audited) -> None:
        if run.id > self.example:
            self.example = run.id
        self.count += 1
        self.succeeded += run.status == "succeeded"
        self.failed += run.status == "failed"
        self.tokens += run.tokens
        self.usd += run.usd
        self.unpriced += run.facts.get("unpriced", 0)
        if run.started_at is not None:
            latency = _three_digits(round((run.ended_at - run.started_at) * 1000))
            self.latencies[latency] = self.latencies.get(latency, 0) + 1

    def merge(self, other: "RunTotals") -> None:
        self.example = max(self.example, other.example)
        self.count += other.count
        self.succeeded += other.succeeded
        self.failed += other.failed
        self.tokens += other.tokens
        self.usd += other.usd
        self.unpriced += other.unpriced
        absorb(self.latencies, other.latencies.items())


@dataclass(slots=True)
class Spending:
    #: Of runs, or of requests.
    count: int = 0
    tokens: int = 0
    usd: float = 0
    unpriced: int = 0

    def add(self, requests: int = 0, tokens: int = 0, usd: float = 0, unpriced: int = 0) -> None:
        self.count += requests
        self.tokens += tokens
        self.usd += usd
        self.unpriced += unpriced


@dataclass(slots=True)
class Suspects:
    """Runs of one workflow that show a symptom, and the worst of them."""

    count: int = 0
    example: str = ""
    growth: Growth = field(default_factory=lambda: Growth(0, 0, 0, ""))

    def merge(self, other: "Suspects") -> None:
        self.count += other.count
        if (other.growth.peak, other.example) > (self.growth.peak, self.example):
            self.example, self.growth = other.example, other.growth


class Tally:
    def __init__(self, group_by: str | None = None) -> None:
        self._group_by = group_by
        #: By workflow, and by chain as JSON.
        self.chains: defaultdict[tuple[str, str], RunTotals] = defaultdict(RunTotals)
        self.skills: defaultdict[str, SkillUse] = defaultdict(SkillUse)
        #: By topic, workflow, and the topic's two names.
        self.counts: Counter[tuple[Topic, str, str, str]] = Counter()
        self.depths: Counter[int] = Counter()
        self.overran: defaultdict[str, Suspects] = defaultdict(Suspects)
        self.swollen: defaultdict[str, Suspects] = defaultdict(Suspects)
        #: With each child run's usage counted once.
        self.tenants: defaultdict[str, Spending] = defaultdict(Spending)
        self.models: defaultdict[str, Spending] = defaultdict(Spending)
        #: By their value of the label `group_by`.
        self.groups: defaultdict[str, Spending] = defaultdict(Spending)
        self.failed_in_groups: Counter[str] = Counter()

    def add(self, run: Audited) -> None:
        self.chains[run.workflow, run.chain].add(run)
        facts = run.facts
        spent = () if run.covered else (run.tokens, run.usd, facts.get("unpriced", 0))
        self.tenants[run.tenant].add(1, *spent)
        if self._group_by:
            self._add_to_group(run, self._group_by)
        for model, sums in facts.get("models", {}).items():
            self.models[model].add(**sums)
        for use in facts.get("skills", ()):
            self.skills[use[0]].add(use)
        for topic, first, second, count in facts.get("counts", ()):
            self.counts[topic, run.workflow, first, second] += count
        if "depth" in facts:
            self.depths[facts["depth"]] += 1
        if "overran" in facts:
            self.overran[run.workflow].merge(Suspects(1, run.id))
        if "growth" in facts and _has_swollen(facts["growth"]):
            self.swollen[run.workflow].merge(Suspects(1, run.id, Growth(*facts["growth"])))

    def _add_to_group(self, run: Audited, label: str) -> None:
        value = run.facts.get("labels", {}).get(label, "")
        tokens, usd, unpriced = run.tokens, run.usd, run.facts.get("unpriced", 0)
        self.groups[value].add(1, tokens, usd, unpriced)
        self.failed_in_groups[value] += run.status == "failed"
        if run.covered:  # Its parent's usage includes its own, and may be in another group.
            self.groups[run.parent_labels.get(label, "")].add(0, -tokens, -usd, -unpriced)

    def merge(self, other: "Tally") -> None:
        for chain, runs in other.chains.items():
            self.chains[chain].merge(runs)
        for name, use in other.skills.items():
            self.skills[name].add(use.stored(name))
        for ours, theirs in ((self.overran, other.overran), (self.swollen, other.swollen)):
            for workflow, suspects in theirs.items():
                ours[workflow].merge(suspects)
        self.counts += other.counts
        self.depths += other.depths
        self.failed_in_groups += other.failed_in_groups
        tables = self.tenants, self.models, self.groups
        for table, more in zip(tables, (other.tenants, other.models, other.groups), strict=True):
            for name, spending in more.items():
                table[name].add(*astuple(spending))

    def total(self) -> Spending:
        found = Spending()
        for spending in self.tenants.values():
            found.add(*astuple(spending))
        return found

    def workflows(self) -> dict[str, RunTotals]:
        found: defaultdict[str, RunTotals] = defaultdict(RunTotals)
        for (workflow, _), runs in self.chains.items():
            found[workflow].merge(runs)
        return dict(found)


@lru_cache(50_000)
def _three_digits(milliseconds: int) -> float:
    """In seconds."""
    return float(f"{milliseconds / 1000:.3g}")


def _has_swollen(growth: Growth) -> bool:
    start, peak, leap, _ = growth
    return peak - start >= max(SWOLLEN_BY, start, leap / _ONE_WRITE)
