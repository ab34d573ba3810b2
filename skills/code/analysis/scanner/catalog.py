"""Reads the scanner's rules: those in `rules/`, and a user's own."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from stretto.skills.code.analysis.files import RuleFileModel, explained, read_rules
from stretto.skills.code.analysis.scanner.findings import Category, RuleInfo, Severity
from stretto.skills.code.analysis.scanner.matching import AstQuery, Matcher
from stretto.skills.code.errors import BadRules
from stretto.skills.code.flow.control import LANGUAGES as WITH_FLOW

_BUILT_IN = Path(__file__).with_name("rules")
#: ast-grep has a grammar of its own for each of these.
_Language = Literal[
    "python", "javascript", "typescript", "tsx", "go", "java", "rust",
    "c", "cpp", "kotlin", "ruby", "php", "shell", "lua",
]  # fmt: skip
_Tree = dict[str, Any]


class _Taint(RuleFileModel):
    source: _Tree
    sink: _Tree
    sanitizer: _Tree | None = None
    evidence: re.Pattern[str] = re.compile("")


class _Rule(RuleFileModel):
    id: str = Field(pattern=r"^[\w.-]+$")
    category: Category
    severity: Severity
    message: str = Field(min_length=1)
    fix: str = Field(min_length=1)
    cwe: int | None = None
    rule: _Tree | None = None
    constraints: dict[str, _Tree] = Field(default_factory=dict)
    taint: _Taint | None = None
    words: tuple[str, ...] = ()
    finds: tuple[str, ...] = ()
    spares: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if (self.rule is None) == (self.taint is None):
            raise ValueError("give either `rule` or `taint`")
        return self


class _CatalogFile(RuleFileModel):
    languages: tuple[_Language, ...] = Field(min_length=1)
    utils: dict[str, _Tree] = Field(default_factory=dict)
    rules: tuple[_Rule, ...]


@dataclass(frozen=True)
class ScanRule:
    about: RuleInfo
    languages: tuple[str, ...]
    query: AstQuery
    """What is reported. With a `source`, only if that reaches it."""
    source: AstQuery | None
    sanitizer: AstQuery | None
    evidence: re.Pattern[bytes]
    """One of the files on a tainted value's way must hold this."""
    words: tuple[bytes, ...]
    finds: tuple[str, ...]
    spares: tuple[str, ...]
    """Like `finds`, examples that are checked."""

    def may_match(self, source: bytes) -> bool:
        return not self.words or any(word in source for word in self.words)


@cache
def built_in() -> tuple[ScanRule, ...]:
    return tuple(rule for file in sorted(_BUILT_IN.glob("*.yaml")) for rule in _read(file))


def catalog(files: Iterable[Path] = ()) -> Sequence[ScanRule]:
    """A user's rule replaces a built-in one of the same ID."""
    rules = {rule.about.id: rule for rule in built_in()}
    for file in files:
        for rule in _read(file):
            _try_out(rule, file)
            rules[rule.about.id] = rule
    return list(rules.values())


def _read(file: Path) -> Iterator[ScanRule]:
    try:
        read = _CatalogFile.model_validate(YAML(typ="safe").load(read_rules(file)))
    except (YAMLError, RecursionError) as error:
        raise BadRules(f"{file} is not valid YAML: {error}") from None
    except ValidationError as error:
        raise explained(file, error) from None
    ids = [each.id for each in read.rules]
    for each in read.rules:
        if ids.count(each.id) > 1:
            raise BadRules(f"{file} has two rules called {each.id}. Rename one.")
        if each.taint and not set(read.languages) <= set(WITH_FLOW):
            raise BadRules(f"{file}, at {each.id}: taint works only in {', '.join(WITH_FLOW)}.")
        try:
            yield _rule(each, read)
        except (ValueError, RecursionError, re.error) as error:
            raise BadRules(f"{file}, at {each.id}: {error}.") from None


def _rule(entry: _Rule, file: _CatalogFile) -> ScanRule:
    taint, utils = entry.taint, file.utils
    return ScanRule(
        RuleInfo(entry.id, entry.category, entry.severity, entry.message, entry.fix, entry.cwe),
        file.languages,
        AstQuery(taint.sink if taint else entry.rule or {}, utils, entry.constraints),
        AstQuery(taint.source, utils) if taint else None,
        AstQuery(taint.sanitizer, utils) if taint and taint.sanitizer else None,
        re.compile(taint.evidence.pattern.encode() if taint else b""),
        tuple(word.encode() for word in entry.words),
        entry.finds,
        entry.spares,
    )


def _try_out(rule: ScanRule, file: Path) -> None:
    """ast-grep reads a rule only when it is used, which might be never."""
    for language in rule.languages:
        for query in filter(None, (rule.query, rule.source, rule.sanitizer)):
            try:
                Matcher(language, b"").find(query)
            except Exception as error:  # ast-grep raises no narrower kind.
                cause = " ".join(str(error).partition("Stack backtrace")[0].split())
                raise BadRules(f"{file}, at {rule.about.id}, in {language}: {cause}") from None
