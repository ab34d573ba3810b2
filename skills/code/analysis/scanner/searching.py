"""Runs rules over files: patterns file by file, and then taint across them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache

from stretto.skills.code.analysis.scanner.catalog import ScanRule
from stretto.skills.code.analysis.scanner.findings import RuleMatch, ScanFinding
from stretto.skills.code.analysis.scanner.matching import AstQuery, Marks, Matcher
from stretto.skills.code.analysis.scanner.reporting import SECRET, findings_of
from stretto.skills.code.analysis.scanner.tainting import taint_matches
from stretto.skills.code.flow.program import LinkedTrees, LoneFile
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.syntax.positions import LineIndex

#: How many files' ast-grep trees are kept.
_KEPT = 64
_Languages = Mapping[str, str | None]


class RuleSearch:
    def __init__(
        self, graph: Reader | LoneFile, languages: _Languages, rules: Sequence[ScanRule]
    ) -> None:
        """`languages` has every file that a tainted value may come from or pass."""
        self._graph, self._languages, self._rules = graph, languages, rules
        self._matcher = lru_cache(_KEPT)(lambda at: Matcher(str(languages[at]), graph.source(at)))
        self._marks: dict[tuple[str, str], Marks] = {}
        self._with_sinks: dict[str, ScanRule] = {}
        self.matches = cache(self._matches)

    def _matches(self, path: str) -> list[RuleMatch]:
        """Of the rules that need no other file."""
        source, found = self._graph.source(path), list[RuleMatch]()
        lines = LineIndex(source)
        for rule in (each for each in self._rules if self._languages[path] in each.languages):
            if rule.may_match(source) and (marks := self._find(path, rule.query)):
                if rule.source:
                    self._with_sinks[rule.about.id] = rule
                else:
                    found += (RuleMatch(rule.about, lines.span(*at)) for at in marks)
        return found

    def findings(self, matches: Mapping[str, list[RuleMatch]]) -> Iterator[ScanFinding]:
        """Those of some files' matches, and of the taint that ends in those files."""
        program = LinkedTrees(self._graph, self._languages.__contains__)
        for rule in self._with_sinks.values():
            paths = [path for path, name in self._languages.items() if name in rule.languages]
            for path, match in taint_matches(rule, program, paths, self._find):
                matches.get(path, []).append(match)
        for path, some in matches.items():
            yield from findings_of(path, self._graph.source(path), some, self._is_secret)

    def _find(self, path: str, query: AstQuery) -> Marks:
        if (path, query.key) not in self._marks:
            self._marks[path, query.key] = self._matcher(path).find(query)
        return self._marks[path, query.key]

    def _is_secret(self, path: str, line: int) -> bool:
        spans = (each.span for each in self.matches(path) if each.about.cwe == SECRET)
        return any(span.start_line <= line <= span.end_line for span in spans)
