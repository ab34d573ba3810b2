"""A scan as a SARIF 2.1.0 log, which code hosts and editors show beside the code."""

from collections import Counter
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from stretto.skills.code.analysis.scanner.findings import RuleInfo, ScanFinding
from stretto.skills.code.analysis.scanner.scan import Scan

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
#: On the scale of CVSS, from which GitHub takes its own three words.
_DANGER = {"high": "8.0", "medium": "5.5", "low": "2.0"}
#: The standard's ranks end at 100, and scores at about a quarter of that.
_RANK_PER_SCORE = 3.9
#: A viewer would take `[a](b)` for a link, and `{0}` for a placeholder.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})

_Json = dict[str, Any]


def as_sarif(scan: Scan, root: Path) -> _Json:
    numbers = {about.id: number for number, about in enumerate(scan.rules)}
    prints = _fingerprints(scan.findings)
    driver = {
        "name": "stretto",
        "version": version("stretto"),
        "rules": list(map(_rule, scan.rules)),
    }
    notes = [{"level": "note", "message": _text(note)} for note in scan.notes]
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "originalUriBaseIds": {"SRCROOT": {"uri": f"{root.as_uri().removesuffix('/')}/"}},
        "columnKind": "utf16CodeUnits",
        "results": [_result(each, numbers[each.rule], prints[each]) for each in scan.findings],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(about: RuleInfo) -> _Json:
    tags, more = [str(about.category)], {}
    if about.category == "unsafe":
        tags.append("security")
        more["security-severity"] = _DANGER[about.severity]
    if about.cwe:
        tags.append(f"external/cwe/cwe-{about.cwe}")
    return {
        "id": about.id,
        "shortDescription": {"text": about.message},
        "fullDescription": {"text": f"{about.message} {about.fix}"},
        "help": {"text": about.fix},
        "defaultConfiguration": {"level": _LEVELS[about.severity]},
        "properties": {"tags": tags, **more},
    }


def _result(finding: ScanFinding, number: int, fingerprint: str) -> _Json:
    place = _location(
        finding.path,
        startLine=finding.line,
        startColumn=finding.column,
        endLine=finding.end_line,
        endColumn=finding.end_column,
    )
    result = {
        "ruleId": finding.rule,
        "ruleIndex": number,
        "level": _LEVELS[finding.severity],
        "message": _text(f"{finding.message} {finding.fix}"),
        "locations": [place | {"logicalLocations": [{"fullyQualifiedName": finding.symbol}]}],
        "rank": round(finding.score * _RANK_PER_SCORE, 1),
        "partialFingerprints": {"stretto/v1": fingerprint},
        "properties": {"frequency": finding.frequency, "impact": finding.impact},
    }
    hops = [
        {"location": _location(hop.path, startLine=hop.line) | {"message": _text(hop.text)}}
        for hop in finding.trace
    ]
    return result | ({"codeFlows": [{"threadFlows": [{"locations": hops}]}]} if hops else {})


def _location(path: str, **region: int) -> _Json:
    artifact = {"uri": quote(path), "uriBaseId": "SRCROOT"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _text(text: str) -> _Json:
    return {"text": text.translate(_ESCAPES)}


def _fingerprints(findings: tuple[ScanFinding, ...]) -> dict[ScanFinding, str]:
    """They hold no line numbers, so a finding stays itself when code above it changes."""
    seen, prints = Counter[str](), {}
    for each in sorted(findings, key=lambda each: (each.line, each.column)):
        key = "\0".join((each.rule, each.symbol, each.snippet))
        seen[key] += 1
        prints[each] = f"{sha256(key.encode()).hexdigest()[:32]}:{seen[key]}"
    return prints
