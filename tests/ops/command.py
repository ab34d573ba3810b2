"""Drives the real `stretto` command, in a folder of its own."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from tests.support.waiting import wait_for

COMMAND = [sys.executable, "-P", "-m", "stretto.ops.cli"]


class Process:
    """A command in the background. Its streams go to files, so they can be read at any time."""

    def __init__(self, shell, arguments, name, **streams):
        self._out, self._err = (shell.logs / f"{name}.{end}" for end in ("out", "err"))
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.popen = subprocess.Popen(
                [*shell.command, *map(str, arguments)],
                cwd=shell.folder,
                env=shell.env,
                start_new_session=True,
                **{"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err} | streams,
            )

    @property
    def out(self):
        return self._out.read_text("utf-8")

    @property
    def err(self):
        return self._err.read_text("utf-8", "replace")

    @property
    def json(self):
        return json.loads(self.out)

    def signal(self, number):
        """To its whole group, as a terminal does."""
        os.killpg(self.popen.pid, number)

    def wait_to_say(self, text):
        wait_for(lambda: text in self.err or self.popen.poll() is not None, repr(text), 60)
        assert text in self.err

    def ends(self, code=0):
        assert self.popen.wait(120) == code, self.err
        return self


class Shell:
    def __init__(self, root, command=COMMAND, **env):
        self.command = command
        self.root = root.resolve()
        self.folder, self.logs, self.temp = (self.root / name for name in ("work", "logs", "tmp"))
        for folder in (self.folder, self.logs, self.temp):
            folder.mkdir()
        own = {name: value for name, value in os.environ.items() if not name.startswith("STRETTO_")}
        own.pop("PYTHONUNBUFFERED", None)  # It would hide output that is never flushed.
        self.env = own | {"TMPDIR": str(self.temp), **env}
        self._numbers = count()
        self._started = []

    def __call__(self, *arguments, code=0):
        process = self.start(*arguments).ends(code)
        assert "--verbose" in arguments or "Traceback" not in process.err
        return process

    def start(self, *arguments, **streams):
        self._started.append(Process(self, arguments, next(self._numbers), **streams))
        return self._started[-1]

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (self.folder / name).write_text(text, "utf-8")
        return name

    def flow(self, *steps, **more):
        return self.write(f"flow{next(self._numbers)}.json", {"steps": steps, **more})

    def wait_for_file(self, name):
        wait_for((self.folder / name).exists, name, 60)

    def hide_redis(self):
        self.env["PATH"] = str(self.logs)

    def processes(self):
        """All that the commands have started: nothing else works in these folders."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(self.root) and process.pid != os.getpid():
                    found.append(process)
        return found

    def close(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for started in self._started:
            started.popen.wait()
