"""Orders findings by severity, then by how widely the code is used and how often the rule fires."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import log1p

from stretto.skills.code.analysis.scanner.findings import ScanFinding
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.retrieval.corpus import Corpus

_WEIGHTS = {"high": 9, "medium": 3, "low": 1}
#: The most that each adds, as a share. Together they stay under one step of severity.
_BY_IMPACT, _BY_FREQUENCY = 1.0, 0.4
#: The counts at which each bonus reaches its maximum.
_WIDE, _COMMON = 100, 50
_USES = ("calls", "instantiates", "references", "inherits", "imports")


def ranked(
    reader: Reader, findings: Sequence[ScanFinding], tests: frozenset[str]
) -> list[ScanFinding]:
    frequency = Counter(each.rule for each in findings)
    corpus = Corpus(reader)

    @cache
    def users(symbol: str) -> frozenset[str]:
        links = reader.edges_to(symbol, _USES)
        return frozenset(one.source for one in links if not one.guess and one.path not in tests)

    @cache
    def impact(symbol: str) -> int:
        # A use at a file's top level does not make all of its importers dependents.
        further = (users(each) for each in users(symbol) if each not in reader.files)
        return len(users(symbol).union(*further) - {symbol})

    def rank(finding: ScanFinding) -> ScanFinding:
        around = corpus.symbol_at(finding.path, finding.line)
        symbol, count = around.id if around else finding.path, frequency[finding.rule]
        score = (
            _WEIGHTS[finding.severity]
            * (1 + _BY_IMPACT * _share(impact(symbol), _WIDE))
            * (1 + _BY_FREQUENCY * _share(count - 1, _COMMON - 1))
        )
        return replace(
            finding, symbol=symbol, frequency=count, impact=impact(symbol), score=round(score, 2)
        )

    return sorted(map(rank, findings), key=lambda one: (-one.score, one.path, one.line, one.rule))


def _share(count: int, full: int) -> float:
    return min(log1p(count) / log1p(full), 1)
