"""Scans one file, or all that an index holds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from stretto.skills.code.analysis.scanner.catalog import ScanRule, built_in, catalog
from stretto.skills.code.analysis.scanner.findings import RuleInfo, RuleMatch, ScanFinding
from stretto.skills.code.analysis.scanner.gaps import UNCOVERED, UNTESTED, Gaps
from stretto.skills.code.analysis.scanner.ranking import ranked
from stretto.skills.code.analysis.scanner.reporting import SECRET
from stretto.skills.code.analysis.scanner.searching import RuleSearch
from stretto.skills.code.errors import BadRules
from stretto.skills.code.flow.program import LoneFile
from stretto.skills.code.index.encoding import to_utf8
from stretto.skills.code.index.index import Progress
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.retrieval.corpus import Corpus
from stretto.skills.code.retrieval.filters import admitting
from stretto.skills.code.syntax.language import languages
from stretto.skills.code.syntax.tree import parse

_SEVERITIES = ("low", "medium", "high")


class RuleSelection:
    """The rules to scan by. `only` and `skip` name rules or categories."""

    def __init__(
        self,
        files: Sequence[Path] = (),
        *,
        only: Collection[str] = (),
        skip: Collection[str] = (),
        severity: str = "low",
    ) -> None:
        rules = catalog(files)
        for rule in rules if files else ():
            if rule not in built_in():
                check_examples(rule)
        every = [*(rule.about for rule in rules), UNCOVERED, UNTESTED]
        known = {name for about in every for name in (about.id, about.category)}
        if unknown := {*only, *skip} - known:
            raise BadRules(
                f"There is no rule or category {min(unknown)!r}. See `stretto code scan --list`."
            )
        self.rule_infos = {
            about.id: about
            for about in every
            if is_at_least(about.severity, severity)
            and (not only or about.id in only or about.category in only)
            and not (about.id in skip or about.category in skip)
        }
        # Secrets are looked for in any case, so that no other finding quotes one.
        self.rules = [
            one for one in rules if one.about.id in self.rule_infos or one.about.cwe == SECRET
        ]


@dataclass(frozen=True, slots=True)
class Scan:
    findings: tuple[ScanFinding, ...]
    """The gravest first."""
    rules: tuple[RuleInfo, ...]
    files: int
    notes: tuple[str, ...]


def scan(
    reader: Reader,
    selection: RuleSelection | None = None,
    *,
    paths: Sequence[str] = (),
    with_tests: bool = False,
    progress: Progress | None = None,
) -> Scan:
    """Generated and vendored files are left out. `paths` are patterns, as for a search."""
    selection, admits = selection or RuleSelection(), admitting(paths, None)
    code = {path: entry for path, entry in Corpus(reader).files.items() if entry.language}
    tests = frozenset(path for path, entry in code.items() if entry.role == "test")
    unwanted = ("generated", "vendored", None if with_tests else "test")
    wanted = {path: code[path].language for path in sorted(code) if code[path].role not in unwanted}
    chosen = [path for path in wanted if admits(code[path])]
    search = RuleSearch(reader, wanted, selection.rules)
    gaps = (
        Gaps(reader, tests) if selection.rule_infos.keys() & {UNCOVERED.id, UNTESTED.id} else None
    )
    searched = {language for rule in selection.rules for language in rule.languages}
    matches, unjudged = dict[str, list[RuleMatch]](), set[str | None]()
    for done, path in enumerate(chosen):
        if progress:
            progress(100 * done / len(chosen), f"Scanning: {done:,} of {len(chosen):,} files")
        matches[path] = list(search.matches(path))
        if gaps and code[path].role == "source":
            if gaps.can_judge(path):
                matches[path] += gaps.matches(path)
            else:
                unjudged.add(code[path].language)
    found = [one for one in search.findings(matches) if one.rule in selection.rule_infos]
    lacks = {
        "No patterns were looked for in": {code[path].language for path in chosen} - searched,
        "Coverage gaps need a coverage report in": unjudged,
    }
    notes = [f"{lack} {', '.join(sorted(map(str, some)))}." for lack, some in lacks.items() if some]
    rules = tuple(selection.rule_infos.values())
    return Scan(tuple(ranked(reader, found, tests)), rules, len(chosen), tuple(notes))


def scan_source(
    path: str, source: bytes, rules: Sequence[ScanRule] | None = None
) -> list[ScanFinding]:
    """In the order of the source, unranked. It needs no index, so it finds no coverage gaps.

    Raises `TooCostly` for a text that an index would leave out for that reason.
    """
    text = to_utf8(source)
    tree = parse(path, text)  # ast-grep's own parser has no bound on its work.
    rules = built_in() if rules is None else rules
    search = RuleSearch(LoneFile(path, text), {path: tree.language.name if tree else None}, rules)
    found = search.findings({path: list(search.matches(path))})
    return sorted(found, key=lambda one: (one.line, one.column, one.rule))


def check_examples(rule: ScanRule) -> None:
    for name in rule.languages:
        path = f"example{languages()[name].extensions[0]}"
        for example in (*rule.finds, *rule.spares):
            if (found := bool(scan_source(path, example.encode(), [rule]))) != (
                example in rule.finds
            ):
                fault = "finds what it should spare" if found else "misses what it should find"
                raise BadRules(f"In {name}, the rule {rule.about.id} {fault}: {example}")


def is_at_least(severity: str, least: str) -> bool:
    return _SEVERITIES.index(severity) >= _SEVERITIES.index(least)
