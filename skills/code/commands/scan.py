"""`stretto code scan`: unsafe, slow, error-prone and untested code, the gravest first."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from typer import Exit, Option

from stretto.commands import BadUsage, Json, say, warn, write, write_json
from stretto.skills.code.commands import options
from stretto.skills.code.commands.options import valued
from stretto.skills.code.commands.updating import index_of, opened, progress_printer
from stretto.skills.code.wording import counted

if TYPE_CHECKING:
    from stretto.skills.code.analysis.scanner.findings import RuleInfo, ScanFinding

#: Findings that are printed for a person, unless a limit is given.
_PAGE = 50
Severity = Literal["high", "medium", "low"]


def scan(
    repo: options.Repo = options.HERE,
    paths: options.Paths = None,
    only: Annotated[
        list[str] | None, valued("--only", "NAME", "A rule or a category to run. It may repeat.")
    ] = None,
    skip: Annotated[
        list[str] | None, valued("--skip", "NAME", "One to leave out. It may repeat.")
    ] = None,
    severity: Annotated[Severity, Option("--severity", help="The least to report.")] = "low",
    fail_on: Annotated[
        Severity | None, Option("--fail-on", help="Exit with 1 if a finding is this grave.")
    ] = None,
    files: Annotated[
        list[Path] | None, valued("--rules", "FILE", "Rules of your own. It may repeat.")
    ] = None,
    tests: Annotated[bool, Option("--tests", help="Scan the tests too.")] = False,
    limit: Annotated[
        int | None,
        Option(
            "--limit",
            "-n",
            metavar="N",
            min=1,
            show_default=f"{_PAGE}; all as JSON or SARIF",
            help="The most findings to print.",
        ),
    ] = None,
    listing: Annotated[bool, Option("--list", help="Print the rules, and stop.")] = False,
    max_age: options.MaxAge = None,
    snapshot: options.Snapshot = None,
    as_json: Json = False,
    sarif: Annotated[bool, Option("--sarif", help="Print a SARIF 2.1.0 log.")] = False,
) -> None:
    """Find unsafe and slow code, anti-patterns and coverage gaps, the gravest first."""
    if sarif and (as_json or listing):
        raise BadUsage("--sarif goes with neither --json nor --list. Give one of them.")
    root = index_of(repo).root
    from stretto.skills.code.analysis.scanner import scan as scanner
    from stretto.skills.code.analysis.scanner.sarif import as_sarif

    selection = scanner.RuleSelection(
        files or (), only=only or (), skip=skip or (), severity=severity
    )
    if not (rule_infos := list(selection.rule_infos.values())):
        raise BadUsage("No rule is left to run. Loosen --only, --skip or --severity.")
    if listing:
        return write_json(rule_infos) if as_json else write(_table(rule_infos))
    with opened([root], snapshot, max_age) as (reader,):
        done = scanner.scan(
            reader, selection, paths=paths or (), with_tests=tests, progress=progress_printer()
        )
    if not done.files:
        raise BadUsage(f"There is no code to scan in {root}. Check --repo, --path and --tests.")
    found = done.findings
    shown = found[: limit or (None if sarif or as_json else _PAGE)]
    if sarif:
        write_json(as_sarif(replace(done, findings=shown), root))
    elif as_json:
        write_json(shown)
    elif shown:
        write("\n\n".join(map(_entry, shown)))
    warn(done.notes)
    counts = Counter[str](one.severity for one in found)
    split = ", ".join(f"{counts[each]:,} {each}" for each in get_args(Severity))
    cut = f" The first {len(shown)} are shown; see --limit." if len(shown) < len(found) else ""
    say(f"{counted(len(found), 'finding')} in {counted(done.files, 'file')}: {split}.{cut}")
    if fail_on and any(scanner.is_at_least(each.severity, fail_on) for each in found):
        raise Exit(1)
    return None


def _entry(finding: "ScanFinding") -> str:
    place = f"{finding.path}:{finding.line}:{finding.column}"
    lines = [f"{place}: {finding.severity}: {finding.message} [{finding.rule}]"]
    if finding.snippet:
        lines.append(finding.snippet)
    if finding.trace:
        files = {hop.path: f"{hop.path}:" for hop in finding.trace} | {finding.path: ""}
        hops = (f"{hop.text} ({files[hop.path]}{hop.line})" for hop in finding.trace[:-1])
        lines.append("Way: " + " -> ".join(hops))
    lines.append(f"Fix: {finding.fix}")
    weight = f"{counted(finding.impact, 'dependent')}, {counted(finding.frequency, 'finding')}"
    return "\n    ".join([*lines, f"Score {finding.score:.1f}: {weight} of this rule"])


def _table(rule_infos: list["RuleInfo"]) -> str:
    width = max(len(each.id) for each in rule_infos)
    return "\n".join(
        f"{each.id:{width}}  {each.category:12}  {each.severity:6}  {each.message}"
        for each in rule_infos
    )
