"""A scripted model that knows the line to change, and slips as real models do.

It quotes only what the agent has shown it. A habit stays whatever it is told, so the agent must
make up for it. An accident is put right only if the agent's reply says what went wrong.
"""

import os
import re
import textwrap
from collections import Counter

from stretto import ToolCall
from tests.support.fixing import finish

_NAMES = [
    {},
    {"path": "file", "old": "search", "new": "replace", "start_line": "start", "end_line": "end"},
    {"path": "file_path", "old": "old_string", "new": "new_string", "content": "text"},
    {"path": "filePath", "old": "oldText", "new": "newText", "start_line": "startLine"},
]
_PATHS = ["{}", "./{}", "a/{}", "/home/user/repo/{}"]
_SPACES = {
    "exact": lambda text: text,
    "four too few": lambda text: re.sub(r"(?m)^    ", "", text),
    "no indentation": textwrap.dedent,
    "tabs": lambda text: re.sub(r"(?m)^(    )+", lambda run: "\t" * (len(run[0]) // 4), text),
    "trailing": lambda text: text.replace("\n", " \n"),
}
_TOOLS = {"open_file": "read_file", "edit_file": "str_replace", "create_file": "write_file"}
_FENCED = re.compile(r"(`{3,})\n(.*?)\n\1", re.DOTALL)
_ACCIDENT = 0.15
_TRIES = 4


class SlippingModel:
    """A function for `ScriptedModel`. Its `decoys` are wrong patches, which it hands in first."""

    def __init__(self, bug, random, *, tested, decoys=(), hopeless=False):
        self.bug, self.random, self.slips = bug, random, Counter()
        self.names, self.path = random.choice(_NAMES), random.choice(_PATHS)
        self.spaces = random.choice([*_SPACES])
        self._prompt, self._script = "", self._work(tested, decoys, hopeless)
        next(self._script)

    def __call__(self, prompt):
        news = prompt[len(os.path.commonprefix([self._prompt, prompt])) :]  # noqa: RUF071 (No paths.)
        self._prompt = prompt
        return self._script.send(news)

    def _work(self, tested, decoys, hopeless):
        bug = self.bug
        yield
        yield from self._use("code_search", query=bug.wrong.strip())
        if not tested and self.random.random() < 0.7:
            tested = yield from self._write_test()
        for decoy in decoys:
            self.slips[decoy] += 1
            line = f"{bug.wrong}  # Fixed." if decoy == "comment patch" else bug.also_wrong
            yield from self._replace(bug.wrong, line)
            yield finish()
            yield from self._use("git_reset", paths=bug.package)
        if not hopeless:
            yield from self._replace(bug.wrong, bug.right)
        while True:
            told = yield finish(message="Fix it")
            if not tested and "No test fails without the change" in told:
                tested = yield from self._write_test()

    def _write_test(self):
        content = self.bug.tests_of(self.bug.failing)
        return (yield from self._use("create_file", path="tests/test_bug.py", content=content))

    def _replace(self, line, replacement):
        number, path = self.bug.number, self.path.format(self.bug.path)
        self.slips["path"] += path != self.bug.path
        start = max(1, number - 12)
        told = yield from self._use("open_file", path=path, start_line=start, end_line=number + 12)
        margin, stale = 1, self.random.random() < 0.3
        for _ in range(_TRIES):
            if shown := _FENCED.search(told):
                lines = shown[2].split("\n")
                start = int(re.search(r"lines (\d+) to", told)[1])
            if not (0 <= (at := number - start) < len(lines) and lines[at] == line):
                return
            above, below = lines[max(0, at - margin) : at], lines[at + 1 : at + 1 + margin]
            quoted = re.sub(r"\w+", r"\g<0>_", line, count=1) if stale else line
            self.slips.update({"stale lines": stale, "whitespace": self.spaces != "exact"})
            texts = ("\n".join([*above, one, *below]) for one in (quoted, replacement))
            old, new = map(_SPACES[self.spaces], texts)
            told = yield from self._use("edit_file", path=path, old=old, new=new)
            if "Error: " not in told.partition("```")[0]:
                return
            margin += 3 * ("more than once" in told)
            stale = stale and not _FENCED.search(told)

    def _use(self, tool, **args):
        self.slips["argument names"] += bool(args.keys() & self.names.keys())
        args = {self.names.get(name, name): value for name, value in args.items()}
        accidents = [
            ("tool name", ToolCall(_TOOLS.get(tool, "grep"), args), "there is no tool"),
            ("cut reply", "Let me think. " * 2000, "was cut off"),
            ("garbled call", ToolCall(tool, str(args)[:-9]), "not a JSON object"),
        ]
        for slip, reply, complaint in accidents:
            if self.random.random() < _ACCIDENT:
                self.slips[slip] += 1
                while complaint not in (yield reply):
                    pass
        return (yield ToolCall(tool, args))
