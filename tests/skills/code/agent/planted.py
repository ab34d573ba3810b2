"""Plants bugs in copies of installed packages, by mutating lines that their probes run."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

#: By package, expressions that use it. What they give in the installed one is taken to be right.
PROBES = {
    "cronsim": [
        "next(cronsim.CronSim('*/15 9-17 * * 1-5', datetime(2024, 3, 2, 8))).isoformat()",
        "next(cronsim.CronSim('0 0 L * *', datetime(2024, 2, 3))).isoformat()",
        "next(cronsim.CronSim('30 4 * * 5#2', datetime(2024, 6, 1))).isoformat()",
        "cronsim.CronSim('5,35 */2 1 1-3 *', datetime(2024, 1, 1)).explain()",
    ],
    "humanize": [
        "humanize.naturalsize(3_200_000), humanize.naturalsize(2048, binary=True)",
        "humanize.intword(1_250_000), humanize.intcomma(1234567), humanize.ordinal(112)",
        "humanize.naturaldelta(timedelta(days=400)), humanize.naturaldelta(timedelta(hours=5))",
        "humanize.precisedelta(timedelta(days=2, seconds=3633)), humanize.fractional(1.25)",
    ],
    "mdurl": [
        "tuple(mdurl.parse('https://ada@example.org:8080/a/b?c=1#top'))",
        "mdurl.format(mdurl.parse('//[::1]:99/x?y'))",
        "mdurl.encode('a b/é%20%zz')",
        "mdurl.decode('%C3%A9%20x%2F%E2%82%AC')",
    ],
    "pathspec": [
        "[*pathspec.GitIgnoreSpec.from_lines(['*.log', '!a.log']).match_files(['a.log', 'b.log'])]",
        "[*pathspec.GitIgnoreSpec.from_lines(['/out/']).match_files(['out/a', 'b/out/a', 'out'])]",
        "[*pathspec.GitIgnoreSpec.from_lines(['a/**/[x-z]?']).match_files(['a/b/y1', 'a/b1'])]",
    ],
    "sqlparse": [
        "sqlparse.split('select 1; begin; update t set a = 1; end;')",
        "sqlparse.format('select a, b from t where a = 1 and b > 2', reindent=True)",
        "sqlparse.format('select a -- why\\nfrom t', keyword_case='upper', strip_comments=True)",
        "sqlparse.parse('select t.a as b from t')[0].tokens[2].get_alias()",
    ],
}
_SWAPS = [
    *((" == ", " != "), (" != ", " == "), (" < ", " >= "), (" > ", " <= "), (" >= ", " < ")),
    *((" + ", " - "), (" - ", " + "), (" and ", " or "), (" or ", " and "), ("if not ", "if ")),
    *((" is None", " is not None"), (" is not None", " is None"), (" not in ", " in ")),
]
_PROBING = """
import json, os, sys
from datetime import datetime, timedelta
import {package}

lines, results, steps = set(), [], iter(range(1_000_000))

def trace(frame, *_):
    if next(steps, None) is None:  # A mutant may never end.
        os._exit(1)
    lines.add((frame.f_code.co_filename, frame.f_lineno))
    return trace

for probe in {probes!r}:
    sys.settrace(trace)
    try:
        results.append(repr(eval(probe)))
    except Exception as error:
        results.append(type(error).__name__)
    sys.settrace(None)
print(json.dumps([results, sorted(lines)]))
"""


@dataclass(frozen=True)
class PlantedBug:
    package: str
    path: str
    #: Its line's number, and that line with and without it.
    number: int
    wrong: str
    right: str
    #: By probe, what it should give: for those that still do, and for the others.
    passing: dict
    failing: dict

    @property
    def also_wrong(self):
        """The line in other words, which leave the bug as it is."""
        other = re.sub(r"\b(if|elif|while|return) | \+?= ", r"\g<0>False or ", self.wrong, count=1)
        return f"{other}  # Mended."

    def plant(self, root):
        """Writes the package with the bug, and gives the file's text without it."""
        file = copy(self.package, root) / self.path
        lines = (text := file.read_text()).split("\n")
        file.write_text("\n".join([*lines[: self.number - 1], self.wrong, *lines[self.number :]]))
        return text

    def tests_of(self, probes):
        head = f"from datetime import datetime, timedelta\n\nimport {self.package}\n"
        return head + "".join(
            f"\n\ndef test_{n}():\n    assert repr(({probe})) == {wanted!r}\n"
            for n, (probe, wanted) in enumerate(probes.items())
        )


def copy(package, root):
    source = Path(find_spec(package).origin).parent
    left_out = shutil.ignore_patterns("__pycache__", "locale")
    shutil.copytree(source, root / package, ignore=left_out, dirs_exist_ok=True)
    return root


def bugs_in(package, random, folder):
    """Each on another line, and each seen by a probe."""
    right, lines = _probe(package, copy(package, folder))
    own = [(Path(file), number) for file, number in lines if file.startswith(str(folder))]
    for file, number in random.sample(own, len(own)):
        path = str(file.relative_to(folder))
        line = (copy(package, folder) / path).read_text().split("\n")[number - 1]
        if swaps := [swap for swap in _SWAPS if swap[0] in line]:
            wrong = line.replace(*random.choice(swaps), 1)
            PlantedBug(package, path, number, wrong, line, {}, {}).plant(folder)
            results = dict(zip(PROBES[package], _probe(package, folder)[0] or right, strict=True))
            wanted = dict(zip(PROBES[package], right, strict=True))
            if failing := {one: wanted[one] for one in wanted if results[one] != wanted[one]}:
                passing = {one: wanted[one] for one in wanted if one not in failing}
                yield PlantedBug(package, path, number, wrong, line, passing, failing)


def _probe(package, folder):
    program = _PROBING.format(package=package, probes=PROBES[package])
    ran = subprocess.run([sys.executable, "-BSc", program], cwd=folder, capture_output=True)
    return json.loads(ran.stdout or "[[], []]")
