"""Runs a project's own code: within limits, without secrets, and in bubblewrap."""

import os
import resource
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from stretto.skills.code.errors import NoSandbox
from stretto.skills.code.tools import toolchains
from stretto.skills.code.tools.mounts import mounts

ISOLATED = "bubblewrap, without network"
#: Set to 1, it lets code run where bubblewrap does not work.
OPT_IN = "STRETTO_CODE_ALLOW_UNSANDBOXED"

#: Any other variable might hold a secret.
_PASSED = ("HOME", "USER", "LANG", "LC_ALL", "TZ", *toolchains.VARIABLES)
_WALLS = (
    *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
    *("--dev", "/dev", "--proc", "/proc"),
)
#: Kills its process group when its input closes, as it does if the worker is killed.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'
#: The bytes that each process may allocate, and that each file may grow to.
_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
_FILE = 4 << 30
#: The bytes of output that are kept from its start, and from its end.
_HEAD, _TAIL = 4_000, 16_000
_POLL = 0.05


@dataclass(frozen=True, slots=True)
class SandboxResult:
    #: None if it was stopped.
    code: int | None
    output: str
    truncated: bool
    #: `ISOLATED`, or why there was none.
    sandbox: str


def run(
    argv: Sequence[str],
    cwd: Path,
    timeout: float,
    readable: Sequence[Path] = (),
    env: Mapping[str, str] = {},
    *,
    writable: Sequence[Path] = (),
    cancelled: Callable[[], bool] = bool,
) -> SandboxResult:
    with (
        confined(argv, cwd, readable, env, writable) as command,
        subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "sh", *command],
            cwd=cwd,
            env={},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process,
    ):
        try:
            deadline = time.monotonic() + timeout
            output, cut = _listen(process, lambda: cancelled() or time.monotonic() > deadline)
            return SandboxResult(process.poll(), output, cut, state())
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def confined(
    argv: Sequence[str],
    cwd: Path,
    readable: Sequence[Path] = (),
    env: Mapping[str, str] = {},
    writable: Sequence[Path] = (),
) -> Iterator[list[str]]:
    """A command that runs `argv`, free to write to `cwd` and to read toolchains and `readable`."""
    with TemporaryDirectory(prefix="stretto-", ignore_cleanup_errors=True) as scratch:
        if require() == ISOLATED:
            shown = mounts(cwd, readable, [Path(scratch), *writable])
            argv = ["bwrap", *_WALLS, *shown, "--chdir", str(cwd), "--", *argv]
        passed = {name: os.environ[name] for name in _PASSED if name in os.environ}
        passed |= {"TMPDIR": scratch, "XDG_CACHE_HOME": scratch, "NO_COLOR": "1", **env}
        limited = ["/bin/sh", "-c", _limits() + 'exec "$@"', "sh", *argv]
        yield ["/usr/bin/env", "-i", *map("=".join, passed.items()), *limited]


def require() -> str:
    """`state`. Raises `NoSandbox` if there is none, and whoever runs this has not accepted that."""
    if (sandbox := state()) != ISOLATED and os.environ.get(OPT_IN, "").lower() not in ("1", "true"):
        raise NoSandbox(
            f"A model's code would run with all of your rights. Sandbox: {sandbox}. "
            f"Install bubblewrap or, to accept that, set {OPT_IN}=1 where the worker runs."
        )
    return sandbox


def state() -> str:
    program = shutil.which("bwrap")
    return _try(program) if program else "none, because bubblewrap is not installed"


@cache
def _try(program: str) -> str:
    """It is often installed where it cannot work, as in a container."""
    trial = [program, "--ro-bind", "/", "/", *_WALLS, "/bin/sh", "-c", ":"]
    done = subprocess.run(trial, capture_output=True)
    why = done.stderr.decode(errors="replace").strip()[:200]
    return f"none, because bubblewrap does not work here ({why})" if done.returncode else ISOLATED


def _limits() -> str:
    """Shell commands that stop a runaway before it fills the memory or the disk.

    The limits are soft, so a command that needs more, as AddressSanitizer does, can lift them.
    The one on data leaves out address space that is only reserved, as by Go, Java and Node.
    """
    commands = ""
    for flag, kind, most, unit in (
        ("-d", resource.RLIMIT_DATA, _MEMORY, 1024),
        ("-f", resource.RLIMIT_FSIZE, _FILE, 512),
        ("-c", resource.RLIMIT_CORE, 0, 512),
    ):
        present = resource.getrlimit(kind)[0]
        if present == resource.RLIM_INFINITY or present > most:
            commands += f"ulimit -S {flag} {most // unit} 2>/dev/null; "
    return commands


def _listen(process: "subprocess.Popen[bytes]", stop: Callable[[], bool]) -> tuple[str, bool]:
    """Until it ends, and not until the pipe closes, which a child of its may hold open."""
    assert process.stdout
    pipe, kept, cut = process.stdout.fileno(), bytearray(), False
    while not stop():
        ended = process.poll() is not None
        ready = select.select([pipe], [], [], 0 if ended else _POLL)[0]
        if data := os.read(pipe, 1 << 16) if ready else b"":
            kept += data
            cut |= len(kept) > _HEAD + _TAIL
            del kept[_HEAD:-_TAIL]
        elif ended:
            break
        elif ready:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL)
    if cut:
        kept[_HEAD:_HEAD] = b"\n[the middle is left out]\n"
    return kept.decode(errors="replace"), cut
