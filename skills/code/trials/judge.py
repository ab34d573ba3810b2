"""Runs a task's hidden tests on a change."""

import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from stretto.skills.code.errors import UnusableTask
from stretto.skills.code.tools import sandbox
from stretto.skills.code.tools.testing.command import (
    ENVIRONMENTS,
    failed_to_start,
    python_path,
)
from stretto.skills.code.tools.toolchains import installation_of
from stretto.skills.code.trials.copies import Copies, apply, restore
from stretto.skills.code.trials.logs import Log
from stretto.skills.code.trials.tasks import PYTHON, Task, TaskChange
from stretto.skills.code.wording import listed

#: The sandbox keeps only the ends of an output, and a verdict needs every line.
_LOG = ".hidden-tests.log"
_INTO_LOG = ("sh", "-c", f'exec "$@" >{_LOG} 2>&1', "sh")
_MOST_LOG = 64 * 2**20


@dataclass(frozen=True, slots=True)
class Judge:
    task: Task
    copies: Copies
    python: Path
    stop: Event = field(default_factory=Event)

    def check(self) -> None:
        """The tests must fail at the start and pass with any known solution, or this raises."""
        if not self.faults(TaskChange()):
            raise UnusableTask("Its hidden tests pass with no change.")
        if self.task.solution and (faults := self.faults(self.task.solution)):
            raise UnusableTask(f"Its own solution fails here, so check its environment. {faults}")

    def faults(self, change: TaskChange) -> str:
        """Why the change is no solution, or nothing if it is one."""
        task = self.task
        with self.copies.fresh() as root:
            apply(root, change)
            restore(root, [*task.hidden.paths, _LOG])
            apply(root, task.hidden)
            env, readable = python_path(root), installation_of(self.python)
            argv = [*_INTO_LOG, *self.command(task.command)]
            ran = sandbox.run(argv, root, task.timeout, readable, env, cancelled=self.stop.is_set)
            text = _read(root / _LOG) or ran.output
        if ran.code is None:
            return f"The hidden tests did not end within {task.timeout:g} s."
        if failed_to_start(ran.code, text):
            raise UnusableTask(f"Its hidden tests cannot be run: {text.strip()[-200:]}")
        return _faults(task, ran.code, text)

    def command(self, words: Sequence[str]) -> list[str]:
        return [str(self.python), *words[1:]] if words[0] == PYTHON else [*words]


def interpreter(task: Task, pattern: str | None) -> Path:
    """`pattern` may hold `{id}`, `{owner}`, `{name}` and `{version}`."""
    if not pattern:
        own = (task.source / name / "bin" / "python" for name in ENVIRONMENTS if task.source)
        return next((one for one in own if one.exists()), Path(sys.executable))
    names = {"id": task.id, **task.names}
    path = re.sub(r"\{(\w+)\}", lambda key: names.get(key[1], key[0]), pattern)
    if not (found := shutil.which(Path(path).expanduser())):
        raise UnusableTask(f"There is no interpreter {path}. Make it, or correct --python.")
    return Path(found).absolute()  # Through its links, it would leave its environment.


def _faults(task: Task, code: int, text: str) -> str:
    log = Log(text)
    if task.must_pass:
        failed = [name for name in task.must_pass if log.of(name) != "passed"]
        failed += (name for name in task.must_keep if log.of(name) in ("failed", None))
        if not failed:
            return ""
    elif not code:
        none = "pytest" in task.command and "-rA" in task.command and not log.named("passed")
        return "No hidden test passed." if none else ""
    else:
        failed = log.named("failed")
    if not any(map(log.of, failed)):
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        last = next((one for one in reversed(lines) if one.startswith("E  ")), "".join(lines[-1:]))
        return f"The hidden tests ended with code {code}: {' '.join(last.split())[:200]}"
    return f"Not passed: {listed(failed)}."


def _read(file: Path) -> str:
    """The end of the log, which the tests were free to fill or to replace."""
    if file.is_symlink() or not file.is_file():
        return ""
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - _MOST_LOG))
        return stream.read().decode(errors="replace")
