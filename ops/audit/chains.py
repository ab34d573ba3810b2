"""The figures of chains: the commonest, their lengths and their transitions."""

from collections import Counter, defaultdict
from heapq import nsmallest
from itertools import pairwise
from typing import Any

from stretto.engine.archive.summary.records import Link
from stretto.engine.ledger.records import parse
from stretto.ops.audit.figures import ChainFigures, Length, Transition
from stretto.ops.audit.spread import percentile
from stretto.ops.audit.tally import RunTotals, Tally

#: How many chains, and how many transitions, a report lists.
MOST = 1000


def names(chain: str) -> list[str]:
    """The links of a chain that is given as JSON."""
    links: list[Link] = parse(chain)
    return [link if isinstance(link, str) else "+".join(link) for link in links]


def outcomes(runs: RunTotals, among: int) -> dict[str, Any]:
    """The fields of `Outcomes`."""
    return {
        "count": runs.count,
        "share": runs.count / among,
        "success_rate": runs.succeeded / runs.count,
        "failed": runs.failed,
        "cancelled": runs.count - runs.succeeded - runs.failed,
        "latency_p50": percentile(runs.latencies, 50),
        "latency_p95": percentile(runs.latencies, 95),
        "tokens": runs.tokens,
        "usd": round(runs.usd, 9),
        "usd_per_run": round(runs.usd / runs.count, 9),
        "unpriced": runs.unpriced,
    }


class Chains:
    """Across workflows."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self.counts: Counter[str] = Counter()
        for (_, chain), runs in tally.chains.items():
            self.counts[chain] += runs.count
        self._runs = self.counts.total()
        self._lengths: Counter[int] = Counter()
        self._pairs: defaultdict[tuple[str, str], int] = defaultdict(int)
        for chain, count in self.counts.items():
            links = names(chain)
            self._lengths[len(links)] += count
            for pair in pairwise(links):
                self._pairs[pair] += count

    def commonest(self) -> list[ChainFigures]:
        chosen = nsmallest(MOST, self.counts, key=lambda chain: (-self.counts[chain], chain))
        merged = {chain: RunTotals() for chain in chosen}
        for (_, chain), runs in self._tally.chains.items():
            if chain in merged:
                merged[chain].merge(runs)
        return [
            ChainFigures(
                skills=names(chain),
                fan_outs=[at for at, link in enumerate(parse(chain)) if isinstance(link, list)],
                **outcomes(runs, self._runs),
            )
            for chain, runs in merged.items()
        ]

    def lengths(self) -> list[Length]:
        return [Length(links, n, n / self._runs) for links, n in sorted(self._lengths.items())]

    def transitions(self) -> list[Transition]:
        leaving: Counter[str] = Counter()
        for (source, _), count in self._pairs.items():
            leaving[source] += count
        chosen = nsmallest(MOST, self._pairs.items(), key=lambda item: (-item[1], item[0]))
        return [Transition(source, to, n, n / leaving[source]) for (source, to), n in chosen]
