"""Turns one file's matches into findings, but for those that a comment waives."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from stretto.skills.code.analysis.scanner.findings import RuleInfo, RuleMatch, ScanFinding

#: The weakness "use of hard-coded credentials". No line that has it is quoted.
SECRET = 798
_WAIVER = re.compile(r"\bstretto: *ignore\b(?:\[([^]]*)\])?")
#: As Bandit and gosec spell it.
_NOSEC = re.compile(r"(#|//) *nosec\b")
_COMMENTS = ("#", "//", "/*", "--")
_SHOWN = 160


def findings_of(
    path: str, source: bytes, matches: Sequence[RuleMatch], is_secret: Callable[[str, int], bool]
) -> Iterator[ScanFinding]:
    """`is_secret` is asked about a path and a line."""
    lines = source.decode().split("\n") if matches else []
    # A taint finding on a call makes the plain finding on it redundant.
    proven = {(match.span.start_byte, match.about.cwe) for match in matches if match.trace}
    for about, span, trace, detail in dict.fromkeys(matches):
        line = span.start_line
        if _is_waived(about, lines, line) or (not trace and (span.start_byte, about.cwe) in proven):
            continue
        yield ScanFinding(
            *(about.id, about.category, about.severity, path),
            *(line, span.start_column + 1, span.end_line, span.end_column + 1),
            message=f"{about.message} {detail}".rstrip(),
            fix=about.fix,
            snippet="" if is_secret(path, line) else lines[line - 1].strip()[:_SHOWN],
            trace=tuple(
                replace(hop, text="...") if is_secret(hop.path, hop.line) else hop for hop in trace
            ),
        )


def _is_waived(about: RuleInfo, lines: list[str], line: int) -> bool:
    """By a comment on its first line, or one that stands alone on the line before."""
    before = lines[line - 2].strip() if line > 1 else ""
    for text in (lines[line - 1], before if before.startswith(_COMMENTS) else ""):
        if about.category == "unsafe" and _NOSEC.search(text):
            return True
        for waiver in _WAIVER.finditer(text):
            if waiver[1] is None or about.id in waiver[1].replace(",", " ").split():
                return True
    return False
